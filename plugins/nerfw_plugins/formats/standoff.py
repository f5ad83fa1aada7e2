"""The base of formats that keep a text in one file and its annotations in another."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from nerfw.plugin import Document, Options
from nerfw.plugin.formats import FolderFormat, Match, Records
from nerfw.plugin.sources import BOM, Source, split_name

_TEXTS = (".txt", ".text")


class Standoff(FolderFormat[Options]):
    """The first of `suffixes` is that of the annotations."""

    apart: ClassVar[bool] = False
    """Whether annotations may lie in a folder beside that of the texts."""

    @classmethod
    def recognise(cls, source: Source) -> Match:
        own = cls.suffixes[0]
        paired = source.suffix == own or (source.suffix in _TEXTS and cls._partner(source, [own]))
        return Match.CERTAIN if paired else Match.NONE

    def select(self, sources: Iterable[Source]) -> Iterator[Source]:
        for source in super().select(sources):
            if source.suffix in _TEXTS or not self._partner(source, _TEXTS, source.folder):
                yield source

    def annotate(self, document: Document, annotations: Source, bom: bool) -> Document:
        raise NotImplementedError

    def read(self, source: Source) -> Records:
        is_text = source.suffix in _TEXTS
        partner = self._partner(source, self.suffixes[:1] if is_text else _TEXTS)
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

    @classmethod
    def _partner(
        cls, source: Source, suffixes: Iterable[str], within: Path | None = None
    ) -> Source | None:
        stem = split_name(source.path.name)[0]
        names = [
            f"{stem}{spelling}{packed}"
            for suffix in suffixes
            for packed in ("", ".gz")
            for spelling in (suffix, suffix.upper())
        ]
        for folder in cls._folders(source.path.parent, within):
            for name in names:
                if (path := folder / name).is_file():
                    return replace(source, path=path)
        return None

    @classmethod
    def _folders(cls, own: Path, within: Path | None) -> Iterator[Path]:
        yield own
        if cls.apart and own != within:
            yield from sorted(own.resolve().parent.glob("*/"))
