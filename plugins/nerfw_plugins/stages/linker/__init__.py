"""The `linker` stage: approximate matching finds candidate concepts, and a ranker picks one.

mentions.py says what a mention stands for in its note, concepts.py gathers the names, index.py
and synonymy.py index them, search.py finds candidates, evidence.py and comparing.py describe them,
and ranker.py scores them. This module imports nothing heavy.
"""

from pydantic import Field

from nerfw.plugin import Component, Options


class LinkerOptions(Options):
    """The options of the `linker` stage."""

    min_score: float = Field(0.1, ge=0, le=1)
    """The probability that a code needs."""


LINKER = Component(
    "linker",
    "Gives each entity its code, from the term lists and the coded mentions",
    f"{__name__}.stage:Linker",
    LinkerOptions,
)
