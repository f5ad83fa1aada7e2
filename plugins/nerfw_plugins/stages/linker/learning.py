"""Builds the index, and trains the ranker on mentions whose concept is known.

Those are the coded gold mentions, each with its own document hidden, and a sample of the lists'
synonyms. Some synonyms have their own name hidden, as an unseen mention would, and some their whole
concept, so that the ranker learns when no code fits.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from nerfw.native.arrays import Flags, Floats, Ints, bounds_of
from nerfw.plugin import Batch, Finder, State, log
from nerfw.plugin.part import prefixed
from nerfw_plugins.stages.linker import ranker
from nerfw_plugins.stages.linker.comparing import IS_EXACT, IS_SYNONYM
from nerfw_plugins.stages.linker.concepts import Concepts
from nerfw_plugins.stages.linker.evidence import CandidateConcepts, find_candidates
from nerfw_plugins.stages.linker.index import (
    CONCEPT,
    LISTED,
    MENTIONED,
    NAME,
    NOTE,
    NOTHING,
    PREFERRED,
    ConceptIndex,
    Hidden,
    build_index,
)
from nerfw_plugins.stages.linker.mentions import expanded_forms, written_forms
from nerfw_plugins.stages.linker.phrases import PhraseReader

_MOST_SYNONYMS, _MOST_MENTIONS = 5000, 20_000
_ENOUGH_EXAMPLES = 200
_SYNONYM_IMPORTANCE = 0.2  # They are less like a note's mentions than the gold's are.
_HIDDEN_SHARES = {NOTHING: 0.15, NAME: 0.6, CONCEPT: 0.25}
_FULLY_CODED = 0.8  # Where this share of a label has codes, a mention without one has none.


class Example(NamedTuple):
    """A mention to learn from."""

    text: str
    label: str
    concept: int
    """-1 if no code fits."""
    document: int
    hidden: int


def learn(finder: Finder[Any] | None, gold: Batch, read: PhraseReader, seed: int) -> State:
    """The linker's whole state."""
    entities = [document.entities for document in gold.documents]
    flat = [entity for found in entities for entity in found]
    concepts, numbers = Concepts.learn(finder, flat)
    if not len(concepts.labels):
        log.warning("Neither a term list nor the annotations have a code, so no entity gets one.")
    written = written_forms(gold, entities)
    documents = np.repeat(np.arange(len(entities)), list(map(len, entities))).tolist()

    def examples_of(forms: list[list[str]]) -> list[Example]:
        rows = zip(chain.from_iterable(forms), flat, numbers.tolist(), documents, strict=True)
        return [
            Example(text, entity.label, concept, document, NOTE)
            for text, entity, concept, document in rows
        ]

    short, expanded = examples_of(written), examples_of(expanded_forms(gold, entities, written))
    # Another note may use an abbreviation without defining it, so both forms are names.
    # Sorted, or the saved order would show which diagnoses one patient has.
    named = sorted({example for example in (*expanded, *short) if example.concept >= 0})
    state, only_documents = _index_of(finder, named, read, len(concepts.labels))

    random = np.random.default_rng(seed)
    mentions = _sample([*dict.fromkeys(_informative(expanded))], _MOST_MENTIONS, random)
    examples = [*mentions, *(_synonyms(finder, random) if finder else ())]
    weights = _train(
        ConceptIndex(state, concepts.labels), concepts, examples, read, only_documents, seed
    )
    learned = {"weights": weights, "cautious": _too_few(examples)}
    return {**state, **prefixed("concepts.", concepts.state), **learned}


def _too_few(examples: list[Example]) -> bool:
    return len(examples) < _ENOUGH_EXAMPLES


def _index_of(
    finder: Finder[Any] | None, named: list[Example], read: PhraseReader, concept_count: int
) -> tuple[dict[str, Any], Ints]:
    listed = finder.list.name_concepts if finder else np.zeros(0, np.int32)
    concepts = np.append(listed, [example.concept for example in named]).astype(np.int32)
    documents = np.append(np.full(len(listed), -1), [example.document for example in named])
    origins = np.repeat(np.array([LISTED, MENTIONED], np.int8), [len(listed), len(named)])
    chunks = [[example.text for example in named]]
    if finder:
        origins[finder.list.preferred] = PREFERRED
    phrases = read(chain(finder.list.names.chunks() if finder else (), chunks))
    coded = np.flatnonzero(concepts >= 0)
    phrases = phrases._replace(rows=phrases.rows.take(coded), spellings=phrases.spellings[coded])
    return build_index(
        phrases, concepts[coded], origins[coded], documents[coded].astype(np.int32), concept_count
    )


def _informative(examples: list[Example]) -> Iterator[Example]:
    totals = Counter(example.label for example in examples)
    coded = Counter(example.label for example in examples if example.concept >= 0)
    for example in examples:
        if example.concept >= 0 or coded[example.label] >= _FULLY_CODED * totals[example.label]:
            yield example


def _sample(examples: list[Example], most: int, random: np.random.Generator) -> list[Example]:
    return [examples[number] for number in np.sort(random.permutation(len(examples))[:most])]


def _synonyms(finder: Finder[Any], random: np.random.Generator) -> Iterator[Example]:
    terms = finder.list
    sizes = np.append(np.bincount(terms.name_concepts[terms.name_concepts >= 0]), 0)
    chosen = random.permutation(np.flatnonzero(sizes[terms.name_concepts] > 1))[:_MOST_SYNONYMS]
    kinds = random.choice([*_HIDDEN_SHARES], len(chosen), p=[*_HIDDEN_SHARES.values()])
    for name, kind in zip(chosen.tolist(), kinds.tolist(), strict=True):
        label = finder.labels[terms.name_labels[name]]
        yield Example(terms.names[name], label, int(terms.name_concepts[name]), -1, kind)


def _train(
    index: ConceptIndex,
    concepts: Concepts,
    examples: list[Example],
    read: PhraseReader,
    only_documents: Ints,
    seed: int,
) -> Floats:
    kinds, answers, documents = (
        np.array([getattr(example, field) for example in examples], np.int32)
        for field in ("hidden", "concept", "document")
    )
    allowed = concepts.allowed_for([example.label for example in examples])
    phrases = read([[example.text for example in examples]])
    hidden = Hidden(kinds, answers, documents, only_documents)
    found = find_candidates(index, index.queries(phrases, allowed, hidden))
    is_synonym = documents < 0
    if not is_synonym.all():  # This lets the ranker tell the two apart. A note's mentions have 0.
        found.evidence[:, IS_SYNONYM] = np.repeat(is_synonym, np.diff(found.indptr))
    # A code that only the mention's own document has is as good as absent.
    lonely = (answers >= concepts.listed) & (np.append(index.names.concept_notes, 0)[answers] < 2)
    absent = (answers < 0) | (kinds == CONCEPT) | lonely
    importance = np.where(is_synonym, _SYNONYM_IMPORTANCE, 1).astype(np.float32)
    # A name that two concepts share would, with one hidden, teach that exact matches mislead.
    has_exact = np.diff(bounds_of(found.evidence[:, IS_EXACT] > 0)[found.indptr]) > 0
    importance[has_exact & np.isin(kinds, [NAME, CONCEPT])] = 0
    targets = _targets(found, answers, absent)
    return ranker.train(found, targets, importance, _too_few(examples), seed)


def _targets(found: CandidateConcepts, answers: Ints, absent: Flags) -> Ints:
    owners = np.repeat(np.arange(len(answers)), np.diff(found.indptr))
    targets = np.where(absent, ranker.NO_CODE, ranker.MISSED)
    right = np.flatnonzero(found.concepts == answers[owners])
    targets[owners[right]] = right
    return targets
