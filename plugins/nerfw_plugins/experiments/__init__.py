"""Shipped studies, which lack only the paths of data."""

from pathlib import Path

from nerfw.plugin import Component, hookimpl

_SUMMARIES = {
    "learning-curve": "Whether more annotation is worth it: F1 by the amount of training data",
    "wu2015": "Wu et al. 2015: embeddings and Brown clusters as features of a CRF",
    "weegar2019": "Weegar et al. 2019: sources of embeddings for a BiLSTM-CRF",
}


@hookimpl
def nerfw_experiments() -> list[Component]:
    folder = Path(__file__).parent
    return [Component(name, text, folder / f"{name}.toml") for name, text in _SUMMARIES.items()]
