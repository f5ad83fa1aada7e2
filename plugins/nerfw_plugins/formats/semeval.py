"""SemEval-2014 Task 7 and ShARe: `x.txt`, and `report||label||concept||start||end` in `x.pipe`."""

import re

from nerfw.io.sources import split_name
from nerfw.io.stems import id_of_stem
from nerfw.plugin import Annotation, Document, Holds, InputError, Source, annotate
from nerfw_plugins.formats.standoff import Standoff
from nerfw_plugins.formats.word_bounds import cuts_a_word

_LINE = re.compile(r"([^|]+)\|\|([^|\s][^|]*)\|\|([^|]*)((?:\|\|\d{1,12}\|\|\d{1,12})+)\|*")
_FIELD = re.compile(r"[^|\s][^|\r\n]*")
_NO_CONCEPT = "CUI-less"


class SemEval(Standoff):
    """A line for each mention, with its concept and its fragments."""

    holds = Holds.CODES | Holds.PREDICTED
    suffixes = (".pipe", ".txt", ".text")
    apart = True

    def annotate(self, document: Document, annotations: Source, bom: bool) -> Document:
        found: dict[str, Annotation] = {}
        for number, line in annotations.lines():
            if not line.strip():
                continue
            if not (fields := _LINE.fullmatch(line.strip())):
                problem = "Expected report||label||concept, then ||start||end for each fragment."
                raise annotations.error(problem, number)
            report, label, concept, offsets = fields.groups()
            if id_of_stem(self.stem(annotations)) not in (report, split_name(report)[0]):
                problem = "This line names another report. Give each report its own .pipe file."
                raise annotations.error(problem, number)
            numbers = list(map(int, offsets.split("||")[1:]))
            fragments = list(zip(numbers[::2], numbers[1::2], strict=True))
            attributes = (
                {} if concept in ("", _NO_CONCEPT) else {"concept": "|".join(concept.split())}
            )
            found.setdefault(
                fields[0], Annotation(label, fragments, None, number, None, attributes)
            )
        mentions = list(found.values())
        _state_texts(document.text, mentions)
        document = annotate(document, mentions, annotations)
        cut = sum(cuts_a_word(document.text, entity.fragments) for entity in document.entities)
        if cut > len(document.entities) / 2:
            annotations.warn(
                "Most entities of some reports start or end inside a word. Use the very texts "
                "that were annotated."
            )
        return document

    def files(self, document: Document) -> dict[str, str]:
        report, lines = document.id.rpartition("/")[2], []
        if not _FIELD.fullmatch(report):
            raise InputError(f"A pipe file cannot hold the id {document.id!r}. Change it.")
        for entity in document.entities:
            if not _FIELD.fullmatch(entity.label):
                self.cannot_hold(document, entity, "a label in a pipe file has no | or line break")
                continue
            concept = " ".join(" ".join(entity.codes).split()) or _NO_CONCEPT
            offsets = "||".join(f"{start}||{end}" for start, end in entity.fragments)
            lines.append(f"{report}.txt||{entity.label}||{concept}||{offsets}\n")
        return self.pair(document, document.text, lines)


def _state_texts(text: str, mentions: list[Annotation]) -> None:
    """Git and editors change line ends. If the mentions are whole words only with the other kind,
    give them those words, by which `annotate` then places them.
    """
    if _are_whole_words(text, mentions):
        return
    with_feeds = text.replace("\r\n", "\n")
    for original in with_feeds, with_feeds.replace("\n", "\r\n"):
        if _are_whole_words(original, mentions):
            for mention in mentions:
                mention.text = " ".join(original[start:end] for start, end in mention.fragments)
            return


def _are_whole_words(text: str, mentions: list[Annotation]) -> bool:
    return all(
        start < end <= len(text)
        and text[start:end] == text[start:end].strip()
        and not cuts_a_word(text, [(start, end)])
        for mention in mentions
        for start, end in mention.fragments
    )
