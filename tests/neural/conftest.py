import numpy as np
import pytest

import nerfw

TINY = {
    "units": 24,
    "character_units": 8,
    "character_dim": 8,
    "feature_dim": 24,
    "learning_rate": 0.03,
    "dropout": 0.2,
    "max_epochs": 2,
    "min_updates": 1,
    "device": "cpu",
}


@pytest.fixture(scope="session")
def train_tiny(corpus):
    def train(documents=corpus[0], options=None, **arguments):
        tagger = {"use": "bilstm-crf", **TINY, **(options or {})}
        return nerfw.train(documents, "en", tagger=tagger, jobs=1, **arguments)

    return train


@pytest.fixture(scope="session")
def vectors(corpus, tmp_path_factory):
    words = sorted({word for document in corpus[0] for word in document.text.lower().split()})
    rows = np.random.default_rng(0).normal(size=(len(words), 6)).round(3)
    lines = [" ".join([word, *map(str, row)]) for word, row in zip(words, rows, strict=True)]
    path = tmp_path_factory.mktemp("vectors") / "words.vec"
    path.write_text("\n".join([f"{len(words)} 6", *lines, ""]), encoding="utf-8")
    return path
