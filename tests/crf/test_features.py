"""Features are keys, so each is checked by what two words or tokens have in common."""

from itertools import pairwise

import pytest

import nerfw
from nerfw.pipeline import Pipeline


def pipeline(name, **options):
    return Pipeline(nerfw.configure("en", features=[{"use": name, **options}]))


def rows(features):
    return [set(features.keys[start:end].tolist()) for start, end in pairwise(features.bounds)]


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
