"""Labels plain notes by a list's mentions, and says where the list cannot tell.

A list lacks many names, so a tagger that takes all else to be outside learns to find only those
that it has (Shang et al. 2018). Here a word is unknown if it resembles the words of mentions. With
X the words' unit vectors (words, dim), and y the share of each word's tokens that are in mentions:

    resemblance = X w,   where   w = argmin ‖X w - (y - mean(y))‖² + ‖w‖²
"""

from collections.abc import Sequence

import numpy as np

from nerfw.plugin import (
    Batch,
    Document,
    Entity,
    Flags,
    Ints,
    Likeness,
    Mentions,
    Vectors,
    unit_rows,
)
from nerfw.plugin.terms import LABELLED_BY_TERMS
from nerfw_plugins.terms.gold import covered
from nerfw_plugins.terms.words import LONGEST_AMBIGUOUS

_TOKENS = 100_000
_PLAIN_SHARE = 0.1
"""Of those tokens, the least that are in sentences with no mention."""
_UNKNOWN_PER_LISTED = 0.5
"""How many tokens are unknown by resemblance, for each that is in a mention."""


def partly_labelled(
    notes: Batch, found: Mentions, labels: Sequence[str], vectors: Vectors | None, seed: int
) -> list[Document]:
    """Chosen sentences of the notes. `labels` has each mention's label, or "" if it is unknown."""
    is_entity = (np.array(labels, str) != "") & (found.likenesses != Likeness.DOUBTFUL)
    if not is_entity.any():
        return []
    entities, entity_labels = found.only(is_entity), np.array(labels)[is_entity].tolist()
    unknown, looked_for = _unknown(notes, found, entities, vectors), sorted(set(entity_labels))
    firsts = np.searchsorted(entities.starts, notes.sentence_bounds).tolist()
    spans = np.column_stack([notes.starts[entities.starts], notes.ends[entities.ends - 1]])
    offsets, documents = np.column_stack([notes.starts, notes.ends]), []
    for sentence in _chosen_sentences(notes, entities, np.random.default_rng(seed)).tolist():
        first, end = notes.sentence_bounds[sentence : sentence + 2].tolist()
        note, start = notes.documents[notes.document_ids[first]], notes.starts[first]
        marked = [
            Entity.at(entity_labels[number], *(spans[number] - start).tolist())
            for number in range(firsts[sentence], firsts[sentence + 1])
        ]
        unmarked = (offsets[first:end][unknown[first:end]] - start).tolist()
        documents.append(
            Document(
                note.id,
                note.text[start : notes.ends[end - 1]],
                marked,
                {**note.meta, LABELLED_BY_TERMS: True},
                predicted=True,
                labels=looked_for,
                unknown=list(map(tuple, unmarked)),
            )
        )
    return documents


def _unknown(notes: Batch, found: Mentions, entities: Mentions, vectors: Vectors | None) -> Flags:
    """For each token, whether it may be part of an entity that the list lacks."""
    inside = covered(entities, notes)
    possible = covered(found, notes) | _resembling(notes, inside, vectors)
    # A general word, such as "disease", names something only together with another.
    general = (found.likenesses == Likeness.DOUBTFUL) & (found.ends - found.starts == 1)
    tokens = found.starts[general & (notes.ends - notes.starts > LONGEST_AMBIGUOUS)[found.starts]]
    padded = np.pad(possible, 1)
    possible[tokens] = padded[tokens] | padded[tokens + 2]
    return possible & ~inside


def _resembling(notes: Batch, inside: Flags, vectors: Vectors | None) -> Flags:
    """For each token, whether its word is like those of mentions, or too rare to tell."""
    words = notes.layer(vectors.layer if vectors else "word").map(str.lower)
    counts = np.bincount(words.ids, minlength=len(words.values))
    spelled = np.array([any(map(str.isalpha, word)) for word in words.values])
    known = spelled & (vectors.known(words.values) if vectors else counts > 2)
    possible, outside = spelled & ~known, words.ids[~inside & known[words.ids]]
    if vectors and len(outside):
        shares = (np.bincount(words.ids, inside, len(counts)) / np.maximum(counts, 1))[known]
        matrix = unit_rows(vectors.lookup(words.values))[known]
        gram = matrix.T @ matrix + np.eye(matrix.shape[1])
        scores = np.full(len(counts), -np.inf)
        scores[known] = matrix @ np.linalg.solve(gram, matrix.T @ (shares - shares.mean()))
        share = min(_UNKNOWN_PER_LISTED * inside.sum() / len(outside), 1)
        possible |= scores >= np.quantile(scores[outside], 1 - share)
    resembling: Flags = possible[words.ids]
    return resembling


def _chosen_sentences(notes: Batch, entities: Mentions, random: np.random.Generator) -> Ints:
    """A sentence for each name, then a second for each, and so on. Some have no name at all."""
    order = random.permutation(len(entities.names))
    order = order[np.argsort(entities.names[order], kind="stable")]
    names = entities.names[order]
    rounds = np.full(len(notes.sentence_bounds) - 1, np.inf)
    repeats = np.arange(len(names)) - np.searchsorted(names, names)
    np.minimum.at(rounds, notes.sentence_ids[entities.starts[order]], repeats)
    by_round = np.lexsort((random.random(len(rounds)), rounds))
    lengths = np.diff(notes.sentence_bounds)
    named, plain = by_round[np.isfinite(rounds[by_round])], by_round[np.isinf(rounds[by_round])]
    named = named[np.cumsum(lengths[named]) <= (1 - _PLAIN_SHARE) * _TOKENS]
    plain = plain[np.cumsum(lengths[plain]) <= _TOKENS - lengths[named].sum()]
    return np.sort(np.append(named, plain))
