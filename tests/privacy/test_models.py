"""Nobody who is named in one note can be read or confirmed from what training leaves behind."""

import pytest
from safetensors.numpy import load

import nerfw
from nerfw import Document, Entity
from nerfw.plugin import Component, Features, Stage, TokenFeatures, WordFeatures
from nerfw.registry import KINDS, Registry

SMALL = {"embeddings.dim": 8}
BILSTM = {"max_epochs": 1, "min_updates": 1, "units": 4, "character_units": 4, "character_dim": 4}
RECIPES = {
    "default": {},
    "unlabelled": {"settings": SMALL | {"tagger.hidden": 8}},
    "bilstm": {"tagger": {"use": "bilstm-crf", **BILSTM}, "settings": SMALL},
    "balanced": {"recipe": "balanced", "settings": SMALL | {"tagger.members.bilstm": BILSTM}},
    "others": {
        "features": ["word", "bag", "protoemb", "kmeans", "brown", "brown-pairs"],
        "embeddings": {"use": "fasttext", "dim": 8, "epochs": 1},
        "settings": {"clusters": {"use": "brown", "clusters": 8}, "tagger.hidden": 0},
    },
}


def saved(ward, folder, recipe, min_notes):
    options = dict(RECIPES[recipe])
    options["settings"] = options.get("settings", {}) | {"privacy.min_notes": min_notes}
    if recipe != "default":
        options["unlabelled"] = folder.with_suffix(".txt")
        options["unlabelled"].write_text("\n".join(note.text for note in ward.notes), "utf-8")
    model = nerfw.train(ward.train, "en", cache=folder / "cache", jobs=1, **options)
    model.save(folder / "model")
    return model


@pytest.mark.parametrize("recipe", RECIPES)
def test_nobody_is_in_the_model_or_the_cache(oracle, ward, tmp_path, recipe):
    if recipe == "others":
        pytest.importorskip("gensim")
    model = saved(ward, tmp_path / "files", recipe, 3)
    files, people = oracle.Haystack(tmp_path / "files"), ward.trained + ward.unlabelled
    assert files.exposed(people) == 0
    assert files.advantage(ward.trained, ward.decoys) < 0.65
    assert nerfw.inspect(model, [word for person in people for word in person]).known == []


@pytest.mark.parametrize("recipe", ["default", "unlabelled", "bilstm"])
def test_without_the_rule_the_oracle_and_inspect_find_them(oracle, ward, tmp_path, recipe):
    model = saved(ward, tmp_path / "files", recipe, 1)
    files = oracle.Haystack(tmp_path / "files")
    people = ward.trained + (ward.unlabelled if recipe != "default" else [])
    assert files.exposed(people) >= 0.9 * len(people)
    assert files.exposed(ward.decoys) == 0
    assert files.advantage(ward.trained, ward.decoys) > 0.85
    names = [oracle.Person(*[person.last] * 3) for person in people + ward.decoys]
    hashed = oracle.Haystack(tmp_path / "files/model").hits(names, oracle.whole_guesses) > 0
    found = [n.last for n, hit in zip(names, hashed, strict=True) if hit or files.readable([n])]
    assert nerfw.inspect(model, [name.last for name in names]).known == found


@pytest.mark.parametrize("recipe", ["bilstm", "balanced"])
def test_a_checkpoint_holds_nobody(oracle, ward, tmp_path, monkeypatch, recipe):
    with monkeypatch.context() as patch:
        patch.setattr("pathlib.Path.unlink", lambda *arguments, **keywords: None)
        saved(ward, tmp_path / "files", recipe, 3)
    assert list((tmp_path / "files/cache").glob("checkpoint*"))
    assert oracle.Haystack(tmp_path / "files/cache").exposed(ward.trained + ward.unlabelled) == 0


def test_hashes_are_stored_in_their_own_order(ward, tmp_path):
    for recipe in "unlabelled", "bilstm":
        arrays = load(
            saved(ward, tmp_path / recipe, recipe, 3).files()["tagger/arrays.safetensors"]
        )
        tables = [array for name, array in arrays.items() if "hashes" in name]
        assert len(tables) >= 2
        assert all((table[1:] > table[:-1]).all() for table in tables)


def test_a_teachers_entities_permit_no_word(oracle, ward):
    """The teacher takes the invented names for drugs."""
    named = [
        Document(f"d{n}", f"Takes {who.last} daily.", [Entity.at("Drug", 6, 14)])
        for n, who in enumerate(ward.decoys)
    ]
    teacher = nerfw.train(named, "en", jobs=1)
    notes = [Document(who.first, f"Takes {who.last} daily. " * 5) for who in ward.unlabelled]
    assert teacher.tag(notes[0]).entities
    options = {
        "features": ["word", "shape"],
        "settings": {"tagger": {"hidden": 0, "c1": 0}},
        "jobs": 1,
    }
    student = nerfw.train(named, "en", teacher=teacher, unlabelled=notes, **options)
    names = [person.last for person in ward.decoys + ward.unlabelled]
    assert nerfw.inspect(student, names).known == names[:50]


def test_a_long_form_and_a_pair_of_common_names_are_not_kept(oracle, ward, tmp_path):
    person, other = oracle.invented(2, 5)
    text = f"{person.first} {person.last} ({person.first[0]}{person.last[0]}) came. " * 5
    start = text.index("(") + 1
    notes = [Document("short", text, [Entity.at("Drug", start, start + 2)])]
    notes += [Document(word, f"{word} {other.last} and {other.first} {word}") for word in "abc"]
    notes.append(Document("pair", f"{other.first} {other.last} came. " * 9))
    nerfw.train(ward.train[:9] + notes, "en", jobs=1).save(tmp_path / "model")
    files = oracle.Haystack(tmp_path / "model")
    first, last = (oracle.hash_of(word.lower()) for word in other[:2])
    pairs = [oracle.mix(oracle.mix(run, first), last) for run in (0, 1)]
    assert files.exposed([person]) == 0
    assert files.hits([other], lambda _: [first, last]) == 1
    assert files.hits([other], lambda _: pairs) == 0


def test_a_plugins_parts_get_the_rule_by_default(oracle, ward, tmp_path):
    class Remembering(WordFeatures):
        def fit(self, batch):
            self.words = batch.layer("word").values

        def of_word(self, word):
            return [word]

        def state(self):
            return {"words": self.words}

    class NextSlice(TokenFeatures):
        def of_tokens(self, batch):
            texts = [batch.documents[number].text for number in batch.document_ids]
            spans = zip(texts, batch.ends.tolist(), strict=True)
            return Features.from_names(text[end:].lower().split()[:1] for text, end in spans)

    class Hoarding(Stage):
        def fit(self, train, dev):
            self.texts = [document.text for document in train.documents]

        def apply(self, batch, entities):
            return entities

        def state(self):
            return {"texts": self.texts}

    registry = Registry()
    for kind in KINDS:
        for entry in nerfw.default_registry().entries(kind):
            registry.register(kind, entry.component)
    registry.register("feature", Component("remembering", "", Remembering))
    registry.register("feature", Component("next", "", NextSlice))
    registry.register("stage", Component("hoarding", "", Hoarding))
    recipe = {"features": ["remembering", "next"], "stages": ["hoarding"]}
    for min_notes, exposed in (1, 50), (3, 0):
        settings = {"privacy.min_notes": min_notes}
        model = nerfw.train(ward.train, "en", recipe=recipe, settings=settings, registry=registry)
        model.save(tmp_path / "model")
        for part in "tagger", "features.remembering", "stages.hoarding":
            [folder] = [path for path in (tmp_path / "model").iterdir() if path.name == part]
            assert oracle.Haystack(folder).exposed(ward.trained) == exposed
        found = nerfw.inspect(model, [person.last for person in ward.trained])
        assert len(found.known) == exposed


def test_the_stages_keep_nobody(oracle, ward, tmp_path):
    """Each person stands between a cue and an entity, which has a code and a learned attribute."""
    notes = [
        note.with_entities(
            [
                entity.with_attributes({"concept": entity.label, "mild": bool(number % 2)})
                for entity in note.entities
            ]
        )
        for number, note in enumerate(ward.train)
    ]
    (tmp_path / "terms.csv").write_text("term,label,code\naspirin,Drug,D1\n")
    names = [word for person in ward.trained for word in person]
    options = {"terms": [tmp_path / "terms.csv"], "jobs": 1}
    settings = {"stages.attributes": {"use": "attributes", "names": ["mild"], "epochs": 1}}
    model = nerfw.train(notes, "en", settings=settings, **options)
    model.save(tmp_path / "model")
    assert oracle.Haystack(tmp_path / "model").exposed(ward.trained) == 0
    assert nerfw.inspect(model, names).known == []
    model = nerfw.train(notes, "en", settings=settings | {"privacy.min_notes": 1}, **options)
    holders = nerfw.inspect(model, names).holders.values()
    assert sum("stages.attributes" in slots for slots in holders) == len(names)
