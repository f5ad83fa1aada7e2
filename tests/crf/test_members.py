"""The chain tagger: members by recipe, a plugin's member, partial labels and weights."""

import numpy as np
import pytest

import nerfw
from nerfw import Document, Entity
from nerfw.errors import ConfigError, ModelError
from nerfw.plugin import Component, Member, Options, Scores, Transitions
from nerfw_plugins.taggers.crf import window_training

VECTORS = {"embeddings": "svd", "embeddings.dim": 10, "embeddings.min_count": 1}
BILSTM = {"units": 16, "character_units": 8, "learning_rate": 0.03, "max_epochs": 1, "dropout": 0.1}


class Frequencies(Member[Options]):
    """Scores each tag by how common it is."""

    def __init__(self, options, context):
        super().__init__(options, context)
        self.scheme = context.scheme

    def fit(self, train, gold, dev):
        self.prior = np.log1p(gold.tag_counts()).astype(np.float32)

    def score(self, batch):
        even = [Transitions(np.zeros(chain.allowed.shape)) for chain in self.scheme.chains]
        return Scores(np.tile(self.prior, (len(batch), 1)), even)

    def state(self):
        return {"prior": self.prior}

    def restore(self, state):
        self.prior = state["prior"]


class Renamed(Frequencies):
    def restore(self, state):
        self.prior = state["log_counts"]

    def migrate(self, state, version):
        return {"log_counts": state["prior"]}


def registry_with(member, version=1):
    registry = nerfw.Registry.discover()
    registry.register("member", Component("prior", "", member, state_version=version))
    return registry


def chain(**members):
    return {"use": "chain", "members": {"linear": False, "window": False, **members}}


def test_one_linear_member_is_the_crf(corpus):
    crf = nerfw.train(corpus[0], "en", settings={"tagger.c1": 0.3}, jobs=1)
    same = nerfw.train(corpus[0], "en", tagger="chain", settings={"tagger.members.linear.c1": 0.3})
    assert list(same.tag_many(corpus[1])) == list(crf.tag_many(corpus[1]))


def test_any_members_combine_and_are_saved(corpus, tmp_path):
    members = chain(
        sparse={"use": "linear", "c1": 1}, window={"units": 8}, bilstm=BILSTM, prior=True
    )
    registry = registry_with(Frequencies)
    model = nerfw.train(
        corpus[0],
        "en",
        tagger=members,
        unlabelled=corpus[0],
        settings=VECTORS,
        registry=registry,
        jobs=1,
    )
    assert list(model.pipeline.tagger.weights) == ["window", "sparse", "bilstm", "prior"]
    assert nerfw.evaluate(model, corpus[1]).f1 > 0.66
    loaded = nerfw.load(model.files(), registry=registry)
    assert list(loaded.tag_many(corpus[1])) == list(model.tag_many(corpus[1]))


def test_a_members_state_has_a_version_of_its_own(corpus):
    def trained(version):
        registry = registry_with(Frequencies, version)
        return nerfw.train(corpus[0], "en", tagger=chain(linear={}, prior={}), registry=registry)

    old = trained(1)
    migrated = nerfw.load(old.files(), registry=registry_with(Renamed, 2))
    assert list(migrated.tag_many(corpus[1])) == list(old.tag_many(corpus[1]))
    with pytest.raises(ModelError, match="cannot read its state of version 1"):
        nerfw.load(old.files(), registry=registry_with(Frequencies, 2))
    with pytest.raises(ModelError, match="newer plugin"):
        nerfw.load(trained(2).files(), registry=registry_with(Frequencies))


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({}, "has no member.*bilstm, encoder, linear, window"),
        ({"liner": {}}, "Did you mean 'linear'"),
        ({"linear": {"c3": 1}}, "member 'linear'.*Unknown option 'c3'"),
        ({"a.b": {"use": "linear"}}, "has a dot"),
    ],
)
def test_a_mistake_in_the_members_is_named(members, message, corpus):
    with pytest.raises(ConfigError, match=message):
        nerfw.train(corpus[0], "en", tagger=chain(**members))


def notes(count, *, drug, **fields):
    """Each has a problem and a drug, and maybe only the problem is marked."""
    entities = [Entity.at("Problem", 0, 4), *[Entity.at("Drug", 10, 14)] * drug]
    return [Document(f"{drug} {n}", "gout with zinc", entities, **fields) for n in range(count)]


@pytest.mark.parametrize("member", [{"linear": {}}, {"window": {"units": 8}}, {"bilstm": BILSTM}])
@pytest.mark.parametrize(
    ("fields", "found"),
    [({}, 1), ({"labels": ["Problem"]}, 2), ({"unknown": [(10, 14)]}, 2), ({"weight": 0.01}, 2)],
)
def test_unmarked_text_teaches_only_what_was_looked_for(member, fields, found, monkeypatch):
    monkeypatch.setattr(window_training, "_LEAST_UPDATES", 0)
    documents = notes(10, drug=True) + notes(90, drug=False, **fields)
    model = nerfw.train(
        documents, "en", tagger=chain(**member), unlabelled=documents, settings=VECTORS, jobs=1
    )
    assert len(model.tag("gout with zinc").entities) == found


def test_a_weight_counts_as_copies(corpus):
    few, rest = corpus[0][:10], corpus[0][10:40]
    settings = {"tagger.temperature": 1, "tagger.tolerance": 1e-9, "tagger.iterations": 300}
    settings |= {"scheme": "bio", "features": ["shape"], "tokenizer.lower_case_share": 0}
    settings |= {"privacy.min_notes": 1, "tagger.c1": 0, "tagger.c2": 2}
    copied, weighted, plain = (
        nerfw.train(heavy + rest, "en", settings=settings).pipeline
        for heavy in (few * 3, [document.with_fields(weight=3) for document in few], few)
    )
    batch = plain.batch(few)
    wanted, found, other = (p.tagger.score(batch).emissions for p in (copied, weighted, plain))
    assert np.abs(found - wanted).mean() < np.abs(other - wanted).mean() / 10


def test_a_label_that_few_notes_have_is_neither_lost_nor_found_everywhere(corpus):
    few, test = corpus[0][::8], corpus[1]
    others = list({e.label for note in corpus[0] for e in note.entities} - {"Drug"})
    rest = [
        note.with_fields(entities=[e for e in note.entities if e.label != "Drug"], labels=others)
        for note in corpus[0]
        if note not in few
    ]
    # Reranking would raise the scores of so small a corpus too.
    alone = nerfw.train(few, "en", settings={"tagger.rerank": False}, jobs=1)
    pooled = nerfw.train(few + rest, "en", jobs=1)
    before, after = (nerfw.evaluate(nerfw.load(m.files()), test).types for m in (alone, pooled))
    assert after["Drug"].f1 >= before["Drug"].f1 > 0
    assert after["Problem"].f1 > before["Problem"].f1 + 0.1


@pytest.mark.parametrize("fields", [{"labels": ["Problem"]}, {"weight": 2}])
def test_crfsuite_refuses_what_it_cannot_learn(fields):
    documents = notes(3, drug=True) + notes(3, drug=False, **fields)
    with pytest.raises(ConfigError, match="partial labels or weighted"):
        nerfw.train(documents, "en", settings={"tagger.engine": "crfsuite"})
