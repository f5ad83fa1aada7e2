"""Lets a model recognise its training texts, without letting anyone confirm a guess at one.

A hash of a text, however short, answers whether "Mr X, 123456, has gout" was a note. So what is
hashed is the text's outline: two bits for each word, and nothing for a number. One in four of all
names then passes for the right one, and every number does. The price is that texts which differ
only in numbers, or in a word or two, may count as the same.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from hashlib import blake2b
from zlib import crc32

from nerfw.data import Document

_WORD = re.compile(r"[^\W\d_]+")
_BUCKETS = 4
_LONG, _SHORTEST = 24, 10
"""In words. Below `_LONG`, outlines coincide too often, so the annotated words are added."""


def outline_hashes(documents: Iterable[Document]) -> list[str]:
    """Sorted, so that nothing tells which text a hash is of."""
    return sorted({digest for digest, _ in _hashes(documents)})


def count_known(documents: Iterable[Document], hashes: Iterable[str]) -> int:
    """How many of the documents were among those of `outline_hashes`."""
    if not (known := set(hashes)):
        return 0
    tally = Counter((digest in known, telling) for digest, telling in _hashes(documents))
    # A few words with no entity match by chance, so they count only if most other texts match.
    mostly_known = tally[True, True] > tally[False, True]
    return tally[True, True] + tally[True, False] * mostly_known


def known_flags(documents: Iterable[Document], hashes: Iterable[str]) -> list[bool]:
    """Whether each was among those of `outline_hashes`, as far as its outline can tell."""
    known = set(hashes)
    return [telling and digest in known for digest, telling in _hashes(documents)]


def _hashes(documents: Iterable[Document]) -> Iterator[tuple[str, bool]]:
    """Each document's hash, and whether its outline is enough to tell it from others."""
    bucket = cache(lambda word: crc32(word.encode()) % _BUCKETS)
    for document in documents:
        outline = bytes(map(bucket, _WORD.findall(document.text.lower())))
        telling = len(outline) >= _SHORTEST or bool(document.entities)
        if len(outline) < _LONG:
            annotated = " ".join(sorted(entity.text.lower() for entity in document.entities))
            outline += " ".join(_WORD.findall(annotated)).encode()
        yield blake2b(outline, digest_size=5).hexdigest(), telling
