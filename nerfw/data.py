"""Documents and entities. Offsets count code points of the unchanged text, end exclusive."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from os import PathLike
from typing import Any

from msgspec import Struct
from msgspec.structs import force_setattr, replace

from nerfw.errors import InputError, locate

PathName = str | PathLike[str]
Fragment = tuple[int, int]
EntityKey = tuple[tuple[Fragment, ...], str]

BATCH_CHARACTERS = 500_000


class Entity(Struct, frozen=True, eq=False, gc=False):
    """A mention: one fragment of text, or several in order. Its document fills in `text`."""

    label: str
    fragments: tuple[Fragment, ...]
    score: float | None = None
    attributes: Mapping[str, Any] = {}
    text: str = ""

    @classmethod
    def at(
        cls, label: str, start: int, end: int, *, score: float | None = None, **attributes: Any
    ) -> "Entity":
        """An entity of one fragment: `Entity.at("Problem", 3, 8, negated=True)`."""
        return cls(label, ((start, end),), score, attributes)

    def with_attributes(self, attributes: Mapping[str, Any]) -> "Entity":
        """A copy that also has these attributes."""
        merged = {**self.attributes, **attributes}
        return Entity(self.label, self.fragments, self.score, merged, self.text)

    @property
    def start(self) -> int:
        return self.fragments[0][0]

    @property
    def end(self) -> int:
        return self.fragments[-1][1]

    @property
    def key(self) -> EntityKey:
        """What strict scoring compares, and what entities sort by."""
        return self.fragments, self.label

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Entity) and _compared(self) == _compared(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.key)


_compared = attrgetter("label", "fragments", "score", "attributes")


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

    def __str__(self) -> str:
        return locate(self.problem, self.path, self.line)


class Document(Struct, frozen=True):
    """A text and its entities."""

    id: str
    text: str
    entities: Sequence[Entity] = ()
    meta: Mapping[str, Any] = {}
    tokens: GivenTokens | None = None
    annotated: bool = True
    """False where nobody has looked for entities, which differs from finding none."""
    slips: Sequence[Slip] = ()
    predicted: bool = False
    """True where the entities are a model's, and nobody has reviewed them. They are not gold."""
    labels: Sequence[str] | None = None
    """The only labels that were looked for, if not all were. Of the others, nothing is known."""
    unknown: Sequence[Fragment] = ()
    """Parts of the text that may hold entities which nobody marked."""
    held_out: bool = False
    """True if it was read with its corpus's training part, but lies in the test or dev part."""

    def __post_init__(self) -> None:
        text = self.text
        # Most entities pass the quick test: one fragment that has its text.
        entities = [
            each
            if len(spans := each.fragments) == 1
            and 0 <= (start := spans[0][0]) < (end := spans[0][1]) <= len(text)
            and text[start:end] == each.text
            else self._placed(each)
            for each in self.entities
        ]
        force_setattr(self, "entities", tuple(entities))

    def with_entities(self, entities: Sequence[Entity]) -> "Document":
        """A copy with other entities, which are gold or predictions as these are."""
        return Document(
            *(self.id, self.text, entities, self.meta, self.tokens, True, ()),
            *(self.predicted, self.labels, self.unknown),
        )

    def with_found(self, entities: Sequence[Entity]) -> "Document":
        """A copy with a model's predictions. If all have their text, it is trusted, for speed."""
        trusted = all(map(attrgetter("text"), entities))
        checked = () if trusted else entities
        document = Document(self.id, self.text, checked, self.meta, self.tokens, predicted=True)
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


def covered_text(text: str, fragments: Iterable[Fragment]) -> str:
    """The text of an entity with these fragments."""
    return " ".join([text[start:end] for start, end in fragments])


def join_fragments(text: str, fragments: Iterable[Fragment]) -> tuple[Fragment, ...]:
    """Sort fragments, and join those that overlap or have only white space between them."""
    joined: list[Fragment] = []
    for start, end in sorted(fragments):
        if joined and not text[joined[-1][1] : start].strip():
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return tuple(joined)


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
