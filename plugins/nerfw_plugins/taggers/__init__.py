"""Taggers."""

from nerfw.plugin import Component, hookimpl
from nerfw_plugins.taggers.crf import CrfOptions
from nerfw_plugins.taggers.neural.options import BILSTM_CRF
from nerfw_plugins.taggers.transformer import ENCODER, TRANSFORMER


@hookimpl
def nerfw_taggers() -> list[Component]:
    return [
        Component(
            "crf",
            "Linear-chain CRF over the recipe's features",
            f"{__name__}.crf.tagger:Crf",
            CrfOptions,
        ),
        BILSTM_CRF,
        TRANSFORMER,
    ]


@hookimpl
def nerfw_resources() -> list[Component]:
    return [ENCODER]
