"""Discontinuous entities in coordinations, such as "hepatic or renal failure"."""

from pydantic import Field

from nerfw.plugin import Component, Options


class CoordinationOptions(Options):
    """The options of `coordination`."""

    min_probability: float = Field(0.2, ge=0, le=1)
    """The score that a discontinuous entity needs, whether the stage or the tagger found it."""


COORDINATION = Component(
    "coordination",
    "Pairs the items of a list with the words that they share with a found entity",
    f"{__name__}.stage:Coordination",
    CoordinationOptions,
)
