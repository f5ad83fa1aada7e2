"""Makes one document of the copies that several annotators have made of a text."""

from collections import Counter, deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from nerfw.data import Document
from nerfw.io.sources import Source
from nerfw.plugin.formats import FolderFormat, Format

EVERY_COPY = "all"
_HELD_CHARACTERS = 20_000_000
"""How much text waits for further copies."""


class _Copy(NamedTuple):
    document: Document
    annotator: str

    def is_by(self, name: str) -> bool:
        return name in ("*", self.annotator, str(self.document.meta.get("annotator_id")))


class Annotators:
    """Copies have the same text and different annotators.

    A record may name its annotator. Otherwise its file or subfolder stands for one. As two patients
    can have the same note, the ids must then match too, or the files must start with the same text.
    """

    def __init__(self, whole: Source, reader: Format[Any], wanted: Sequence[str]) -> None:
        self._whole, self._reader, self._wanted = whole, reader, list(wanted)
        self._names: dict[str, None] = {}
        self._occurrences: Counter[int] = Counter()
        self._opening: tuple[Source | None, int] = None, 0
        """The current file, and the hash of its first text."""
        self._found_wanted = False

    def merged(self, records: Iterable[tuple[Document, Source]]) -> Iterator[Document]:
        """The documents, in the order of their first copies."""
        waiting: deque[tuple[list[int], list[_Copy]]] = deque()
        groups: dict[int, list[_Copy] | None] = {}
        first_ids: dict[int, str] = {}
        held = 0
        for document, source in records:
            annotator, keys = self._identify(document, source)
            if self._wanted == [EVERY_COPY]:
                meta = {"annotator": annotator, **document.meta}
                if earlier := [first_ids[key] for key in keys if key in first_ids]:
                    meta["copy_of"] = earlier[0]
                first_ids |= dict.fromkeys(keys, meta.get("copy_of", document.id))
                yield document.with_fields(meta=meta) if annotator else document
            elif not (keys or waiting):
                yield document
            elif known := [groups[key] for key in keys if key in groups]:
                if known[0] is None:
                    raise source.error(
                        f"Over {_HELD_CHARACTERS:,} characters lie between two annotators' copies "
                        f"of {document.id!r}, which is the limit. Split the corpus up."
                    )
                known[0].append(_Copy(document, annotator))
            else:
                waiting.append((keys, [_Copy(document, annotator)]))
                groups |= dict.fromkeys(keys, waiting[-1][1])
                held += _size(document)
                while waiting and (held > _HELD_CHARACTERS or not waiting[0][0]):
                    keys, group = waiting.popleft()
                    held -= _size(group[0].document)
                    groups |= dict.fromkeys(keys)
                    yield self._chosen(group)
        chosen = [self._chosen(group) for _, group in waiting]
        if self._wanted and self._names and not self._found_wanted:
            names = ", ".join(self._names)
            raise self._whole.error(f"Found no annotator {self._wanted[0]!r}, only {names}.")
        yield from chosen

    def _identify(self, document: Document, source: Source) -> tuple[str, list[int]]:
        """The annotator, and keys of which a copy would share one."""
        is_export = self._reader.has_copies
        if document.predicted or not (document.annotated or is_export):
            return "", []
        marks: list[Hashable]
        if (stated := document.meta.get("annotator")) not in (None, ""):
            annotator, marks = str(stated), [None]
        elif not source.folder:
            return "", []
        elif isinstance(self._reader, FolderFormat) or document.id == source.name:
            annotator, _, stem = source.name.rpartition("/")
            marks = [stem]
        else:
            if self._opening[0] is not source:
                self._opening = source, hash(document.text)
            annotator, has_id = source.name, not document.id.startswith(f"{source.name}:")
            marks = [document.id] if has_id else []
            if is_export or not has_id:
                marks.append(self._opening[1])
        keys = []
        for shared in (hash((document.text, mark)) for mark in marks):
            # One annotator's second document with this text is a copy of another's second.
            self._occurrences[repeated := hash((shared, annotator))] += 1
            keys.append(hash((shared, self._occurrences[repeated])))
        return annotator, keys

    def _chosen(self, group: list[_Copy]) -> Document:
        first = group[0].document
        if len(group) == 1 and not (self._wanted and group[0].annotator):
            return first
        self._whole.skip("further annotators' copies", len(group) - 1)
        annotated = [copy for copy in group if copy.document.annotated]
        if not annotated:
            return first
        self._names.update((copy.annotator, None) for copy in annotated)
        self._found_wanted |= any(copy.is_by(name) for copy in annotated for name in self._wanted)
        # A tool exports an empty copy for somebody who never opened the text.
        candidates = [copy for copy in annotated if copy.document.entities] or annotated
        for name in self._wanted or ["*"]:
            if theirs := [copy for copy in candidates if copy.is_by(name)]:
                return self._agreed(theirs)
        self._whole.skip("texts' entities that only other annotators marked")
        return first.with_fields(entities=(), annotated=False, slips=())

    def _agreed(self, copies: list[_Copy]) -> Document:
        copies = [copy for copy in copies if copy.document.meta.get("ground_truth")] or copies
        if len({_judgement(copy.document) for copy in copies}) > 1:
            names = [copy.annotator for copy in copies]
            raise self._whole.error(
                f"The annotators {' and '.join(names)} disagree on {copies[0].document.id!r}. "
                f"Say whose copy wins, in order: --annotator '{','.join(names)},*'. "
                "`nerfw check` shows where they differ."
            )
        return copies[0].document


def _size(document: Document) -> int:
    return len(document.text) + 100  # Empty documents take room too.


def _judgement(document: Document) -> Hashable:
    """What annotators must agree on. Their free notes may differ."""
    return frozenset(
        (entity.key, repr(sorted(pair for pair in entity.attributes.items() if pair[0] != "note")))
        for entity in document.entities
    )
