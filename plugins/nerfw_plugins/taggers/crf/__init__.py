"""The `linear` and `window` members, which need no torch. Together they are the `crf` tagger.

Most features depend only on one value of a layer, such as a word. So both members do a value's
work once, and keep the result as a row of a table, with one slice for each window offset:

    row(v)[slice k] = Σ_f amount(v, f) · weights[f, k, :]        once per distinct value v
    output[t]       = bias + Σ_k row(value[t + offset k])[slice k]        once per token t

A slice has the emissions of all tags in `linear`, and the hidden units' inputs in `window`.

    layout     which features, rows and slices a recipe's derivers give
    kernels    those two linear maps, forward and backward
    cache      the rows of the values met so far, in tagging
    linear     the member; it trains by problem, factored (or crfsuite), chunks and optimiser
    window     the member; it trains by window_training and window_passes
    threads    how both share their training among cores
"""

from typing import TYPE_CHECKING, Literal, NamedTuple

from pydantic import Field, NonNegativeFloat, PositiveInt

from nerfw.plugin import Options

if TYPE_CHECKING:  # Listing the plugins starts without NumPy.
    from nerfw.plugin import Batch


class Settings(NamedTuple):
    """The options as an engine takes them, with the penalties decided."""

    c1: float
    c2: float
    iterations: int
    tolerance: float


class LinearOptions(Options):
    """The options of the member `linear`."""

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

    def settings(self, train: "Batch") -> Settings:
        # Small corpora need every rare feature, and large ones gain from dropping them.
        entities = sum(document.weight * len(document.entities) for document in train.documents)
        penalty = 0.25 * corpus_size(entities)
        c1 = penalty if self.c1 is None else self.c1
        c2 = 0.05 + penalty if self.c2 is None else self.c2
        return Settings(c1, c2, self.iterations, self.tolerance)


class WindowNetworkOptions(Options):
    """The options of the member `window`."""

    units: int = Field(128, ge=1, le=1024)
    """Units of the hidden layer."""


def corpus_size(entities: float) -> float:
    """From 0 to 1, which is 30,000 entities or more."""
    return min(entities / 30_000, 1)
