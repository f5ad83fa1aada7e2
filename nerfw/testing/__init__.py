"""The checks that every component should pass, for a plugin's own tests."""

from collections.abc import Mapping, Sequence
from typing import Any

from nerfw.data import Document
from nerfw.recipes import configure
from nerfw.registry import Registry, default_registry
from nerfw.testing.others import check_format, check_scorer
from nerfw.testing.parts import PART_KINDS, check_part
from nerfw.testing.samples import expect, sample

__all__ = ["check_component"]


def check_component(
    kind: str,
    name: str,
    *,
    language: str,
    options: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    layer: str = "lemma",
    documents: Sequence[Document] | None = None,
    registry: Registry | None = None,
) -> None:
    """Raise `AssertionError`, with the cause, if a registered component breaks its contract.

    A part of a model is trained on `documents`, by default the language's demo corpus, and run
    on some of them and on awkward texts. `options` are its own, `settings` are those of `--set`
    for the parts that it needs, and `layer` is the one that an annotator gives.
    """
    registry, options = registry or default_registry(), options or {}
    entry = registry.find(kind, name)
    expect(entry.component.summary, f"The {entry.title} has no summary.")
    target = entry.load()
    documents = sample(language, documents, registry)
    if kind in PART_KINDS:
        choice = {"use": name, **options}
        check_part(kind, choice, layer, language, settings or {}, documents, registry)
    elif kind == "member":
        members = {"linear": False, "window": False, name: options}
        choice = {"use": "chain", "members": members}
        check_part("tagger", choice, layer, language, settings or {}, documents, registry)
    elif kind == "format":
        check_format(name, options, documents, registry)
    elif kind == "scorer":
        check_scorer(target, documents)
    elif kind == "recipe":
        configure(language, recipe=name, settings=settings, unlabelled=True, registry=registry)
