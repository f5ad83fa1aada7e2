"""The chain tagger under its four names, and its members."""

from nerfw.plugin import Component, hookimpl
from nerfw_plugins.taggers.chain import (
    BiLSTMCrfOptions,
    ChainOptions,
    CrfOptions,
    TransformerOptions,
)
from nerfw_plugins.taggers.crf import LinearOptions, WindowNetworkOptions
from nerfw_plugins.taggers.neural.options import BiLSTMOptions
from nerfw_plugins.taggers.transformer import DownloadOptions, EncoderOptions

_TRANSFORMERS = "torch", "torchcrf", "transformers"


@hookimpl
def nerfw_taggers() -> list[Component]:
    return [
        Component(
            "chain",
            "A linear-chain CRF over the mixed scores of any members",
            f"{__name__}.chain.tagger:ChainTagger",
            ChainOptions,
        ),
        Component(
            "crf",
            "Linear-chain CRF over the recipe's features",
            f"{__name__}.chain.presets:Crf",
            CrfOptions,
            state_version=2,
        ),
        Component(
            "bilstm-crf",
            "A character BiLSTM, a word BiLSTM and a CRF, over any vectors and features",
            f"{__name__}.chain.presets:BiLSTMCrf",
            BiLSTMCrfOptions,
            extra="neural",
            state_version=2,
        ),
        Component(
            "transformer",
            "A fine-tuned Hugging Face encoder, joined by a CRF if the recipe has features",
            f"{__name__}.chain.presets:Transformer",
            TransformerOptions,
            requires=_TRANSFORMERS,
            extra="transformer",
            state_version=2,
        ),
    ]


@hookimpl
def nerfw_members() -> list[Component]:
    return [
        Component(
            "linear",
            "A weight for each feature and tag",
            f"{__name__}.crf.linear:LinearMember",
            LinearOptions,
        ),
        Component(
            "window",
            "A hidden layer over the vectors and spelling of a token and its two neighbours",
            f"{__name__}.crf.window:WindowMember",
            WindowNetworkOptions,
        ),
        Component(
            "bilstm",
            "A character BiLSTM and a word BiLSTM, over any vectors and features",
            f"{__name__}.neural.bilstm:BiLSTMMember",
            BiLSTMOptions,
            extra="neural",
        ),
        Component(
            "encoder",
            "A fine-tuned Hugging Face encoder",
            f"{__name__}.transformer.member:EncoderMember",
            EncoderOptions,
            requires=_TRANSFORMERS,
            extra="transformer",
        ),
    ]


@hookimpl
def nerfw_resources() -> list[Component]:
    return [
        Component(
            "encoder",
            "A Hugging Face encoder for the transformer tagger",
            f"{__name__}.transformer.encoders:download",
            DownloadOptions,
            requires=("torch", "transformers"),
            extra="transformer",
        )
    ]
