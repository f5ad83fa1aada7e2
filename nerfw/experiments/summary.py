"""A study's `study.json`. Every later release must open it: add fields only, and with defaults."""

from importlib.metadata import version
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from nerfw.errors import InputError
from nerfw.evaluation.scores import EntityScores

FORMAT, FORMAT_VERSION = "nerfw-study", 1
SUMMARY = "study.json"


class _Header(Struct):
    format: str = ""
    format_version: int = 0


class Description(Struct):
    """What a row trained, and on how much. Sizes are means over its seeds and folds."""

    language: str
    tagger: str
    features: list[str]
    representations: list[str]
    stages: list[str]
    corpora: list[str]
    documents: int
    entities: int


class SavedRow(Struct):
    """A row's runs, and their scores on one test set."""

    family: str
    factors: dict[str, str]
    runs: list[list[str]]
    """Per seed, the key of each fold's run."""
    scores: dict[str, list[EntityScores]]
    """Per mode, each seed's."""
    on_gold_spans: list[EntityScores] = []
    """Each seed's, where the row has stages and the gold has attributes."""
    seeds: list[int] = []
    description: Description | None = None
    signature: str = ""

    @property
    def data(self) -> frozenset[tuple[str, str]]:
        """Its values on the axes of training data."""
        return frozenset(axis for axis in self.factors.items() if axis[0].startswith("data."))

    @property
    def method(self) -> tuple[str, set[tuple[str, str]]]:
        """What it is, apart from that data."""
        return self.family, self.factors.items() - self.data


class SavedTrial(Struct):
    """A candidate of a row's search, on one outer split."""

    row: str
    split: str
    candidate: str
    f1: float | None
    chosen: bool
    runs: list[str]


class SavedCorpus(Struct):
    """A corpus's role, name and size. Words are counted between spaces."""

    role: str
    name: str
    documents: int | None = None
    words: int | None = None
    entities: int | None = None


class StudySummary(Struct):
    """All that a study's tables are made from."""

    title: str = ""
    baseline: str = ""
    seed: int = 0
    modes: list[str] = []
    rows: dict[str, SavedRow] = {}
    """On the first test set."""
    trials: list[SavedTrial] = []
    failures: dict[str, str] = {}
    test: str = ""
    other_tests: dict[str, dict[str, SavedRow]] = {}
    corpora: list[SavedCorpus] = []
    folds: int | None = None
    notes: list[str] = []
    versions: dict[str, str] = {}
    at_equal_data: bool = False
    """Whether rows are compared with their `counterparts`, as they are if no baseline is named."""
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    nerfw_version: str = msgspec.field(default_factory=lambda: version("clinical-nerfw"))

    @property
    def tests(self) -> dict[str, dict[str, SavedRow]]:
        """The rows on each test set."""
        return {self.test: self.rows, **self.other_tests}

    @property
    def counterparts(self) -> dict[str, str]:
        """For the rows with other data than the baseline, the row of its method on that data.

        Against the baseline itself, a gain from more data would pass for one of the method.
        """
        if not self.at_equal_data:
            return {}
        method = self.rows[self.baseline].method
        by_data = {row.data: name for name, row in self.rows.items() if row.method == method}
        return {
            name: other
            for name, row in self.rows.items()
            if (other := by_data.get(row.data, name)) not in (name, self.baseline)
        }

    def with_tests(self, tests: dict[str, dict[str, SavedRow]]) -> "StudySummary":
        (test, rows), *others = tests.items()
        return replace(self, test=test, rows=rows, other_tests=dict(others))


def read_summary(folder: Path) -> StudySummary:
    path = folder / SUMMARY
    if not path.is_file():
        raise InputError(f"This is no run folder: it has no {SUMMARY}.", folder)
    try:
        header = msgspec.json.decode(content := path.read_bytes(), type=_Header)
        if header.format != FORMAT:
            raise InputError("This file is not from nerfw. Choose another folder.", path)
        if header.format_version > FORMAT_VERSION:
            raise InputError("A newer nerfw wrote this run folder. Upgrade nerfw.", folder)
        return msgspec.json.decode(content, type=StudySummary)
    except msgspec.DecodeError:
        raise InputError("This file is damaged. Delete it and run the study again.", path) from None
