"""The CRF tagger. Features are derived and scored once per distinct value, not per token."""

from typing import Literal

from pydantic import NonNegativeFloat, PositiveInt

from nerfw.plugin import Options


class CrfOptions(Options):
    engine: Literal["factored", "crfsuite"] = "factored"
    """What finds the weights. Both minimise the same objective and save the same model."""
    c1: NonNegativeFloat = 0.05
    """The L1 penalty, which zeroes weights."""
    c2: NonNegativeFloat = 0.1
    """The L2 penalty."""
    iterations: PositiveInt = 60
    """The most L-BFGS iterations."""
    tolerance: NonNegativeFloat = 1e-3
    """Stop when five iterations lower the loss by less than this share."""
