import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nerfw
from nerfw.experiments.splits import deal


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from("abcdefgh"), min_size=1, max_size=40),
    st.lists(st.floats(0.01, 1), min_size=1, max_size=4),
    st.integers(0, 9),
)
def test_parts_hold_every_document_once_and_part_no_group(groups, shares, seed):
    if len(set(groups)) < len(shares):
        with pytest.raises(nerfw.NerfwError, match="cannot fill"):
            deal(groups, shares, seed)
        return
    parts = deal(groups, shares, seed)
    assert all(parts)
    assert sorted(place for part in parts for place in part) == list(range(len(groups)))
    assert sum(len({groups[place] for place in part}) for part in parts) == len(set(groups))


def test_shares_are_met_and_the_order_of_the_input_does_not_matter(make_notes):
    notes = make_notes(200)
    parts = nerfw.split(notes, group="patient")
    assert [len(part) for part in parts.values()] == [160, 20, 20]
    assert nerfw.split(notes[::-1], group="patient")["test"] == parts["test"][::-1]
    assert nerfw.split(notes, group="patient", seed=1)["test"] != parts["test"]


def test_copies_of_a_text_stay_together():
    notes = [nerfw.Document(str(number), f"note {number % 10}") for number in range(50)]
    assert [len({note.text for note in part}) for part in nerfw.split(notes).values()] == [8, 1, 1]


def test_the_command_groups_by_a_part_of_the_id_and_overwrites_nothing(tmp_path, cli):
    notes = [nerfw.Document(f"p{n // 3}_{n}", f"note {n}") for n in range(30)]
    nerfw.write(notes, tmp_path / "notes.jsonl")
    arguments = ["split", f"{tmp_path}/notes.jsonl", "-o", f"{tmp_path}/out", "--dev", "0"]
    arguments += ["--test", "0.2", "--group-pattern", "(.+)_"]
    cli(arguments)
    test = nerfw.read(tmp_path / "out" / "test.jsonl")
    assert (len(test), len({note.id.split("_")[0] for note in test})) == (6, 2)
    assert not (tmp_path / "out" / "dev.jsonl").exists()
    assert "exists" in cli(arguments, 1).output
