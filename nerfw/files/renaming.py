"""Renames and filters labels and attributes while annotated data is read."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any
from unicodedata import normalize

from msgspec.structs import replace

from nerfw.data import Document, Entity
from nerfw.entities import FLAGS
from nerfw.errors import ConfigError
from nerfw.io.sources import Source

Names = str | Sequence[str] | Mapping[str, str]
"""`"OLD=NEW,KEPT"`, a list of such items, or a dictionary."""

_FALSE = ("false", "no", "0", "none")


def listed_names(names: str | Sequence[str]) -> list[str]:
    """A list, or a string with commas, as a list."""
    items = names.split(",") if isinstance(names, str) else names
    return [name for item in items if (name := str(item).strip())]


def name_pairs(names: Names, option: str) -> list[tuple[str, str]]:
    """Each old name with its new one."""
    if isinstance(names, Mapping):
        return list(names.items())
    split = [item.partition("=") for item in listed_names(names)]
    pairs = [(old.strip(), new.strip() if equals else old) for old, equals, new in split]
    if not pairs or not all(old and new for old, new in pairs):
        raise ConfigError(f"Write --{option} as OLD=NEW,OLD=NEW,...")
    return pairs


class Labels:
    """Trims labels, applies `--labels`, and refuses those that differ in spelling alone."""

    def __init__(self, names: Names | None) -> None:
        pairs = [("*", "*")] if names is None else name_pairs(names, "labels")
        self._stated = dict(pairs)
        if len(set(pairs)) > len(self._stated):
            raise ConfigError("--labels gives one label two names. Remove one.")
        self._keeps_rest = self._stated.pop("*", None) is not None
        # Data that has the new names already, such as predictions, keeps them.
        self._names = {new: new for new in self._stated.values()} | self._stated

    def applied(
        self, documents: Iterable[Document], source: Source, tolerate: bool
    ) -> Iterator[Document]:
        seen: set[str] = set()
        changed: set[str] = set()
        gold: set[str] = set()
        for document in documents:
            labels = {entity.label for entity in document.entities}
            changed.update(label for label in labels - seen if self._new(label) != label)
            seen |= labels
            if not document.predicted:
                gold |= labels
            needs_more = document.slips or document.labels or not self._keeps_rest
            if document.annotated and (labels & changed or needs_more):
                document = self._relabelled(document, source)
            yield document
        if seen and self._names and not (self._keeps_rest or any(map(self._new, seen))):
            raise source.error(f"--labels keeps none of its labels: {', '.join(sorted(seen))}.")
        present = {label.strip() for label in seen}
        if absent := [old for old, new in self._stated.items() if not {old, new} & present]:
            source.decide(f"no entity has the label {' or '.join(absent)}")
        if problem := self._spelling_problem(gold):
            if not tolerate:
                raise source.error(problem)
            source.warn(problem)

    def _new(self, label: str) -> str | None:
        label = label.strip()
        return self._names.get(label, label if self._keeps_rest else None)

    def _relabelled(self, document: Document, source: Source) -> Document:
        entities: dict[object, Entity] = {}
        for entity in document.entities:
            if label := self._new(entity.label):
                # Joined labels may make twins. A span with two codes is still two entities.
                twins = entity.fragments, label, repr(sorted(entity.attributes.items()))
                entities.setdefault(twins, replace(entity, label=label))
            else:
                source.skip(f"{entity.label} entities")
        slips = [
            replace(slip, label=label or "")
            for slip in document.slips
            if (label := self._new(slip.label)) or not slip.label
        ]
        looked_for = document.labels
        if looked_for is None and not self._keeps_rest:
            looked_for = list(self._stated)
        if looked_for is not None:
            looked_for = tuple(dict.fromkeys(filter(None, map(self._new, looked_for))))
        return document.with_fields(
            entities=list(entities.values()), slips=tuple(slips), labels=looked_for
        )

    def _spelling_problem(self, labels: set[str]) -> str | None:
        spellings = defaultdict(list)
        for label in sorted(labels):
            if new := self._new(label):
                spellings[normalize("NFKC", new).casefold().rstrip(".")].append(label)
        for alike in spellings.values():
            new_names = {self._new(label) for label in alike}
            if len(new_names) > 1 and not new_names <= self._names.keys():
                names = list(dict.fromkeys(map(str.strip, alike)))
                usual = max(names, key=str.istitle)
                fix = ",".join(f"{name}={usual}" for name in names if name != usual)
                return (
                    f"The labels {', '.join(map(repr, alike))} differ in spelling alone. Join them "
                    f"with --labels '{fix},*', or list them there to keep them apart."
                )
        return None


class Attributes:
    """Applies `--attributes`. An old name is `NAME:VALUE`, a value or a name."""

    def __init__(self, names: Names) -> None:
        self._pairs = name_pairs(names, "attributes")
        self._used: set[str] = set()

    def applied(self, documents: Iterable[Document], source: Source) -> Iterator[Document]:
        for document in documents:
            if any(entity.attributes for entity in document.entities):
                entities = [
                    replace(entity, attributes=dict(self._renamed(entity.attributes)))
                    for entity in document.entities
                ]
                document = document.with_fields(entities=entities)
            yield document
        if unused := [old for old, new in self._pairs if not {old, new} & self._used]:
            source.warn(f"--attributes found no {' and no '.join(unused)}.")

    def _renamed(self, attributes: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
        for name, value in attributes.items():
            spellings = name, f"{name}:{value}", value
            matches = [(old, new) for old, new in self._pairs if old in spellings]
            self._used.update([name], (old for old, _ in matches))
            if not matches:
                yield name, value
            for old, new in matches:
                if old != name:
                    yield new, True
                elif new not in FLAGS:
                    yield new, value
                elif str(value).lower() not in _FALSE:
                    yield new, True
