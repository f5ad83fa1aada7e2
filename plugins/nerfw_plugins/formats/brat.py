"""brat standoff: `x.txt` and `x.ann`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

from nerfw.plugin import FLAGS, Annotation, Document, Entity, Fragment, Holds, Source, annotate
from nerfw_plugins.formats.attributes import typed
from nerfw_plugins.formats.standoff import Standoff

_ENTITY = re.compile(
    r"(T\S*)[\t ]+(\S[^\t]{0,200}?) +(\d{1,12} +\d{1,12}(?: ?; ?\d{1,12} +\d{1,12})*) *(?:\t(.*))?"
)
_OTHER = re.compile(r"(?:[AMREN#]\S*|\*)\t|[AMREN#]\d+ ")
_BREAKS = r"\r\n\x0b\x0c\x1c-\x1e\x85\u2028\u2029"
_LINE = re.compile(rf"\S(?:[^{_BREAKS}]*\S)?")
_LINE_END = re.compile(f"[{_BREAKS}]")
_NOTE = "note"
_NO_DATABASE = "concept:"
"""brat wants `DATABASE:ID`, and many codes have no prefix."""
_SKIPPED = {"R": "relations", "*": "relations", "E": "events"}
_MOST_LINES = 100


class Brat(Standoff):
    """Attributes are `A` lines, codes `N` lines, and a note a `#` line."""

    suffixes = (".ann", ".txt")
    holds = Holds.ATTRIBUTES | Holds.PREDICTED

    def annotate(self, document: Document, annotations: Source, bom: bool) -> Document:
        found: list[Annotation] = []
        attributes: dict[str, dict[str, Any]] = defaultdict(dict)
        kinds: list[str] = []
        unfinished: Annotation | None = None
        for number, line in annotations.lines():
            if entity := _ENTITY.fullmatch(line.lstrip(" ")):
                name, label, offsets, text = entity.groups()
                numbers = list(map(int, re.findall(r"\d+", offsets)))
                fragments = list(zip(numbers[::2], numbers[1::2], strict=True))
                text = text.rstrip("\t") or None if text else None
                unfinished = Annotation(label, fragments, text, number, None, attributes[name])
                found.append(unfinished)
            elif _OTHER.match(line.lstrip(" ")):
                _read_attribute(line.strip(), attributes)
                kinds.append(line.lstrip(" ")[0])
                unfinished = None
            elif not line.strip():
                continue
            elif unfinished and _goes_on(unfinished, line, number):
                unfinished.text = f"{unfinished.text}\n{line}"  # Some tools keep line breaks.
            else:
                raise annotations.error(
                    "This is not a brat annotation. An entity is written as "
                    "T1<tab>Label START END<tab>text.",
                    number,
                )
        for kind, what in _SKIPPED.items():
            annotations.skip(what, kinds.count(kind))
        for annotation in found:
            if annotation.attributes.keys() - {_NOTE}:
                annotation.attributes = typed(annotation.attributes)
        return annotate(document, found, annotations, bom=bom)

    def files(self, document: Document) -> dict[str, str]:
        return self.pair(document, document.text, [f"{line}\n" for line in self._lines(document)])

    def configuration(self, labels: Sequence[str]) -> dict[str, str]:
        sections = {
            "entities": [label for label in labels if label.split() == [label]],
            "relations": ["<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>"],
            "events": [],
            "attributes": [f"{flag}\tArg:<ENTITY>" for flag in FLAGS],
        }
        lines = [line for name, items in sections.items() for line in (f"[{name}]", *items, "")]
        return {"annotation.conf": "\n".join(lines)}

    def _lines(self, document: Document) -> Iterator[str]:
        numbers, attribute_numbers, code_numbers = count(1), count(1), count(1)
        for entity in document.entities:
            if entity.label.split() != [entity.label]:
                self.cannot_hold(document, entity, "a brat label has no white space")
                continue
            number = next(numbers)
            yield f"T{number}\t{entity.label} {_position(document.text, entity)}"
            for name, value in entity.attributes.items():
                if name == _NOTE:
                    yield f"#{number}\tAnnotatorNotes T{number}\t{_one_line(str(value))}"
                elif name == "concept" and value:
                    title = _one_line(str(entity.attributes.get("concept_name") or ""))
                    for code in map(_word, entity.codes):
                        reference = code if ":" in code else _NO_DATABASE + code
                        yield f"N{next(code_numbers)}\tReference T{number} {reference}\t{title}"
                elif name == "concept_name" and entity.attributes.get("concept"):
                    continue
                elif value is not False and value is not None:
                    stated = "" if value is True else f" {_word(value)}"
                    yield f"A{next(attribute_numbers)}\t{_word(name)} T{number}{stated}"


def _one_line(text: str) -> str:
    return _LINE_END.sub(" ", text)


def _word(value: object) -> str:
    return "_".join(str(value).split())


def _goes_on(annotation: Annotation, line: str, number: int) -> bool:
    """Whether the offsets leave room for this line in the annotation's text."""
    room = sum(end - start for start, end in annotation.fragments) - len(annotation.text or "")
    return len(line.strip()) <= room and number - (annotation.line or 0) < _MOST_LINES


def _read_attribute(line: str, attributes: dict[str, dict[str, Any]]) -> None:
    fields = line.split(None, 3)
    if len(fields) >= 3 and line[0] in "AM":
        attributes[fields[2]][fields[1]] = fields[3] if len(fields) > 3 else True
    elif len(fields) == 4 and line[0] == "#":
        attributes[fields[2]][_NOTE] = fields[3]
    elif len(fields) == 4 and line[0] == "N":
        known = attributes[fields[2]]
        code, *title = fields[3].split(None, 1)
        codes = known.get("concept"), code.removeprefix(_NO_DATABASE)
        known["concept"] = "|".join(str(code) for code in codes if code)
        if title:
            known.setdefault("concept_name", title[0])


def _position(text: str, entity: Entity) -> str:
    """The offsets and the text. brat needs a fragment for each line that an entity covers."""
    fragments: list[Fragment] = []
    for start, end in entity.fragments:
        bounds = [bound for line in _LINE.finditer(text, start, end) for bound in line.span()]
        bounds = [start, *bounds[1:-1], end]
        fragments += zip(bounds[::2], bounds[1::2], strict=True)
    offsets = ";".join(f"{start} {end}" for start, end in fragments)
    covered = " ".join(text[start:end] for start, end in fragments)
    return f"{offsets}\t{_one_line(covered)}"
