"""The base of formats that keep a text in one file and its annotations in another."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import ClassVar

from nerfw.io.sources import BOM, split_name
from nerfw.io.stems import id_of_stem
from nerfw.plugin import Document, FolderFormat, Match, Options, Records, Source

_TEXTS = (".txt", ".text")


class Standoff(FolderFormat[Options]):
    """The first of `suffixes` is that of the annotations."""

    apart: ClassVar[bool] = False
    """Whether annotations may lie in a folder beside that of the texts."""

    @classmethod
    def recognise(cls, source: Source) -> Match:
        if not cls._is_text(source):
            return Match.CERTAIN
        paired = source.suffix in cls.suffixes and cls._partners(replace(source, folder=None))
        return Match.CERTAIN if paired else Match.NONE

    def select(self, sources: Iterable[Source]) -> Iterator[Source]:
        """Each text, and the annotations whose text is not among them."""
        for source in super().select(sources):
            if source.suffix in _TEXTS or source.suffix == self.suffixes[0]:
                texts = [] if self._is_text(source) else self._partners(source)
                if not any(_is_inside(text.path, source.folder) for text in texts):
                    yield source

    def annotate(self, document: Document, annotations: Source, bom: bool) -> Document:
        raise NotImplementedError

    def read(self, source: Source) -> Records:
        partners = self._partners(source)
        if len(partners) > 1:
            raise source.error(f"Both {partners[0]} and {partners[1]} belong to this. Move one.")
        partner = partners[0] if partners else None
        text_source, annotations = (source, partner) if self._is_text(source) else (partner, source)
        if text_source is None:
            raise source.error("These annotations have no text. Put its .txt file beside them.")
        text = text_source.text()
        # Where texts have a folder of their own, its name tells nothing about the document.
        name = self.stem(source) if self.apart else source.name
        document = Document(id_of_stem(name), text.removeprefix(BOM), annotated=False)
        if annotations and source.annotations:
            document = self.annotate(document, annotations, text.startswith(BOM))
        yield document

    def pair(self, document: Document, text: str, lines: Sequence[str]) -> dict[str, str]:
        """A document's files. One that is not annotated has only its text."""
        # A text that starts with a BOM of its own needs another, for readers to take off.
        files = {".txt": BOM * text.startswith(BOM) + text}
        return files | ({self.suffixes[0]: "".join(lines)} if document.annotated else {})

    @classmethod
    def stem(cls, source: Source) -> str:
        return split_name(source.path.name)[0].removesuffix(cls.suffixes[0])

    @classmethod
    def _is_text(cls, source: Source) -> bool:
        """ShARe names its annotations `x.pipe.txt`."""
        return cls.suffixes[0] not in (
            source.suffix,
            split_name(split_name(source.path.name)[0])[1],
        )

    @classmethod
    def _partners(cls, source: Source) -> list[Source]:
        """The annotations of a text, or the text of annotations."""
        if cls._is_text(source):
            suffixes = [cls.suffixes[0], f"{cls.suffixes[0]}.txt"]
            # A folder of notes must not pick up annotations from wherever it happens to lie.
            home = source.path.parent
            expected = f".{home.name}" in _TEXTS or source.folder not in (None, home)
            return cls.beside(source, suffixes, apart=cls.apart and expected)
        return cls.beside(source, [s for s in cls.suffixes if s in _TEXTS], apart=cls.apart)

    @classmethod
    def beside(cls, source: Source, suffixes: Sequence[str], *, apart: bool) -> list[Source]:
        """The files with the same stem, in the same folder or else in those next to it."""
        home, stem = source.path.parent, cls.stem(source)
        found = _find(source, home / stem, suffixes)
        if found or not apart:
            return found
        if source.archive:
            parents = {path.parent for path in source.archive.members}
            folders = sorted(folder for folder in parents if folder.parent == home.parent)
        else:
            folders = sorted(home.resolve().parent.glob("*/"))
        return [other for folder in folders for other in _find(source, folder / stem, suffixes)]


def _find(source: Source, stem: Path, suffixes: Sequence[str]) -> list[Source]:
    spellings = [*suffixes, *map(str.upper, suffixes), *(f"{suffix}.gz" for suffix in suffixes)]
    others = (source.other(Path(f"{stem}{suffix}")) for suffix in spellings)
    return list(islice(filter(None, others), 1))


def _is_inside(path: Path, folder: Path | None) -> bool:
    if folder is None:
        return False
    return path.is_relative_to(folder) or path.is_relative_to(folder.resolve())
