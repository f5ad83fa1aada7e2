"""Which words count as being in several notes, and what is never kept."""

import json
from pathlib import Path
from random import Random

import pytest

import nerfw
from nerfw import Document, Entity
from nerfw.data import GivenTokens
from nerfw.hooks import KINDS
from nerfw.pipeline import Pipeline
from nerfw.plugin import Component, Options, Stage
from nerfw.privacy.secrets import Secrets
from nerfw.registry import Registry


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(nerfw.configure("en"))


def permitted(pipeline, documents):
    batch = pipeline.batch(documents)
    flags = pipeline.privacy.permitted(batch)
    return {word for word, flag in zip(batch.layer("lower").strings(), flags, strict=True) if flag}


def filler(tokens):
    return "no change .\n" * (tokens // 3)


def test_it_agrees_with_counting_patients_by_hand(pipeline):
    random = Random(0)
    for _ in range(20):
        documents, owners = [], {}
        for number in range(30):
            words = random.choices([a + b for a in "abcdefgh" for b in "ijklm"], k=4)
            patient = random.choice([None, "p1", "p2", "p3"])
            documents.append(Document(str(number), " ".join(words), meta={"MRN": patient}))
            for word in words:
                owners.setdefault(word, set()).add(patient or number)
        assert permitted(pipeline, documents) == {w for w in owners if len(owners[w]) >= 3}


def test_copies_and_rows_of_a_note_are_one_note(pipeline):
    others = [Document(name, f"seen {name}") for name in "abc"]
    copies = [Document(str(n), "Vexlund", meta={"patient": n}) for n in range(5)]
    rows = [Document("long", f"Quarbo {n}") for n in range(5)]
    assert permitted(pipeline, others + copies + rows) == {"seen"}


def test_only_gold_entities_permit_a_word(pipeline):
    gold = Document("a", "takes Zelvox", [Entity.at("Drug", 6, 12)])
    taught = Document("b", "takes Brimpa").with_found([Entity.at("Drug", 6, 12)])
    assert permitted(pipeline, [gold, taught, Document("c", "takes")]) == {"takes", "zelvox"}


@pytest.mark.parametrize("before", range(0, 1000, 150))
def test_a_stretch_of_plain_text_is_one_note_wherever_it_starts(pipeline, before):
    stretch = f"Vexlund {filler(39)}" * 20
    text = filler(before) + stretch + f"{filler(1200)} gout " * 3
    assert permitted(pipeline, [Document("all", text)]) == {"no", "change", ".", "gout"}


def test_a_long_line_of_plain_text_counts_once(pipeline):
    note = f"Vexlund {'is well and ' * 20}\n"
    assert "vexlund" not in permitted(pipeline, [Document("all", (note + filler(1500)) * 5)])


def test_the_sentences_of_a_token_file_are_not_notes(pipeline):
    tokens = GivenTokens([0, 8], [7, 9], [0])
    sentences = [Document(str(n), f"Vexlund {n}", tokens=tokens) for n in range(9)]
    assert not permitted(pipeline, sentences)


def test_redaction_keeps_offsets_and_masks_text_and_layers(pipeline):
    documents = [
        Document(str(n), f"Ms {name} has gout", [Entity.at("P", 13, 17)])
        for n, name in enumerate(["Åberg", "Quarb", "Zed12"])
    ]
    batch = pipeline.privacy.redacted(pipeline.batch(documents))
    assert [note.text for note in batch.documents[1:]] == ["Ms Xxxxx has gout", "Ms Xxx00 has gout"]
    assert set(batch.layer("word").values) == {"Ms", "Xxxxx", "Xxx", "00", "has", "gout"}
    assert batch.documents[0].entities[0].text == "gout"


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        *[(number, True) for number in ["48213", "19450312-1234", "(555) 123-4567", "12.03.1945"]],
        *[(number, True) for number in ["612 345 678", "123 - 45 - 6789", "AB12345", "١٢٣٤٥٦"]],
        *[(number, False) for number in ["1000", "120/80", "2.5", "HbA1c", "10,000", "08:30"]],
    ],
)
def test_long_numbers_are_scrambled(text, secret):
    scrambled = Secrets([], numbers=True).scrambled(Document("a", text)).text
    assert (scrambled != text) == secret
    assert list(map(str.isdecimal, scrambled)) == list(map(str.isdecimal, text))


def learned(model):
    return {name: content for name, content in model.files().items() if name != "manifest.json"}


def test_a_model_does_not_depend_on_numbers_or_forbidden_words(corpus, tmp_path):
    """Even where they are entities, and in every note."""
    (tmp_path / "list.txt").write_text("\ufeffÅsa Vexlund\r\nquarbos\r\nIva\r\n", "utf-8")
    settings = {"privacy.forbidden": tmp_path / "list.txt"}
    models = []
    for head in ["Åsa VEXLUND 482-113-9921 painVexlund", "Iva QUARBOS 730-558-1046 painQuarbos"]:
        marked = [Entity.at("Name", 0, 11), Entity.at("Phone", 12, 24)]
        heads = [Document(f"h{n}", f"{head}, {word}", marked) for n, word in enumerate("abcde")]
        models.append(nerfw.train([*corpus[0][:20], *heads], "en", settings=settings, jobs=1))
    assert learned(models[0]) == learned(models[1])
    found = models[0].tag("Eva MOLDARK 911-204-7755 painMoldark, b").entities
    assert [entity.label for entity in found] == ["Name", "Phone"]


def test_forbidden_words_leave_vectors_and_clusters_and_the_list_is_not_saved(
    oracle, ward, tmp_path
):
    people = oracle.invented(3, 9)
    names = " ".join(f"{who.first} {who.last.upper()}s" for who in people)
    notes = [Document(note.id, f"{note.text} {names}") for note in ward.notes]
    (tmp_path / "list.txt").write_text("\n".join(f"{who.first} {who.last}" for who in people))
    (tmp_path / "recipe.toml").write_text('privacy.forbidden = "list.txt"')
    nerfw.embed(notes, "en", method="svd", dim=8).save(tmp_path / "vectors.txt")
    nerfw.cluster(notes, "en", clusters=8).save(tmp_path / "paths.txt")
    options = {"recipe": tmp_path / "recipe.toml", "features": ["word", "unitemb", "brown"]}
    for number, sources in enumerate(
        [
            {"embeddings": tmp_path / "vectors.txt", "clusters": str(tmp_path / "paths.txt")},
            {"embeddings.dim": 8, "clusters": {"use": "brown", "clusters": 8}},
        ]
    ):
        settings, saved = {"tagger.hidden": 0, **sources}, tmp_path / str(number)
        more = {"unlabelled": notes if number else (), "cache": saved / "cache"}
        model = nerfw.train(ward.train[:9], "en", settings=settings, jobs=1, **options, **more)
        model.save(saved / "model")
        assert oracle.Haystack(saved).exposed(people) == 0
    assert oracle.Haystack(tmp_path / "vectors.txt").exposed(people) == 3
    (tmp_path / "list.txt").unlink()
    assert nerfw.load(saved / "model").tag("No list is needed.").text


def test_the_stored_order_says_nothing_of_the_text(ward):
    forwards, backwards = (
        nerfw.embed(notes, "en", method="svd", dim=4).vocabulary.words
        for notes in (ward.notes, ward.notes[::-1])
    )
    assert forwards == backwards


def test_the_cache_tells_the_rule_and_the_patients_apart(ward, tmp_path):
    def words(notes, **settings):
        source = nerfw.embed(notes, "en", method="svd", dim=4, cache=tmp_path, settings=settings)
        return set(source.vocabulary.words)

    four = [Document(x.id, x.text, meta={"patient": n % 4}) for n, x in enumerate(ward.notes)]
    assert words(ward.notes, privacy={"min_notes": 1}) > words(ward.notes) > words(four)


def test_too_little_text_trains_but_keeps_no_word(corpus, caplog):
    model = nerfw.train(corpus[0][:5], "en", unlabelled=[Document("a", "Vexlund ok " * 9)], jobs=1)
    assert "Nothing is learned" in caplog.text
    assert nerfw.inspect(model, ["Vexlund"]).known == []


@pytest.mark.parametrize("study", ["wu2015", "weegar2019"])
def test_the_papers_studies_switch_the_rule_off(study):
    path = nerfw.default_registry().find("experiment", study).load()
    assert "privacy = { min_notes = 1 }" in path.read_text("utf-8")


def test_switching_the_rule_off_is_said(corpus, caplog):
    model = nerfw.train(corpus[0][:5], "en", settings={"privacy.min_notes": 1}, jobs=1)
    assert "privacy rule is off" in caplog.text
    assert "OFF" in str(nerfw.inspect(model))
    assert json.loads(model.files()["manifest.json"])["config"]["privacy"]["min_notes"] == 1


def test_a_name_that_is_a_piece_of_a_term_or_a_key_of_a_state_does_not_stop_training(tmp_path):
    (terms := tmp_path / "terms.csv").write_text("term,label,code\nanaemia,Ward,D64\n")
    (names := tmp_path / "names.txt").write_text("Ana Ward\nMia Linear\n")
    gold = [Document("1", "Has gout.", [Entity.at("Problem", 4, 8)])]
    model = nerfw.train(gold, "en", terms=[terms], settings={"privacy.forbidden": str(names)})
    assert ["D64"] in [entity.codes for entity in model.tag("Known anaemia.").entities]


class FileOptions(Options):
    path: Path


class Reading(Stage[FileOptions]):
    def state(self):
        return {"words": self.options.path.read_text().split()}

    def apply(self, batch, entities):
        return entities


def test_a_part_that_keeps_a_forbidden_word_of_its_own_file_stops_training(tmp_path):
    (names := tmp_path / "names.txt").write_text("Vexlund\n")
    registry = Registry()
    for kind in KINDS:
        for entry in nerfw.default_registry().entries(kind):
            registry.register(kind, entry.component)
    registry.register("stage", Component("reading", "", Reading, FileOptions))
    stages = [{"use": "reading", "path": str(names)}]
    settings = {"tagger": False, "stages": stages, "privacy.forbidden": str(names)}
    with pytest.raises(nerfw.NerfwError, match="holds 1 of the forbidden"):
        nerfw.train(language="en", settings=settings, registry=registry)
