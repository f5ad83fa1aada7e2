"""CoNLL-U: words with their lemmas and parts of speech, and any entity tags in MISC."""

import re
from collections.abc import Iterator
from itertools import compress

from nerfw.plugin import Format, Match, Options, Records, Source
from nerfw_plugins.formats import tags
from nerfw_plugins.formats.columns import ColumnLayout, Row
from nerfw_plugins.formats.token_rows import TagLayer, drafts

_ID, _FORM, _LEMMA, _UPOS, _MISC = 0, 1, 2, 3, 9
_TAG = re.compile(r"[\t|](?:NER?|ner?|name)=([^|\r\n]+)")
_WORD_LINE = re.compile(
    r"^1\t(?:[^\t\r\n]+\t){5}(?:\d+|_)\t(?:[^\t\r\n]+\t){2}[^\t\r\n]+\r?$", re.M
)


class Conllu(Format[Options]):
    """Universal Dependencies' ten columns."""

    suffixes = (".conllu",)

    @classmethod
    def recognise(cls, source: Source) -> Match:
        certain = source.suffix in cls.suffixes or _WORD_LINE.search(source.head)
        return Match.CERTAIN if certain else Match.NONE

    def read(self, source: Source) -> Records:
        tagged = bool(_TAG.search(source.head)) or (
            not source.is_pipe and any(_TAG.search(line) for line in source.raw_lines())
        )
        names = ["token", "lemma", "pos", "tag" if tagged else "_", "gap"]
        sample = _TAG.findall(source.head)
        layers = [TagLayer(3, tags.Spelling.of(sample, {}), tags.Strictness())] * tagged
        for draft in drafts(source, ColumnLayout(named="_" * (_MISC + 1))):
            sentences = [list(_tokens(rows)) for rows in draft.sentences]
            draft.lines = list(compress(draft.lines, sentences))
            draft.sentences = list(filter(None, sentences))
            yield draft.document(names, source, layers)


def _tokens(rows: list[Row]) -> Iterator[Row]:
    """The tokens as written. One that stands for several words takes the first one's columns."""
    number = 0
    while number < len(rows):
        token = word = rows[number]
        number += 1
        if "." in token[_ID]:  # An empty node, which the text lacks.
            continue
        if "-" in token[_ID] and number < len(rows):
            word, last = rows[number], token[_ID].partition("-")[2]
            while number < len(rows) and rows[number - 1][_ID] != last:
                number += 1
        tag = _TAG.search(f"|{token[_MISC]}|{word[_MISC]}")
        gap = "" if "SpaceAfter=No" in token[_MISC] else " "
        yield [token[_FORM], word[_LEMMA], word[_UPOS], tag[1] if tag else "O", gap]
