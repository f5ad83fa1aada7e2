"""Sources of word vectors."""

from pathlib import Path
from typing import Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from nerfw.plugin import Component, Options, hookimpl


class TrainedOptions(Options):
    """For a source that learns from unlabelled text."""

    dim: int = Field(100, ge=1, le=4096)
    """The vectors' size."""
    window: int = Field(5, ge=1, le=100)
    """How many words on each side make a word's context."""
    min_count: PositiveInt = 5
    """Rarer words are left out of the vocabulary."""
    lowercase: bool = True
    """Learn from the text in lower case."""
    accents: bool = True
    """If false, an unknown word takes the vector of one that differs only in its accents."""
    seed: NonNegativeInt | None = None
    """Set this to let models with different seeds share one table. By default, the model's."""


class IteratedOptions(TrainedOptions):
    """For a source that goes over the text several times."""

    epochs: PositiveInt = 5
    """Passes over the text."""
    rate: PositiveFloat = 0.05
    """The learning rate at the start."""


class Word2VecOptions(IteratedOptions):
    """The options of `word2vec`."""

    skipgram: bool = False
    """Predict the context from the word, not the word from its context (CBOW)."""
    negatives: PositiveInt = 5
    """Random words to contrast with each true one."""
    sample: float = Field(1e-3, ge=0, lt=1)
    """Words above this share of the text are thinned out. 0 keeps all."""


class SubwordOptions(Options):
    """For a source with character n-grams."""

    subwords: bool = True
    """Build an unknown word's vector from its character n-grams. Otherwise it is zero."""


class FastTextOptions(Word2VecOptions, SubwordOptions):
    """The options of `fasttext`."""

    skipgram: bool = True
    """Predict the context from the word, not the word from its context (CBOW)."""
    min_n: PositiveInt = 3
    """The shortest character n-grams."""
    max_n: PositiveInt = 6
    """The longest character n-grams."""
    buckets: PositiveInt | None = None
    """How many vectors the n-grams share. By default, four per word of the vocabulary."""

    @model_validator(mode="after")
    def _lengths_in_order(self) -> Self:
        if self.min_n > self.max_n:
            raise ValueError("min_n must not exceed max_n")
        return self


class SvdOptions(TrainedOptions, SubwordOptions):
    """The options of `svd`."""

    min_count: PositiveInt = 3
    """Rarer words are left out of the vocabulary."""


class GloveOptions(IteratedOptions):
    """The options of `glove`."""

    epochs: PositiveInt = 15
    """Passes over the counts."""
    x_max: PositiveFloat = 10.0
    """Pairs seen this often get their full weight."""


class RankingOptions(IteratedOptions):
    """The options of `ranking`."""

    dim: int = Field(50, ge=1, le=4096)
    """The vectors' size."""
    hidden: PositiveInt = 300
    """Units in the hidden layer."""
    rate: PositiveFloat = 0.01
    """The learning rate per example."""
    negatives: int = Field(8, ge=1, le=63)
    """Random middle words to rank below each true one."""


class PretrainedOptions(SubwordOptions):
    """The options of `pretrained`."""

    path: Path
    """word2vec text or binary, GloVe text, or fastText .vec or .bin. It may be gzipped."""


@hookimpl
def nerfw_embeddings() -> list[Component]:
    return [
        Component(
            "svd",
            "Vectors made for tagging, from context counts and spelling. The fastest to train.",
            f"{__name__}.svd:Svd",
            SvdOptions,
        ),
        Component(
            "word2vec",
            "CBOW or skip-gram vectors, trained by gensim.",
            f"{__name__}.word2vec:Word2Vec",
            Word2VecOptions,
            default_for="embed",
        ),
        Component(
            "fasttext",
            "Vectors of words and their character n-grams, trained by gensim.",
            f"{__name__}.word2vec:FastText",
            FastTextOptions,
        ),
        Component(
            "glove",
            "Vectors fitted to the logarithms of co-occurrence counts.",
            f"{__name__}.glove:Glove",
            GloveOptions,
        ),
        Component(
            "ranking",
            "Collobert and Weston's vectors, which rank true windows above false ones.",
            f"{__name__}.ranking:Ranking",
            RankingOptions,
        ),
        Component(
            "pretrained",
            "Vectors from a word2vec, GloVe or fastText file.",
            f"{__name__}.pretrained:Pretrained",
            PretrainedOptions,
        ),
    ]
