"""Seeded splits that never part a group, such as one patient's notes."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from nerfw.data import Document
from nerfw.errors import ConfigError, InputError
from nerfw.io.cache import digest_of
from nerfw.patients import patient_field
from nerfw.progress import log

NO_GROUP = "none"


@dataclass(frozen=True)
class Grouping:
    """Documents group by a metadata field, or else by their id. A pattern takes a part of either.

    With neither, only documents with the same text stay together.
    """

    field: str | None = None
    pattern: str | None = None
    asked_for: bool = False
    """If not, a document may lack the field."""

    @classmethod
    def choose(
        cls, documents: Sequence[Document], field: str | None, pattern: str | None
    ) -> "Grouping":
        """The one asked for, or else by patient where the documents name one."""
        if field == NO_GROUP:
            return cls(None, pattern, bool(pattern))
        if field or pattern:
            return cls(field, pattern, True)
        if field := next(filter(None, (patient_field(note.meta) for note in documents)), None):
            log.warning("Documents are grouped by their field %r, which names the patient.", field)
        return cls(field)

    def of(self, document: Document) -> str:
        if not (self.field or self.pattern):
            return document.text
        value = document.meta.get(self.field) if self.field else document.id
        if value is None or not str(value).strip():
            if not self.asked_for:
                return document.text
            fields = ", ".join(sorted(document.meta)) or "none"
            raise InputError(
                f"Document {document.id!r} has no {self.field!r} to group by. Fill it in, or "
                f"give --group another field or {NO_GROUP}. Its fields: {fields}."
            )
        try:
            found = re.search(self.pattern or r"(?s).+", str(value).strip())
        except re.error as error:
            raise ConfigError(f"The group pattern is no regular expression: {error}.") from None
        if not found:
            raise InputError(f"The group pattern finds nothing for document {document.id!r}.")
        return found[found.lastindex or 0]


def shuffled(names: Sequence[str], seed: int) -> list[int]:
    """An order of positions that is the same on any machine and version, unlike a generator's."""
    return sorted(range(len(names)), key=lambda place: digest_of([seed, names[place]]))


def deal(groups: Sequence[str], shares: Sequence[float], seed: int) -> list[list[int]]:
    """Share out the documents' positions, given each one's group. No part is left empty."""
    members = defaultdict(list)
    for place, group in enumerate(groups):
        members[group].append(place)
    if len(members) < len(shares):
        raise InputError(
            f"{len(members)} groups of documents cannot fill {len(shares)} parts. "
            "Ask for fewer parts, give more documents, or choose another group."
        )
    parts: list[list[int]] = [[] for _ in shares]
    names = list(members)
    order = [members[names[place]] for place in shuffled(names, seed)]
    for waiting, places in zip(range(len(order), 0, -1), order, strict=True):
        empty = [number for number, part in enumerate(parts) if not part]
        open_parts = empty if len(empty) == waiting else range(len(parts))
        # Counting half of the group keeps a large one out of a small part.
        neediest = min(open_parts, key=lambda n: (len(parts[n]) + len(places) / 2) / shares[n])
        parts[neediest] += places
    return [sorted(part) for part in parts]


def folds(groups: Sequence[str], count: int, seed: int) -> list[tuple[list[int], list[int]]]:
    """The training and the held-out positions of each fold."""
    parts = deal(groups, [1] * count, seed)
    return [(sorted({*range(len(groups))} - {*held_out}), held_out) for held_out in parts]


def split(
    documents: Sequence[Document],
    shares: Mapping[str, float] | None = None,
    *,
    group: str | None = None,
    group_pattern: str | None = None,
    seed: int = 0,
) -> dict[str, list[Document]]:
    """Split documents into named parts: by default train, dev and test, as 80 to 10 to 10.

    A field that names the patient is the default `group`. `group="none"` ignores it.
    """
    shares = shares or {"train": 0.8, "dev": 0.1, "test": 0.1}
    if min(shares.values()) <= 0:
        raise ConfigError("Each part's share must be above 0.")
    documents = [replace(note, held_out=False) if note.held_out else note for note in documents]
    groups = list(map(Grouping.choose(documents, group, group_pattern).of, documents))
    parts = deal(groups, list(shares.values()), seed)
    return {name: [documents[n] for n in part] for name, part in zip(shares, parts, strict=True)}
