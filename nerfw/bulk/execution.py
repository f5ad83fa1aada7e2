"""Chooses the executor for `--jobs`, `--scheduler` and `--executor`."""

from nerfw.native.cores import available_cores
from nerfw.plugin.executors import Executor, Work
from nerfw.registry import Registry, default_registry


def open_executor(
    work: Work,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    executor: str | None = None,
    registry: Registry | None = None,
) -> Executor:
    """An executor of `work`, to use in a `with` block. `executor` is any registered name."""
    jobs = jobs or available_cores()
    name = executor or ("dask" if scheduler else "processes" if jobs > 1 else "inline")
    chosen: type[Executor] = (registry or default_registry()).find("executor", name).load()
    return chosen(work, jobs, scheduler)


def portable(registry: Registry | None) -> Registry | None:
    """The registry to send to workers. They find the installed plugins for themselves."""
    return None if registry is default_registry() else registry
