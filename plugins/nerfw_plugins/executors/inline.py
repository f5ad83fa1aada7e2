"""One task at a time, in this process."""

from collections.abc import Iterable, Iterator
from typing import Any

from nerfw.plugin import Executor
from nerfw.plugin.executors import Outcome, reportable


class Inline(Executor):
    """It runs each task when that task's outcome is asked for."""

    def map(self, tasks: Iterable[Any], *, ordered: bool = True) -> Iterator[Outcome]:
        return map(self._run, tasks)

    def _run(self, task: Any) -> Outcome:
        try:
            return Outcome(task, self.work(task), None)
        except Exception as error:
            return Outcome(task, None, reportable(error))
