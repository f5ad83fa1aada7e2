"""Ways in which typists and exports change a note. Each keeps the entities on their words."""

import random
import re
from bisect import bisect_left, bisect_right
from functools import partial
from itertools import accumulate
from unicodedata import combining, normalize

from nerfw import Document, Entity


def spoil(document, *changes):
    """A change gives the edits of a text, in order: each a start, an end and what replaces them."""
    for change in changes:
        text, edits = document.text, list(change(document.text))
        starts, ends, news = zip(*edits, strict=True) if edits else ((), (), ())
        growths = [0, *accumulate(len(new) - (end - start) for start, end, new in edits)]

        def moved(start, end, starts=starts, ends=ends, growths=growths):
            """What is put in at an entity's edge stays outside it."""
            return start + growths[bisect_right(ends, start)], end + growths[
                bisect_left(starts, end)
            ]

        kept = map(text.__getitem__, map(slice, (0, *ends), (*starts, None)))
        entities = [
            Entity(entity.label, [moved(*fragment) for fragment in entity.fragments])
            for entity in document.entities
        ]
        document = Document(document.id, "".join(map(str.__add__, kept, (*news, ""))), entities)
    return document


def recase(change, text):
    for run in re.finditer(r"[\0-\x7f]+|.", text):  # Only other characters change their length.
        yield *run.span(), change(run[0])


def without_accents(text):
    for match in re.finditer(r"[^\0-\x7f]", text):
        bare = "".join(part for part in normalize("NFD", match[0]) if not combining(part))
        yield *match.span(), bare


def wrap(width, text, *, hyphenate=False):
    """Greedily, at spaces and after hyphens, as `textwrap` does. It may also cut long words."""
    line_start = 0
    for chunk in re.finditer(r"\n|\S+?(?:(?<=[^\W\d]{2}-)(?=[^\W\d]{2})|(?!\S))", text):
        start, end = chunk.span()
        if chunk[0] == "\n":
            line_start = end
        elif end - line_start > width and start > line_start:
            cut = line_start + width - 1
            if hyphenate and start + 3 <= cut <= end - 3 and text[start : cut + 3].isalpha():
                yield cut, cut, "-\n"
                line_start = cut
            else:
                yield start - (text[start - 1] != "-"), start, "\n"
                line_start = start


def end_lines(ending, text):
    return ((*match.span(), ending) for match in re.finditer("\n", text))


def html_entities(text):
    marks = re.finditer(r"[<>&]|[^\0-\x7f]", text)
    return ((*match.span(), f"&#{ord(match[0])};") for match in marks)


def bold(text):
    """A tenth of the words."""
    chance = random.Random(0)
    for word in re.finditer(r"(?<!\S)[^\W\d]+\b", text):
        if chance.random() < 0.1:
            yield word.start(), word.start(), "<b>"
            yield word.end(), word.end(), "</b>"


def wrapped(width, ending="\n"):
    return [partial(wrap, width), partial(end_lines, ending)]


CAPITALS, LOWER_CASE = partial(recase, str.upper), partial(recase, str.lower)
ENDINGS = {"LF": "\n", "CRLF": "\r\n", "CR": "\r", "CRCRLF": "\r\r\n"}
ESCAPES = ["\\n", "\\r\\n", "\\.br\\", "<br>", "_x000D_\n"]
SPOILERS = {
    "capitals": [CAPITALS],
    "lower case": [LOWER_CASE],
    "no accents": [without_accents],
    **{
        f"wrapped at {width}, {name}": wrapped(width, ending)
        for width in (40, 72)
        for name, ending in ENDINGS.items()
    },
    **{f"capitals, wrapped at {width}": [CAPITALS, *wrapped(width)] for width in (40, 72)},
    "lower case, wrapped at 40": [LOWER_CASE, *wrapped(40)],
    "hyphenated at 72": [partial(wrap, 72, hyphenate=True)],
    "double-spaced at 72": wrapped(72, "\n\n"),
    **{f"`{escape.strip()}` at 72": wrapped(72, escape) for escape in ESCAPES},
    "HTML tags and entities": [html_entities, bold],
}
