"""A study's documents: read, filtered, sampled, hashed and split."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from nerfw.data import Document
from nerfw.errors import ConfigError, InputError, unknown_name
from nerfw.experiments.splits import Grouping, folds, shuffled
from nerfw.experiments.study import Data, Study
from nerfw.files import read
from nerfw.io.cache import digest_of
from nerfw.progress import log
from nerfw.registry import Registry
from nerfw.training import annotated_documents


class Split(NamedTuple):
    """Positions in the corpus. A model learns from `train`, may stop by `dev`, and tags `test`."""

    name: str
    train: Sequence[int]
    dev: Sequence[int]
    test: Sequence[int]
    hashes: dict[str, str]


class Corpus:
    def __init__(self, study: Study, registry: Registry) -> None:
        data = study.data
        if data.train is None:
            raise ConfigError("The study has no training data. Give --train, or data.train.")
        if (data.test is None) == (study.folds is None):
            raise ConfigError(
                "A study needs either test data (--test, or data.test) or cross-validation "
                "(--set folds=5), and not both."
            )
        parts = {role: _read(data, role, registry) for role in ("train", "dev", "test")}
        if data.labels:
            parts = _relabelled(parts, data.labels)
        if data.sample:
            parts["train"] = _sample(parts["train"], data.sample, study.seed)
        self.documents = [document for part in parts.values() for document in part]
        self._seed = study.seed
        self._hashes = list(map(_hash, self.documents))
        self._groups = list(map(Grouping(data.group, data.group_pattern).of, self.documents))
        places = iter(range(len(self.documents)))
        train, dev, test = ([next(places) for _ in part] for part in parts.values())
        self.scored, seen = (train, dev) if study.folds else (test, train + dev)
        self._check_scored(seen, bool(data.group or data.group_pattern))
        whole = self._split("test data", train, dev, test)
        self.splits = self._folds(whole, study.folds, "fold") if study.folds else [whole]

    def select(self, places: Iterable[int]) -> list[Document]:
        return [self.documents[place] for place in places]

    def inner(self, outer: Split, count: int | None) -> list[Split]:
        """The splits that a search scores. None holds a test document of `outer`."""
        prefix = f"{outer.name}, " if len(self.splits) > 1 else ""
        if count:
            return self._folds(outer, count, f"{prefix}inner fold")
        if not outer.dev:
            raise ConfigError(
                "The search needs dev data (--dev, or data.dev) or inner folds "
                "(--set search.folds=5)."
            )
        return [self._split(f"{prefix}dev data", outer.train, outer.dev, outer.dev)]

    def _folds(self, whole: Split, count: int, name: str) -> list[Split]:
        groups = [self._groups[place] for place in whole.train]
        return [
            self._split(
                f"{name} {number}",
                [whole.train[n] for n in train],
                whole.dev,
                [whole.train[n] for n in test],
            )
            for number, (train, test) in enumerate(folds(groups, count, self._seed), 1)
        ]

    def _split(
        self, name: str, train: Sequence[int], dev: Sequence[int], test: Sequence[int]
    ) -> Split:
        parts = {"train": train, "dev": dev, "test": test}
        hashes = {role: digest_of([self._hashes[n] for n in part]) for role, part in parts.items()}
        return Split(name, train, dev, test, hashes)

    def _check_scored(self, seen: Sequence[int], grouped: bool) -> None:
        scored = self.scored
        [(name, count)] = Counter(document.id for document in self.select(scored)).most_common(1)
        if count > 1:
            raise InputError(f"{count} scored documents have the id {name!r}. Give each its own.")
        groups = {self._groups[place] for place in seen}
        shared = self.select(place for place in scored if self._groups[place] in groups)
        if not shared:
            return
        problem = (
            f"{len(shared):,} of the {len(scored):,} scored documents, such as {shared[0].id!r}, "
            f"share their {'group' if grouped else 'text'} with training or dev documents."
        )
        if grouped or len(shared) == len(scored):
            raise InputError(f"{problem} Keep the parts apart, as `nerfw split` does.")
        log.warning(problem)


def _read(data: Data, role: str, registry: Registry) -> list[Document]:
    source = getattr(data, role)
    if source is None:
        return []
    if isinstance(source, Path):
        options = {"format": data.format, "encoding": data.encoding, **data.format_options}
        source = read(source, registry=registry, **options)
    documents = list(source) if isinstance(source, Iterable) else [source]
    if not all(isinstance(document, Document) for document in documents):
        raise ConfigError(f"data.{role} must be one path or, in Python, a list of documents.")
    return annotated_documents(documents, role)


def _relabelled(
    parts: Mapping[str, list[Document]], labels: Sequence[str] | Mapping[str, str]
) -> dict[str, list[Document]]:
    names = labels if isinstance(labels, Mapping) else {label: label for label in labels}
    present = {entity.label for part in parts.values() for each in part for entity in each.entities}
    if absent := sorted(names.keys() - present):
        raise ConfigError(f"data.labels: {unknown_name('label', absent[0], present)}")

    def relabelled(document: Document) -> Document:
        entities = [replace(e, label=names[e.label]) for e in document.entities if e.label in names]
        slips = [replace(s, label=names[s.label]) for s in document.slips if s.label in names]
        return replace(document, entities=tuple({e.key: e for e in entities}.values()), slips=slips)

    return {role: list(map(relabelled, part)) for role, part in parts.items()}


def _sample(documents: list[Document], size: int, seed: int) -> list[Document]:
    """A larger sample holds every smaller one of the same seed."""
    if size > len(documents):
        raise ConfigError(f"data.sample is {size}, but there are {len(documents)} documents.")
    chosen = shuffled([document.text for document in documents], seed)[:size]
    return [documents[place] for place in sorted(chosen)]


def _hash(document: Document) -> str:
    # Slips name their file, and moving a corpus changes nothing that a model sees.
    return digest_of(replace(document, slips=()))
