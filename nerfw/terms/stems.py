"""Makes the forms of a word alike, by a language pack's rewrites."""

import re

from nerfw.plugin.language import TermRules


class Stemmer:
    """It takes a folded word, or many at once with a line feed between them."""

    def __init__(self, rules: TermRules) -> None:
        self._rewrites = [(re.compile(pattern, re.M), new) for pattern, new in rules.rewrites]

    def __call__(self, words: str) -> str:
        for pattern, new in self._rewrites:
            words = pattern.sub(new, words)
        return words
