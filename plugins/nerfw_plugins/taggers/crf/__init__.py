"""The CRF tagger. Features are derived and scored once per distinct value, not per token."""

from math import sqrt
from typing import Literal, NamedTuple

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from nerfw.plugin import Options


class Settings(NamedTuple):
    """The options as an engine takes them, with the penalties decided."""

    c1: float
    c2: float
    iterations: int
    tolerance: float


class CrfOptions(Options):
    engine: Literal["factored", "crfsuite"] = "factored"
    """What finds the weights. Both minimise the same objective and save the same model."""
    c1: NonNegativeFloat | None = None
    """The L1 penalty. By default, the number of entities over 120,000, up to 0.25."""
    c2: NonNegativeFloat | None = None
    """The L2 penalty. By default, 0.05 more than the default `c1`."""
    iterations: PositiveInt = 50
    """The most L-BFGS iterations."""
    tolerance: NonNegativeFloat = 1e-3
    """Stop when five iterations lower the loss by less than this share."""
    hidden: int = Field(0, ge=0, le=1024)
    """Units of a hidden layer that reads the word vectors. Its scores join the features'."""
    temperature: PositiveFloat | None = None
    """Divides the scores, which are too sure as trained. By default, it suits the data."""

    def settings(self, entities: int) -> Settings:
        # Small corpora need every rare feature, and large ones gain from dropping them.
        grown = 0.25 * _size(entities)
        c1, c2 = grown if self.c1 is None else self.c1, 0.05 + grown if self.c2 is None else self.c2
        return Settings(c1, c2, self.iterations, self.tolerance)

    def guessed_sureness(self, entities: int) -> float:
        """One over the temperature. The less the data, the more of it is learnt by heart."""
        least = 0.42 if self.hidden else 0.65
        return least + (1 - least) * sqrt(_size(entities))


def _size(entities: int) -> float:
    return min(entities / 30_000, 1)
