"""Reads term lists, whatever their format, into columns."""

import html
import re
from array import array
from collections.abc import Iterable, Iterator, Mapping
from itertools import compress, islice

import numpy as np

from nerfw.errors import InputError
from nerfw.io.sources import Source, split_name
from nerfw.plugin import Strings, TermList
from nerfw.plugin.privacy import Privacy
from nerfw.progress import log, progress
from nerfw.terms import terminologies
from nerfw.terms.files import TermFile
from nerfw.terms.tables import Term, table_terms

LONGEST_TERM = 10_000
"""In characters."""
_CHARACTER_REFERENCE = re.compile(r"&(?:amp|apos|quot|lt|gt|#\d+|#x[0-9a-fA-F]+);")
_SUFFIXES = (".csv", ".tsv", ".txt", ".obo", ".rrf")
_NO_LISTS = ("readme", "license", "licence")
_CHUNK = 50_000


def read_terms(
    files: Iterable[TermFile], resources: Mapping[str, str], privacy: Privacy | None = None
) -> TermList:
    """All the lists as one. `resources` is the language pack's table of that name."""
    columns = _Columns()
    with progress("Reading terms") as advance:
        for file in files:
            for chunk in permitted_chunks(terms_of(file, resources), privacy):
                for term in chunk:
                    columns.add(term)
                advance(len(chunk))
            columns.end_list()
    return columns.finished()


def permitted_chunks(terms: Iterator[Term], privacy: Privacy | None) -> Iterator[list[Term]]:
    """Some terms at a time, without those that have a word which the model must not hold."""
    kept = dropped = 0
    while chunk := list(islice(terms, _CHUNK)):
        if privacy and privacy.options.forbidden:
            forbidden = privacy.forbids([term.name for term in chunk])
            chunk, dropped = list(compress(chunk, ~forbidden)), dropped + int(forbidden.sum())
        kept += len(chunk)
        yield chunk
    if dropped and not kept:
        raise InputError("Every term of a list has a forbidden word. Leave that list out.")
    if dropped:
        log.warning("Left out %s terms that have a forbidden word.", f"{dropped:,}")


def terms_of(file: TermFile, resources: Mapping[str, str]) -> Iterator[Term]:
    """A list's terms, each with a label and with single spaces."""
    default, count, unlabelled = default_label(file), 0, 0
    for source in _sources(file):
        for name, label, code, preferred in _rows(source, resources):
            if "&" in name:
                name = _CHARACTER_REFERENCE.sub(lambda match: html.unescape(match[0]), name)
            if len(name) > LONGEST_TERM:
                raise source.error(
                    f"A term has over {LONGEST_TERM:,} characters, the limit. Give a term a line."
                )
            if name := " ".join(name.split()):
                count, unlabelled = count + 1, unlabelled + (not label)
                yield Term(name, file.label or label or default, code, preferred)
    if not count:
        raise InputError("This list has no terms. Give a term a line, or a table.", file.path)
    if unlabelled and not file.label:
        message = "%s: %s terms have no label, and get %r. LABEL=FILE gives them another."
        log.warning(message, file.path, f"{unlabelled:,}", default)


def default_label(file: TermFile) -> str:
    return split_name(file.path.resolve().name)[0]


def has_codes(file: TermFile) -> bool:
    """Whether some term has a code. It reads no further than the first that does."""
    return any(
        terminologies.is_rf2(source) or any(term.code for term in _rows(source, {}))
        for source in _sources(file)
    )


def _sources(file: TermFile) -> list[Source]:
    """The file, or the lists in a folder. Of a whole release, only its files of names."""
    if file.path.is_file():
        return [Source(file.path, file.encoding)]
    if not file.path.is_dir():
        raise InputError(
            "This term list is neither a file nor a folder. Check its path.", file.path
        )
    sources = [
        source
        for path in sorted(file.path.rglob("*"))
        if path.is_file()
        and not any(part.startswith((".", "__")) for part in path.relative_to(file.path).parts)
        and not path.name.lower().startswith(_NO_LISTS)
        and (source := Source(path, file.encoding)).suffix in _SUFFIXES
    ]
    descriptions = [source for source in sources if source.path.name.startswith("sct2_Descr")]
    snapshots = [source for source in descriptions if "Snapshot" in source.path.name]
    return snapshots or descriptions or list(filter(terminologies.is_rrf, sources)) or sources


def _rows(source: Source, resources: Mapping[str, str]) -> Iterator[Term]:
    if terminologies.is_obo(source):
        return terminologies.obo_terms(source)
    if terminologies.is_rrf(source):
        return terminologies.rrf_terms(source, resources.get("umls", ""))
    if terminologies.is_rf2(source):
        return terminologies.rf2_terms(source)
    return table_terms(source)


class _Columns:
    """A `TermList` that is still growing."""

    def __init__(self) -> None:
        self._names, self._codes = bytearray(), bytearray()
        self._name_labels, self._name_concepts, self._preferred = (array("i") for _ in range(3))
        self._list_bounds = [0]
        self._labels: dict[str, int] = {}
        self._concepts: dict[tuple[int, str], int] = {}
        self._settled: set[int] = set()
        """The concepts whose list has marked a name as preferred."""

    def add(self, term: Term) -> None:
        label = self._labels.setdefault(term.label, len(self._labels))
        concept, number = -1, len(self._name_labels)
        if term.code:
            concept = self._concepts.setdefault((label, term.code), len(self._concepts))
            if concept == len(self._preferred):
                self._codes += f"{' '.join(term.code.split())}\n".encode()
                self._preferred.append(number)
            if term.preferred and concept not in self._settled:
                self._settled.add(concept)
                self._preferred[concept] = number
        self._names += f"{term.name}\n".encode()
        self._name_labels.append(label)
        self._name_concepts.append(concept)

    def end_list(self) -> None:
        self._list_bounds.append(len(self._name_labels))

    def finished(self) -> TermList:
        return TermList(
            Strings(np.frombuffer(self._names, np.uint8)),
            np.array(self._name_labels, np.int32),
            np.array(self._name_concepts, np.int32),
            np.array(self._list_bounds),
            list(self._labels),
            Strings(np.frombuffer(self._codes, np.uint8)),
            np.array(self._preferred, np.int32),
        )
