"""Compiles a pack's cues into a matcher and arrays."""

from itertools import chain
from typing import Any

import numpy as np

from nerfw.native.arrays import bounds_of, ranges
from nerfw.plugin import Document, GivenTokens, Layer, Tokenizer, fold
from nerfw.plugin.cues import Cues
from nerfw.terms.matcher import Matcher
from nerfw_plugins.stages.context import syntax
from nerfw_plugins.stages.context.syntax import CueLexicon

_MARKS = {
    syntax.FILLER: "./\"'“”‘’«»*",
    syntax.COMMA: ",，、",
    syntax.STOP: ";；",
    syntax.COLON: ":：=?",
    syntax.DASH: "-–—•|",
    syntax.OPEN: "([（",
    syntax.CLOSE: ")]）",
}
_ROLES = {
    "fillers": syntax.FILLER,
    "verbs": syntax.VERB,
    "copulas": syntax.COPULA,
    "relatives": syntax.RELATIVE,
    "prepositions": syntax.PREPOSITION,
    "stops": syntax.STOP,
    "conjunctions": syntax.AND,
    "disjunctions": syntax.OR,
    "affirmations": syntax.YES,
}
_REACHES = {
    "word": syntax.WORD,
    "phrase": syntax.PHRASE,
    "pair": syntax.PAIR,
    "series": syntax.SERIES,
    "clause": syntax.CLAUSE,
}
_EFFECTS = {
    "outsiders": syntax.OUTSIDER,
    "pauses": syntax.PAUSES,
    "resumes": syntax.RESUMES,
    "ends": syntax.ENDS,
}


def compile_cues(cues: Cues, tokenizer: Tokenizer[Any]) -> tuple[Matcher, CueLexicon]:
    """The matcher finds lower-case phrases, and numbers them as the lexicon's rows."""
    rows = {"": 0}

    def rows_of(phrases: list[str]) -> list[int]:
        return [rows.setdefault(phrase, len(rows)) for phrase in phrases if phrase]

    # Each entry is a table, the rows to set, the column and the value. Later entries win.
    entries = [("roles", rows_of(list(marks)), 0, role) for role, marks in _MARKS.items()]
    for name, role in _ROLES.items():
        entries.append(("roles", rows_of(cues.phrases(getattr(cues.grammar, name))), 0, role))
    for column, attribute in enumerate(cues.attributes.values()):
        for side in ("before", "after"):
            for name, reach in _REACHES.items():
                phrases = cues.phrases(getattr(getattr(attribute, side), name))
                entries.append((side, rows_of(phrases), column, reach))
        for name, effect in _EFFECTS.items():
            phrases = cues.phrases(getattr(attribute, name))
            entries.append(("effects", rows_of(phrases), column, effect))
    pseudo = rows_of(cues.phrases(cues.pseudo))
    shape = len(rows), max(len(cues.attributes), 1)
    tables = {name: np.zeros(shape, np.int8) for name in ("roles", "before", "after", "effects")}
    for name, chosen, column, value in entries:
        tables[name][chosen, column] = value
    for table in tables.values():
        table[pseudo] = 0
    # Notes lose accents and curl apostrophes. But "sí" is not "si", if the pack has both.
    spellings, spelled_rows = dict.fromkeys(rows), list(rows.values())
    for phrase, row in rows.items():
        variant = phrase.replace("'", "’") if phrase.isascii() else fold(phrase)
        if variant not in spellings:
            spellings[variant] = None
            spelled_rows.append(row)
    roles, before, after, effects = (table[np.array(spelled_rows)] for table in tables.values())
    lexicon = CueLexicon(roles[:, 0].copy(), (before | after).any(axis=1), before, after, effects)
    return _matcher(list(spellings), tokenizer), lexicon


def _matcher(phrases: list[str], tokenizer: Tokenizer[Any]) -> Matcher:
    """Phrases are many and their words few, so each word is tokenized once."""
    split = [phrase.split() for phrase in phrases]
    words = Layer.of(chain.from_iterable(split))
    batch = tokenizer.tokenize(
        [Document("", word, tokens=GivenTokens([0], [len(word)], [0])) for word in words.values]
    )
    sizes = np.diff(batch.document_bounds)[words.ids]
    layer = batch.layer("word")
    hashes = layer.lower_hashes[layer.ids[ranges(batch.document_bounds[words.ids], sizes)]]
    return Matcher.of_hashes(hashes, bounds_of(sizes)[bounds_of(list(map(len, split)))])
