"""Tells the held-out parts of a corpus that lies in one folder with its training part."""

import re
from collections.abc import Iterable
from pathlib import Path

from nerfw.data import Document
from nerfw.errors import InputError

_TRAIN = re.compile(r"train(?:ing)?")
_HELD_OUT = re.compile(r"test(?:ing|[ab]\b)?|dev(?:elop(?:ment)?|el)?|val(?:id(?:ation)?)?")


class Parts:
    """A held-out part has a sibling whose name differs only in saying "train", or in numbers."""

    def __init__(self, folder: Path, zipped: Iterable[Path] = ()) -> None:
        """`zipped` has the files' paths, if the folder is a zip file."""
        self._folder = folder
        self._zipped = {path for file in zipped for path in (file, *file.parents)}
        self._held_out: dict[Path, set[str]] = {}

    def is_held_out(self, file: Path) -> bool:
        parent = self._folder
        for name in file.relative_to(self._folder).parts:
            if parent not in self._held_out:
                inside = [path.name for path in self._zipped if path.parent == parent]
                self._held_out[parent] = _held_out_names(
                    inside or [path.name for path in parent.iterdir()]
                )
            if name in self._held_out[parent]:
                return True
            parent /= name
        return False


def refuse_held_out(documents: Iterable[Document], role: str) -> None:
    if held_out := [document.id for document in documents if document.held_out]:
        raise InputError(
            f"The {role} data is a folder with a training part and a test or dev part, and "
            f"{len(held_out):,} documents, such as {held_out[0]!r}, are held out there. Name the "
            "part that you mean, such as FOLDER/train.jsonl."
        )


def _held_out_names(names: list[str]) -> set[str]:
    training = {rest for name in names for rest in _without(_TRAIN, name)}
    return {name for name in names if training and training & _without(_HELD_OUT, name)}


def _without(part: re.Pattern[str], name: str) -> set[str]:
    """What is left of a name, for each place where it has the part's word."""
    name = name.lower()
    return {
        re.sub(r"\d", "", f"{name[: found.start()]}/{name[found.end() :]}")
        for found in part.finditer(name)
    }
