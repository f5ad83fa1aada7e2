import pytest

import nerfw
from nerfw.combining import combine


def scopes(documents):
    return list(dict.fromkeys((note.labels, note.weight) for note in documents))


def test_a_large_corpus_does_not_unteach_a_label_that_it_lacks(cli, make_notes, tmp_path):
    outside, local = make_notes(60, 1, ["Problem"]), make_notes(8, 2)
    nerfw.write(outside, tmp_path / "outside", format="brat")
    nerfw.write(local, tmp_path / "local.jsonl")
    result = cli(f"train {tmp_path}/outside {tmp_path}/local.jsonl --lang en -o {tmp_path}/model")
    assert "not annotated for Drug" in result.stderr
    test = make_notes(20, 3)
    assert nerfw.evaluate(nerfw.load(tmp_path / "model"), test).types["Drug"].f1 > 0.95
    assert nerfw.evaluate(nerfw.train([outside, local], "en"), test).types["Drug"].f1 > 0.95
    assert nerfw.evaluate(nerfw.train(outside + local, "en"), test).types["Drug"].recall < 0.8


def test_small_inputs_weigh_more_unless_weights_are_given(make_notes):
    outside, local = make_notes(90, 1, ["Problem"]), make_notes(10, 2)
    [large, small] = scopes(combine([outside, local]))
    assert large == (("Problem",), 1) and small == (None, pytest.approx(3, abs=0.2))
    assert scopes(combine([outside, local], [2, 1])) == [(("Problem",), 2), (None, 1)]
    weighted = [note.with_fields(weight=0.5) for note in local]
    assert scopes(combine([outside, weighted]))[1] == (None, 0.5)
    with pytest.raises(nerfw.NerfwError, match="one weight above 0 for each input: 2"):
        combine([outside, local], [1])


def test_files_of_one_corpus_stay_as_they_are(make_notes, marked):
    notes = [*make_notes(40), marked("rare", "Has a [stent:Device] and [gout:Problem].")]
    assert combine([notes[:20], notes[20:]]) == notes
    assert combine([[note] for note in notes]) == notes
    assert scopes(combine([notes[2:], notes[:2]]))[1][0] is None  # It merely lacks a rare label.


def test_a_tiny_input_of_other_labels_says_nothing_of_the_rest(make_notes):
    combined = combine([make_notes(30, 1, ["Problem"]), make_notes(1, 2, ["Drug"])])
    assert [labels for labels, _ in scopes(combined)] == [("Problem",), ("Drug",)]


def test_listed_labels_that_an_input_lacks_are_not_annotated(make_notes):
    listed = [note.with_fields(labels=("Drug", "Problem")) for note in make_notes(20, 1, ["Drug"])]
    assert combine([listed, make_notes(20, 2)])[0].labels == ("Drug",)


def test_an_input_of_plain_text_is_refused(make_notes):
    plain = [nerfw.Document("1", "Takes aspirin.", annotated=False)] * 2
    with pytest.raises(nerfw.NerfwError, match="notes has no annotated documents"):
        nerfw.train({"gold": make_notes(3), "notes": plain}, "en")


def test_a_study_combines_its_inputs_alike(make_notes):
    train = {"outside": make_notes(60, 1, ["Problem"]), "local": make_notes(8, 2)}
    study = {"language": "en", "data": {"train": train, "test": make_notes(20, 3)}}
    [row] = nerfw.Experiment(study).run(jobs=1).table().records()
    assert row["F1"] > 0.95
