"""Keeps the predictions of finished cells, in memory or in a run folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from nerfw.data import Document
from nerfw.errors import InputError
from nerfw.experiments.cells import Cell, TaskResult
from nerfw.experiments.summary import SUMMARY, StudySummary, read_summary
from nerfw.files import read, write
from nerfw.folder import is_model, write_files
from nerfw.identity import digest_of_path
from nerfw.io.atomic import atomic_file

END_TO_END, ON_GOLD_SPANS = "predictions", "on-gold-spans"
"""The kinds of predictions. Each has a file, and that file's hash in the run's record."""
_RECORD = "run.json"


class Runs:
    """The predictions of finished cells, in memory."""

    def __init__(self) -> None:
        self._kept: dict[str, Mapping[str, Sequence[Document]]] = {}

    def has(self, cell: Cell) -> bool:
        return cell.key in self._kept

    def keep(
        self, cell: Cell, run: TaskResult, predictions: Mapping[str, Sequence[Document]]
    ) -> None:
        self._kept[cell.key] = predictions

    def predictions(self, cell: Cell, kind: str = END_TO_END) -> Sequence[Document]:
        """Empty if the cell has none of that kind."""
        return self._kept[cell.key].get(kind, ())


class RunFolder(Runs):
    """The same on disk. Nothing is written before `start`."""

    def __init__(self, path: Path) -> None:
        self.path, self.earlier = path, StudySummary()
        if (path / SUMMARY).exists():
            self.earlier = read_summary(path)
        elif not (path / "runs").is_dir() and path.exists() and any(path.glob("[!.]*")):
            raise InputError("This folder holds other files. Give a new one for the runs.", path)

    def start(self) -> None:
        if not (self.path / SUMMARY).exists():
            self.save(StudySummary())

    def save(self, summary: StudySummary) -> None:
        self.write(SUMMARY, msgspec.json.encode(summary))

    def write(self, name: str | Path, content: bytes) -> None:
        with atomic_file(self.path / name) as file:
            file.write(content)

    def has(self, cell: Cell) -> bool:
        """A run that is missing, unfinished or damaged is done again."""
        folder = self.path / _place(cell)
        try:
            record: dict[str, Any] = msgspec.json.decode((folder / _RECORD).read_bytes(), type=dict)
            kinds = {END_TO_END} | record.keys() & {ON_GOLD_SPANS}
            whole = all(
                record.get(kind) == digest_of_path(self._file(cell, kind)) for kind in kinds
            )
            return whole and (not cell.keep_model or is_model(folder / "model"))
        except (FileNotFoundError, msgspec.DecodeError):
            return False

    def keep(
        self, cell: Cell, run: TaskResult, predictions: Mapping[str, Sequence[Document]]
    ) -> None:
        for kind, documents in predictions.items():
            write(documents, self._file(cell, kind), format="jsonl")
        if run.model:
            write_files(self.path / _place(cell) / "model", run.model)
        record = {
            "title": cell.title,
            "config": cell.setup.config.model_dump(mode="json"),
            "data": cell.split.hashes,
            **cell.setup.identity,
            **{kind: digest_of_path(self._file(cell, kind)) for kind in predictions},
            "seconds": round(run.seconds, 2),
            "log": [message for _, message in run.messages],
        }
        content = msgspec.json.format(msgspec.json.encode(record, enc_hook=str))
        self.write(_place(cell) / _RECORD, content)

    def predictions(self, cell: Cell, kind: str = END_TO_END) -> Sequence[Document]:
        file = self._file(cell, kind)
        return read(file, format="jsonl") if file.exists() else ()

    def _file(self, cell: Cell, kind: str) -> Path:
        return self.path / _place(cell) / f"{kind}.jsonl"


def _place(cell: Cell) -> Path:
    return Path("runs", cell.key)
