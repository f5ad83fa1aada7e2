import pytest

import nerfw
from nerfw import Document, Entity

ONLY_TERMS = {"stages": ["terms"]}


def alone(terms, language="en"):
    return nerfw.train(language=language, terms=terms, settings=ONLY_TERMS)


MENTIONS = {
    "en": {
        "Sjögren's syndrome": "SJOGREN SYNDROME",
        "Non-Hodgkin lymphoma": "non Hodgkin’s lymphomas",
        "Edema": "oedema",
        "Metastasis": "metastases",
        "UTI": "UTIs",
        "COPD": "copd",
        "GOUTY ARTHRITIS": "gouty arthritis",
        "Failure, Renal, Acute": "acute renal failure",
        "Liver cirrhosis": "cirrhosis of the liver",
        "Asthma, unspecified": "asthma",
    },
    "es": {"Infección urinaria": "infecciones urinarias", "Úlcera": "ulcera", "Ano": "ano"},
    "sv": {
        "Shigellos (bakteriell dysenteri)": "shigellosen",
        "Akut hjärtinfarkt": "akuta hjärtinfarkter",
        "Hår": "hår",
    },
}


@pytest.mark.parametrize("language", MENTIONS)
def test_a_term_is_found_however_it_is_written(listed, tagged, language):
    model, mentions = alone(listed(*MENTIONS[language]), language), [*MENTIONS[language].values()]
    assert tagged(model, "; ".join([*mentions, "año", "har"])) == mentions


def test_a_language_without_rules_gets_lemmas_or_at_least_its_names(listed, tagged, tmp_path):
    for code, expected in ("da", ["hjertet", "lunge"]), ("xx", ["lunge"]):
        (pack := tmp_path / f"{code}.toml").write_text('name = "Other"')
        assert tagged(alone(listed("Hjerte", "Lunge"), pack), "hjertet og lunge") == expected


def test_the_longest_of_nested_terms_is_tagged(listed, tagged):
    model = alone(listed("pain", "chest pain", "vitamin B", "metformin"))
    text = "Chest pain, chest, pain. Vitamin B12 and metformin500mg"
    assert tagged(model, text) == ["Chest pain", "pain", "metformin"]


def test_everyday_words_are_terms_only_as_the_list_writes_them(listed, tagged):
    model = alone(listed("ALL", "AIDS", "As", "MI", "cold"))
    assert tagged(model, "As all hearing aids do. ALL, AIDS, an MI and a cold") == [
        *("ALL", "AIDS", "MI", "cold")
    ]
    assert tagged(model, "ALL IS WELL AFTER HER MI") == ["MI"]


def test_a_terminology_needs_support_for_its_short_and_general_terms(listed, tagged):
    model = alone(listed("Disease", "Copper toxicosis\t1", "CT\t1", large=True))
    assert tagged(model, "No disease on CT.") == []
    assert tagged(model, "Has copper toxicosis. CT is rare.") == ["copper toxicosis", "CT"]


def test_a_note_defines_its_own_abbreviations(listed, tagged):
    model = alone(listed("5-fluorouracil", "MS"))
    text = "Given 5-fluorouracil (5-FU) and morphine sulfate (MS). More 5-FU, no MS, no FU."
    assert tagged(model, text) == ["5-fluorouracil", "5-FU", "5-FU"]
    found = model.tag_many([text, "5-FU for MS", "", "- -"])
    assert [len(document.entities) for document in found] == [3, 1, 0, 0]


def gold(label, *names, unmarked=""):
    return [
        Document(f"{name}{day}", f"Took {name} on day {day}{unmarked}.", [Entity.at(label, 5, end)])
        for name in names
        for day, end in enumerate([5 + len(name)] * 3)
    ]


def labelled(model, text):
    return [(entity.text, entity.label) for entity in model.tag(text).entities]


def test_with_annotations_unseen_terms_and_labels_are_still_tagged(listed):
    lists = [listed("Metformin", "lead", label="Drug"), listed("gout", label="Dx")]
    documents = gold("Drug", "aspirin", "heparin", unmarked=" with a lead")
    model = nerfw.train(documents, "en", terms=lists, settings=ONLY_TERMS)
    assert model.labels == ["Drug", "Dx"]
    assert labelled(model, "On day 2 with metformin with a lead with gout.") == [
        ("metformin", "Drug"),
        ("gout", "Dx"),
    ]
    assert not model.tag(Document("1", "gout", []), keep_entities=True).entities


def test_a_list_takes_the_golds_name_for_the_same_entities(listed):
    terms = listed("aspirin", "heparin", "metformin", label="Medicine")
    model = nerfw.train(gold("Drug", "aspirin", "heparin"), "en", terms=terms, settings=ONLY_TERMS)
    assert model.labels == ["Drug"]
    assert labelled(model, "Took aspirin, metformin") == [
        ("aspirin", "Drug"),
        ("metformin", "Drug"),
    ]


def test_a_list_loses_its_forbidden_words_and_says_which_it_holds(listed, tagged, tmp_path):
    (forbidden := tmp_path / "names.txt").write_text("Crohn\nAllen\n")
    settings = ONLY_TERMS | {"privacy.forbidden": str(forbidden)}
    terms = listed("Crohn's disease", "Sjögren syndrome", "Allene")
    model = nerfw.train(language="en", terms=terms, settings=settings)
    assert tagged(model, "Allen: Crohn's disease, Sjögren syndrome") == ["Sjögren syndrome"]
    held = model.pipeline.parts["terms"].holds(["Crohn", "sjogren", "Allen"])
    assert held.tolist() == [False, True, False]


def test_plain_notes_teach_what_the_list_lacks(listed):
    names = [first + second + "mycin" for first in "bdfgklmnprstv" for second in ("a", "e", "io")]
    frames = ["She was given {} daily.", "We started {} today.", "The {} dose was raised."]
    notes = [
        Document(
            f"{name}{number}", f"{frame.format(name)} Her walking was normal.", annotated=False
        )
        for name in names
        for number, frame in enumerate(frames)
    ]
    terms, settings = listed(*names[::2], label="Drug"), ONLY_TERMS | {"embeddings.dim": 8}
    model = nerfw.train(language="en", terms=terms, unlabelled=notes, settings=settings)
    text = "She was given zomycin daily. Her walking was normal. Then bamycin"
    assert labelled(model, text) == [("zomycin", "Drug"), ("bamycin", "Drug")]
    with pytest.raises(nerfw.NerfwError, match="none of the listed terms"):
        nerfw.train(language="en", terms=listed("gout"), unlabelled=notes, settings=settings)
