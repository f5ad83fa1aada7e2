import pytest

import nerfw
from nerfw import Document, Entity
from nerfw.errors import InputError
from nerfw.plugin import Slip

SLIP = Slip("The offsets miss.", "a.ann", 3, "Drug", repaired=False)
TRAIN = [
    Document(
        "a",
        "Has chest pain.",
        [Entity("Problem", ((4, 14),)), Entity("Part", ((4, 9),))],
        slips=[SLIP],
    ),
    Document("b", "Knee is swollen.", [Entity("Problem", ((0, 4), (8, 15)))]),
    Document("c", "Takes aspirins.", [Entity("Drug", ((6, 13),))]),
    Document("d", "Has gout. Rest now.", [Entity("Problem", ((4, 14),))]),
    Document("e", "Has gout. Rest now.", annotated=False),
]
TEST = [Document("f", "knee  is SWOLLEN.\n"), Document("g", ""), Document("h", "")]


@pytest.fixture(scope="module")
def checks():
    return nerfw.check({"train": TRAIN, "test": TEST}, "en")


def test_counts(checks):
    assert checks.files.rows == [("train", 5, 1, 7, 23, 5), ("test", 3, 0, 1, 4, 0)]
    assert checks.types.rows == [
        ("Drug", 1, 1, 0, 0, 0),
        ("Part", 1, 0, 1, 0, 0),
        ("Problem", 3, 1, 0, 1, 1),
        ("all", 5, 2, 1, 1, 1),
    ]


def test_every_problem_is_listed(checks):
    assert {name: table.rows for name, table in checks.problems.items()} == {
        "slips": [("a.ann", 3, "Drug", "left out", "The offsets miss.")],
        "off_token_bounds": [("train", "c", "6-13", "Drug", "aspirin", "aspirins")],
        "across_sentences": [("train", "d", "4-14", "Problem", "gout. Rest")],
        "rare_types": [("Drug", 1), ("Part", 1), ("Problem", 3)],
        "repeated_between_files": [("test", "f", "train", "b")],
        "repeated_within_files": [("train", "e", "train", "d")],
    }


def test_the_best_recall_of_each_scheme(checks):
    recall = {row["scheme"]: row["recall"] * 6 for row in checks.schemes.records()}
    assert [recall[name] for name in ("bio", "biohd", "auto")] == pytest.approx([1, 2, 3])


def test_plain_text_and_nothing():
    assert nerfw.check([Document("a", "No rash.", annotated=False)], "en").schemes.rows == []
    with pytest.raises(InputError, match="no documents"):
        nerfw.check([], "en")
