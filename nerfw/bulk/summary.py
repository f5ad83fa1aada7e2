"""Accounts for every record of a tagging run."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from nerfw.bulk.groups import Tagged
from nerfw.progress import log, progress


@dataclass
class Summary:
    """What became of the records. All but the failed ones are in the output."""

    tagged: int = 0
    empty: int = 0
    failed: int = 0

    @property
    def records(self) -> int:
        return self.tagged + self.empty + self.failed

    def __str__(self) -> str:
        return (
            f"{self.records} in = {self.tagged} tagged + {self.empty} empty + {self.failed} failed"
        )


class Tally:
    """Fills a summary, and reports each failure as it comes."""

    def __init__(self) -> None:
        self.summary = Summary()
        self.left_out = 0

    def fail(self, problem: object) -> None:
        log.error("%s", problem)
        self.summary.failed += 1

    def add(self, group: Tagged) -> int:
        """Count a group, and give its number of documents."""
        self.summary.tagged += group.tagged
        self.summary.empty += group.empty
        self.left_out += group.piece.left_out
        for problem in group.problems:
            self.fail(problem)
        return group.tagged + group.empty + len(group.problems)

    def watch(self, groups: Iterable[Tagged]) -> Iterator[Tagged]:
        with progress("Documents tagged") as advance:
            advance(self.summary.tagged + self.summary.empty)
            for group in groups:
                advance(self.add(group))
                yield group
