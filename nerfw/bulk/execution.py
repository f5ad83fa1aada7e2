"""Chooses the executor for `--jobs`, `--scheduler` and `--executor`."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

from nerfw.native.cores import available_cores
from nerfw.plugin.executors import Executor, Work
from nerfw.registry import Registry, default_registry

Task = TypeVar("Task")
_TASKS_WORTH_WORKERS = 3


def open_executor(
    work: Work,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    executor: str | None = None,
    registry: Registry | None = None,
) -> Executor:
    """An executor of `work`, to use in a `with` block. `executor` is any registered name."""
    jobs, registry = jobs or available_cores(), registry or default_registry()
    use = "scheduler" if scheduler else "several cores" if jobs > 1 else "one core"
    name = executor or registry.default("executor", use)
    chosen: type[Executor] = registry.find("executor", name).load()
    return chosen(work, jobs, scheduler)


def are_few(tasks: Iterable[Task]) -> tuple[bool, Iterator[Task]]:
    """Whether there are too few tasks to be worth starting workers for, and the same tasks."""
    remaining = iter(tasks)
    first = list(islice(remaining, _TASKS_WORTH_WORKERS))
    return len(first) < _TASKS_WORTH_WORKERS, chain(first, remaining)
