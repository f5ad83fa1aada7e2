"""The run folder. Every later release must open it: add fields only, and with defaults."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from nerfw.data import Document
from nerfw.errors import InputError
from nerfw.evaluation.scores import Scores
from nerfw.experiments.cells import Cell, Run
from nerfw.files import read, write
from nerfw.identity import digest_of_path
from nerfw.io.atomic import atomic_file

FORMAT, FORMAT_VERSION = "nerfw-study", 1
SUMMARY, _RECORD, _PREDICTIONS = "study.json", "run.json", "predictions.jsonl"


class _Header(Struct):
    format: str = ""
    format_version: int = 0


class SavedRow(Struct):
    family: str
    factors: dict[str, str]
    runs: list[list[str]]
    """Per seed, the key of each fold's run."""
    scores: dict[str, list[Scores]]
    """Per mode, each seed's."""


class SavedTrial(Struct):
    row: str
    split: str
    candidate: str
    f1: float | None
    chosen: bool
    runs: list[str]


class Summary(Struct):
    """All that a study's tables are made from."""

    title: str = ""
    baseline: str = ""
    seed: int = 0
    modes: list[str] = []
    rows: dict[str, SavedRow] = {}
    trials: list[SavedTrial] = []
    failures: dict[str, str] = {}
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    nerfw_version: str = msgspec.field(default_factory=lambda: version("clinical-nerfw"))


def read_summary(folder: Path) -> Summary:
    path = folder / SUMMARY
    if not path.is_file():
        raise InputError(f"This is no run folder: it has no {SUMMARY}.", folder)
    try:
        header = msgspec.json.decode(content := path.read_bytes(), type=_Header)
        if header.format != FORMAT:
            raise InputError("This file is not from nerfw. Choose another folder.", path)
        if header.format_version > FORMAT_VERSION:
            raise InputError("A newer nerfw wrote this run folder. Upgrade nerfw.", folder)
        return msgspec.json.decode(content, type=Summary)
    except msgspec.DecodeError:
        raise InputError("This file is damaged. Delete it and run the study again.", path) from None


class Runs:
    """The predictions of finished cells, in memory."""

    def __init__(self) -> None:
        self._kept: dict[str, Sequence[Document]] = {}

    def has(self, cell: Cell) -> bool:
        return cell.key in self._kept

    def keep(self, cell: Cell, run: Run, predictions: Sequence[Document]) -> None:
        self._kept[cell.key] = predictions

    def predictions(self, cell: Cell) -> Sequence[Document]:
        return self._kept[cell.key]


class RunFolder(Runs):
    """The same on disk. Nothing is written before `start`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if (path / SUMMARY).exists():
            read_summary(path)
        elif not (path / "runs").is_dir() and path.exists() and any(path.glob("[!.]*")):
            raise InputError("This folder holds other files. Give a new one for the runs.", path)

    def start(self) -> None:
        if not (self.path / SUMMARY).exists():
            self.save(Summary())

    def save(self, summary: Summary) -> None:
        self.write(SUMMARY, msgspec.json.encode(summary))

    def write(self, name: str | Path, content: bytes) -> None:
        with atomic_file(self.path / name) as file:
            file.write(content)

    def has(self, cell: Cell) -> bool:
        """A run that is missing, unfinished or damaged is done again."""
        folder = self.path / _place(cell)
        try:
            record: dict[str, Any] = msgspec.json.decode((folder / _RECORD).read_bytes(), type=dict)
            return record.get("predictions") == digest_of_path(folder / _PREDICTIONS)
        except (FileNotFoundError, msgspec.DecodeError):
            return False

    def keep(self, cell: Cell, run: Run, predictions: Sequence[Document]) -> None:
        write(predictions, path := self.path / _place(cell) / _PREDICTIONS, format="jsonl")
        record = {
            "title": cell.title,
            "config": cell.setup.config.model_dump(mode="json"),
            "data": cell.split.hashes,
            **cell.setup.identity,
            "predictions": digest_of_path(path),
            "seconds": round(run.seconds, 2),
            "log": [message for _, message in run.messages],
        }
        content = msgspec.json.format(msgspec.json.encode(record, enc_hook=str))
        self.write(_place(cell) / _RECORD, content)

    def predictions(self, cell: Cell) -> Sequence[Document]:
        return read(self.path / _place(cell) / _PREDICTIONS, format="jsonl")


def _place(cell: Cell) -> Path:
    return Path("runs", cell.key)
