"""The `linker` stage."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from nerfw.plugin import Batch, Context, Entity, Flags, Stage, State, fold
from nerfw.plugin.part import under
from nerfw_plugins.stages.linker import LinkerOptions
from nerfw_plugins.stages.linker.concepts import CODE, Concepts
from nerfw_plugins.stages.linker.evidence import find_candidates
from nerfw_plugins.stages.linker.index import ConceptIndex, Queries
from nerfw_plugins.stages.linker.mentions import (
    abbreviates,
    expanded_forms,
    readings,
    written_forms,
)
from nerfw_plugins.stages.linker.phrases import PhraseReader
from nerfw_plugins.stages.linker.ranker import Weights, rank

_SURE = 0.8  # A code this likely is evidence for the note's other mentions, and needs none itself.
_IN_NOTE = 4.0  # The odds of a candidate grow by this where the note has it for sure.
_UNDEFINED = 0.5  # An abbreviation's own reading must be twice as likely as its long form's.
_ABSENT = 3.0  # An entity gets no code where that none fits is this many times as likely.
_GUESSED = 0.7  # Of a mention's probability, what an abbreviation that fits it gets.
_NEGLIGIBLE = 0.01
_MOST_REMEMBERED = 200_000

Key = tuple[str, str]
"""A label and a mention."""


class Link(NamedTuple):
    """What a mention may be, whatever its note."""

    probability: float
    """Of the first option, or 0."""
    options: Sequence[tuple[tuple[int, ...], float]]
    """Concepts with their probability, the likeliest first. A coordination has several at once."""
    no_code: float


class Linker(Stage[LinkerOptions]):
    """It sets `concept`, `concept_name` and `concept_score`, unless the entity has a code."""

    def __init__(self, options: LinkerOptions, context: Context) -> None:
        super().__init__(options, context)
        self._finder, self._read = context.terms, PhraseReader(context.language.terms)
        cues = context.language.cues
        joining = [*cues.grammar.conjunctions, *cues.grammar.disjunctions] if cues else []
        self._conjunctions = {*map(fold, joining)}

    def fit(self, train: Batch, dev: Batch | None) -> None:
        from nerfw_plugins.stages.linker.learning import learn  # Tagging starts without it.

        self.restore(learn(self._finder, train, self._read, self.context.seed))

    def state(self) -> State:
        return self._state

    def restore(self, state: State) -> None:
        self._state, self._concepts = state, Concepts(self._finder, under("concepts.", state))
        self.index = ConceptIndex(state, self._concepts.labels)
        self._weights, self._cautious = Weights.of(state["weights"]), state["cautious"]
        self._links: dict[Key, Link] = {}
        self._described: dict[tuple[int, ...], dict[str, Any]] = {}

    def holds(self, words: Sequence[str]) -> Flags:
        return self.index.has_words(self._read([words]))

    def apply(self, batch: Batch, entities: Sequence[Sequence[Entity]]) -> list[list[Entity]]:
        if not any(entities):
            return [[] for _ in entities]
        written = written_forms(batch, entities)
        expanded = expanded_forms(batch, entities, written)
        labels = [[entity.label for entity in found] for found in entities]
        keys = {
            key
            for forms in (written, expanded)
            for names, texts in zip(labels, forms, strict=True)
            for key in zip(names, texts, strict=True)
        }
        links, linked = self.links(keys), []
        for found, names, texts, long_forms in zip(
            entities, labels, written, expanded, strict=True
        ):
            in_note = list(map(links.__getitem__, zip(names, long_forms, strict=True)))
            if long_forms is not texts:
                as_written = map(links.__getitem__, zip(names, texts, strict=True))
                in_note = [
                    short if _UNDEFINED * short.probability > long.probability else long
                    for long, short in zip(in_note, as_written, strict=True)
                ]
            linked.append(self._decided(found, _with_undefined(found, in_note)))
        return linked

    def links(self, keys: set[Key]) -> dict[Key, Link]:
        """A table that has at least these mentions."""
        if len(self._links) > _MOST_REMEMBERED:  # Memory stays flat however many new ones come.
            self._links, self._described = {}, {}
        links = self._links
        if new := [key for key in keys if key not in links]:
            ranked = self._ranked(new)
            links.update(ranked | self._coordinated(ranked))
        return links

    def queries(self, keys: Sequence[Key]) -> Queries:
        allowed = self._concepts.allowed_for([label for label, _ in keys])
        return self.index.queries(self._read([[text for _, text in keys]]), allowed)

    def _ranked(self, keys: list[Key]) -> dict[Key, Link]:
        found = find_candidates(self.index, self.queries(keys))
        probabilities = rank(found, self._weights, self._cautious)
        owners = np.repeat(np.arange(len(keys)), np.diff(found.indptr))
        kept = np.flatnonzero(probabilities.candidates >= _NEGLIGIBLE)
        # Of equally likely concepts, the one that the lists have first wins.
        kept = kept[
            np.lexsort([found.concepts[kept], -probabilities.candidates[kept], owners[kept]])
        ]
        options = [
            *zip(
                zip(found.concepts[kept].tolist()),
                probabilities.candidates[kept].tolist(),
                strict=True,
            )
        ]
        bounds = pairwise(owners[kept].searchsorted(np.arange(len(keys) + 1)).tolist())
        return {
            key: Link(options[start][1] if start < end else 0.0, options[start:end], no_code)
            for key, (start, end), no_code in zip(
                keys, bounds, probabilities.no_code.tolist(), strict=True
            )
        }

    def _coordinated(self, whole: dict[Key, Link]) -> dict[Key, Link]:
        """The mentions that are likelier as several members, each with a code, than as one."""
        split = [
            (key, members)
            for key, link in whole.items()
            if link.probability < _SURE
            for members in readings(key[1], self._conjunctions)
        ]
        if not split:
            return {}
        parts = self._ranked([*{(key[0], member) for key, members in split for member in members}])
        better: dict[Key, Link] = {}
        for key, members in split:
            links = [parts[key[0], member] for member in members]
            probability = min(link.probability for link in links)
            if probability > better.get(key, whole[key]).probability:
                concepts = tuple(dict.fromkeys(link.options[0][0][0] for link in links))
                no_code = max(link.no_code for link in links)
                better[key] = Link(probability, [(concepts, probability)], no_code)
        return better

    def _decided(self, entities: Sequence[Entity], links: list[Link]) -> list[Entity]:
        sure = {link.options[0][0] for link in links if link.probability >= _SURE}
        decided = []
        for entity, (probability, options, no_code) in zip(entities, links, strict=True):
            if options and CODE not in entity.attributes:
                concepts = options[0][0]
                if probability < _SURE and sure:
                    concepts, probability, no_code = _reweighed(options, no_code, sure)
                if probability >= self.options.min_score and no_code < _ABSENT * probability:
                    described = self._described.get(concepts) or self._describe(concepts)
                    entity = entity.with_attributes(
                        {**described, "concept_score": round(probability, 4)}
                    )
            decided.append(entity)
        return decided

    def _describe(self, concepts: tuple[int, ...]) -> dict[str, Any]:
        described = {CODE: "|".join(map(self._concepts.code, concepts))}
        if all(names := list(map(self._concepts.name, concepts))):
            described["concept_name"] = "; ".join(names)
        return self._described.setdefault(concepts, described)


def _with_undefined(entities: Sequence[Entity], links: list[Link]) -> list[Link]:
    """Doubtful capitals take the code of the only sure mention in the note that they abbreviate."""
    doubtful = {
        (entity.label, entity.text)
        for entity, link in zip(entities, links, strict=True)
        if link.probability < _GUESSED / 2 and entity.text[:-1].isupper()
    }
    if not doubtful:
        return links
    keys = [(entity.label, entity.text) for entity in entities]
    sure = defaultdict(list)
    for (label, text), link in dict(zip(keys, links, strict=True)).items():
        if link.probability >= _SURE:
            sure[label, fold(text[0])].append((text, link))
    guesses = {}
    for label, short in doubtful:
        fitting = [link for text, link in sure[label, fold(short[0])] if abbreviates(short, text)]
        if len({link.options[0][0] for link in fitting}) == 1:
            probability = _GUESSED * fitting[0].probability
            guesses[label, short] = Link(probability, [(fitting[0].options[0][0], probability)], 0)
    return list(map(guesses.get, keys, links))


def _reweighed(
    options: Iterable[tuple[tuple[int, ...], float]], no_code: float, sure: set[tuple[int, ...]]
) -> tuple[tuple[int, ...], float, float]:
    """The best option, its probability and that of no code, given the note's sure concepts."""
    best: tuple[int, ...] = ()
    most, total = 0.0, 1.0
    for concepts, probability in options:
        if concepts in sure:
            total += (_IN_NOTE - 1) * probability
            probability *= _IN_NOTE
        if probability > most:
            best, most = concepts, probability
    return best, most / total, no_code / total
