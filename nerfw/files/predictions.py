"""Lists a folder's predictions in a file of their own, as standoff files have no place for it."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from nerfw.data import Document
from nerfw.io.sources import Source, split_name

PREDICTED = "PREDICTED.nerfw"
"""A JSON object with the stem of each predicted document in its folder, and what predicted it."""


def write_list(folder: Path, predicted_by: Mapping[str, str]) -> None:
    (folder / PREDICTED).write_bytes(msgspec.json.format(msgspec.json.encode(predicted_by)) + b"\n")


class PredictionLists:
    """Marks the documents that their folders list."""

    def __init__(self) -> None:
        self._lists: dict[Path, dict[str, str]] = {}

    def mark(self, document: Document, source: Source) -> Document:
        folder = source.path.parent
        if folder not in self._lists:
            listed = source.other(folder / PREDICTED)
            self._lists[folder] = _read_list(listed) if listed else {}
        by = self._lists[folder].get(split_name(source.path.name)[0])
        if by is None or not document.annotated:
            return document
        return document.with_fields(predicted=True, predicted_by=by)


def _read_list(source: Source) -> dict[str, str]:
    with source.open() as file:
        content = file.read().removeprefix(b"\xef\xbb\xbf")
    try:
        return msgspec.json.decode(content, type=dict[str, str])
    except (msgspec.DecodeError, UnicodeError):
        problem = "This list of predictions is damaged. Delete it if they have all been reviewed."
        raise source.error(problem) from None
