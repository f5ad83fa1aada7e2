"""What a study ran, in words and sizes, for its summary."""

from collections.abc import Sequence
from statistics import fmean

from nerfw.config import Config
from nerfw.data import Document
from nerfw.experiments.cells import Cell
from nerfw.experiments.plan import Plan
from nerfw.experiments.rows import Row
from nerfw.experiments.sources import short_name
from nerfw.experiments.summary import Description, SavedCorpus

_REPRESENTATIONS = ("embeddings", "lemma_embeddings", "combiner", "clusters")


def describe_corpora(plan: Plan) -> list[SavedCorpus]:
    corpora = []
    for source, places in plan.corpus.places.items():
        documents = plan.corpus.select(places)
        words = sum(len(document.text.split()) for document in documents)
        size = len(documents), words, _entities(documents)
        corpora.append(SavedCorpus(source.role, source.name, *size))
    for paths in plan.study.data.unlabelled.values():
        names = (short_name(path) for path in paths if path in plan.used_texts)
        corpora += [SavedCorpus("unlabelled", name) for name in names]
    return corpora


def describe_row(plan: Plan, row: Row, cells: Sequence[Cell]) -> Description:
    """`cells` are the row's final ones."""
    config, slots = cells[0].setup.config, cells[0].setup.identity["order"]
    trained_on = [plan.corpus.select(cell.split.train) for cell in cells]
    return Description(
        config.language.code,
        ", ".join(_uses(config, slots, "tagger", "scheme")),
        [slot.removeprefix("features.") for slot in slots if slot.startswith("features.")],
        _uses(config, slots, *_REPRESENTATIONS),
        list(config.stages),
        [source.name for source in plan.corpus.training_sources(row.data)],
        round(fmean(map(len, trained_on))),
        round(fmean(map(_entities, trained_on))),
    )


def _uses(config: Config, filled: Sequence[str], *slots: str) -> list[str]:
    return [choice.use for slot in slots if slot in filled and (choice := config.choice(slot))]


def _entities(documents: Sequence[Document]) -> int:
    return sum(len(document.entities) for document in documents)
