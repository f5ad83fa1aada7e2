"""Names the strongest features of the linear member, which keeps only their hashes."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from nerfw.native.arrays import Floats, Hashes, Ints
from nerfw.native.hashing import HashTable, namespaced
from nerfw.plugin import Batch, Evidence, Privacy, Scheme, State, ValueFeatures
from nerfw.plugin.probing import pattern_of, probe, reads_spelling
from nerfw_plugins.taggers.crf.layout import LayerRows, Layout

_PER_LABEL = 40


def examples(
    state: State, layout: Layout, scheme: Scheme[Any], batch: Batch, privacy: Privacy
) -> list[str]:
    """For each strong feature, the commonest word that has it, of those in several notes."""
    layer = batch.layer("word")
    shared = privacy.shared(batch, layer.lower_hashes[layer.ids], np.arange(len(batch)))
    numbers = np.flatnonzero(np.isin(layer.lower_hashes, shared))
    by_count = numbers[np.argsort(-np.bincount(layer.ids)[numbers], kind="stable")]
    words = [layer.values[number] for number in by_count.tolist()]
    words = [words[number] for number in np.flatnonzero(~privacy.secrets.found_in(words))]
    strong, chosen = HashTable(_strong(state, scheme)[1]), set()
    for _, number, deriver in _spelling_derivers(layout):
        if "+" not in deriver.layer:
            features = deriver.of_values(words)
            found = strong.find(namespaced(features.hashes, number))
            _, firsts = np.unique(found[found >= 0], return_index=True)
            chosen.update(features.owners[found >= 0][firsts].tolist())
    return sorted(words[number] for number in chosen)


def named(
    state: State, layout: Layout, scheme: Scheme[Any], words: Sequence[str]
) -> list[Evidence]:
    """Those strong features that one of the words has."""
    labels, hashes, slices, weights = _strong(state, scheme)
    evidence = []
    for rows, number, deriver in _spelling_derivers(layout):
        owners, probed, depends = probe(deriver, words)
        index = HashTable(namespaced(probed, number))
        found = index.find(hashes)
        kind = _kind(deriver)
        for place in np.flatnonzero(found >= 0).tolist():
            entry, offsets = index.firsts[found[place]], rows.window[slices[place]]
            at = " to ".join(f"{n:+}" if n else "0" for n in sorted({min(offsets), max(offsets)}))
            reads = pattern_of(words[owners[entry]], int(depends[entry]))
            label = scheme.labels[labels[place]]
            evidence.append(Evidence(label, kind, reads, at, float(weights[place])))
    # A feature may weigh for several tags of one label. The strongest comes last, and stays.
    return list({found[:4]: found for found in sorted(evidence, key=lambda e: e.weight)}.values())


def _strong(state: State, scheme: Scheme[Any]) -> tuple[Ints, Hashes, Ints, Floats]:
    """Each label's greatest weights: the label's number, the hash, the slice and the weight."""
    weights, (slices, tags) = state["weights"], np.divmod(state["indices"], len(state["bias"]))
    best = [np.zeros(0, np.int64)]
    for is_label in np.eye(len(scheme.labels), dtype=np.bool_):
        its_tags = np.concatenate([chain.tags_of(is_label) for chain in scheme.chains])
        entries = np.flatnonzero(its_tags[tags] & (weights > 0))
        best.append(entries[np.argsort(-weights[entries])[:_PER_LABEL]])
    entries = np.concatenate(best)
    labels = np.repeat(np.arange(len(scheme.labels)), list(map(len, best[1:])))
    features = np.searchsorted(state["indptr"], entries, side="right") - 1
    return labels, state["hashes"][features], slices[entries], weights[entries]


def _spelling_derivers(layout: Layout) -> Iterator[tuple[LayerRows, int, ValueFeatures[Any]]]:
    for rows in layout.layers:
        for number, deriver in rows.derivers.items():
            if reads_spelling(deriver):
                yield rows, number, deriver


def _kind(deriver: ValueFeatures[Any]) -> str:
    """`CharacterNgrams` is "character ngrams"."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", type(deriver).__name__).lower()
