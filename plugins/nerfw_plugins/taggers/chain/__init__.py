"""The chain tagger: it trains members apart, then mixes, calibrates and decodes their scores.

`chain` takes any members. The other names each stand for some, with their options in one table.

    tagger      the mixture; presets has its named forms
    dev         holding data back, and its F1
    scarcity    the boost of a label that was seldom looked for
    reranker    the last step: it scores proposals by their clues, weighted as consistency says
"""

from typing import Any

from pydantic import Field, PositiveFloat

from nerfw.plugin import Options
from nerfw_plugins.taggers.crf import LinearOptions
from nerfw_plugins.taggers.neural.options import BiLSTMOptions
from nerfw_plugins.taggers.transformer import EncoderOptions


class MixtureOptions(Options):
    """What the taggers that mix members have in common."""

    temperature: PositiveFloat | None = None
    """Divides the scores, which are too sure as trained. By default, it suits the data."""
    held_back: float = Field(0.1, gt=0, le=0.5)
    """The share of the gold that stands in for dev data, if that is needed and none is given."""
    rerank: bool = True
    """Weigh each likely span against the rest of its document, unless `scheme.bonus` is 0."""


class ChainOptions(MixtureOptions):
    """The options of `chain`."""

    members: dict[str, dict[str, Any] | bool] = Field(default_factory=dict)
    """Each member's options, by its name; or by a name of yours, with the member in `use`."""


class CrfOptions(MixtureOptions, LinearOptions):
    """The options of `crf`."""

    hidden: int = Field(0, ge=0, le=1024)
    """Units of a hidden layer that reads the word vectors. Its scores join the features'."""


class BiLSTMCrfOptions(MixtureOptions, BiLSTMOptions):
    """The `bilstm` member alone."""


class TransformerOptions(CrfOptions, EncoderOptions):
    """The `encoder` member, and the members of `crf` if the recipe has features."""
