"""The base of formats that keep a text in one file and its annotations in another."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from nerfw.io.sources import BOM, Source, split_name
from nerfw.plugin import Document, FolderFormat, Match, Options, Records

_TEXTS = (".txt", ".text")


class Standoff(FolderFormat[Options]):
    """The first of `suffixes` is that of the annotations, and the others are those of the texts."""

    apart: ClassVar[bool] = False
    """Whether annotations may lie in a folder beside that of the texts."""

    @classmethod
    def recognise(cls, source: Source) -> Match:
        if source.suffix == cls.suffixes[0]:
            return Match.CERTAIN
        paired = source.suffix in cls.suffixes and cls._partners(replace(source, folder=None))
        return Match.CERTAIN if paired else Match.NONE

    def select(self, sources: Iterable[Source]) -> Iterator[Source]:
        """Each text, and the annotations whose text is not among them."""
        for source in super().select(sources):
            texts = self._partners(source) if source.suffix == self.suffixes[0] else []
            if not any(_is_inside(text, source.folder) for text in texts):
                yield source

    def annotate(self, document: Document, annotations: Source, bom: bool) -> Document:
        raise NotImplementedError

    def read(self, source: Source) -> Records:
        partners = self._partners(source)
        if len(partners) > 1:
            raise source.error(f"Both {partners[0]} and {partners[1]} belong to this. Move one.")
        partner = replace(source, path=partners[0]) if partners else None
        is_text = source.suffix != self.suffixes[0]
        text_source, annotations = (source, partner) if is_text else (partner, source)
        if text_source is None:
            raise source.error("These annotations have no text. Put its .txt file beside them.")
        text = text_source.text()
        # Where texts have a folder of their own, its name tells nothing about the document.
        name = split_name(source.path.name)[0] if self.apart else source.name
        document = Document(name, text.removeprefix(BOM), annotated=False)
        if annotations and source.annotations:
            document = self.annotate(document, annotations, text.startswith(BOM))
        yield document

    def pair(self, document: Document, text: str, lines: Sequence[str]) -> dict[str, str]:
        """A document's files. One that is not annotated has only its text."""
        # A text that starts with a BOM of its own needs another, for readers to take off.
        files = {".txt": BOM * text.startswith(BOM) + text}
        return files | ({self.suffixes[0]: "".join(lines)} if document.annotated else {})

    @classmethod
    def _partners(cls, source: Source) -> list[Path]:
        """The annotations of a text, or the text of annotations."""
        is_text, own = source.suffix != cls.suffixes[0], source.path.parent
        suffixes = cls.suffixes[:1] if is_text else cls.suffixes[1:]
        stem = split_name(source.path.name)[0]
        found = _find(own, stem, suffixes)
        # A folder of notes must not pick up annotations from wherever it happens to lie.
        expected = not is_text or f".{own.name}" in _TEXTS or source.folder not in (None, own)
        if found or not cls.apart or not expected:
            return found
        folders = sorted(own.resolve().parent.glob("*/"))
        return [path for folder in folders for path in _find(folder, stem, suffixes)]


def _find(folder: Path, stem: str, suffixes: Sequence[str]) -> list[Path]:
    spellings = [*suffixes, *map(str.upper, suffixes), *(f"{each}.gz" for each in suffixes)]
    for suffix in spellings:
        if os.access(path := folder / f"{stem}{suffix}", os.F_OK):  # Never raises.
            return [path]
    return []


def _is_inside(path: Path, folder: Path | None) -> bool:
    if folder is None:
        return False
    return path.is_relative_to(folder) or path.is_relative_to(folder.resolve())
