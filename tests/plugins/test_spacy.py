"""Nothing imports the component, so spaCy can know it only from its entry point."""

import pickle
import random
import shutil

import pytest
import spacy
from spacy import displacy
from spacy.tokens import DocBin

import nerfw
from nerfw import Document, Entity
from nerfw.demo import read_demo

KNEE = "The knee is red and swollen."
GLUED = "Took aspirin81mg daily."
NESTED = "She has chest pain today."
GOLD = {
    KNEE: [Entity("Problem", ((4, 8), (20, 27)))],
    GLUED: [Entity("Drug", ((5, 12),)), Entity("Dose", ((12, 16),))],
    NESTED: [Entity("Anatomy", ((8, 13),)), Entity("Problem", ((8, 18),))],
}
TEXTS = [*GOLD, "", " \n", "😷  chest\u00a0pain\r\n", *(note.text for note in read_demo("en")[1])]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    extra = [Document("extra", text, entities) for text, entities in GOLD.items()]
    folder = tmp_path_factory.mktemp("model")
    nerfw.train([*read_demo("en")[0], *extra * 10], "en", jobs=1).save(folder)
    return folder


def pipeline(model, **config):
    nlp = spacy.blank("en")
    nlp.add_pipe("nerfw", config={"model": str(model), **config})
    return nlp


@pytest.fixture(scope="module")
def nlp(model):
    return pipeline(model)


def shown(spans):
    return [(span.text, span.label_) for span in spans]


def entities(doc):
    return list(dict.fromkeys(span._.nerfw for span in doc.spans["nerfw"]))


def expected(model):
    return [list(document.entities) for document in nerfw.load(model).tag_many(TEXTS)]


def test_every_entity_arrives_alone_and_in_batches(nlp, model):
    assert [entities(nlp(text)) for text in TEXTS] == expected(model)
    assert list(map(entities, nlp.pipe(TEXTS, batch_size=7))) == expected(model)


def test_pipe_tags_a_batch_at_a_time(nlp, monkeypatch):
    sizes, tagger = [], nlp.get_pipe("nerfw").loaded.pipeline.tagger
    tag = tagger.tag
    monkeypatch.setattr(
        tagger, "tag", lambda batch: sizes.append(len(batch.documents)) or tag(batch)
    )
    list(nlp.pipe([NESTED] * 10, batch_size=4))
    assert sizes == [4, 4, 2]


def test_ents_has_the_outer_entity_and_spans_has_both(nlp):
    doc = nlp(NESTED)
    assert shown(doc.ents) == [("chest pain", "Problem")]
    assert shown(doc.spans["nerfw"]) == [("chest", "Anatomy"), ("chest pain", "Problem")]
    assert doc.ents[0]._.nerfw.score == doc.spans["nerfw"].attrs["scores"][1] > 0.5
    assert doc[:1]._.nerfw is None


def test_a_discontinuous_entity_is_a_span_per_fragment(nlp):
    doc = nlp(KNEE)
    knee, swollen = doc.spans["nerfw"]
    assert (knee.text, swollen.text) == ("knee", "swollen")
    assert knee.id == swollen.id
    assert swollen._.nerfw.text == "knee swollen"
    assert not doc.ents


def test_entities_inside_a_token_widen_to_it_and_keep_their_offsets(nlp):
    doc = nlp(GLUED)
    drug, dose = doc.spans["nerfw"]
    assert drug.text.startswith("aspirin81") and drug.start == dose.start
    assert (drug._.nerfw.text, dose._.nerfw.text) == ("aspirin", "81mg")
    assert len(doc.ents) == 1


def test_any_offsets_are_covered_by_the_fewest_tokens(nlp, monkeypatch):
    rng = random.Random(0)

    def tag(batch):
        (document,) = batch.documents
        places = [place for place, mark in enumerate(document.text) if not mark.isspace()]
        edges = sorted(sorted(rng.choices(places, k=2)) for _ in range(5))
        return [[Entity("X", ((first, last + 1),)) for first, last in edges]]

    monkeypatch.setattr(nlp.get_pipe("nerfw").loaded.pipeline.tagger, "tag", tag)
    for _ in range(200):
        doc = nlp("a" + "".join(rng.choices("ab1.-/😷  \n\u00a0", k=30)))
        assert len(doc.spans["nerfw"]) == 5 and doc.ents
        for span in doc.spans["nerfw"]:
            assert span.start_char <= span._.nerfw.start < span.start_char + len(span[0])
            assert span[-1].idx < span._.nerfw.end <= span.end_char


def test_earlier_entities_stay(model):
    nlp = pipeline(model)
    ruler = nlp.add_pipe("entity_ruler", first=True)
    ruler.add_patterns([{"label": "Rule", "pattern": "pain today"}])
    doc = nlp(NESTED)
    assert shown(doc.ents) == [("chest", "Anatomy"), ("pain today", "Rule")]
    assert len(doc.spans["nerfw"]) == 2


def test_two_components_keep_apart(model):
    nlp = pipeline(model, set_ents=False)
    nlp.add_pipe("nerfw", "second", config={"model": str(model), "set_ents": False})
    doc = nlp(NESTED)
    assert [span._.nerfw for span in doc.spans["second"]] == entities(doc) != []
    assert not doc.ents


def test_a_saved_pipeline_holds_its_model_without_pickle(model, tmp_path):
    copy = shutil.copytree(model, tmp_path / "copy")
    pipeline(copy).to_disk(tmp_path / "saved")
    shutil.rmtree(copy)
    files = [path for path in (tmp_path / "saved/nerfw").rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {".json", ".safetensors"}
    assert list(map(entities, spacy.load(tmp_path / "saved").pipe(TEXTS))) == expected(model)


def test_entities_survive_a_docbin(nlp, model):
    saved = DocBin(docs=nlp.pipe(TEXTS)).to_bytes()
    docs = DocBin().from_bytes(saved).get_docs(spacy.blank("en").vocab)
    assert list(map(entities, docs)) == expected(model)


def test_it_runs_in_spacys_workers(nlp, model):
    assert list(map(entities, nlp.pipe(TEXTS, n_process=2, batch_size=20))) == expected(model)
    spawned = pickle.loads(pickle.dumps(nlp.get_pipe("nerfw")))
    assert entities(spawned(nlp.make_doc(KNEE))) == expected(model)[0]


def test_metadata_reaches_the_model(tmp_path):
    lab = Document("lab", "sodium", [Entity("Test", ((0, 6),))], {"note_type": "lab"})
    order = Document("order", "sodium", [Entity("Drug", ((0, 6),))], {"note_type": "order"})
    nerfw.train([lab, order] * 5, "en", features="note-type", jobs=1).save(tmp_path)
    nlp = pipeline(tmp_path)
    for document in lab, order:
        doc = nlp.make_doc(document.text)
        doc.user_data["meta"] = document.meta
        assert nlp(doc).ents[0].label_ == document.entities[0].label


def test_displacy_shows_nested_entities(nlp):
    page = displacy.render(nlp(NESTED), style="span", options={"spans_key": "nerfw"})
    assert "Anatomy" in page and "Problem" in page


def test_a_wrong_path_is_named(tmp_path):
    with pytest.raises(nerfw.NerfwError, match="absent is not a model"):
        pipeline(tmp_path / "absent")(NESTED)


def test_attributes_and_codes_are_on_the_spans(model):
    nlp = pipeline(model)
    coded = Entity.at("Problem", 3, 7, negated=True, concept="M10", concept_name="Gout")
    tagged = Document("", "No gout, a rash", [coded, Entity.at("Problem", 11, 15)])
    nlp.get_pipe("nerfw")._annotate(doc := nlp.make_doc(tagged.text), tagged)
    for spans in doc.ents, doc.spans["nerfw"]:
        found = [(span._.negated, span.kb_id_, span._.concept_name) for span in spans]
        assert found == [(True, "M10", "Gout"), (False, "", None)]


def test_a_model_that_does_not_look_for_negation_affirms_nothing(model, tmp_path):
    nerfw.load(model).adjusted({"stages.context": False}).save(tmp_path / "plain")
    assert {span._.negated for span in pipeline(tmp_path / "plain")(NESTED).ents} == {None}
