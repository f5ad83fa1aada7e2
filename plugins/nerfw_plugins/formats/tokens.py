"""Tokens for the formats that count in them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise

from nerfw.plugin import Document, Entity, GivenTokens

WORD = re.compile(r"[^ \t\r\n\f\v]+")
_BREAKS = re.compile(r"[\t\r\n]")


class Tokens:
    """A document's own tokens, or else its words and lines, cut wherever an entity needs it."""

    def __init__(self, document: Document, entities: Sequence[Entity], *, spaces: bool) -> None:
        """`spaces` says whether a token may hold a space."""
        text = document.text
        given = document.tokens or _words(text)
        cuts = sorted({bound for each in entities for pair in each.fragments for bound in pair})
        self.starts: list[int] = []
        self.ends: list[int] = []
        self.origins: list[int] = []
        """Which of the document's own tokens each one is part of."""
        for number, (start, end) in enumerate(zip(given.starts, given.ends, strict=True)):
            inner = cuts[bisect_right(cuts, start) : bisect_left(cuts, end)]
            for low, high in pairwise([start, *inner, end]):
                part = text[low:high]
                whole = spaces and part.strip() == part and not _BREAKS.search(part)
                words = (word.span() for word in WORD.finditer(text, low, high))
                for first, last in [(low, high)] if whole else words:
                    self.starts.append(first)
                    self.ends.append(last)
                    self.origins.append(number)
        self.words = [text[start:end] for start, end in zip(self.starts, self.ends, strict=True)]
        inside = {token for each in entities for token in self.of(each)[1:]}
        firsts = {bisect_left(self.origins, first) for first in given.sentence_starts}
        self.bounds = sorted({0, *(firsts - inside), len(self.words)})

    def of(self, entity: Entity) -> range:
        return range(bisect_left(self.starts, entity.start), bisect_right(self.ends, entity.end))

    def sentences(self) -> Iterator[range]:
        return (range(first, last) for first, last in pairwise(self.bounds))


def _words(text: str) -> GivenTokens:
    spans = [word.span() for word in WORD.finditer(text)]
    starts, ends = [start for start, _ in spans], [end for _, end in spans]
    firsts = [bisect_left(starts, line.end()) for line in re.finditer(r"[\r\n]+", text)]
    return GivenTokens(starts, ends, [0, *firsts])
