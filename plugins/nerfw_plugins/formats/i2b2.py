"""i2b2 2010: `x.txt`, tokenized with a sentence per line, and its concepts in `x.con`.

Assertions are in `x.ast`, which repeats the concepts that have one.
"""

import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from nerfw.plugin import Annotation, Document, Entity, Fragment, Source, annotate
from nerfw_plugins.formats.contiguous import contiguous_entities
from nerfw_plugins.formats.standoff import Standoff
from nerfw_plugins.formats.tokens import WORD, OutputTokens

_POSITIONS = re.compile(r'c="(.*)" (\d{1,9}):(\d{1,9}) (\d{1,9}):(\d{1,9})')
_LABEL = re.compile(r'([^"\s][^"]*)"(?:\|\|a="([^"]*)")?')
_LINE_END = re.compile(r"\r\n?|\n")
_ASSERTIONS = {
    "negated": "absent",
    "family": "associated_with_someone_else",
    "hypothetical": "hypothetical",
    "uncertain": "possible",
}
"""A concept has one assertion, so the first of these wins."""
_FLAGS = {assertion: flag for flag, assertion in _ASSERTIONS.items()}


class I2b2(Standoff):
    """Positions count lines and tokens."""

    suffixes = (".con", ".txt", ".ast")
    apart = True

    def annotate(self, document: Document, annotations: Source, bom: bool) -> Document:
        tokens = _tokens_by_line(document.text)
        found = list(self._concepts(annotations, tokens))
        for assertions in self.beside(annotations, [".ast"], apart=True)[:1]:
            concepts = {(concept.label, *concept.fragments): concept for concept in found}
            for stated in self._concepts(assertions, tokens):
                if concept := concepts.get((stated.label, *stated.fragments)):
                    concept.attributes = stated.attributes
                else:
                    annotations.skip("assertions on no concept")
        lowered = annotate(replace(document, text=_lower(document.text)), found, annotations)
        entities = [replace(entity, text="") for entity in lowered.entities]
        return Document(document.id, document.text, entities, slips=lowered.slips)

    def _concepts(self, annotations: Source, tokens: list[list[Fragment]]) -> Iterator[Annotation]:
        for number, line in annotations.lines():
            if not line.strip():
                continue
            # Quotes in the concept's text are not escaped, so the line is parsed from the right.
            left, _, right = line.strip().rpartition('||t="')
            if not ((concept := _POSITIONS.fullmatch(left)) and (label := _LABEL.fullmatch(right))):
                problem = 'This is not an i2b2 concept: c="text" LINE:TOKEN LINE:TOKEN||t="label".'
                raise annotations.error(problem, number)
            first_line, first, last_line, last = map(int, concept.groups()[1:])
            span = _token(tokens, first_line, first)[0], _token(tokens, last_line, last)[1]
            attributes = _attributes(label[2]) if label[2] else {}
            text = _lower(concept[1]) or None
            yield Annotation(label[1], [span], text, number, None, attributes)

    def holds_attribute(self, entity: Entity, name: str) -> bool:
        stated = entity.attributes[name] if name == "assertion" else _ASSERTIONS.get(name, "")
        return bool(stated == _assertion(entity))

    def files(self, document: Document) -> dict[str, str]:
        entities = list(self._writable(document))
        tokens = OutputTokens(document, entities, spaces=False)
        firsts, ends = set(tokens.bounds), [0, *tokens.ends]
        parts, positions, line, column = [], [], 1, -1
        for number, (start, word) in enumerate(zip(tokens.starts, tokens.words, strict=True)):
            # A text without tokens of its own keeps its lines, so positions match the original's.
            gap = document.text[ends[number] : start]
            if document.tokens:
                gap = "\n" if number and number in firsts else ""
            if number and not gap:
                gap = " "
            breaks = len(_LINE_END.findall(gap))
            line, column = line + breaks, 0 if breaks else column + 1
            parts += [gap, word]
            positions.append(f"{line}:{column}")
        text = "".join(parts) + ("\n" if document.tokens else document.text[ends[-1] :])
        concepts, assertions = [], []
        for entity in entities:
            if span := tokens.of(entity):
                words = _lower(" ".join(tokens.words[span.start : span.stop]))
                position = f"{positions[span[0]]} {positions[span[-1]]}"
                concept = f'c="{words}" {position}||t="{entity.label}"'
                concepts.append(f"{concept}\n")
                if assertion := _assertion(entity):
                    assertions.append(f'{concept}||a="{assertion}"\n')
            else:
                self.cannot_hold(document, entity, "it covers no token")
        files = self.pair(document, text, concepts)
        return files | ({".ast": "".join(assertions)} if assertions else {})

    def _writable(self, document: Document) -> Iterator[Entity]:
        for entity in contiguous_entities(self, document, "i2b2"):
            if re.search(r'["\r\n]|^\s', entity.label):
                self.cannot_hold(document, entity, "an i2b2 label has no quote or line break")
            else:
                yield entity


def _attributes(assertion: str) -> dict[str, Any]:
    return {"assertion": assertion} | ({_FLAGS[assertion]: True} if assertion in _FLAGS else {})


def _assertion(entity: Entity) -> str | None:
    flagged = (value for flag, value in _ASSERTIONS.items() if entity.attributes.get(flag))
    stated = str(entity.attributes.get("assertion", ""))
    return next(flagged, stated if re.fullmatch(r"[\w ]+", stated) else None)


def _lower(text: str) -> str:
    """Lower case with every offset kept. Only a dotted capital I would grow."""
    return text.replace("İ", "i").lower()


def _tokens_by_line(text: str) -> list[list[Fragment]]:
    starts = [0, *(line_end.end() for line_end in _LINE_END.finditer(text))]
    return [
        [word.span() for word in WORD.finditer(text, start, end)] or [(start, start)]
        for start, end in zip(starts, [*starts[1:], len(text)], strict=True)
    ]


def _token(tokens: list[list[Fragment]], line: int, number: int) -> Fragment:
    """Lines count from 1 and tokens from 0. A position past the end gives no valid span."""
    words = tokens[min(max(line, 1), len(tokens)) - 1]
    exists = 1 <= line <= len(tokens) and number < len(words)
    return words[number] if exists else (words[-1][1] + 1, words[-1][0])
