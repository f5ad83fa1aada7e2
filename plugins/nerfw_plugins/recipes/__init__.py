"""Shipped recipes. One that is named after a tagger holds that tagger's defaults."""

from pathlib import Path

from nerfw.plugin import Component, hookimpl

_SUMMARIES = {
    "default": "What every other recipe starts from",
    "crf": "The CRF with its features, and what it learns from unlabelled text",
    "chain": "The CRF's members and features, for you to add other members to",
    "bilstm-crf": "The BiLSTM-CRF, with features beside its characters and vectors",
    "transformer": "A fine-tuned encoder, joined by the CRF with its features",
    "fast": "For speed, with no extra and no download: the CRF",
    "balanced": "For a high F1 with no download: a BiLSTM, pretrained on your text, with the CRF",
    "accurate": "For the highest F1: the transformer tagger, with all of its encoder's layers",
}


@hookimpl
def nerfw_recipes() -> list[Component]:
    folder = Path(__file__).parent
    return [Component(name, text, folder / f"{name}.toml") for name, text in _SUMMARIES.items()]
