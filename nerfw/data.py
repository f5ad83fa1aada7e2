"""Documents. Offsets count code points of the unchanged text, end exclusive."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from os import PathLike
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import force_setattr, replace

from nerfw.entities import Entity as Entity
from nerfw.entities import Fragment as Fragment
from nerfw.entities import covered_text, join_fragments
from nerfw.errors import InputError, locate
from nerfw.json_form import JsonDocument, encode_lines, json_document

PathName = str | PathLike[str]
"""A path, as a string or a `Path`."""
Item = TypeVar("Item")

BATCH_CHARACTERS = 500_000


class GivenTokens(Struct, frozen=True):
    """A file's own tokens, with one value per token in each layer (such as `pos` or `lemma`)."""

    starts: Sequence[int]
    ends: Sequence[int]
    sentence_starts: Sequence[int]
    """The number of each sentence's first token."""
    layers: Mapping[str, Sequence[str]] = {}


class Slip(Struct, frozen=True):
    """An annotation whose offsets missed its text. It was either repaired or left out."""

    problem: str
    path: str
    line: int | None
    label: str
    """Empty for a stray line, which is no entity."""
    repaired: bool
    illegal_tags: bool = False
    """True where the offsets are sound, but the tags broke their scheme, as in `O I-Drug`."""

    def __str__(self) -> str:
        return locate(self.problem, self.path, self.line)


class Document(Struct, frozen=True, eq=False):
    """A text and its entities. It is immutable, and checks the entities' offsets when made."""

    id: str
    text: str
    entities: Sequence[Entity] = ()
    meta: Mapping[str, Any] = {}
    """The note's other fields, such as `patient`."""
    tokens: GivenTokens | None = None
    """The tokens that its file has, if any."""
    annotated: bool = True
    """False where nobody has looked for entities, which differs from finding none."""
    slips: Sequence[Slip] = ()
    """The file's annotations whose offsets missed their text."""
    predicted: bool = False
    """True where the entities are a model's, and nobody has reviewed them. They are not gold."""
    labels: Sequence[str] | None = None
    """The only labels that were looked for, if not all were. Of the others, nothing is known."""
    unknown: Sequence[Fragment] = ()
    """Parts of the text that may hold entities which nobody marked."""
    held_out: bool = False
    """True if it was read with its corpus's training part, but lies in the test or dev part."""
    predicted_by: str = ""
    """Which model and which version of nerfw made the predictions. `==` ignores it."""
    weight: float = 1.0
    """In training, it counts as much as this many copies of it."""

    def __post_init__(self) -> None:
        text = self.text
        # Most entities pass the quick test: one fragment that has its text.
        entities = [
            entity
            if len(spans := entity.fragments) == 1
            and 0 <= (start := spans[0][0]) < (end := spans[0][1]) <= len(text)
            and text[start:end] == entity.text
            else self._placed(entity)
            for entity in self.entities
        ]
        force_setattr(self, "entities", tuple(entities))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Document) and _content(self) == _content(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    @property
    def is_gold(self) -> bool:
        """Whether a person made or reviewed its entities."""
        return self.annotated and not self.predicted

    def to_dict(self) -> dict[str, Any]:
        """The document as JSON Lines has it, in plain lists and dictionaries."""
        record: dict[str, Any] = msgspec.json.decode(encode_lines([json_document(self)]))
        return record

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Document":
        """The inverse of `to_dict`. Only `text` is required, and other fields join `meta`."""
        try:
            given = msgspec.convert(record, JsonDocument)
        except msgspec.ValidationError as error:
            raise InputError(f"This is not a document: {error}.") from None
        if given.text is msgspec.UNSET:
            raise InputError("A document needs a 'text'.")
        entities = [
            Entity(form.label, tuple(form.spans()), form.score, form.attributes, form.text or "")
            for form in given.entities or ()
        ]
        others = {key: value for key, value in record.items() if key not in given.__struct_fields__}
        return cls(
            "" if given.id is msgspec.UNSET else str(given.id),
            given.text or "",
            entities,
            {**others, **given.meta},
            annotated=given.entities is not None,
            predicted=given.predicted,
            labels=None if given.only_labels is None else tuple(given.only_labels),
            unknown=tuple(given.unknown_spans or ()),
            predicted_by=given.predicted_by,
            weight=1.0 if given.training_weight is None else given.training_weight,
        )

    def with_entities(self, entities: Sequence[Entity]) -> "Document":
        """A copy with other entities, which are gold or predictions as these are."""
        return self.with_fields(entities=entities, annotated=True, slips=())

    def with_fields(self, **fields: Any) -> "Document":
        """A copy with other values. Its entities are checked if they or the text changed."""
        entities = () if fields.keys() & {"text", "entities"} else self.entities
        values = msgspec.structs.asdict(self) | fields
        document = Document(**values | {"entities": ()} if entities else values)
        if entities:
            force_setattr(document, "entities", entities)
        return document

    def with_found(self, entities: Sequence[Entity], by: str = "") -> "Document":
        """A copy with a model's predictions. If all have their text, it is trusted, for speed."""
        trusted = all(map(attrgetter("text"), entities))
        checked = () if trusted else entities
        document = Document(
            self.id, self.text, checked, self.meta, self.tokens, predicted=True, predicted_by=by
        )
        if trusted:
            force_setattr(document, "entities", tuple(entities))
        return document

    def _repr_html_(self) -> str:
        from nerfw.highlight import STYLE, to_html

        return f"<style>{STYLE}</style>{to_html(self)}"

    def _placed(self, entity: Entity) -> Entity:
        spans = entity.fragments
        if not spans or not all(0 <= start < end <= len(self.text) for start, end in spans):
            raise InputError(
                f"In document {self.id!r}, the {entity.label} entity at {list(spans)} is empty or "
                f"lies outside the text's {len(self.text)} characters. Correct its offsets."
            )
        fragments = join_fragments(self.text, spans)
        covered = covered_text(self.text, fragments)
        if entity.text and "".join(entity.text.split()) != "".join(covered.split()):
            raise InputError(
                f"In document {self.id!r}, the {entity.label} entity at {list(spans)} does not "
                "cover its stated text. Correct its offsets."
            )
        return replace(entity, fragments=fragments, text=covered)


_content = attrgetter(*(name for name in Document.__struct_fields__ if name != "predicted_by"))


def in_groups(
    documents: Iterable[Document], characters: int = BATCH_CHARACTERS
) -> Iterator[list[Document]]:
    """Group a stream of documents into lists of about one batch."""
    group: list[Document] = []
    size = 0
    for document in documents:
        group.append(document)
        size += len(document.text) + 20  # Empty documents fill a group too.
        if size >= characters:
            yield group
            group, size = [], 0
    if group:
        yield group


def one_or_many(given: PathName | Iterable[Item]) -> list[PathName | Item]:
    """An argument that is one path, or several of anything, as a list."""
    return [given] if isinstance(given, str | PathLike) else list(given)
