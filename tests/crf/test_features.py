"""Features are hashes, so each is checked by what two words or tokens have in common."""

from itertools import cycle, pairwise, product
from random import Random

import pytest

import nerfw
from nerfw.pipeline import Pipeline


def pipeline(name, **options):
    return Pipeline(nerfw.configure("en", features=[{"use": name, **options}]))


def rows(features):
    return [set(features.hashes[start:end].tolist()) for start, end in pairwise(features.indptr)]


@pytest.mark.parametrize(
    ("name", "options", "one", "other", "shared"),
    [
        ("word", {}, "Gout", "gout", 1),
        ("word", {}, "gout", "goat", 0),
        ("shape", {}, "Warfarin", "Åkomman", 2),
        ("shape", {}, "Warfarin", "Ab", 1),
        ("shape", {}, "mg", "12", 0),
        ("affixes", {"lengths": [2, 4, 5]}, "gastritis", "Colitis", 2),
        ("affixes", {"lengths": [2]}, "abcd", "cdab", 0),
        ("char-ngrams", {"lengths": [4, 5]}, "Hjärtsvikt", "högerhjärta", 3),
    ],
)
def test_what_two_words_share(name, options, one, other, shared):
    first, second = rows(pipeline(name, **options).features[0].of_values([one, other]))
    assert len(first & second) == shared


def test_word_ngrams_stay_inside_the_sentence():
    built = pipeline("word-ngrams")
    batch = built.batch([nerfw.Document("", "Chest pain\n\nchest pain now")])
    tokens = rows(built.features[0].of_tokens(batch))
    assert tokens[0] == tokens[2]
    assert len(tokens[1] & tokens[3]) == 1


def test_the_bag_has_one_place_on_each_side():
    assert pipeline("bag", window=2).features[0].places == [(-2, -1), (1, 2)]


def by_word(built, *texts):
    batch = built.batch([nerfw.Document("", text) for text in texts])
    built.features[0].fit(batch)
    found = rows(built.features[0].of_tokens(batch))
    return list(zip(batch.layer("word").strings(), found, strict=True))


def test_an_abbreviation_has_its_long_form_throughout_its_own_document():
    texts = [
        "DM came first. He has myotonic dystrophy (DM) and a cough (ZZ).",
        "DM is not defined here.",
        "Known diabetes mellitus (DM).",
        "Myotonic dystrophy (MyD).",
    ]
    found = [(word, own) for word, own in by_word(pipeline("abbreviations"), *texts) if own]
    assert [word for word, _ in found] == ["DM", "DM", "DM", "MyD"]
    assert found[0][1] == found[1][1] == found[3][1] != found[2][1]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("terms.txt", "\ufeffHeart failure\r\n\r\ngout\r\nHLA-B27\r\nheart failure cells", {}),
        ("atc.csv", "code;Name\n1;Heart failure\n2;gout\n3;HLA-B27\n4;", {"column": "name"}),
        ("sct.txt", 'id\tterm\n1\theart failure\n2\tGout\n3\tHLA-B27\n4\t"x', {"column": "term"}),
        ("MRCONSO.RRF", "C1|Heart Failure|\nC2|Gout|\nC3|HLA-B27|\n", {"column": 2}),
    ],
)
def test_a_gazetteer_marks_whole_terms(tmp_path, name, content, options):
    (tmp_path / name).write_text(content, newline="")
    built = pipeline("gazetteer", path=str(tmp_path / name), **options)
    found = by_word(built, "GOUT, heart failure, hla-b27 and heart pain. Heart", "failure")
    marked = [(word, own) for word, own in found if own]
    assert [word for word, _ in marked] == ["GOUT", "heart", "failure", "hla", "-", "b", "27"]
    single, first, last, again_first, middle, again_middle, again_last = (own for _, own in marked)
    assert (first, middle, last) == (again_first, again_middle, again_last)
    assert len(single | first | middle | last) == 4


def test_a_gazetteer_finds_unseen_terms_by_class_after_its_file_is_gone(tmp_path):
    names = ["".join(letters) for letters in product("bdgk", "aeiou", "lmn")]
    Random(0).shuffle(names)
    kinds = dict(zip(names, cycle(["Drug", "Problem"])))
    terms = tmp_path / "terms.tsv"
    terms.write_text("term\tkind\n" + "".join(f"{name} x\t{kinds[name]}\n" for name in names))
    notes = [
        nerfw.Document(n, f"Has {n} x now", [nerfw.Entity(kinds[n], ((4, 9),))]) for n in names
    ]
    gazetteer = {"use": "gazetteer", "path": str(terms), "column": "term", "class_column": "kind"}
    nerfw.train(notes[:40], "en", features=["word", gazetteer]).save(tmp_path / "model")
    terms.unlink()
    assert nerfw.evaluate(nerfw.load(tmp_path / "model"), notes[40:]).f1 == 1


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("a\tb", {}, "header `term`"),
        ("a\tb\n1\t2", {"column": "term"}, "Unknown column 'term'.*a, b"),
        ("a|b\nc", {"column": 2}, "line 2"),
        ("\n", {}, "no terms"),
    ],
)
def test_a_bad_gazetteer_is_explained(tmp_path, content, options, message):
    (tmp_path / "terms.txt").write_text(content)
    with pytest.raises(nerfw.NerfwError, match=message):
        by_word(pipeline("gazetteer", path=str(tmp_path / "terms.txt"), **options), "a")
