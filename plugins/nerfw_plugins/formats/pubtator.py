"""PubTator: `id|t|title`, `id|a|abstract`, then a line per mention."""

import re
from collections.abc import Iterable, Iterator

from nerfw.io.sources import MAX_LINE, TOO_LARGE
from nerfw.plugin import (
    Annotation,
    Document,
    Format,
    Holds,
    InputError,
    Match,
    Options,
    Records,
    Source,
    annotate,
)
from nerfw_plugins.formats.contiguous import contiguous_entities

_PASSAGE = re.compile(r"([^|\t]+)\|([ta])\|(.*)")
_MENTION = re.compile(r"([^\t]+)\t(\d{1,12})\t(\d{1,12})\t([^\t]*)\t([^\t]+)\t?([^\t]*).*")
_RELATION = re.compile(r"[^\t]+\t[^\t\d][^\t]*\t[^\t]+\t.*")
_MARK = re.compile(r"[^\t]+\t(Predicted|Unannotated)\tnerfw\t([^\t]*)")
_OFFSETS = re.compile(r"\s\d+\s+\d+\s")
_NO_CONCEPT = "-1"
_SPACES = dict.fromkeys(map(ord, "\t\r\n"), " ")

NumberedLines = list[tuple[int, str]]


class PubTator(Format[Options]):
    """What is not gold gets a line in the shape of a relation, which other readers pass over."""

    suffixes = (".pubtator", ".txt")
    holds = Holds.CODES | Holds.PREDICTED

    @classmethod
    def recognise(cls, source: Source) -> Match:
        if re.match(r"\s*[^|\s][^|\t\r\n]{0,200}\|t\|", source.head):
            return Match.CERTAIN
        return Match.LIKELY if source.suffix == ".pubtator" else Match.NONE

    def read(self, source: Source) -> Records:
        for lines in _articles(source):
            try:
                yield _document(lines, source)
            except InputError as error:
                yield error

    def render(self, documents: Iterable[Document]) -> bytes:
        return "".join(
            f"{line}\n" for document in documents for line in self._lines(document)
        ).encode()

    def _lines(self, document: Document) -> Iterator[str]:
        name, text = document.id, document.text.translate(_SPACES)
        if not re.fullmatch(r"[^|\t\r\n]+", name):
            raise InputError(f"PubTator cannot hold the id {name!r}. Change it.")
        cut = document.text.find("\n")
        title, abstract = (text[:cut], text[cut + 1 :]) if cut >= 0 else (text, "")
        yield f"{name}|t|{title}\n{name}|a|{abstract}"
        for entity in contiguous_entities(self, document, "PubTator"):
            if entity.label.translate(_SPACES) != entity.label:
                self.cannot_hold(document, entity, "a PubTator label has no tab or line break")
            else:
                start, end = entity.fragments[0]
                concept = str(entity.attributes.get("concept") or _NO_CONCEPT).translate(_SPACES)
                yield f"{name}\t{start}\t{end}\t{text[start:end]}\t{entity.label}\t{concept}"
        if document.predicted:
            yield f"{name}\tPredicted\tnerfw\t{document.predicted_by.translate(_SPACES) or '-'}"
        elif not (document.annotated or document.entities):
            yield f"{name}\tUnannotated\tnerfw\t-"
        yield ""


def _articles(source: Source) -> Iterator[NumberedLines]:
    lines: NumberedLines = []
    size = 0
    for number, line in source.lines():
        passage = _PASSAGE.match(line)
        if lines and passage and passage[2] == "t":
            yield lines
            lines, size = [], 0
        if line.strip():
            lines.append((number, line))
            size += len(line) + 10
        if size > MAX_LINE:
            raise source.error(TOO_LARGE, lines[0][0])
    if lines:
        yield lines


def _document(lines: NumberedLines, source: Source) -> Document:
    name = lines[0][1].partition("|")[0]
    passages, annotations, marks = [], [], {}
    for number, line in lines:
        if (passage := _PASSAGE.match(line)) and passage[1] == name:
            passages.append(passage[3])
        elif (mention := _MENTION.fullmatch(line)) and mention[1] == name:
            _, start, end, text, label, concept = mention.groups()
            attributes = {"concept": concept} if concept not in ("", _NO_CONCEPT) else {}
            fragments = [(int(start), int(end))]
            annotations.append(Annotation(label, fragments, text, number, None, attributes))
        elif mark := _MARK.fullmatch(line):
            marks[mark[1]] = mark[2].removeprefix("-")
        elif passages and _RELATION.fullmatch(line):
            source.skip("relations", source.annotations)
        elif passages and line.startswith(f"{name}\t") and not _OFFSETS.search(line):
            source.skip("lines that are neither mentions nor relations")
        else:
            raise source.error(
                "Expected ID|t|title, ID|a|abstract, or a mention with the title's id: "
                "ID, start, end, text and label, with tabs between them.",
                number,
            )
    # The abstract starts one character after the title.
    text = "\n".join(passages[:1] + list(filter(None, passages[1:])))
    document = Document(name, text, annotated=False)
    if not source.annotations or ("Unannotated" in marks and not annotations):
        return document
    if "Predicted" in marks:
        document = document.with_fields(predicted=True, predicted_by=marks["Predicted"])
    return annotate(document, annotations, source)
