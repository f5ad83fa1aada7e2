"""The `encoder` member: a fine-tuned Hugging Face encoder. This module imports nothing heavy."""

from pydantic import Field

from nerfw.plugin import Options
from nerfw_plugins.taggers.neural.options import TrainingOptions


class EncoderOptions(TrainingOptions):
    """The options of the member `encoder`."""

    encoder: str | None = None
    """A folder, or a downloaded encoder's name on the Hugging Face Hub. By default, the pack's."""
    depth: float = Field(0.67, gt=0, le=1)
    """The share of the encoder's layers, from the lowest, that the tagger keeps."""
    frozen: float = Field(0.4, ge=0, le=1)
    """The share of the kept layers, from the lowest, that training leaves as they are."""
    window: int = Field(256, ge=8)
    """The most word pieces read at once. A longer sentence is read in overlapping windows."""
    dropout: float = Field(0.2, ge=0, lt=1)
    """The share of the encoder's outputs hidden in training."""
    empty_sentences: float = Field(0.5, gt=0, le=1)
    """The share of the sentences without entities that an epoch reads."""
    int8: bool = True
    """Tag in 8-bit integers, on every CPU. With AVX-512 VNNI, that is faster than float32."""
    batch_size: int = Field(24, ge=1)
    """Sentences in one update, before those without entities are thinned out."""
    learning_rate: float = Field(1e-4, gt=0)
    """Adam's rate in the first epoch."""
    warmup: int = Field(20, ge=0)
    """The rate rises from zero over this many updates."""
    decay: float = Field(0.7, gt=0, le=1)
    """Multiplies the rate after each epoch."""
    max_epochs: int = Field(5, ge=1)
    """Training ends here at the latest."""
    patience: int = Field(2, ge=1)
    """Stop after this many epochs with no gain in dev F1."""


class DownloadOptions(Options):
    """Which encoder to fetch."""

    name: str
    """The encoder's name on the Hugging Face Hub, as OWNER/NAME; or a folder to convert."""
