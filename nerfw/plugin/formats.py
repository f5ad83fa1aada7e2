"""Formats read documents from files and write them back."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from pathlib import Path
from typing import ClassVar, Generic, NamedTuple

import msgspec

from nerfw.data import Document, Entity
from nerfw.errors import InputError
from nerfw.io.sources import Source as Source
from nerfw.plugin.part import OptionsT

Records = Iterator[Document | InputError]
"""A reader yields an error for a bad record, and raises one if it cannot go on."""


class Match(IntEnum):
    """How well a file fits a format. The best match wins, and a tie is an error."""

    NONE = 0
    POSSIBLE = 1
    LIKELY = 2
    CERTAIN = 3


class Piece(NamedTuple):
    """Some documents, rendered apart from all others."""

    data: bytes
    left_out: int = 0


class Format(Generic[OptionsT]):
    """Implement `read`, `render` or both."""

    suffixes: ClassVar[tuple[str, ...]] = ()
    """The files that are read in a folder. The first suffix also picks this format for output."""
    reads_own_output: ClassVar[bool] = True
    """False where it reads one thing, such as notes, and writes another, such as entities."""

    def __init__(self, options: OptionsT, skip_unwritable: bool = False) -> None:
        self.options = options
        self.skip_unwritable = skip_unwritable
        self._left_out = 0

    @classmethod
    def recognise(cls, source: Source) -> Match:
        """Judge a file by its suffix and its head."""
        return Match.LIKELY if source.suffix in cls.suffixes else Match.NONE

    def select(self, sources: Iterable[Source]) -> Iterable[Source]:
        """Which files of a folder to read."""
        return (source for source in sources if source.suffix in self.suffixes)

    def read(self, source: Source) -> Records:
        raise NotImplementedError

    def read_pieces(self, source: Source) -> Records:
        """Read only to learn from the words, so that a huge text may come in several pieces."""
        return self.read(source)

    def render(self, documents: Iterable[Document]) -> bytes:
        """Render one group of documents. Groups may be rendered in different processes."""
        raise NotImplementedError

    def assemble(self, rendered: Iterable[bytes]) -> Iterable[bytes]:
        """The file's bytes. Override this if a file is more than its groups in a row."""
        return rendered

    def cannot_hold(self, document: Document, entity: Entity, reason: str) -> None:
        """Call this for an entity that `render` leaves out. It raises unless the user agreed."""
        if not self.skip_unwritable:
            raise InputError(
                f"The {entity.label!r} entity at {entity.start}-{entity.end} of document "
                f"{document.id!r} cannot be written: {reason}. Write jsonl, which holds every "
                "entity, or pass --skip-unwritable to leave such entities out."
            )
        self._left_out += 1

    def piece(self, documents: Iterable[Document]) -> Piece:
        # A new instance keeps the count apart from that of other threads.
        writer = type(self)(self.options, self.skip_unwritable)
        try:
            return Piece(writer.render(documents), writer._left_out)
        except UnicodeEncodeError:
            raise InputError("A document holds half of a surrogate pair. Remove it.") from None


class FolderFormat(Format[OptionsT]):
    """A format whose output is a folder, with files for each document."""

    def files(self, document: Document) -> dict[str, str]:
        """The content of each of the document's files, by suffix."""
        raise NotImplementedError

    def render(self, documents: Iterable[Document]) -> bytes:
        return msgspec.msgpack.encode([(_file_stem(each), self.files(each)) for each in documents])

    @staticmethod
    def unpack(rendered: bytes) -> list[tuple[str, dict[str, str]]]:
        return msgspec.msgpack.decode(rendered, type=list[tuple[str, dict[str, str]]])


def _file_stem(document: Document) -> str:
    """The id, if it names a visible file inside the folder."""
    name = document.id
    fits = all(0 < len(part.encode()) <= 200 and part[0] != "." for part in name.split("/"))
    if not fits or "\\" in name or "\0" in name or Path(name).drive:
        raise InputError(f"The id {name[:200]!r} cannot be a file's name. Change it.")
    return name
