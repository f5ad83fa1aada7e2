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
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    nerfw_version: str = msgspec.field(default_factory=lambda: version("clinical-nerfw"))

    @property
    def tests(self) -> dict[str, dict[str, SavedRow]]:
        """The rows on each test set."""
        return {self.test: self.rows, **self.other_tests}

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
