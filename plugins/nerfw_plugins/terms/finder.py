"""Holds the lists, and settles what their labels are called in the gold."""

from collections import Counter
from functools import cached_property
from itertools import compress
from weakref import WeakKeyDictionary

from nerfw.plugin import (
    Batch,
    Context,
    Document,
    Finder,
    Mentions,
    State,
    TermList,
    Vectors,
    log,
)
from nerfw.plugin.part import prefixed, under
from nerfw.terms.files import FinderOptions
from nerfw.terms.reading import default_label, read_terms
from nerfw_plugins.terms.gold import FragmentTokens, judged, overlap, recall, sure
from nerfw_plugins.terms.index import build_index
from nerfw_plugins.terms.partial import partly_labelled
from nerfw_plugins.terms.search import NameSearch

_FEWEST_SHARED = 3
_ENOUGH_GOLD = 150
"""Entities."""
_WEIGHT_BESIDE_GOLD = 0.1
_MOST_LABELS = 10
"""A tagger learns the commonest labels from plain notes. The stage tags all."""


class ListFinder(Finder[FinderOptions]):
    """Finds names by their stems, and doubts those that may be everyday words."""

    def __init__(self, options: FinderOptions, context: Context) -> None:
        super().__init__(options, context)
        self._found: WeakKeyDictionary[Batch, Mentions] = WeakKeyDictionary()
        self._mixed: set[str] = set()
        """Labels under which a list has what the gold divides among several."""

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

    def wants_notes(self, gold: Batch) -> bool:
        """Lists mislead a tagger if they lack most of its entities, or if it has gold enough."""
        unmixed = {*self.labels} & {*(gold.labels or self.labels)} - self._mixed
        helps = gold.entity_count < _ENOUGH_GOLD and recall(sure(self.find(gold)), gold) >= 0.5
        return helps and bool(unmixed)

    def partly_labelled(self, notes: Batch, gold: Batch, vectors: Vectors | None) -> list[Document]:
        found, wanted = self.find(notes), {*(gold.labels or self.labels)} - self._mixed
        labels = [self.labels[number] for number in self.list.name_labels[found.names].tolist()]
        taught = dict(Counter(filter(wanted.__contains__, labels)).most_common(_MOST_LABELS))
        labels = [label if label in taught else "" for label in labels]
        documents = partly_labelled(notes, found, labels, vectors, self.context.seed)
        if not gold.entity_count:
            return documents
        return [document.with_fields(weight=_WEIGHT_BESIDE_GOLD) for document in documents]

    def state(self) -> State:
        lists, index = prefixed("list.", self.list.state()), prefixed("index.", self._index)
        return {"labels": self.labels, **lists, **index}

    def restore(self, state: State) -> None:
        self.list, self.labels = TermList.from_state(under("list.", state)), state["labels"]
        self._index = under("index.", state)

    @cached_property
    def _search(self) -> NameSearch:
        return NameSearch(self.list, self._index, self.context.language)

    def _gold_label(self, number: int, gold: Batch) -> str:
        """A list's label, or the gold's name for the same kind of entity.

        They are the same if most of the list's mentions are entities, and most entities of those
        labels are mentions. A label that is only a file's name needs only the former.
        """
        label = self.list.labels[number]
        if not gold.entity_count or label in gold.labels:
            return label
        found, entities = judged(sure(self.find(gold)), None, gold), FragmentTokens.of_gold(gold)
        found = found.only(self.list.name_labels[found.names] == number)
        shared = Counter(compress(entities.labels, overlap(entities, found, gold)))
        if shared.total() < _FEWEST_SHARED or overlap(found, entities, gold).mean() < 0.5:
            return label
        [(commonest, count)] = shared.most_common(1)
        unnamed = any(
            label == default_label(file) and not file.label for file in self.options.files
        )
        if not unnamed and count < 0.5 * entities.labels.count(commonest):
            return label
        if count < 0.8 * shared.total():
            self._mixed.add(commonest)
        log.warning(
            "The terms listed as %s are %s in the gold, and are tagged so.", label, commonest
        )
        return commonest
