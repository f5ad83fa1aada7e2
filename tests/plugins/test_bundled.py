"""Every bundled component passes the checks that third parties get."""

import pytest

import nerfw
from nerfw.demo import read_demo
from nerfw.hooks import KINDS
from nerfw.testing import check_component

# For whatever a component may ask for.
SETTINGS = {
    "embeddings": {"use": "svd", "dim": 8},
    "clusters": {"use": "brown", "clusters": 8},
    "lemmatizer": "column",
    "annotators.pos": "column",
}
TINY = {"dim": 8, "epochs": 1}
BILSTM = {"units": 16, "character_units": 8, "max_epochs": 2, "min_updates": 20}
BILSTM["learning_rate"] = 0.03
# The arguments of those that need any. A `path` names a file of the fixture `files`.
RECIPES = {
    ("annotator", "column"): {"layer": "pos"},
    ("annotator", "metadata"): {"layer": "note_type"},
    ("annotator", "sections"): {"layer": "section"},
    ("clusterer", "brown"): {"options": {"clusters": 8}},
    ("clusterer", "paths"): {"options": {"path": "paths.txt"}},
    ("embedding", "fasttext"): {"options": TINY},
    ("embedding", "glove"): {"options": TINY},
    ("embedding", "pretrained"): {"options": {"path": "vectors.txt"}},
    ("embedding", "ranking"): {"options": TINY},
    ("embedding", "word2vec"): {"options": TINY},
    ("feature", "gazetteer"): {"options": {"path": "terms.txt"}},
    ("finder", "lists"): {"options": {"files": ["terms.txt"]}},
    ("format", "doccano"): {"options": {"offsets": "utf-16"}},
    ("member", "bilstm"): {"options": BILSTM},
    ("member", "window"): {"options": {"units": 16}},
    ("tagger", "bilstm-crf"): {"options": BILSTM},
    ("tagger", "chain"): {"options": {"members": {"window": False}}},
}
# These need trained models, so the tests that make such models check them.
ELSEWHERE = {"stanza", "transformer", "encoder"}
BUNDLED = [
    (kind, entry.component.name)
    for kind in KINDS
    for entry in nerfw.default_registry().entries(kind)
    if entry.distribution == "clinical-nerfw" and entry.component.name not in ELSEWHERE
]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, (text, _) = tmp_path_factory.mktemp("files"), read_demo("en")
    nerfw.embed(text, "en", method="svd", dim=8, jobs=1).save(folder / "vectors.txt")
    nerfw.cluster(text, "en", clusters=8, jobs=1).save(folder / "paths.txt")
    (folder / "terms.txt").write_text("aspirin\nchest pain\nSjögren\n", "utf-8")
    return folder


@pytest.mark.parametrize(("kind", "name"), BUNDLED)
def test_component(kind, name, files, monkeypatch):
    monkeypatch.chdir(files)
    language = name if kind == "language" else "en"
    arguments = RECIPES.get((kind, name), {})
    settings = SETTINGS | ({"terms": ["terms.txt"]} if name == "terms" else {})
    check_component(kind, name, language=language, settings=settings, **arguments)
