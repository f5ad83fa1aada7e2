"""Makes one training set of several inputs, each of which may annotate only some labels.

An input that never marks a label either had no use for it or was not annotated for it. The second
holds where chance cannot explain the absence: see `_unannotated`.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from math import isfinite, sqrt
from os import PathLike
from typing import Any

from nerfw.data import Document
from nerfw.errors import ConfigError, InputError
from nerfw.progress import log

Inputs = Iterable[Document] | Iterable[Iterable[Document]] | Mapping[str, Iterable[Document]]
"""Documents, or several inputs of them in a list or by name."""

_PASSAGE = 2000
"""In characters. Mentions come in bursts, so a label counts once in a passage."""
_LEAST_EXPECTED = 3
"""Where three passages are expected to have a label, none does by chance 5% of the time."""
_LONGEST_NOTE = 50_000
_SMALL_SHARE, _MOST_WEIGHT = 0.25, 4.0


class _Input:
    def __init__(self, name: str, documents: Sequence[Document]) -> None:
        self.name = name
        gold = [document for document in documents if document.is_gold]
        self.documents = len(gold)
        self.characters = sum(len(document.text) for document in gold)
        self.passages = Counter(
            label
            for document in gold
            for label, _ in {(e.label, e.start // _PASSAGE) for e in document.entities}
        )
        """How many have each label."""


def combine(inputs: Inputs, weights: Sequence[float] | None = None) -> list[Document]:
    """All the documents in order, with the `labels` and the `weight` that their input calls for.

    `weights` has a number for each input. By default, small inputs beside a large one weigh more.
    """
    corpora = by_name(inputs)
    if weights is not None and not (
        len(weights) == len(corpora) and all(isfinite(weight) and weight > 0 for weight in weights)
    ):
        raise ConfigError(f"Give one weight above 0 for each input: {len(corpora)} in all.")
    if len(corpora) < 2 and set(weights or ()) <= {1}:
        return [document for documents in corpora.values() for document in documents]
    summaries = _summaries(corpora)
    distinct = list(dict.fromkeys(summaries))
    labels = sorted({label for summary in distinct for label in summary.passages})
    _warn_of_spellings(labels)
    unannotated = {summary: _unannotated(summary, distinct) for summary in distinct}
    if weights is None:
        is_weighted = any(note.weight != 1 for notes in corpora.values() for note in notes)
        by_size = dict.fromkeys(distinct, 1.0) if is_weighted else _weights(distinct)
        weights = [by_size[summary] for summary in summaries]
    for summary, weight in dict(zip(summaries, weights, strict=True)).items():
        _announce(summary, unannotated[summary], weight)
    return [
        _scoped(document, labels, unannotated[summary], weight)
        for documents, summary, weight in zip(corpora.values(), summaries, weights, strict=True)
        for document in documents
    ]


def by_name(inputs: Any) -> dict[str, list[Document]]:
    """The documents of each of the `Inputs`."""
    if not isinstance(inputs, Mapping):
        items = as_list(inputs)
        if all(isinstance(item, Document) for item in items):
            return {"Input 1": items}
        inputs = {f"Input {number}": item for number, item in enumerate(items, 1)}
    return {str(name): as_list(documents) for name, documents in inputs.items()}


def as_list(documents: Any, role: str = "training") -> list[Any]:
    """The documents of one input. A path in their place is a mistake."""
    if isinstance(documents, str | PathLike | Document):
        raise TypeError(f"The {role} data must be documents: pass nerfw.read(path).")
    return list(documents)


def _summaries(corpora: Mapping[str, Sequence[Document]]) -> list[_Input]:
    """One for each input. Inputs of one note each, as a shell's `*` gives them, share theirs."""
    singles = {
        name: documents[0]
        for name, documents in corpora.items()
        if len(documents) == 1 and len(documents[0].text) <= _LONGEST_NOTE
    }
    summaries = {name: _Input(name, documents) for name, documents in corpora.items()}
    if len(singles) > 2:
        together = _Input(f"{len(singles):,} inputs of one note", list(singles.values()))
        summaries |= dict.fromkeys(singles, together)
    for summary in summaries.values():
        if not summary.documents:
            raise InputError(
                f"{summary.name} has no annotated documents. Give plain text with --unlabelled, "
                "and pass --reviewed for predictions that somebody has reviewed."
            )
    return list(summaries.values())


def _unannotated(summary: _Input, inputs: Sequence[_Input]) -> set[str]:
    """The labels that it lacks, though at the others' rate it would have had some.

    However short it is, it also lacks those of inputs with which it has no label in common. One
    with no entity at all was given for its negative examples.
    """
    if not summary.passages:
        return set()
    unannotated = set()
    for label in {label for other in inputs for label in other.passages} - summary.passages.keys():
        having = [other for other in inputs if label in other.passages]
        rate = sum(other.passages[label] for other in having) / sum(o.characters for o in having)
        is_related = any(other.passages.keys() & summary.passages.keys() for other in having)
        if rate * summary.characters >= _LEAST_EXPECTED or not is_related:
            unannotated.add(label)
    return unannotated


def _weights(inputs: Sequence[_Input]) -> dict[_Input, float]:
    """The small inputs share a weight: the root of how many times the rest outweighs them."""
    largest = max(summary.characters for summary in inputs)
    small = [summary for summary in inputs if summary.characters < _SMALL_SHARE * largest]
    small_size = sum(summary.characters for summary in small)
    ratio = (sum(summary.characters for summary in inputs) - small_size) / max(small_size, 1)
    weight = round(min(max(sqrt(ratio), 1.0), _MOST_WEIGHT), 1)
    return {summary: weight if summary in small else 1.0 for summary in inputs}


def _scoped(
    document: Document, labels: Sequence[str], unannotated: set[str], weight: float
) -> Document:
    looked_for = document.labels
    if unannotated:
        stated = labels if looked_for is None else looked_for
        looked_for = tuple(label for label in stated if label not in unannotated)
    return document.with_fields(labels=looked_for, weight=document.weight * weight)


def _announce(summary: _Input, unannotated: set[str], weight: float) -> None:
    facts = [f"documents {summary.documents:,}", f"labels {len(summary.passages)}"]
    facts += [f"weight {weight:g}"] * (weight != 1)
    lacking = f" Taken as not annotated for {', '.join(sorted(unannotated))}." * bool(unannotated)
    log.info("%s: %s.%s", summary.name, ", ".join(facts), lacking)


def _warn_of_spellings(labels: Sequence[str]) -> None:
    firsts: dict[str, str] = {}
    for label in labels:
        if (first := firsts.setdefault(label.casefold(), label)) != label:
            message = "The labels %r and %r are learned apart. To join them: --labels '%s=%s,*'."
            log.warning(message, first, label, label, first)
