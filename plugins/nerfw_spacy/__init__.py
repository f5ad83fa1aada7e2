"""The spaCy component `nerfw`. spaCy finds it by entry point, and nothing else imports it."""

from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from spacy.language import Language
from spacy.tokens import Doc, Span, SpanGroup
from spacy.util import filter_spans, minibatch

import nerfw
from nerfw.plugin import CODE_ATTRIBUTES, FLAGS

_FOLDER = "model"


class Recognizer:
    """Puts every entity in `doc.spans[name]`, and those that fit there in `doc.ents` too."""

    def __init__(self, name: str, path: Path, set_ents: bool, jobs: int | None) -> None:
        self.name, self.path, self.set_ents, self.jobs = name, path, set_ents, jobs

    @cached_property
    def loaded(self) -> "nerfw.Model":
        # Loaded on first use: `spacy.load` builds a component before it gives it its own folder.
        # It also probes for an attribute called `model`, so this must have another name.
        return nerfw.load(self.path, jobs=self.jobs)

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):  # type: ignore[no-untyped-call]
            for doc, tagged in zip(batch, self.loaded.tag_many(map(_document, batch)), strict=True):
                self._annotate(doc, tagged)
                yield doc

    def _annotate(self, doc: Doc, tagged: "nerfw.Document") -> None:
        spans, scores, contiguous, exact = [], [], [], {}
        for number, entity in enumerate(tagged.entities):
            key = f"{self.name}:{number}"
            pieces = [_widened(doc, fragment, entity, key) for fragment in entity.fragments]
            spans += pieces
            scores += [entity.score] * len(pieces)
            contiguous += pieces if len(pieces) == 1 else []
            exact[key] = entity.fragments, entity.score, entity.attributes, entity.text
        attrs = {"scores": scores, "entities": exact, "flags": self.loaded.pipeline.gives_flags}
        doc.spans[self.name] = SpanGroup(doc, name=self.name, attrs=attrs, spans=spans)
        if self.set_ents:
            earlier = doc.ents
            taken = {token for span in earlier for token in range(span.start, span.end)}
            free = [span for span in contiguous if taken.isdisjoint(range(span.start, span.end))]
            doc.ents = [*earlier, *filter_spans(free)]

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        self.loaded.save(Path(path, _FOLDER))

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        self.path = Path(path, _FOLDER).resolve()
        self.loaded = nerfw.load(self.path, jobs=self.jobs)
        return self

    def __getstate__(self) -> dict[str, Any]:
        """A worker that spaCy starts afresh loads the model for itself."""
        return {key: value for key, value in vars(self).items() if key != "loaded"}


def _document(doc: Doc) -> "nerfw.Document":
    return nerfw.Document("doc", doc.text, meta=doc.user_data.get("meta", {}))


def _widened(doc: Doc, fragment: tuple[int, int], entity: "nerfw.Entity", key: str) -> Span:
    code = "|".join(entity.codes)
    span = doc.char_span(*fragment, entity.label, code, alignment_mode="expand", span_id=key)
    assert span is not None, "Only offsets outside the text have no span."
    return span


def _group_attrs(span: Span) -> dict[str, Any]:
    group = span.doc.spans.get(span.id_.rpartition(":")[0])
    return group.attrs if group else {}


def _entity(span: Span) -> "nerfw.Entity | None":
    """Kept by id, because spaCy gives spans with equal bounds one set of extension values."""
    if found := _group_attrs(span).get("entities", {}).get(span.id_):
        fragments, *rest = found
        return nerfw.Entity(span.label_, tuple(map(tuple, fragments)), *rest)
    return None


def _attribute(name: str, span: Span) -> Any:
    """A flag is false only if the model looked for it."""
    entity = _entity(span)
    absent = False if name in FLAGS and _group_attrs(span).get("flags") else None
    return entity and entity.attributes.get(name, absent)


Span.set_extension("nerfw", getter=_entity, force=True)
for _name in (*FLAGS, *CODE_ATTRIBUTES):
    if not Span.has_extension(_name):  # Another library's stays as it is.
        Span.set_extension(_name, getter=partial(_attribute, _name))


@Language.factory(
    "nerfw",
    assigns=["doc.spans", "doc.ents", "token.ent_iob", "token.ent_type"],
    default_config={"set_ents": True, "jobs": None},
)
def make_recognizer(
    nlp: Language, name: str, model: str, set_ents: bool, jobs: int | None
) -> Recognizer:
    return Recognizer(name, Path(model).resolve(), set_ents, jobs)
