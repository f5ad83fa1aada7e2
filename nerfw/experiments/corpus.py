"""A study's documents: read, filtered, sampled, hashed and split."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from nerfw.data import Document
from nerfw.errors import ConfigError, InputError
from nerfw.evaluation.scoring import check_labels, find_scorer
from nerfw.experiments.sources import Dataset, read_sources, sources_of
from nerfw.experiments.splits import Grouping, folds, shuffled
from nerfw.experiments.study import Study
from nerfw.io.cache import digest_of
from nerfw.registry import Registry

Places = Sequence[int]
"""Positions in `LabelledData.documents`."""


class Split(NamedTuple):
    """A model learns from `train`, may stop by `dev`, and tags `test`: all the test sets."""

    name: str
    train: Places
    dev: Places
    test: Places
    hashes: dict[str, str]
    inputs: Mapping[str, Places]
    """`train` again, by the corpus that each document is from."""


class LabelledData:
    """All the labelled data. `row_data` has each row's `data` table, with `train` and `sample`."""

    def __init__(
        self, study: Study, row_data: Iterable[Mapping[str, Any]], registry: Registry
    ) -> None:
        self._study, data = study, study.data
        self.folds = study.folds or (None if data.test else study.folds_without_test)
        trains = [self.training_sources(row) for row in row_data]
        if (data.test is None) == (self.folds is None):
            raise ConfigError(
                "A study needs either test data (--test, or data.test) or cross-validation "
                "(--set folds=5), and not both."
            )
        if self.folds and len(set(map(tuple, trains))) > 1:
            raise ConfigError("Rows with different training data need test data, not folds.")
        dev, tests = sources_of(data.dev, "dev"), sources_of(data.test, "test")
        sources = dict.fromkeys([*(source for train in trains for source in train), *dev, *tests])
        self.documents: list[Document] = []
        self.places: dict[Dataset, Places] = {}
        for source, documents in read_sources(list(sources), data, registry).items():
            self.places[source] = range(len(self.documents), len(self.documents) + len(documents))
            self.documents += documents
        self._hashes = list(map(_hash, self.documents))
        self._grouping = Grouping.choose(self.documents, data.group, data.group_pattern)
        self._groups = list(map(self._grouping.of, self.documents))
        self._dev = self._joined(dev)
        self.tests = {source.name: self.places[source] for source in tests}
        """Each test set by name. In cross-validation, the training data, with no name."""
        if len(self.tests) < len(tests):
            raise ConfigError("Two test sets have one name. Name them: data.test.NAME = PATH.")
        self.tests = self.tests or {"": self._joined(trains[0])}
        self.scored = [place for places in self.tests.values() for place in places]
        self.notes: list[str] = []
        """What a reader of the scores must know."""
        scorers = [find_scorer(mode, registry) for mode in study.modes]
        for train in dict.fromkeys(map(tuple, trains)):
            learned = self.select(self._joined(train))
            labels = {entity.label for document in learned for entity in document.entities}
            for scored in self.tests.values():
                check_labels(labels, self.select(scored), scorers)
                self._check_scored(scored, [*self._joined(() if self.folds else train), *self._dev])

    def select(self, places: Iterable[int]) -> list[Document]:
        return [self.documents[place] for place in places]

    def training_sources(self, row_data: Mapping[str, Any]) -> list[Dataset]:
        if sources := sources_of(row_data.get("train", self._study.data.train), "train"):
            return sources
        raise ConfigError("The study has no training data. Give --train, or data.train.")

    def splits(self, row_data: Mapping[str, Any], seed: int) -> list[Split]:
        """A row's outer splits. The seed draws its sample, but all rows have the same folds."""
        train = self._joined(self.training_sources(row_data))
        whole = self._split("test data", train, self._dev, self.scored)
        splits = self._folds(whole, self.folds, "fold") if self.folds else [whole]
        if not (size := row_data.get("sample", self._study.data.sample)):
            return splits
        if size > len(train):
            raise ConfigError(f"data.sample is {size}, but there are {len(train)} documents.")
        return [
            self._split(split.name, self._sample(split.train, size, seed), split.dev, split.test)
            for split in splits
        ]

    def inner(self, outer: Split, count: int | None) -> list[Split]:
        """The splits that a search scores. None holds a test document of `outer`."""
        prefix = f"{outer.name}, " if self.folds else ""
        if count:
            return self._folds(outer, count, f"{prefix}inner fold")
        if not outer.dev:
            raise ConfigError(
                "The search needs dev data (--dev, or data.dev) or inner folds "
                "(--set search.folds=5)."
            )
        return [self._split(f"{prefix}dev data", outer.train, outer.dev, outer.dev)]

    def _joined(self, sources: Iterable[Dataset]) -> list[int]:
        return [place for source in sources for place in self.places[source]]

    def _sample(self, train: Places, size: float, seed: int) -> list[int]:
        """A larger sample holds every smaller one of the same seed. A float is a share."""
        count = size if isinstance(size, int) else max(1, round(size * len(train)))
        chosen = shuffled([document.text for document in self.select(train)], seed)[:count]
        return [train[number] for number in sorted(chosen)]

    def _folds(self, whole: Split, count: int, name: str) -> list[Split]:
        groups = [self._groups[place] for place in whole.train]
        return [
            self._split(
                f"{name} {number}",
                [whole.train[n] for n in train],
                whole.dev,
                [whole.train[n] for n in test],
            )
            for number, (train, test) in enumerate(folds(groups, count, self._study.seed), 1)
        ]

    def _split(self, name: str, train: Places, dev: Places, test: Places) -> Split:
        parts = {"train": train, "dev": dev, "test": test}
        hashes = {
            role: digest_of([self._hashes[place] for place in part]) for role, part in parts.items()
        }
        inputs = {
            f"{number}. {source.name}": part
            for number, (source, places) in enumerate(self.places.items(), 1)
            if (part := [place for place in train if place in places])
        }
        if len(inputs) > 1:  # Where one ends decides its labels and its weight.
            hashes["train"] = digest_of([hashes["train"], list(map(len, inputs.values()))])
        return Split(name, train, dev, test, hashes, inputs)

    def _check_scored(self, scored: Places, seen: Places) -> None:
        [(name, count)] = Counter(document.id for document in self.select(scored)).most_common(1)
        if count > 1:
            raise InputError(f"{count} scored documents have the id {name!r}. Give each its own.")
        texts = [document.text for document in self.documents]
        for what, keys in ("text", texts), ("group", self._groups):
            known = {keys[place] for place in seen}
            shared = self.select(place for place in scored if keys[place] in known)
            if not shared or (what == "group" and keys == texts):
                continue
            problem = (
                f"{len(shared):,} of the {len(scored):,} scored documents share their {what} with "
                "training or dev documents"
            )
            is_error = self._grouping.asked_for if what == "group" else len(shared) == len(scored)
            if is_error:
                raise InputError(
                    f"{problem}, such as {shared[0].id!r}. Keep them apart, as `nerfw split` does."
                )
            if f"{problem}." not in self.notes:
                self.notes.append(f"{problem}.")


def _hash(document: Document) -> str:
    # Slips name their file, and moving a corpus changes nothing that a model sees.
    return digest_of(replace(document, slips=()))
