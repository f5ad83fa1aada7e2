"""BioC XML. lxml is imported only once it is needed."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from nerfw.io.rows import text_of
from nerfw.io.sources import MAX_DEPTH, MAX_DOCUMENT, MAX_LINE, NOT_A_FORMAT, TOO_DEEP, TOO_LARGE
from nerfw.plugin import (
    Annotation,
    Document,
    Entity,
    Format,
    Fragment,
    Holds,
    InputError,
    Match,
    Options,
    Records,
    Source,
    annotate,
)
from nerfw.plugin.offsets import Unit
from nerfw_plugins.formats.attributes import typed
from nerfw_plugins.formats.tags import UNNAMED

_OPENING = b"""<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE collection SYSTEM "BioC.dtd">
<collection>
<source>nerfw</source>
<date/>
<key/>
"""
_ELEMENT_COST = 20
"""About how many characters an element's tags take."""


class BioC(Format[Options]):
    """Labels, attributes and metadata are infons."""

    suffixes = (".xml", ".bioc")
    holds = Holds.SCORES | Holds.ATTRIBUTES | Holds.METADATA | Holds.PREDICTED

    def holds_attribute(self, entity: Entity, name: str) -> bool:
        return name not in ("type", "score")

    @classmethod
    def recognise(cls, source: Source) -> Match:
        certain = source.head.lstrip().startswith("<") and re.search(r"<collection\b", source.head)
        return Match.CERTAIN if certain else super().recognise(source)

    def read(self, source: Source) -> Records:
        for number, element in enumerate(_documents(source), 1):
            try:
                yield _article(element, source, number).document(source)
            except InputError as error:
                yield error

    def render(self, documents: Iterable[Document]) -> bytes:
        return b"".join(map(_xml, documents))

    def assemble(self, rendered: Iterable[bytes]) -> Iterator[bytes]:
        yield _OPENING
        yield from rendered
        yield b"</collection>\n"


def _documents(source: Source) -> Iterator[Any]:
    """Each document's element. No entity is expanded, and nothing else is opened."""
    from lxml import etree

    depth = elements = size = 0
    declared = source.encoding == "utf-8"  # XML names its own encoding, unless the user does.
    with source.open() as file:
        options = {"resolve_entities": False, "remove_comments": True, "remove_pis": True}
        try:
            for event, element in etree.iterparse(
                file, ("start", "end"), encoding=None if declared else source.encoding, **options
            ):
                if event == "end":
                    depth -= 1
                    if depth == 1:
                        if element.tag == "document":
                            yield element
                        element.clear()
                        del element.getparent()[: element.getparent().index(element)]
                        elements = size = 0
                    size += len(element.text or "")
                    continue
                if not depth:
                    _check_root(element, source)
                depth, elements = depth + 1, elements + 1
                if depth > MAX_DEPTH:
                    raise source.error(TOO_DEEP, element.sourceline)
                if size + elements * _ELEMENT_COST > MAX_LINE:
                    raise source.error(TOO_LARGE, element.sourceline)
        except (etree.LxmlError, LookupError) as error:
            # The parser's own message may quote the text.
            raise source.error(
                f"This is not well-formed XML, or it nests over {MAX_DEPTH} levels deep, or one "
                "text has over 10 MB. Correct it, or name its encoding with --encoding.",
                getattr(error, "lineno", None),
            ) from None


def _check_root(root: Any, source: Source) -> None:
    definitions = root.getroottree().docinfo.internalDTD
    if definitions is not None and definitions.entities():
        raise source.error("This file declares XML entities, which is unsafe. Remove them.")
    if root.tag != "collection":
        raise source.error(f"{NOT_A_FORMAT}. Of XML, it reads BioC, whose root is <collection>.")


class Article(NamedTuple):
    """A document as BioC states it, in XML or in JSON."""

    name: str
    infons: dict[str, Any]
    passages: list[tuple[int, str]]
    """Each text with its offset."""
    annotations: list[Annotation]
    relations: int
    line: int | None = None

    def document(self, source: Source) -> Document:
        text, meta = _joined(self.passages, "code-points"), self.infons
        if text is None:
            problem = f"Passages overlap, or end past the limit of {MAX_DOCUMENT:,} characters."
            raise source.error(f"{problem} Correct their offsets.", self.line)
        predicted, by = meta.pop("predicted", None) == "true", str(meta.pop("predicted_by", ""))
        if meta.pop("annotated", None) == "false" or not source.annotations:
            return Document(self.name, text, (), meta, annotated=False)
        source.skip("relations", self.relations)
        document = Document(self.name, text, (), meta, predicted=predicted, predicted_by=by)
        found = [annotate(document, self.annotations, source)]
        if found[0].slips and (by_bytes := _joined(self.passages, "utf-8")):
            other = document.with_fields(text=by_bytes)
            found.append(annotate(other, self.annotations, source, "utf-8"))
        return min(found, key=lambda document: len(document.slips))


def annotation(
    infons: dict[str, Any], fragments: list[Fragment], text: str | None, line: int | None = None
) -> Annotation:
    label = str(infons.pop("type", None) or "").strip() or UNNAMED
    scored = "score" in infons and re.fullmatch(r"\d(\.\d+)?(e-\d+)?", str(infons["score"]))
    score = float(infons.pop("score")) if scored else None
    return Annotation(label, fragments, text or None, line, score, typed(infons))


def _article(element: Any, source: Source, number: int) -> Article:
    def integer(value: str | None, owner: Any) -> int:
        if not re.fullmatch(r"\s*\d{1,12}\s*", value or ""):
            raise source.error("An offset or a length is not a whole number.", owner.sourceline)
        return int(value or "")

    if any(len(text) for text in element.iter("text")):
        raise source.error("A <text> holds markup or an XML entity. Escape it.", element.sourceline)
    passages = [
        (integer(part.findtext("offset"), part), text)
        for part in element.iter("passage", "sentence")
        if (text := part.findtext("text"))
    ]
    annotations = []
    for mention in element.iter("annotation") if source.annotations else ():
        fragments = []
        for location in mention.iterfind("location"):
            start = integer(location.get("offset"), location)
            fragments.append((start, start + integer(location.get("length"), location)))
        stated = mention.findtext("text")
        annotations.append(annotation(_infons(mention), fragments, stated, mention.sourceline))
    name = (element.findtext("id") or "").strip() or source.numbered(number)
    relations = sum(1 for _ in element.iter("relation"))
    return Article(name, _infons(element), passages, annotations, relations, element.sourceline)


def _joined(parts: list[tuple[int, str]], unit: Unit) -> str | None:
    """Each text at its offset, with line breaks in the gaps."""
    texts, end = [], 0
    for offset, text in sorted(parts):
        if not end <= offset <= MAX_DOCUMENT:
            return None
        texts += ["\n" * (offset - end), text]
        end = offset + len(text.encode() if unit == "utf-8" else text)
    return "".join(texts)


def _infons(element: Any) -> dict[str, str]:
    return {infon.get("key", ""): infon.text or "" for infon in element.iterfind("infon")}


def _xml(document: Document) -> bytes:
    from lxml import etree
    from lxml.builder import E

    def infons(values: dict[str, Any]) -> list[Any]:
        return [E.infon(text_of(v), key=key) for key, v in values.items() if v is not None]

    try:
        annotations = [
            E.annotation(
                *infons({**entity.attributes, "type": entity.label, "score": entity.score}),
                *(E.location(offset=str(a), length=str(b - a)) for a, b in entity.fragments),
                E.text(entity.text),
                id=str(number),
            )
            for number, entity in enumerate(document.entities, 1)
        ]
        meta = {**document.meta, "annotated": None if document.annotated else False}
        if document.predicted:
            meta |= {"predicted": True, "predicted_by": document.predicted_by or None}
        passage = E.passage(E.offset("0"), E.text(document.text), *annotations)
        element = E.document(E.id(document.id), *infons(meta), passage)
    except ValueError:
        raise InputError(
            f"Document {document.id!r} has a control character that XML cannot hold. Write jsonl."
        ) from None
    return bytes(etree.tostring(element, encoding="utf-8", pretty_print=True))
