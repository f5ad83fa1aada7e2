"""Attributes learned from the gold, with the rules as evidence."""

from pydantic import Field

from nerfw.plugin import Component, Options


class AttributeOptions(Options):
    """Which attributes to learn, and how."""

    names: list[str] = Field(default_factory=list)
    """Attributes to learn besides the standard ones, such as `negated`, that the gold has."""
    epochs: int = Field(20, ge=1, le=100)
    """Passes over the gold entities."""


ATTRIBUTES = Component(
    "attributes",
    "Classifies each entity's attributes from the words and cues around it",
    f"{__name__}.stage:AttributeClassifier",
    AttributeOptions,
)
