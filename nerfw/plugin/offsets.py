"""Turns a file's annotations into entities, however it counts offsets and wherever they slip."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any, Literal
from unicodedata import normalize

from msgspec import Struct

from nerfw.data import Document, Entity, Fragment, Slip
from nerfw.entities import covered_text, join_fragments
from nerfw.io.sources import MAX_LINE, Source

Unit = Literal["code-points", "utf-16", "utf-8"]
Fragments = Sequence[Fragment]
Counting = Callable[[Fragments], Fragments]

_WIDE = {"code-points": "(?!)", "utf-16": "[\U00010000-\U0010ffff]", "utf-8": "[^\0-\x7f]"}
_LINE_END = "\r?\n"
_REACH = 100
"""How far from its offsets an annotation's text is looked for."""


class Annotation(Struct):
    """An entity as a file states it."""

    label: str
    fragments: Fragments
    text: str | None = None
    """What the file says that the fragments cover."""
    line: int | None = None
    """Of the file, for messages."""
    score: float | None = None
    attributes: Mapping[str, Any] = {}


def annotate(
    document: Document,
    annotations: Sequence[Annotation],
    source: Source,
    unit: Unit | None = "code-points",
    *,
    bom: bool = False,
) -> Document:
    """Give a document the annotations as entities, and as slips those that miss their text.

    The annotations' own text decides how offsets count line ends, wide characters and a BOM that
    stood before the text. Where it cannot tell, `unit` does. None is for a browser tool that may
    count in UTF-16: the offsets must then fit the words in one unit only.
    """
    if _total_length(annotations, len(document.text)) > MAX_LINE:
        problem = f"The entities of {document.id!r} add up to over {MAX_LINE:,} characters"
        raise source.error(f"{problem}, which is the limit. Split the document up.")
    unit = unit or _evident_unit(document, annotations, source)
    text, entities, slips = document.text, [], []
    for annotation, fragments, covers in _best_placing(text, annotations, unit, bom):
        if not covers:
            places = _likely_places(text, fragments, annotation.text or "")
            problem = _describe(document, annotation, places)
            repaired = len(places) == 1
            slips.append(Slip(problem, str(source), annotation.line, annotation.label, repaired))
            if not repaired:
                continue
            fragments = places[0]
        joined = join_fragments(text, fragments) if len(fragments) > 1 else tuple(fragments)
        covered = covered_text(text, joined)
        if len(joined) > 1 or covered[0].isspace() or covered[-1].isspace():
            joined = _trimmed(text, joined)
            covered = covered_text(text, joined)
        entities.append(
            Entity(annotation.label, joined, annotation.score, annotation.attributes, covered)
        )
    entities.sort(key=lambda entity: entity.key)
    return document.with_fields(entities=entities, annotated=True, slips=tuple(slips))


def to_utf16(text: str) -> Callable[[int], int]:
    """Turns an offset into what a browser counts."""
    wide = [found.start() for found in re.finditer(_WIDE["utf-16"], text)]
    return lambda offset: offset + bisect_left(wide, offset)


def _trimmed(text: str, fragments: Fragments) -> tuple[Fragment, ...]:
    """Without the white space that a mouse selects around a word."""
    return tuple(
        (end - len(part.lstrip()), start + len(part.rstrip()))
        for start, end in fragments
        if (part := text[start:end]).strip()
    )


def _total_length(annotations: Sequence[Annotation], longest: int) -> int:
    lengths = (end - start for stated in annotations for start, end in stated.fragments)
    return sum(length for length in lengths if 0 < length <= longest)


def _evident_unit(document: Document, annotations: Sequence[Annotation], source: Source) -> Unit:
    text, stated = document.text, [list(annotation.fragments) for annotation in annotations]
    moved = stated if text.isascii() else list(map(_counting(text, "utf-16", 0, 0), stated))
    if moved == stated:
        return "code-points"

    def fits(place: Fragments) -> bool:
        covered = covered_text(text, place)
        return (
            _covers(text, place, None)
            and _on_word_bounds(text, place)
            and covered == covered.strip()
        )

    as_stated, as_moved = sum(map(fits, stated)), sum(map(fits, moved))
    if as_stated == as_moved or max(as_stated, as_moved) < len(stated):
        raise source.error(
            f"Document {document.id!r} has characters, such as emoji, that browsers count twice. "
            "State the unit with --format-option offsets=utf-16 or offsets=code-points."
        )
    return "code-points" if as_stated > as_moved else "utf-16"


def _best_placing(
    text: str, annotations: Sequence[Annotation], unit: Unit, bom: bool
) -> list[tuple[Annotation, Fragments, bool]]:
    best, most = [], -1
    for counting in _countings(text, unit, bom):
        placing = [
            (stated, fragments := counting(stated.fragments), _covers(text, fragments, stated.text))
            for stated in annotations
        ]
        # Offsets that merely lie inside the text are no evidence for another way of counting.
        evidence = [covers for stated, _, covers in placing if stated.text is not None]
        if sum(evidence) > most:
            best, most = placing, sum(evidence)
        if all(evidence):
            break
    return best


def _countings(text: str, unit: Unit, bom: bool) -> Iterator[Counting]:
    """Each way in which offsets into this text may have been counted, the stated one first."""
    yield (lambda fragments: fragments) if unit == "code-points" else _counting(text, unit, 0, 0)
    units: list[Unit] = ["code-points"] if text.isascii() else ["code-points", "utf-16", "utf-8"]
    line_ends = [0, 1, 2] if "\n" in text else [0]
    for other, line_end, before in product(units, line_ends, range(bom + 1)):
        yield _counting(text, other, line_end, before)


def _counting(text: str, unit: Unit, line_end: int, before: int) -> Counting:
    """`line_end` is the width of each line end, or 0 for its length. `before` precedes the text."""
    marks, shifts = [], [-before]
    for found in re.finditer(f"{_WIDE[unit]}|{_LINE_END}" if line_end else _WIDE[unit], text):
        wide = 2 if unit == "utf-16" else len(found[0].encode())
        width = line_end if found[0].endswith("\n") else wide
        shifts.append(shifts[-1] + len(found[0]) - width)
        marks.append(found.end() - shifts[-1])

    def in_text(offset: int) -> int:
        return offset + shifts[bisect_right(marks, offset)]

    return lambda fragments: [(in_text(start), in_text(end)) for start, end in fragments]


def _covers(text: str, fragments: Fragments, stated: str | None) -> bool:
    for start, end in fragments:
        if not 0 <= start < end <= len(text):
            return False
    covered = covered_text(text, fragments)
    if stated is None or covered == stated:
        return bool(covered.strip())
    spellings = _spelling(covered), _spelling(covered_text(text, sorted(fragments)))
    return bool(covered.strip()) and _spelling(stated) in spellings


def _spelling(text: str) -> str:
    return normalize("NFC", "".join(text.split()))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text)).casefold()


def _likely_places(text: str, fragments: Fragments, stated: str) -> list[Fragments]:
    """Where the stated text is, near the fragments. One place alone is a certain repair."""
    words, fragments = stated.split(), sorted(fragments)
    if not words or not fragments:
        return []
    start = fragments[0][0]
    low, high = max(0, start - _REACH), min(len(text), start + _REACH)
    places: list[Fragments] = []
    while 0 <= low <= high and (low := text.find(words[0], low, high + len(words[0]))) >= 0:
        moved = [(first + low - start, last + low - start) for first, last in fragments]
        resized = [*moved[:-1], (moved[-1][0], moved[-1][1] + _missing(moved, stated))]
        places += [place for place in (resized, moved) if _covers(text, place, stated)][:1]
        low += 1
    if not places and _covers(text, fragments, None):
        # The place is right, and only the copy's marks or letter case differ.
        same = _letters(covered_text(text, fragments)) == _letters(stated) != ""
        return [fragments] if same else []
    whole = [place for place in places if _on_word_bounds(text, place)] or places
    return [place for place in whole if abs(place[0][0] - start) < len(stated)] or whole


def _missing(fragments: Fragments, stated: str) -> int:
    """How many characters the fragments lack, to hold the stated text."""
    return len(stated.strip()) + 1 - sum(end - start + 1 for start, end in fragments)


def _on_word_bounds(text: str, fragments: Fragments) -> bool:
    start, end = fragments[0][0], fragments[-1][1]
    return not text[start - 1 : start].isalnum() and not text[end : end + 1].isalnum()


def _describe(document: Document, annotation: Annotation, places: Sequence[Fragments]) -> str:
    def shown(fragments: Fragments) -> str:
        return ";".join(f"{start}-{end}" for start, end in fragments)

    entity = f"The {annotation.label} entity at {shown(annotation.fragments)} of {document.id!r}"
    if annotation.text is None:
        return f"{entity} is blank, or lies outside the text's {len(document.text)} characters."
    if list(places) == [sorted(annotation.fragments)]:
        return f"{entity} differs from its stated text in letter case or marks."
    likely = " or ".join(map(shown, places[:3]))
    hint = f"The likely offsets are {likely}." if places else "That text is nowhere near."
    return f"{entity} does not cover its stated text. {hint}"
