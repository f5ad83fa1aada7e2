"""The error tables of Weegar et al. 2019: errors beside what training had shown.

Words and entities are compared as lower-cased tokens.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import pairwise, zip_longest

from nerfw.data import Document
from nerfw.plugin.alignment import align
from nerfw.plugin.batch import Batch
from nerfw.plugin.embeddings import Vectors
from nerfw.report.tables import COUNT, PERCENT, TEXT, Table

Phrase = tuple[str, ...]
Tag = tuple[str, str]
"""A type, and B or I."""
Tags = frozenset[Tag]

OUTSIDE = ("", "O")
_MOST_NAMED_COLUMNS = 9
_MEANINGS = {
    "OOEV": "OOEV: out of the embedding vocabulary.",
    "OOTV": "OOTV: out of the training vocabulary.",
    "AAV": "AAV: annotated in more than one way in training.",
    "unseen": "Unseen: never an entity in training.",
    "ambiguous": "Ambiguous: of several types in training.",
    "NEA": "NEA: seen in training as a non-entity.",
}


class TokenTags:
    """A batch's tokens under some entities: by default, its own documents'."""

    def __init__(self, batch: Batch, documents: Sequence[Document] | None = None) -> None:
        self.batch = batch = batch if documents is None else replace(batch, documents=documents)
        lower = batch.layer("lower")
        entities = (entity for document in batch.documents for entity in document.entities)
        self._covered = [
            ([token for start, end, _ in pieces for token in range(start, end)], entity.label)
            for entity, (_, pieces) in zip(entities, align(batch, []).spans.tolist(), strict=True)
        ]
        self.phrases: list[tuple[Phrase, str]] = [
            (tuple([lower.values[lower.ids[token]] for token in tokens]), label)
            for tokens, label in self._covered
        ]
        """Each entity's words and type."""

    @cached_property
    def words(self) -> list[str]:
        return self.batch.layer("lower").strings()

    @cached_property
    def tags(self) -> list[Tags]:
        """The BIO tags of all the entities over each token. Equal sets are one object."""
        tags: list[Tags] = [frozenset()] * len(self.batch)
        added = cache(lambda others, label, prefix: others | {(label, prefix)})
        for tokens, label in self._covered:
            for number, token in enumerate(tokens):
                tags[token] = added(tags[token], label, "I" if number else "B")
        return tags

    def outside(self, phrases: Collection[Phrase]) -> set[Phrase]:
        """Those that occur within a sentence, with no token in any entity."""
        trie: dict[tuple[int, str], int] = {}
        ends = {}
        for phrase in phrases:
            node = 0
            for word in phrase:
                node = trie.setdefault((node, word), len(trie) + 1)
            ends[node] = phrase
        reached: set[int] = set()
        for first, last in pairwise(self.batch.sentence_bounds.tolist()):
            nodes = [0]
            for word, tags in zip(self.words[first:last], self.tags[first:last], strict=True):
                longer = [0]
                for node in () if tags else nodes:
                    if child := trie.get((node, word)):
                        longer.append(child)
                        reached.add(child)
                nodes = longer
        return {ends[node] for node in reached & ends.keys()}


def token_table(
    gold: TokenTags, predicted: TokenTags, train: TokenTags | None, vectors: Vectors | None
) -> Table:
    results = defaultdict(set)
    for word, wanted, given in set(zip(gold.words, gold.tags, predicted.tags, strict=True)):
        results[word].add(wanted == given)
    kinds: dict[str, Collection[object]] = {}
    if vectors:
        layer = gold.batch.layer(vectors.layer)
        known = vectors.known(layer.values)[layer.ids]
        kinds["OOEV"] = results.keys() - {w for w, k in zip(gold.words, known, strict=True) if k}
    if train:
        ways = Counter(word for word, _ in set(zip(train.words, train.tags, strict=True)))
        kinds["OOTV"] = results.keys() - ways.keys()
        kinds["AAV"] = {word for word in results if ways[word] > 1}
    rows = {"always right": {True}, "always wrong": {False}, "mixed": {True, False}}
    return _crossed(
        "Token errors",
        "distinct words",
        {name: [word for word in results if results[word] == row] for name, row in rows.items()},
        kinds,
    )


def entity_table(outcomes: Mapping[str, TokenTags], train: TokenTags) -> Table:
    rows = {name: [phrase for phrase, _ in tagging.phrases] for name, tagging in outcomes.items()}
    phrases = {phrase for row in rows.values() for phrase in row}
    types = Counter(phrase for phrase, _ in set(train.phrases))
    kinds = {
        "unseen": phrases - types.keys(),
        "ambiguous": {phrase for phrase in phrases if types[phrase] > 1},
        "NEA": train.outside(phrases),
    }
    return _crossed("Entity errors", "entities", rows, kinds)


def confusion_table(gold: TokenTags, predicted: TokenTags) -> Table:
    """A token under nested entities counts once for each of their tags."""
    counts: Counter[tuple[Tag, Tag]] = Counter()
    for (wanted, given), count in Counter(zip(gold.tags, predicted.tags, strict=True)).items():
        pairs: Iterable[tuple[Tag, Tag]] = [
            *((tag, tag) for tag in wanted & given),
            *zip_longest(sorted(wanted - given), sorted(given - wanted), fillvalue=OUTSIDE),
        ]
        for pair in pairs or [(OUTSIDE, OUTSIDE)]:
            counts[pair] += count
    tags = [*sorted({tag for pair in counts for tag in pair} - {OUTSIDE}), OUTSIDE]
    rows = columns = [f"{prefix}-{label}" if label else prefix for label, prefix in tags]
    if len(tags) > _MOST_NAMED_COLUMNS:
        columns = [str(number) for number in range(1, len(tags) + 1)]
        rows = [f"{number} {name}" for number, name in enumerate(rows, 1)]
    return Table(
        "Confusion of tags, in tokens",
        {"gold \\ predicted": TEXT} | dict.fromkeys(columns, COUNT),
        [
            (row, *(counts[wanted, given] for given in tags))
            for row, wanted in zip(rows, tags, strict=True)
        ],
    )


def _crossed(
    title: str,
    unit: str,
    rows: Mapping[str, Sequence[object]],
    kinds: Mapping[str, Collection[object]],
) -> Table:
    """How many of each row's members are of each kind."""

    def cells(members: Sequence[object]) -> Iterator[float | None]:
        for kind in kinds.values():
            count = sum(member in kind for member in members)
            yield from (count, count / len(members) if members else None)

    columns = {"outcome": TEXT, unit: COUNT}
    for name in kinds:
        columns |= {name: COUNT, f"{name} %": PERCENT}
    return Table(
        title,
        columns,
        [(name, len(members), *cells(members)) for name, members in rows.items()],
        " ".join(_MEANINGS[name] for name in kinds),
    )
