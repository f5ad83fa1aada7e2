"""Formats read documents from files and write them back."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from enum import Flag, IntEnum, auto
from typing import ClassVar, Generic, NamedTuple

import msgspec

from nerfw.data import Document, Entity
from nerfw.errors import InputError
from nerfw.io.sources import Source as Source
from nerfw.io.stems import file_stem
from nerfw.json_form import JsonEntity as JsonEntity
from nerfw.json_form import json_document as json_document
from nerfw.plugin.part import OptionsT

Records = Iterator[Document | InputError]
"""A reader yields an error for a bad record, and raises one if it cannot go on."""


class Match(IntEnum):
    """How well a file fits a format. The best match wins, and a tie is an error."""

    NONE = 0
    POSSIBLE = 1
    LIKELY = 2
    CERTAIN = 3


class Holds(Flag):
    """What a writer keeps, beside labels and offsets. The user is told of the rest."""

    NOTHING = 0
    SCORES = auto()
    CODES = auto()
    """The attribute `concept`."""
    ATTRIBUTES = auto()
    """All attributes."""
    METADATA = auto()
    """`Document.meta`."""
    PREDICTED = auto()
    """That entities are predictions, and which model made them."""
    SCOPE = auto()
    """`Document.labels`, `Document.unknown` and `Document.weight`."""


class Output(NamedTuple):
    """What the user asked of an output, whatever its format."""

    suffix: str = ""
    columns: tuple[str, ...] | None = None
    """The metadata to write, with `*` for all. None leaves it to the format."""
    text: bool = True
    """Whether to write the notes' text."""
    flags: bool = True
    """False if nothing looked for negation and the like, so that their absence says nothing."""


class Rendered(NamedTuple):
    """Some documents, rendered apart from all others."""

    data: bytes
    losses: Mapping[str, int] = {}
    """What the format could not hold, and how much of it."""


class Format(Generic[OptionsT]):
    """Reads a kind of file, writes it, or both: implement `read`, `render` or both."""

    suffixes: ClassVar[tuple[str, ...]] = ()
    """The files that are read in a folder. The first suffix also picks this format for output."""
    reads_own_output: ClassVar[bool] = True
    """False where it reads one thing, such as notes, and writes another, such as entities."""
    has_copies: ClassVar[bool] = False
    """True for a tool that exports a text once for each annotator, named in `meta["annotator"]`."""
    needs_text: ClassVar[bool] = True
    """False if `render` obeys `self.output.text`."""
    needs_ids: ClassVar[bool] = False
    """True where ids are a database's keys, so that a record's number cannot stand in."""
    holds = Holds.NOTHING
    """What `render` keeps."""

    def __init__(self, options: OptionsT, skip_unwritable: bool = False) -> None:
        self.options = options
        self.skip_unwritable = skip_unwritable
        self.output = Output()
        self.losses: Counter[str] = Counter()
        """`render` may count here what it cuts or changes."""

    @classmethod
    def recognise(cls, source: Source) -> Match:
        """Judge a file by its suffix and its head."""
        return Match.LIKELY if source.suffix in cls.suffixes else Match.NONE

    def select(self, sources: Iterable[Source]) -> Iterable[Source]:
        """Which files of a folder to read."""
        return (source for source in sources if source.suffix in self.suffixes)

    def read(self, source: Source) -> Records:
        """Yield each document, or an error for a bad record. Raise one to stop."""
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

    def rows(self, source: Source, spans: Sequence[range]) -> Iterator[bytes]:
        """Each span of an earlier output's rows, as `assemble` takes them.

        `tag --only-new` needs this unless `assemble` gives a header, then the groups unchanged.
        """
        raise NotImplementedError

    def row_count(self, document: Document) -> int:
        """How many `rows` it gets. Override this unless every entity has exactly one."""
        return len(document.entities)

    def configuration(self, labels: Sequence[str]) -> dict[str, str]:
        """The files that an annotation tool needs in order to offer these labels.

        A folder's are given by name. Those that go beside a file are given by suffix.
        """
        return {}

    def holds_attribute(self, entity: Entity, name: str) -> bool:
        """Override this if the format has a place for some attributes only."""
        return Holds.ATTRIBUTES in self.holds or (name == "concept" and Holds.CODES in self.holds)

    def cannot_hold(self, document: Document, entity: Entity, reason: str) -> None:
        """Call this for an entity that `render` leaves out. It raises unless the user agreed."""
        if not self.skip_unwritable:
            raise InputError(
                f"The {entity.label!r} entity at {entity.start}-{entity.end} of document "
                f"{document.id!r} cannot be written: {reason}. Write jsonl, which holds every "
                "entity, or pass --skip-unwritable to leave such entities out."
            )
        self.losses["entities"] += 1

    def render_group(self, documents: Iterable[Document]) -> Rendered:
        """Render what the user asked for, and count what the format cannot hold of that."""
        writer = copy(self)  # Its counts stay apart from those of other threads.
        writer.losses = Counter()
        documents = writer._with_asked_metadata(list(documents))
        writer._count_losses(documents)
        try:
            return Rendered(writer.render(documents), dict(+writer.losses))
        except UnicodeEncodeError:
            raise InputError("A document holds half of a surrogate pair. Remove it.") from None

    def _with_asked_metadata(self, documents: list[Document]) -> list[Document]:
        names = self.output.columns
        if names is None or "*" in names:
            return documents
        for name in names:
            missing = sum(name not in document.meta for document in documents)
            self.losses[f"the column {name!r}, which documents lack"] += missing
        return [
            document.with_fields(meta={name: meta[name] for name in names if name in meta})
            if (meta := document.meta)
            else document
            for document in documents
        ]

    def _count_losses(self, documents: Sequence[Document]) -> None:
        losses, lacks = self.losses, ~self.holds
        if lacks & (Holds.SCORES | Holds.ATTRIBUTES):
            entities = [entity for document in documents for entity in document.entities]
            if Holds.SCORES in lacks:
                losses["scores"] += sum(entity.score is not None for entity in entities)
            losses.update(
                f"the attribute {name!r}"
                for entity in entities
                for name in entity.attributes
                if not self.holds_attribute(entity, name)
            )
        if Holds.METADATA in lacks:
            losses["documents' metadata"] += sum(bool(document.meta) for document in documents)
        if Holds.PREDICTED in lacks:
            marked = sum(document.predicted for document in documents)
            losses["the mark that tells predictions from gold"] += marked
        if Holds.SCOPE in lacks:
            losses["which labels and passages were annotated"] += sum(
                document.labels is not None or bool(document.unknown) for document in documents
            )
            losses["documents' weights"] += sum(document.weight != 1 for document in documents)


class DocumentFiles(NamedTuple):
    """One document of a folder."""

    stem: str
    contents: dict[str, str]
    predicted_by: str | None


class FolderFormat(Format[OptionsT]):
    """A format whose output is a folder, with files for each document.

    nerfw itself lists the predictions, in a file of the folder.
    """

    holds = Holds.PREDICTED

    def files(self, document: Document) -> dict[str, str]:
        """The content of each of the document's files, by suffix."""
        raise NotImplementedError

    def render(self, documents: Iterable[Document]) -> bytes:
        return msgspec.msgpack.encode(
            [
                DocumentFiles(
                    file_stem(document.id),
                    self.files(document),
                    document.predicted_by if document.predicted else None,
                )
                for document in documents
            ]
        )

    @staticmethod
    def unpack(rendered: bytes) -> list[DocumentFiles]:
        """The inverse of `render`."""
        return msgspec.msgpack.decode(rendered, type=list[DocumentFiles])
