import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import nerfw
from nerfw import registry
from nerfw.data import Document, Entity
from nerfw.errors import PluginError
from nerfw.plugin import Component
from nerfw.plugin.features import Features, TokenFeatures


@pytest.fixture(scope="module")
def model(train_tiny, vectors):
    return train_tiny(options={"max_epochs": 3, "min_updates": 30}, embeddings=vectors)


def test_it_learns_nested_entities(model, corpus):
    assert nerfw.evaluate(model, corpus[0]).f1 > 0.93
    assert nerfw.evaluate(model, corpus[1]).f1 > 0.63
    found = {(entity.text, entity.label) for entity in model.tag("He has chest pain.").entities}
    assert found == {("chest", "Anatomy"), ("chest pain", "Problem")}


def test_entities_are_the_same_alone_and_in_a_batch(model, corpus):
    texts = [document.text for document in corpus[1]] + ["", " ", "x" * 60 + " pain" * 300]
    alone = [model.tag(text).entities for text in texts]
    assert alone == [document.entities for document in model.tag_many(texts)]


def test_threads_change_nothing(model, corpus, tmp_path):
    model.save(tmp_path / "model")
    texts = ["and " * 2000, *(document.text for document in corpus[0])]
    assert list(nerfw.load(tmp_path / "model", jobs=2).tag_many(texts)) == list(
        model.tag_many(texts)
    )


def test_a_loaded_model_finds_the_same_without_torch(model, corpus, tmp_path):
    model.save(tmp_path / "model")
    assert list(nerfw.load(tmp_path / "model").tag_many(corpus[1])) == list(
        model.tag_many(corpus[1])
    )
    script = (
        "import sys; sys.modules['torch'] = sys.modules['torchcrf'] = None; import nerfw;"
        "assert nerfw.load(sys.argv[1]).tag('He has chest pain.').entities"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "model"], check=True)


def test_a_sentence_of_50000_tokens_is_tagged_to_its_end(model):
    text = "and " * 50_000 + "he has chest pain"
    batch = model.pipeline.batch([Document("1", text)])
    undivided = replace(batch, sentence_bounds=np.array([0, len(batch)]))
    for entities in model.tag(text).entities, model.pipeline.tagger.tag(undivided)[0]:
        assert max(entity.end for entity in entities) == len(text)


def test_a_token_of_a_megabyte_leaves_the_rest_tagged(model):
    document = model.tag("x" * 1_000_000 + " and he has chest pain.")
    assert "chest pain" in [entity.text for entity in document.entities]


class Marked(TokenFeatures):
    """Tells what only the document's metadata knows."""

    def of_tokens(self, batch):
        marked = [document.meta["marked"] for document in batch.documents]
        return Features.from_names([f"marked={marked[number]}"] for number in batch.document_ids)


def test_a_feature_of_the_context_feeds_the_network(train_tiny):
    own = registry.Registry.discover()
    own.register("feature", Component("marked", "", Marked))
    documents = [
        Document(str(n), "cold", [Entity("Problem", ((0, 4),))] * (n % 2), {"marked": n % 2})
        for n in range(40)
    ]
    model = train_tiny(documents, {"min_updates": 20}, features=["marked"], registry=own)
    assert nerfw.evaluate(model, documents).f1 == 1


def test_vectors_feed_the_network(train_tiny, tmp_path):
    # The test words' letters are unseen, so their vectors are all that tells them apart.
    drugs, others = "abcdefghij", "klmnopqrst"
    lines = [f"{word} 1 0" for word in drugs] + [f"{word} 0 1" for word in others]
    (tmp_path / "words.vec").write_text("\n".join(["20 2", *lines, ""]))
    documents = [Document(word, word, [Entity("Drug", ((0, 1),))]) for word in drugs[1:]]
    documents += [Document(word, word) for word in others[1:]]
    model = train_tiny(
        documents, {"min_updates": 20}, features=[], embeddings=tmp_path / "words.vec"
    )
    assert [len(model.tag(word).entities) for word in "ak"] == [1, 0]


def test_characters_alone_are_enough(train_tiny, corpus):
    model = train_tiny(options={"min_updates": 50, "character_units": 24}, features=[])
    assert nerfw.evaluate(model, corpus[0]).f1 > 0.82


def test_without_torch_it_is_listed_and_says_what_to_install(train_tiny, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "bilstm-crf" in registry.Registry.discover().names("tagger")
    with pytest.raises(PluginError, match=r"needs torch.*\[neural\]"):
        train_tiny()
