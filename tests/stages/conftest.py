import re

import pytest

import nerfw
from nerfw import Document, Entity

LETTERS = {
    "n": "negated",
    "u": "uncertain",
    "y": "hypothetical",
    "h": "historical",
    "f": "family",
    "a": "allergy",
}


def parse_marked(line, label="Finding"):
    """`[fever|n]` is a negated entity."""
    text, entities = "", []
    for number, piece in enumerate(re.split(r"\[(.*?)\]", line)):
        if number % 2:
            piece, _, letters = piece.partition("|")
            flags = {LETTERS[letter]: True for letter in letters}
            entities.append(Entity.at(label, len(text), len(text) + len(piece), **flags))
        text += piece
    return Document("1", text, entities)


@pytest.fixture(scope="session")
def marked():
    return parse_marked


@pytest.fixture(scope="session")
def rules():
    """A model of nothing but the rules, by language."""
    return lambda language: nerfw.train(None, language, settings={"tagger": False})


@pytest.fixture(scope="session")
def attributes_by():
    """The attributes that a model gives to a document's bare entities."""

    def tag(model, document):
        bare = [Entity(entity.label, entity.fragments) for entity in document.entities]
        tagged = model.tag(document.with_entities(bare), keep_entities=True)
        return [entity.attributes for entity in tagged.entities]

    return tag
