"""Entities shown in their text, nested and discontinuous ones too."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from itertools import pairwise
from typing import Any, NamedTuple, Protocol
from zlib import crc32

from nerfw.entities import CODE_ATTRIBUTES, Entity

STYLE = """
.nerfw { white-space: pre-wrap; overflow-wrap: anywhere; line-height: 2.1; }
.nerfw mark { color: inherit; background: hsl(var(--hue) 85% 55% / .17); padding: 0 1px;
  border-radius: 3px 3px 0 0; border-bottom: 2px solid hsl(var(--hue) 70% 45%); }
.nerfw mark:has(mark) { padding: 2px 2px 3px; }
.nerfw mark:has(mark mark) { padding: 3px 2px 6px; }
.nerfw mark.piece { border-bottom-style: dashed; }
.nerfw mark.negated { background: none; outline: 1px dotted hsl(var(--hue) 70% 45%); }
.nerfw small::after { content: attr(data-label); margin: 0 .2em 0 .45em; opacity: .75;
  font: 600 .8em sans-serif; white-space: nowrap; }
"""
"""The CSS that `to_html` needs, once per page."""

# Line breaks and tabs are layout. A terminal would obey the rest.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LONGEST_IN_CAPTION = 30
_ANSI_COLOURS = (36, 35, 32, 33, 34, 31)


class Marked(Protocol):
    """What is shown of a `Document`. A document shows itself, so this module lies below it."""

    @property
    def text(self) -> str: ...
    @property
    def entities(self) -> Sequence[Entity]: ...


class _Mark(NamedTuple):
    start: int
    end: int
    entity: Entity
    caption: str


def to_html(document: Marked) -> str:
    """The text with its entities marked. CSS draws the labels, so copied text stays clean.

    The pieces of a discontinuous entity share a number.
    """
    html: list[str] = []
    opened: list[_Mark] = []
    for start, end, covering in _runs(document):
        # Marks must nest, so one that crosses another is closed and opened again.
        kept = 0
        while kept < min(len(opened), len(covering)) and opened[kept] is covering[kept]:
            kept += 1
        for piece in reversed(opened[kept:]):
            label = f'<small data-label="{escape(piece.caption)}"></small>'
            html.append(f"{label if piece.end == start else ''}</mark>")
        html += [_opening(piece.entity) for piece in covering[kept:]]
        html.append(escape(document.text[start:end]))
        opened = covering
    return f'<div class="nerfw" dir="auto">{"".join(html)}</div>'


def to_terminal(document: Marked) -> str:
    """The text in ANSI colours, then a line per entity. `click.echo` drops colours for a pipe."""
    labels = sorted({entity.label for entity in document.entities})

    def painted(text: str, label: str, weight: str) -> str:
        colour = _ANSI_COLOURS[labels.index(label) % len(_ANSI_COLOURS)]
        return f"\x1b[{weight};{colour}m{_CONTROLS.sub(' ', text)}\x1b[0m"

    shown = []
    for start, end, covering in _runs(document):
        text = document.text[start:end]
        if covering:
            shown.append(painted(text, covering[-1].entity.label, "1;4" if covering[1:] else "4"))
        else:
            shown.append(_CONTROLS.sub(" ", text))
    rows = [
        (
            entity.label,
            ",".join(f"{start}-{end}" for start, end in entity.fragments),
            "" if entity.score is None else f"{entity.score:.2f}  ",
            " … ".join(" ".join(document.text[a:b].split()) for a, b in entity.fragments),
            f"  [{described}]" if (described := describe(entity.attributes)) else "",
        )
        for entity in document.entities
    ]
    label_width, place_width = (max((len(row[n]) for row in rows), default=0) for n in (0, 1))
    lines = [
        f"  {painted(label.ljust(label_width), label, '1')}  {place:<{place_width}}  "
        f"{score}{_CONTROLS.sub(' ', text + described)}"
        for label, place, score, text, described in rows
    ]
    return "\n".join(["".join(shown), *(lines or ["  (no entities)"])])


def describe(attributes: Mapping[str, Any], *, brief: bool = False) -> str:
    """Such as `negated, Status=Future, D002637 Chest Pain`. `brief` fits inside running text."""
    shown = []
    for name, value in attributes.items():
        if value is True:
            shown.append(name)
        elif value not in (False, None) and name not in CODE_ATTRIBUTES:
            stated = f"{name}={value}"
            shown += [stated] * (not brief or len(stated) <= _LONGEST_IN_CAPTION)
    if code := attributes.get("concept"):
        term = None if brief else attributes.get("concept_name")
        shown.append(f"{code} {term}" if term else str(code))
    return " ".join(", ".join(shown).split())


def colour(label: str) -> str:
    """A label's colour in CSS, the same in every page and chart."""
    return f"hsl({_hue(label)} 70% 45%)"


def _hue(label: str) -> int:
    return (crc32(label.encode(errors="replace")) >> 8) % 360


def _opening(entity: Entity) -> str:
    title = f"{entity.label}: {entity.text}" if len(entity.fragments) > 1 else entity.label
    if entity.score is not None:
        title += f" ({entity.score:.2f})"
    if described := describe(entity.attributes):
        title += f": {described}"
    classes = ["piece"] * (len(entity.fragments) > 1)
    classes += ["negated"] * (entity.attributes.get("negated") is True)
    kind = f' class="{" ".join(classes)}"' if classes else ""
    return f'<mark{kind} style="--hue:{_hue(entity.label)}" title="{escape(title)}">'


def _pieces(entities: Sequence[Entity]) -> Iterator[_Mark]:
    number = 0
    for entity in sorted(entities, key=lambda entity: entity.key):
        split = len(entity.fragments) > 1
        number += split
        caption = f"{entity.label} #{number}" if split else entity.label
        if described := describe(entity.attributes, brief=True):
            caption += f" · {described}"
        yield from (_Mark(start, end, entity, caption) for start, end in entity.fragments)


def _runs(document: Marked) -> Iterator[tuple[int, int, list[_Mark]]]:
    """Each run of text with the pieces that cover it, outermost first. The last is empty."""
    starting = defaultdict(list)
    cuts = {0, len(document.text)}
    for piece in sorted(_pieces(document.entities), key=lambda piece: -piece.end):
        starting[piece.start].append(piece)
        cuts.update((piece.start, piece.end))
    covering: list[_Mark] = []
    for start, end in pairwise([*sorted(cuts), len(document.text)]):
        covering = [piece for piece in covering if piece.end > start] + starting[start]
        yield start, end, covering
