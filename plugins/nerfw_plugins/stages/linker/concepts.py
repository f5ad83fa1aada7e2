"""The concepts that a mention can have: those of the lists, then those of the gold alone."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from nerfw.native.arrays import Flags, Ints
from nerfw.plugin import Entity, Finder, Layer, State, split_codes

CODE = "concept"


class Concepts:
    """Numbers the concepts, and knows which of them an entity of some label may have."""

    def __init__(self, finder: Finder[Any] | None, state: State) -> None:
        self._terms, self.state = finder.list if finder else None, state
        self.listed = len(self._terms.codes) if self._terms else 0
        self._label_names = [*(finder.labels if finder else ()), *state["labels"]]
        listed: Any = self._terms.name_labels[self._terms.preferred] if self._terms else []
        first = len(self._label_names) - len(state["labels"])
        unlisted = [first + state["labels"].index(label) for label, _ in state["unlisted"]]
        self.labels: Ints = np.concatenate([listed, unlisted]).astype(np.int32)
        """Each concept's label, as a number."""

    @classmethod
    def learn(cls, finder: Finder[Any] | None, gold: Sequence[Entity]) -> tuple["Concepts", Ints]:
        """Also gives each gold entity's concept, or -1."""
        keys = [(entity.label, "|".join(entity.codes)) for entity in gold]
        coded = sorted({key for key in keys if key[1]})
        numbers = _find_listed(finder, coded) if finder else {}
        # Labels that share a code share its concept, as the subtypes of a disease do.
        labels_of = {code: label for label, code in coded if (label, code) not in numbers}
        first = len(finder.list.codes) if finder else 0
        unlisted = {code: number for number, code in enumerate(sorted(labels_of), first)}
        numbers = {key: numbers[key] if key in numbers else unlisted[key[1]] for key in coded}
        state: dict[str, Any] = {
            "unlisted": [[labels_of[code], code] for code in unlisted],
            "labels": sorted({*labels_of.values()}),
            "gold_labels": sorted({label for label, _ in keys}),
        }
        concepts = cls(finder, state)
        # The labels of the concepts that each gold label was seen with.
        linked = {(label, int(concepts.labels[number])) for (label, _), number in numbers.items()}
        state["linked"] = sorted(map(list, linked))
        return concepts, np.array([numbers.get(key, -1) for key in keys], np.int32)

    def allowed_for(self, labels: Sequence[str]) -> Flags:
        """(entities, labels of concepts) Which concepts each entity may have, by its label."""
        distinct = Layer.of(labels)
        rows = np.array(list(map(self._allowed, distinct.values)), bool)
        return rows.reshape(len(distinct.values), len(self._label_names))[distinct.ids]

    def _allowed(self, label: str) -> Flags:
        allowed = np.array(
            [kind.casefold() == label.casefold() for kind in self._label_names], bool
        )
        allowed[[kind for linked, kind in self.state["linked"] if linked == label]] = True
        if allowed.any() or (self.state["linked"] and label in self.state["gold_labels"]):
            return allowed
        # Nothing says which list is this label's, so any may be that is not another label's.
        taken = {other.casefold() for other in self.state["gold_labels"]}
        return np.array([kind.casefold() not in taken for kind in self._label_names], bool)

    def code(self, concept: int) -> str:
        if self._terms and concept < self.listed:
            return self._terms.codes[concept]
        return str(self.state["unlisted"][concept - self.listed][1])

    def name(self, concept: int) -> str:
        """The preferred name. A code that only the gold has is nameless."""
        terms = self._terms
        return terms.names[terms.preferred[concept]] if terms and concept < self.listed else ""


def _find_listed(
    finder: Finder[Any], coded: Iterable[tuple[str, str]]
) -> dict[tuple[str, str], int]:
    """The concept with all of a gold code's ids. One of its label wins, then the narrowest."""
    wanted = {key: {*split_codes(key[1])} for key in coded}
    holders: dict[str, list[tuple[int, set[str]]]] = {
        part: [] for ids in wanted.values() for part in ids
    }
    for number, code in enumerate(finder.list.codes if wanted else ()):
        ids = {*split_codes(code)}
        for part in ids & holders.keys():
            holders[part].append((number, ids))
    labels = finder.list.name_labels[finder.list.preferred]
    found = {}
    for (label, code), ids in wanted.items():
        fitting = [
            (finder.labels[labels[number]] != label, len(listed), number)
            for number, listed in holders[min(ids)]
            if ids <= listed
        ]
        if fitting:
            found[label, code] = min(fitting)[-1]
    return found
