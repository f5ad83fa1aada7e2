"""Taggers."""

from nerfw.plugin import Component, hookimpl
from nerfw_plugins.taggers.crf import CrfOptions


@hookimpl
def nerfw_taggers() -> list[Component]:
    return [
        Component(
            "crf",
            "Linear-chain CRF over the recipe's features",
            f"{__name__}.crf.tagger:Crf",
            CrfOptions,
        ),
    ]
