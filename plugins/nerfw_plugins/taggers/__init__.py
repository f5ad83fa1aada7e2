"""Taggers."""

from nerfw.plugin import Component, hookimpl
from nerfw_plugins.taggers.crf import CrfOptions
from nerfw_plugins.taggers.neural.options import BILSTM_CRF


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
    ]
