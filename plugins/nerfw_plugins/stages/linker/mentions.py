"""What a mention stands for: its abbreviations spelled out, and the members of a coordination."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from nerfw.plugin import Batch, Entity, fold
from nerfw.terms.abbreviations import definitions

_LAYOUT = re.compile(r"[\\<&_\n\r\u00ad]")  # Escapes, markup and wraps, which tokens leave out.
_OPENING = re.compile(r"\s*[(\[]\s*")
_LONGEST_SHORT_FORM = 10
_MOST_MEMBERS = 6


def written_forms(batch: Batch, entities: Sequence[Sequence[Entity]]) -> list[list[str]]:
    """Each entity's words as they stand."""
    return [
        [
            _tokens(batch, number, entity) if _LAYOUT.search(entity.text) else entity.text
            for entity in found
        ]
        for number, found in enumerate(entities)
    ]


def expanded_forms(
    batch: Batch, entities: Sequence[Sequence[Entity]], written: list[list[str]]
) -> list[list[str]]:
    """The same, with the long form of each abbreviation that the entity's document defines."""
    words, long_forms = batch.layer("word"), [dict[str, str]() for _ in entities]
    for short, start, end in definitions(batch):
        long_form = " ".join(map(words.values.__getitem__, words.ids[start:end].tolist()))
        long_forms[batch.document_ids[short]].setdefault(words.values[words.ids[short]], long_form)
    expanded = []
    for document, found, forms, defined in zip(
        batch.documents, entities, written, long_forms, strict=True
    ):
        if len(found) > 1 and ("(" in document.text or "[" in document.text):
            defined.update(reversed([*_defined_by_entities(document.text, found, forms)]))
        if defined:
            forms = [defined.get(form) or form for form in forms]
            forms = [
                _expand(form, defined) if any(map(form.__contains__, defined)) else form
                for form in forms
            ]
        expanded.append(forms)
    return expanded


def abbreviates(short: str, long_form: str) -> bool:
    """Whether capitals may stand for a mention: its initials are among them, and they in it."""
    short = short.removesuffix("s")
    if not (short.isupper() and short.isalpha() and len(short) <= _LONGEST_SHORT_FORM):
        return False
    letters, long_form = fold(short), fold(long_form)
    initials = [word[0] for word in re.findall(r"[^\W\d_]{3,}", long_form)]
    remaining, unused = iter(long_form), iter(letters)
    in_order = all(letter in remaining for letter in letters)
    return (
        in_order and initials[:1] == [letters[0]] and all(initial in unused for initial in initials)
    )


def readings(mention: str, conjunctions: Collection[str]) -> Iterator[list[str]]:
    """Each way to split a coordination into whole members.

    They may share the last one's end ("breast and ovarian cancer"), the first one's start
    ("fractura de tibia y peroné"), or nothing.
    """
    members: list[list[str]] = [[]]
    for word in fold(mention).replace(",", " , ").replace("/", " / ").split():
        if word in conjunctions or word in ",/":
            members.append([])
        else:
            members[-1].append(word)
    members = list(filter(None, members))
    if not 1 < len(members) <= _MOST_MEMBERS:
        return
    first, *middle, last = members
    yield [" ".join(member) for member in members]
    for cut in range(1, len(last)):
        yield [*(" ".join(member + last[cut:]) for member in (first, *middle)), " ".join(last)]
    for cut in range(1, len(first)):
        yield [" ".join(first), *(" ".join(first[:cut] + member) for member in (*middle, last))]


def _tokens(batch: Batch, document: int, entity: Entity) -> str:
    first, end = batch.document_bounds[document : document + 2]
    words, starts = batch.layer("word"), batch.starts[first:end]
    spans = (first + starts.searchsorted(fragment) for fragment in entity.fragments)
    return " ".join(words.values[word] for start, stop in spans for word in words.ids[start:stop])


def _defined_by_entities(
    text: str, entities: Sequence[Entity], forms: list[str]
) -> Iterator[tuple[str, str]]:
    """Short entities in brackets just after a longer one. Their bounds beat any guess at them."""
    for (before, long_form), (entity, short) in pairwise(zip(entities, forms, strict=True)):
        if not 0 < len(short) <= min(_LONGEST_SHORT_FORM, len(long_form) // 2 + 1):
            continue
        bracketed = _OPENING.fullmatch(text, before.end, entity.start)
        if bracketed and text.startswith((")", "]", ";", ","), entity.end):
            letters = {letter for letter in fold(short) if letter.isalpha()}
            shared = letters.intersection(fold(long_form))
            if before.label == entity.label and 2 * len(shared) > len(letters):
                yield short, long_form


def _expand(form: str, defined: dict[str, str]) -> str:
    """A short form in brackets only repeats what stands before it, so it goes."""
    for short, long_form in defined.items():
        if short in form:
            form = form.replace(f"({short})", " ")
            start = form.find(short)
            before, after = form[:start], form[start + len(short) :]
            if start >= 0 and not (before[-1:].isalnum() or after[:1].isalnum()):
                form = f"{before} {long_form} {after}"
    return form
