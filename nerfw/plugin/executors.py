"""Executors apply one function to a stream of tasks: here, in other processes, or on a cluster."""

import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from traceback import extract_tb
from typing import Any, NamedTuple, Self

from nerfw.errors import NerfwError, PluginError

Work = Callable[[Any], Any]
"""It reaches each worker once, by cloudpickle. Its tasks and values go by pickle."""

ATTEMPTS = 3
_MOST_IN_FLIGHT = 4096


class TaskError(NerfwError):
    """A task crashed, or kept killing its worker."""


class WorkerLostError(Exception):
    """A worker ended before it answered."""


class Outcome(NamedTuple):
    """A task, with its value or else its error."""

    task: Any
    value: Any
    error: NerfwError | None


class Executor(ABC):
    """Applies one function to a stream of tasks, in a `with` block.

    `jobs` is a number of cores, and `address` names a scheduler.
    """

    def __init__(self, work: Work, jobs: int, address: str | None) -> None:
        self.work, self.jobs, self.address = work, jobs, address

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:  # noqa: B027
        """Stop the workers, without waiting for their tasks."""

    @abstractmethod
    def map(self, tasks: Iterable[Any], *, ordered: bool = True) -> Iterator[Outcome]:
        """Give each task's outcome, reading only a few tasks ahead. Calls may be nested."""


class RemoteExecutor(Executor):
    """The base of an executor whose workers are other processes, each with a `Responder`."""

    def __init__(self, work: Work, jobs: int, address: str | None) -> None:
        super().__init__(work, jobs, address)
        self._callers = ThreadPoolExecutor(_MOST_IN_FLIGHT)  # It starts threads only as needed.

    def __exit__(self, *_: object) -> None:
        self._callers.shutdown(wait=False, cancel_futures=True)

    @abstractmethod
    def slots(self) -> int:
        """How many tasks can run at once just now."""

    @abstractmethod
    def ask(self, request: bytes) -> bytes:
        """Wait for a worker's response, or raise `WorkerLostError`. Many threads call this."""

    def map(self, tasks: Iterable[Any], *, ordered: bool = True) -> Iterator[Outcome]:
        remaining = iter(tasks)
        running: list[Future[Outcome]] = []
        while True:
            # A task waits behind each one that runs, so that no worker waits for the reader.
            room = max(0, 2 * self.slots() + 1 - len(running))
            running += [self._callers.submit(self._run, task) for task in islice(remaining, room)]
            if not running:
                return
            done = running[0] if ordered else wait(running, return_when=FIRST_COMPLETED).done.pop()
            running.remove(done)
            yield done.result()

    def _run(self, task: Any) -> Outcome:
        request = pickle.dumps(task, pickle.HIGHEST_PROTOCOL)
        for _ in range(ATTEMPTS):
            with suppress(WorkerLostError):
                return Outcome(task, *pickle.loads(self.ask(request)))
        problem = f"Its worker died {ATTEMPTS} times. It may need more memory than a worker has."
        return Outcome(task, None, TaskError(problem))


class Responder:
    """A worker's side of a `RemoteExecutor`. A task's exception is part of its response."""

    def __init__(self, work: Work | bytes) -> None:
        self._given = work

    @cached_property
    def _work(self) -> Any:
        try:
            return pickle.loads(self._given) if isinstance(self._given, bytes) else self._given
        except (ImportError, AttributeError) as error:
            raise PluginError(
                f"A worker lacks code that this run needs: {error}. Install the same versions of "
                "nerfw and its plugins for the workers as here."
            ) from None

    def __call__(self, request: bytes) -> bytes:
        try:
            return pickle.dumps((self._work(pickle.loads(request)), None), pickle.HIGHEST_PROTOCOL)
        except Exception as error:
            return pickle.dumps((None, reportable(error)))


def reportable(error: Exception) -> NerfwError:
    """The error as it may be logged. The message of an unforeseen one could quote a note."""
    if isinstance(error, NerfwError):
        return error
    frame = extract_tb(error.__traceback__)[-1]
    reason = f" ({error.strerror})" if isinstance(error, OSError) and error.strerror else ""
    place = "/".join(Path(frame.filename).parts[-3:])
    return TaskError(f"{type(error).__name__}{reason} in {frame.name}, {place}:{frame.lineno}.")
