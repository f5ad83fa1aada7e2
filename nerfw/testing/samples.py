"""The documents that the checks run on, and what may be expected of any entity."""

import re
from collections.abc import Sequence
from copy import deepcopy

from msgspec.structs import replace

from nerfw.data import Document, Entity, GivenTokens
from nerfw.demo import demo_files, read_demo
from nerfw.entities import covered_text, join_fragments
from nerfw.registry import Registry

_AWKWARD = [
    Document("empty", ""),
    Document("blank", " \r\n\t"),
    Document("mark", "."),
    Document("long-word", "x" * 300),
    Document("scripts", "糖尿病 İß ≥5µg/kg"),
    Document(
        "wide-characters",
        "😷 Sjo\u0308gren,\u00a0 2.5mg\r\n\r\naspirin81mg",
        [Entity("Problem", ((2, 10),)), Entity("Drug", ((22, 29),))],
    ),
]
_ORDINARY = 12


def sample(
    language: str, documents: Sequence[Document] | None, registry: Registry
) -> list[Document]:
    """The awkward documents, then the ordinary ones. All have tokens, as if read from CoNLL."""
    if documents is None:
        documents = read_demo(language, registry)[0] if language in demo_files(registry) else []
    copies = deepcopy([*_AWKWARD, *documents])  # A faulty component may change them.
    return [document if document.tokens else _with_tokens(document) for document in copies]


def few(documents: Sequence[Document]) -> Sequence[Document]:
    """Enough of a sample to run one document at a time."""
    return documents[: len(_AWKWARD) + _ORDINARY]


def _with_tokens(document: Document) -> Document:
    found = list(re.finditer(r"\w+|\S", document.text))
    words = [match[0] for match in found]
    layers = {
        "lemma": [word.lower() for word in words],
        "pos": ["X" if word.isalnum() else "PUNCT" for word in words],
    }
    starts, ends = [match.start() for match in found], [match.end() for match in found]
    return replace(document, tokens=GivenTokens(starts, ends, [0] if found else [], layers))


def expect(condition: object, problem: str) -> None:
    """Unlike `assert`, this also checks under `python -O`."""
    if not condition:
        raise AssertionError(problem)


def check_entities(document: Document, entities: Sequence[Entity]) -> None:
    text = document.text
    for entity in entities:
        place = f"The entity at {list(entity.fragments)} of document {document.id!r}"
        inside = all(0 <= start < end <= len(text) for start, end in entity.fragments)
        expect(entity.fragments and inside, f"{place} is empty or lies outside the text.")
        if entity.text:  # Otherwise its document joins the fragments and fills in the text.
            covered = covered_text(text, join_fragments(text, entity.fragments))
            expect(entity.text == covered, f"{place} has a text that its offsets don't cover.")
        expect(0 <= (entity.score or 0) <= 1, f"{place} has a score outside 0 to 1.")
