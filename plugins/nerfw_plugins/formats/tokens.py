"""Tokens for the formats that count in them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import compress, count, pairwise, repeat
from operator import not_

from nerfw.plugin import Document, Entity, GivenTokens

WORD = re.compile(r"[^ \t\r\n\f\v]+")
_BREAKS = re.compile(r"[\t\r\n]")


class OutputTokens:
    """A document's own tokens, or else its words and lines, cut wherever an entity needs it."""

    def __init__(self, document: Document, entities: Sequence[Entity], *, spaces: bool) -> None:
        """`spaces` says whether a token may hold a space."""
        text = document.text
        given = document.tokens or _words(text)
        cuts = sorted({bound for entity in entities for pair in entity.fragments for bound in pair})
        self.starts: list[int] = []
        self.ends: list[int] = []
        self.origins: list[int] = []
        """Which of the document's own tokens each one is part of."""
        starts, ends = given.starts, given.ends
        # Nearly all tokens are one word that no entity cuts. Runs of those are copied.
        odd = {n for cut in cuts for n in range(bisect_right(ends, cut), bisect_left(starts, cut))}
        plain = map(WORD.fullmatch, repeat(text), starts, ends)
        odd.update(compress(count(), map(not_, plain)))
        for before, number in pairwise([-1, *sorted(odd), len(starts)]):
            self.starts += starts[before + 1 : number]
            self.ends += ends[before + 1 : number]
            self.origins += range(before + 1, number)
            if number in odd:
                for first, last in _parts(text, starts[number], ends[number], cuts, spaces):
                    self.starts.append(first)
                    self.ends.append(last)
                    self.origins.append(number)
        self.words = [text[start:end] for start, end in zip(self.starts, self.ends, strict=True)]
        inside = {token for entity in entities for token in self.of(entity)[1:]}
        firsts = {bisect_left(self.origins, first) for first in given.sentence_starts}
        self.bounds = sorted({0, *(firsts - inside), len(self.words)})

    def of(self, entity: Entity) -> range:
        return range(bisect_left(self.starts, entity.start), bisect_right(self.ends, entity.end))

    def sentences(self) -> Iterator[range]:
        return (range(first, last) for first, last in pairwise(self.bounds))


def _parts(text: str, start: int, end: int, cuts: list[int], spaces: bool) -> list[tuple[int, int]]:
    parts = []
    inner = cuts[bisect_right(cuts, start) : bisect_left(cuts, end)]
    for low, high in pairwise([start, *inner, end]):
        part = text[low:high]
        if spaces and part.strip() == part and not _BREAKS.search(part):
            parts.append((low, high))
        else:
            parts += [word.span() for word in WORD.finditer(text, low, high)]
    return parts


def _words(text: str) -> GivenTokens:
    spans = [word.span() for word in WORD.finditer(text)]
    starts, ends = [start for start, _ in spans], [end for _, end in spans]
    firsts = [bisect_left(starts, line.end()) for line in re.finditer(r"[\r\n]+", text)]
    return GivenTokens(starts, ends, [0, *firsts])
