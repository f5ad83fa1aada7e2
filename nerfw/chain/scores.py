"""What a model gives a chain's decoder. A gradient has the same types and shapes."""

from collections.abc import Sequence
from typing import NamedTuple

from nerfw.native.arrays import Floats


class Transitions(NamedTuple):
    """A model's transition scores for one chain. The decoder itself forbids what is illegal."""

    matrix: Floats
    """(tags, tags), by the earlier tag and then the later; or packed, as `chain.graph.shape`."""
    start: Floats | None = None
    """(tags,), for a sentence's first tag."""
    end: Floats | None = None
    """(tags,), for a sentence's last tag."""


class Scores(NamedTuple):
    """A model's scores for some sentences that stand in a row."""

    emissions: Floats
    """(tokens, tags of all chains). Further rows are ignored, and spare the decoder a copy."""
    transitions: Sequence[Transitions]
    """One for each chain."""
