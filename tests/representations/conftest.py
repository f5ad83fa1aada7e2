import random

import pytest

from nerfw import Document, Entity

KINDS = {
    "Drug": ["aspirin", "insulin", "heparin", "codeine", "lithium", "digoxin", "zinc", "iron"],
    "Problem": ["asthma", "gout", "fever", "cough", "anemia", "angina", "rash", "edema"],
}
FRAMES = {
    "Drug": ["She takes {} twice daily.", "We prescribed {} tablets today."],
    "Problem": ["He suffers from {} at night.", "Tests confirmed {} last year."],
}


@pytest.fixture(scope="session")
def kinds():
    return KINDS


@pytest.fixture(scope="session")
def notes():
    """Model-written text in which a word's neighbours tell its kind."""
    choose = random.Random(0).choice
    lines = [choose(FRAMES[kind]).format(choose(KINDS[kind])) for kind in [*KINDS] * 1500]
    return [Document(str(n), "\n".join(lines[n::10])) for n in range(10)]


@pytest.fixture(scope="session")
def mentions():
    """Documents in which only the word itself tells its kind: half to train on, half to test."""
    documents = [
        Document(word, f"Noted {word} here.", [Entity(kind, ((6, 6 + len(word)),))])
        for kind, words in KINDS.items()
        for word in words
    ]
    return documents[::2] * 5, documents[1::2]
