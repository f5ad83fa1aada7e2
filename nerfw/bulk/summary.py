"""Accounts for every record of a tagging run."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from nerfw.bulk.groups import Tagged
from nerfw.likeness import unlike_share, unlike_warning
from nerfw.progress import log, progress


@dataclass
class TaggingSummary:
    """What became of the records. All but the failed ones are in the output."""

    tagged: int = 0
    empty: int = 0
    """Those with no text."""
    failed: int = 0
    unchanged: int = 0
    """With `only_new`, those that the output had already."""
    unlike: float = field(default=0.0, compare=False)
    """The share of the text that is unlike the model's training text, if it is beyond doubt."""

    @property
    def records(self) -> int:
        """All that were read."""
        return self.tagged + self.unchanged + self.empty + self.failed

    def __str__(self) -> str:
        done = f"{self.tagged} tagged" + (
            f" + {self.unchanged} unchanged" if self.unchanged else ""
        )
        line = f"{self.records} in = {done} + {self.empty} empty + {self.failed} failed"
        return f"{line}\n{unlike_warning(self.unlike)}" if self.unlike else line


class RecordTally:
    """Fills a summary, and reports each failure as it comes."""

    def __init__(self) -> None:
        self.summary = TaggingSummary()
        self.losses: Counter[str] = Counter()
        self._unlike = self._sampled = 0

    def fail(self, problem: object) -> None:
        log.error("%s", problem)
        self.summary.failed += 1

    def add(self, group: Tagged) -> int:
        """Count a group, and give its number of documents."""
        self.summary.tagged += group.tagged
        self.summary.empty += group.empty
        self.losses.update(group.rendered.losses)
        self._unlike, self._sampled = self._unlike + group.unlike, self._sampled + group.sampled
        self.summary.unlike = unlike_share(self._unlike, self._sampled)
        for problem in group.problems:
            self.fail(problem)
        return group.documents

    def watch(self, groups: Iterable[Tagged]) -> Iterator[Tagged]:
        with progress("Documents tagged") as advance:
            advance(self.summary.tagged + self.summary.empty)
            for group in groups:
                advance(self.add(group))
                yield group
