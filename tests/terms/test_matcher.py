import random

import numpy as np

from nerfw.native.arrays import bounds_of
from nerfw.native.hashing import hashes_of
from nerfw.terms.matcher import Matcher


def matcher_of(phrases):
    return Matcher.of_hashes(hashes_of("".join(phrases)), bounds_of(list(map(len, phrases))))


def found_in(matcher, sentences):
    return matcher.find(hashes_of("".join(sentences)), bounds_of(list(map(len, sentences))))


def test_it_finds_what_a_plain_search_finds():
    rng = random.Random(0)
    for _ in range(200):
        phrases = [
            "".join(rng.choices("abc", k=rng.randint(0, 4))) for _ in range(rng.randrange(9))
        ]
        sentences = ["".join(rng.choices("abcd", k=rng.randint(1, 9))) for _ in range(3)]
        expected = sorted(
            (offset + start, offset + start + len(phrase), number)
            for offset, sentence in zip(
                bounds_of(list(map(len, sentences))), sentences, strict=False
            )
            for start in range(len(sentence))
            for number, phrase in enumerate(phrases)
            if phrase and sentence.startswith(phrase, start)
        )
        restored = Matcher(**matcher_of(phrases).state())
        assert list(zip(*found_in(restored, sentences), strict=True)) == expected


def test_the_longest_match_wins_and_then_the_first():
    matches = found_in(matcher_of(["ab", "bcd", "a", "de", "ef", "fg"]), ["abcdefg"]).longest()
    assert np.array(matches).T.tolist() == [[0, 1, 2], [1, 4, 1], [4, 6, 4]]
