import random
import re

import pytest

from nerfw import Document, Entity

DRUGS = ["warfarin", "metformin", "aspirin", "insulin", "heparin", "digoxin"]
PROBLEMS = ["heart failure", "gout", "asthma", "renal colic", "anaemia", "chest pain"]
FILLERS = """the ward team saw her early today and spoke with his family about plans for going home
after lunch while nurses checked every chart twice before rounds ended late that quiet evening"""


@pytest.fixture(scope="session")
def marked():
    """A document from text such as `Takes [aspirin:Drug].`"""

    def make(name, markup, **fields):
        text, entities = "", []
        for plain, words, label in re.findall(r"([^\[]*)(?:\[(.*?):(\w+)\])?", markup):
            text += plain + words
            entities += [Entity.at(label, len(text) - len(words), len(text))] * bool(label)
        return Document(name, text, entities, **fields)

    return make


@pytest.fixture(scope="session")
def make_notes(marked):
    """Notes that name two drugs and two problems each, of which `labels` are annotated."""

    def make(count, seed=0, labels=("Drug", "Problem"), drugs=DRUGS):
        rng = random.Random(seed)

        def mention(label, names):
            return f"[{rng.choice(names)}:{label}]" if label in labels else rng.choice(names)

        def sentences():
            filler = " ".join(rng.choices(FILLERS.split(), k=12)).capitalize()
            return f"{filler}. Takes {mention('Drug', drugs)} for {mention('Problem', PROBLEMS)}."

        return [marked(f"s{seed}n{n}", f"{sentences()} {sentences()}") for n in range(count)]

    return make
