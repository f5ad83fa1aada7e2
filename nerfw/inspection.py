"""What a model is, what it leans on, and which words it holds."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from nerfw.data import Document, PathName
from nerfw.errors import InputError
from nerfw.model import Model, load
from nerfw.pipeline import Pipeline
from nerfw.plugin import Annotator, Evidence, Flags, Representation, Scheme
from nerfw.privacy.search import found_in_state
from nerfw.registry import Registry
from nerfw.report.tables import TEXT, Table, Tabular

_PER_LABEL = 8
_MOST_CANDIDATES = 5000
"""So many of the commonest words of a model's vectors are tried as names for its features."""


@dataclass(frozen=True)
class Inspection(Tabular):
    """What `inspect` found."""

    model: Model
    strongest: list[Evidence]
    """For each label, the features that speak most for it."""
    known: list[str] | None
    """The given lines of which the model holds every word. `None` if no words were given."""
    partly_known: dict[str, list[str]]
    """Other lines, each with those of its words that the model holds."""
    holders: dict[str, list[str]]
    """For each word that the model holds, the parts that hold it."""

    @property
    def unsearched(self) -> list[str]:
        """The parts that may hold words in a form that cannot be searched."""
        return [slot for slot, part in self.model.pipeline.parts.items() if not part.searchable]

    def to_dict(self) -> dict[str, Any]:
        model, training = self.model, self.model.training
        fields = ("date", "documents", "tokens", "entities", "dev")
        found = {"known": self.known, "partly_known": self.partly_known, "holders": self.holders}
        return {
            "identity": model.fingerprint,
            "language": model.config.language.code,
            "labels": model.labels,
            "training": training and {name: getattr(training, name) for name in fields},
            "recipe": _recipe(model),
            "strongest": [evidence._asdict() for evidence in self.strongest],
            "unsearched": self.unsearched,
            **({} if self.known is None else found),
        }

    def tables(self) -> list[Table]:
        model = self.model
        parts = [
            (slot, model.pipeline.choice(slot).use, _changed_options(part.options))
            for slot, part in model.pipeline.parts.items()
        ]
        tables = [
            Table("Model", {"fact": TEXT, "value": TEXT}, _facts(model)),
            Table(
                "Recipe",
                dict.fromkeys(["part", "component", "options that differ from its own"], TEXT),
                parts,
            ),
        ]
        if self.strongest:
            columns = {"label": TEXT, "feature": TEXT, "reads": TEXT, "at": TEXT, "weight": ".2f"}
            note = "`at` is the offset from the tagged token. Features with no name are left out."
            tables.append(Table("Strongest features", columns, self.strongest, note))
        if self.known is not None:
            note = f"Held in full: {len(self.known)} lines. In part: {len(self.partly_known)}."
            if self.unsearched:
                note += f" What these hold cannot be told: {', '.join(self.unsearched)}."
            rows = [(word, ", ".join(slots)) for word, slots in self.holders.items()]
            tables.append(Table("Words that it holds", {"word": TEXT, "in": TEXT}, rows, note))
        return tables


def inspect(
    model: Model | PathName, words: Iterable[str] | None = None, *, registry: Registry | None = None
) -> Inspection:
    """Describe a model, and find which of some words or names it holds, as text or as hashes."""
    if isinstance(words, str):
        raise TypeError("words must be a list of words. For one, pass [word].")
    if not isinstance(model, Model):
        model = load(model, jobs=1, registry=registry)
    lines = _words_by_line(model.pipeline, words or ())
    asked = list(dict.fromkeys(word for line in lines.values() for word in line))
    holders: dict[str, list[str]] = {word: [] for word in asked}
    for slot, flags in _held_by_part(model.pipeline, asked).items():
        for word in compress(asked, flags):
            holders[word].append(slot)
    common = model.training.common if model.training else None
    for word in compress(asked, found_in_state({"words": common and common.words}, asked)):
        holders[word].append("manifest")
    known, partly = [], {}
    for line, members in lines.items():
        held = [word for word in members if holders[word]]
        if len(held) == len(members):
            known.append(line)
        elif held:
            partly[line] = held
    holders = {word: slots for word, slots in holders.items() if slots}
    strongest = _strongest(model, list(holders))
    return Inspection(model, strongest, None if words is None else known, partly, holders)


def _held_by_part(pipeline: Pipeline, words: Sequence[str]) -> dict[str, Flags]:
    """For each part that learns from words, whether it holds each of these."""
    return {
        slot: np.asarray(part.holds(words), np.bool_)
        for slot, part in pipeline.parts.items()
        if words and not isinstance(part, Annotator | Scheme)
    }


def _words_by_line(pipeline: Pipeline, lines: Iterable[str]) -> dict[str, list[str]]:
    """A model holds tokens, so "Anna-Karin Ek" is asked about as three words."""
    distinct = list(dict.fromkeys(filter(None, map(str.strip, lines))))
    by_line = {line: line.split() for line in distinct}
    with suppress(InputError):  # A tokenizer that only passes on a file's tokens takes no text.
        batch = pipeline.batch([Document("", line) for line in distinct], [])
        tokens, bounds = batch.layer("word").strings(), batch.document_bounds.tolist()
        for line, first, end in zip(distinct, bounds, bounds[1:], strict=False):
            words = [token for token in tokens[first:end] if any(map(str.isalnum, token))]
            by_line[line] = words or [line]
    return by_line


def _strongest(model: Model, held: list[str]) -> list[Evidence]:
    parts = model.pipeline.parts.values()
    tables = [part.vocabulary.words for part in parts if isinstance(part, Representation)]
    candidates = [*held, *(word for table in tables for word in table[:_MOST_CANDIDATES])]
    by_label: dict[str, list[Evidence]] = {}
    for part in parts:
        for evidence in part.strongest(list(dict.fromkeys(candidates))):
            by_label.setdefault(evidence.label, []).append(evidence)
    return [
        evidence
        for label in sorted(by_label)
        for evidence in sorted(by_label[label], key=lambda found: -found.weight)[:_PER_LABEL]
    ]


def _recipe(model: Model) -> dict[str, Any]:
    """The config, with the language as its code."""
    config = model.config
    return config.model_dump(mode="json", exclude_none=True) | {"language": config.language.code}


def _changed_options(options: Any) -> str:
    changed = options.model_dump(mode="json", exclude_defaults=True)
    return ", ".join(f"{name}={value}" for name, value in changed.items())


def _facts(model: Model) -> list[tuple[str, str]]:
    privacy, training = model.config.privacy, model.training
    rule = "OFF: it may hold any word or number of the notes"
    if privacy.min_notes > 1:
        rule = f"only words of {privacy.min_notes} or more notes, or of annotated entities"
    facts = [
        ("identity", model.fingerprint),
        ("language", model.config.language.code),
        ("labels", ", ".join(model.labels)),
        ("privacy rule", rule + ("; none of a forbidden list" if privacy.forbidden else "")),
    ]
    if not training:
        return [*facts, ("training data", "not recorded")]
    sizes = f"{training.documents:,} documents, {training.tokens:,} tokens"
    dev = ", ".join(f"{name} {100 * score:.1f}" for name, score in (training.dev or {}).items())
    return [
        *facts,
        ("trained on", training.date),
        ("training data", f"{sizes}, {training.entities:,} entities"),
        ("dev scores", dev or "no dev data"),
    ]
