"""brat standoff: `x.txt` and `x.ann`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import Any

from nerfw.plugin import Document, Entity
from nerfw.plugin.offsets import Annotation, annotate
from nerfw.plugin.sources import Source
from nerfw_plugins.formats.standoff import Standoff

_ENTITY = re.compile(
    r"(T\S*)[\t ]+(\S[^\t]{0,200}?) +(\d{1,12} +\d{1,12}(?: ?; ?\d{1,12} +\d{1,12})*) *(?:\t(.*))?"
)
_OTHER = re.compile(r"(?:[AMREN#]\S*|\*)\t|[AMREN#]\d+ ")
_BREAKS = r"\r\n\x0b\x0c\x1c-\x1e\x85\u2028\u2029"
_LINE = re.compile(rf"\S(?:[^{_BREAKS}]*\S)?")
_LINE_END = re.compile(f"[{_BREAKS}]")
_NOTE = "note"


class Brat(Standoff):
    suffixes = (".ann", ".txt")

    def annotate(self, document: Document, annotations: Source, bom: bool) -> Document:
        found: list[Annotation] = []
        attributes: dict[str, dict[str, Any]] = defaultdict(dict)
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
                unfinished = None
            elif not line.strip():
                continue
            elif unfinished and _lacks(unfinished) >= len(line.strip()):
                unfinished.text = f"{unfinished.text}\n{line}"  # Some tools keep line breaks.
            else:
                raise annotations.error(
                    "This is not a brat annotation. An entity is written as "
                    "T1<tab>Label START END<tab>text.",
                    number,
                )
        return annotate(document, found, annotations, bom=bom)

    def files(self, document: Document) -> dict[str, str]:
        return self.pair(document, document.text, [f"{line}\n" for line in self._lines(document)])

    def _lines(self, document: Document) -> Iterator[str]:
        numbers, attribute_numbers = count(1), count(1)
        for entity in document.entities:
            if entity.label.split() != [entity.label]:
                self.cannot_hold(document, entity, "a brat label has no white space")
                continue
            number = next(numbers)
            yield f"T{number}\t{entity.label} {_position(document.text, entity)}"
            for name, value in entity.attributes.items():
                if name == _NOTE:
                    yield f"#{number}\tAnnotatorNotes T{number}\t{' '.join(str(value).split())}"
                elif value is not False and value is not None:
                    stated = "" if value is True else f" {_word(value)}"
                    yield f"A{next(attribute_numbers)}\t{_word(name)} T{number}{stated}"


def _word(value: object) -> str:
    return "_".join(str(value).split())


def _lacks(annotation: Annotation) -> int:
    return sum(end - start for start, end in annotation.fragments) - len(annotation.text or "")


def _read_attribute(line: str, attributes: dict[str, dict[str, Any]]) -> None:
    fields = line.split(None, 3)
    if len(fields) >= 3 and line[0] in "AM":
        attributes[fields[2]][fields[1]] = fields[3] if len(fields) > 3 else True
    elif len(fields) == 4 and line[0] == "#":
        attributes[fields[2]][_NOTE] = fields[3]


def _position(text: str, entity: Entity) -> str:
    """The offsets and the text. No fragment of brat's may cross a line break."""
    fragments = []
    for start, end in entity.fragments:
        lines = [line.span() for line in _LINE.finditer(text, start, end)]
        fragments += lines if _LINE_END.search(text, start, end) else [(start, end)]
    offsets = ";".join(f"{start} {end}" for start, end in fragments)
    return f"{offsets}\t{' '.join(text[start:end] for start, end in fragments)}"
