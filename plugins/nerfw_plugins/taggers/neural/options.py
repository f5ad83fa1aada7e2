"""Options of the neural members. This module imports nothing heavy."""

from typing import Literal

from pydantic import Field

from nerfw.plugin import Options


class TrainingOptions(Options):
    """How a network is trained."""

    batch_size: int = Field(30, ge=1)
    """Sentences in one update."""
    learning_rate: float = Field(0.003, gt=0)
    """Adam's rate in the first epoch."""
    decay: float = Field(0.95, gt=0, le=1)
    """Multiplies the rate after each epoch."""
    warmup: int = Field(0, ge=0)
    """The rate rises from zero over this many updates."""
    max_epochs: int = Field(40, ge=1)
    """Training ends here at the latest."""
    patience: int = Field(5, ge=0)
    """Stop after this many epochs with no gain in dev F1. With 0, no dev data is needed: all epochs
    are run, and the rate falls to zero over their second half instead of by `decay`."""
    min_updates: int = Field(50, ge=1)
    """An epoch repeats a small corpus until it has made this many updates."""
    averaging: float = Field(0.15, ge=0, le=1)
    """Keep the mean weights of about this share of the latest updates. 0 keeps the last."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where to train. `auto` takes a CUDA GPU if there is one."""
    bfloat16: bool = True
    """Train in bfloat16 on a CPU that has instructions for it."""


class BiLSTMOptions(TrainingOptions):
    """The options of `bilstm`."""

    units: int = Field(200, ge=1)
    """Units of the word LSTM, in each direction."""
    character_units: int = Field(64, ge=1)
    """Units of the character LSTM, in each direction."""
    character_dim: int = Field(32, ge=1)
    """Size of a character's vector."""
    max_characters: int = Field(40, ge=2)
    """Of a longer word, the character LSTM reads this many: half from each end."""
    feature_dim: int = Field(100, ge=1)
    """Size of the vector that a token's features add up to."""
    skipped_features: tuple[str, ...] = ()
    """The names of the recipe's features that it leaves to the other members."""
    dropout: float = Field(0.5, ge=0, lt=1)
    """The share of features, and of the word LSTM's inputs and outputs, hidden in training."""
    pretraining_tokens: int = Field(0, ge=0)
    """First train the LSTMs as a language model, on this many tokens of the unlabelled text."""
