import runpy
from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest

from nerfw import Document


@pytest.fixture(scope="session")
def oracle():
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("oracle.py"))))


@pytest.fixture(scope="session")
def ward(oracle, corpus):
    """50 training notes and 50 unlabelled ones. Each names an invented person 5 to 20 times."""
    random, notes = Random(0), [note for note in corpus[0] if note.entities]
    trained, unlabelled, decoys = (oracle.invented(50, seed) for seed in range(3))
    train = list(map(oracle.planted, notes, trained, [random] * 50))
    texts = [note.text for note in map(oracle.planted, notes[-50:], unlabelled, [random] * 50)]
    return SimpleNamespace(
        train=train,
        notes=[Document(f"note{number}", text) for number, text in enumerate(texts)],
        trained=trained,
        unlabelled=unlabelled,
        decoys=decoys,
    )
