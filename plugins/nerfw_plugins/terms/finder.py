"""Holds the lists, and settles what their labels are called in the gold."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from weakref import WeakKeyDictionary

import numpy as np

from nerfw.plugin import (
    Batch,
    Context,
    Finder,
    Flags,
    Likeness,
    Mentions,
    State,
    TermList,
    fold,
    log,
)
from nerfw.plugin.part import prefixed, under
from nerfw.terms.files import FinderOptions
from nerfw.terms.reading import default_label, read_terms
from nerfw_plugins.terms.gold import Spans, judged, overlap
from nerfw_plugins.terms.index import build_index
from nerfw_plugins.terms.search import Search

_FEWEST_SHARED = 3


class ListFinder(Finder[FinderOptions]):
    """Finds names by their stems, and doubts those that may be everyday words."""

    def __init__(self, options: FinderOptions, context: Context) -> None:
        super().__init__(options, context)
        self._found: WeakKeyDictionary[Batch, Mentions] = WeakKeyDictionary()

    def fit(self, gold: Batch) -> None:
        language = self.context.language
        self.list = read_terms(self.options.files, language.resources, self.context.privacy)
        sizes = len(self.list.names), len(self.list.codes), len(self.list.labels)
        log.info("Term lists: names %s, codes %s, labels %s.", *(f"{size:,}" for size in sizes))
        self._index = build_index(self.list, self.context)
        self.labels = [self._gold_label(number, gold) for number in range(len(self.list.labels))]

    def find(self, batch: Batch) -> Mentions:
        if (found := self._found.get(batch)) is None:
            found = self._found[batch] = self._search.find(batch)
        return found

    def state(self) -> State:
        lists, index = prefixed("list.", self.list.state()), prefixed("index.", self._index)
        return {"labels": self.labels, **lists, **index}

    def restore(self, state: State) -> None:
        self.list, self.labels = TermList.from_state(under("list.", state)), state["labels"]
        self._index = under("index.", state)

    def holds(self, words: Sequence[str]) -> Flags:
        wanted, listed = set(map(fold, words)), set[str]()
        for names in self.list.names.chunks():
            listed |= wanted.intersection(
                [*map(fold, names), *re.findall(r"\w+", fold(" ".join(names)))]
            )
        return np.array([fold(word) in listed for word in words], bool)

    @cached_property
    def _search(self) -> Search:
        return Search(self.list, self._index, self.context.language)

    def _gold_label(self, number: int, gold: Batch) -> str:
        """A list's label, or the gold's name for the same kind of entity.

        They are the same if most of the list's mentions are entities, and most entities of those
        labels are mentions. A label that is only a file's name needs only the former.
        """
        label = self.list.labels[number]
        if not gold.entity_count or label in gold.labels:
            return label
        found = judged(self.find(gold), None, gold)
        found = found.only(
            (self.list.name_labels[found.names] == number) & (found.likenesses != Likeness.DOUBTFUL)
        )
        entities = Spans.of(gold, [document.entities for document in gold.documents])
        shared = Counter(compress(entities.labels, overlap(entities, found, gold)))
        if shared.total() < _FEWEST_SHARED or overlap(found, entities, gold).mean() < 0.5:
            return label
        [(commonest, count)] = shared.most_common(1)
        unnamed = any(
            label == default_label(file) and not file.label for file in self.options.files
        )
        if not unnamed and count < 0.5 * entities.labels.count(commonest):
            return label
        log.warning(
            "The terms listed as %s are %s in the gold, and are tagged so.", label, commonest
        )
        return commonest
