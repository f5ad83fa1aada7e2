"""Why a model is wrong."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from nerfw.data import Document, PathName
from nerfw.evaluation.calibration import Calibration
from nerfw.evaluation.charts import Chart, calibration_chart, word_chart
from nerfw.evaluation.errors import Error, cause_table, example_table, find_errors
from nerfw.evaluation.pairing import Pair, annotated_only, pair_up, predict
from nerfw.evaluation.scores import STRICT, Scores, find_scorer, match, score_pairs
from nerfw.evaluation.tables import Table, Tabular
from nerfw.evaluation.vocabulary import Tagging, confusion_table, entity_table, token_table
from nerfw.plugin.embeddings import Vectors

if TYPE_CHECKING:
    from nerfw.model import Model
    from nerfw.pipeline import Pipeline

_PLOTTED_WORDS = 60


@dataclass(frozen=True, repr=False)
class Analysis(Tabular):
    """All of it is by strict matching."""

    scores: Scores
    errors: Sequence[Error]
    tokens: Table
    entities: Table | None
    """None without the training documents."""
    confusion: Table
    calibration: Calibration | None
    vector_charts: Sequence[Chart]

    @property
    def unseen_share(self) -> float | None:
        """The share of the correct entities that were never an entity in training."""
        return self.entities.records()[0]["unseen %"] if self.entities else None

    def details(self) -> list[Table]:
        calibration = self.calibration.table() if self.calibration else None
        tables = [
            cause_table(self.errors),
            example_table(self.errors),
            self.tokens,
            self.entities,
            self.confusion,
            calibration,
        ]
        return [table for table in tables if table]

    def tables(self) -> list[Table]:
        return self.scores.tables() + self.details()

    def charts(self) -> list[Chart]:
        calibration = [calibration_chart(self.calibration)] if self.calibration else []
        return [*calibration, *self.vector_charts]

    def to_dict(self) -> dict[str, Any]:
        return self.scores.to_dict() | {
            "unseen_share": self.unseen_share,
            "ece": self.calibration.ece if self.calibration else None,
            "tables": {table.title: table.records() for table in self.tables()},
        }

    def save(self, path: PathName, title: str = "Error analysis") -> None:
        """Write the HTML report. It quotes the notes."""
        from nerfw.evaluation.report import write_report

        write_report(path, title, [self])


def analyze(
    model: "Model", documents: Iterable[Document], *, train: Iterable[Document] | None = None
) -> Analysis:
    """Tag annotated documents and explain the errors. `train` is what the model learned from."""
    pipeline = model.pipeline
    seen = None if train is None else annotated_only(train, "training data")
    vectors = pipeline.used_vectors
    return _analysis(predict(model, documents), seen, pipeline, vectors)


def analyze_predictions(
    gold: Iterable[Document],
    predicted: Iterable[Document],
    *,
    pipeline: "Pipeline",
    train: Iterable[Document] | None = None,
    vectors: Vectors | None = None,
) -> Analysis:
    """The same without a model. The pipeline gives the tokens, and need not be trained."""
    seen = None if train is None else annotated_only(train, "training data")
    return _analysis(pair_up(gold, predicted), seen, pipeline, vectors)


def _analysis(
    pairs: Sequence[Pair],
    train: Sequence[Document] | None,
    pipeline: "Pipeline",
    vectors: Vectors | None,
) -> Analysis:
    scorer = find_scorer(STRICT, pipeline.registry)
    outcomes = [match(*pair, scorer) for pair in pairs]
    batch = pipeline.batch([gold for gold, _ in pairs], [vectors.layer] if vectors else [])
    gold, predicted = Tagging(batch), Tagging(batch, [tagged for _, tagged in pairs])
    seen = Tagging(pipeline.batch(train, [])) if train else None
    errors, confidences = [], []
    for (document, tagged), outcome in zip(pairs, outcomes, strict=True):
        errors += find_errors(document, tagged, outcome)
        right = {entity.key for entity in outcome.true_positives}
        confidences += [(entity.score, entity.key in right) for entity in tagged.entities]
    by_outcome = {
        name: Tagging(batch, list(map(Document.with_entities, batch.documents, entities)))
        for name, entities in zip(("TP", "FP", "FN"), zip(*outcomes, strict=True), strict=True)
    }
    return Analysis(
        score_pairs(pairs, STRICT, pipeline.registry),
        errors,
        token_table(gold, predicted, seen, vectors),
        entity_table(by_outcome, seen) if seen else None,
        confusion_table(gold, predicted),
        Calibration.of(confidences),
        list(_vector_charts(gold, vectors)) if vectors else [],
    )


def _vector_charts(gold: Tagging, vectors: Vectors) -> Iterator[Chart]:
    """The commonest one-word entities, on the first two principal components of their vectors."""
    single = {(phrase[0], label) for phrase, label in gold.phrases if len(phrase) == 1}
    for layer, source in vectors.sources.items():
        tokens = zip(gold.batch.layer(layer).strings(), gold.words, gold.labels, strict=True)
        tally = Counter(
            (value, label)
            for value, word, labels in tokens
            for label in sorted(labels)
            if (word, label) in single
        )
        ranked = [point for point, _ in tally.most_common()]
        known = source.vocabulary.find([value for value, _ in ranked]) >= 0
        points = list(compress(ranked, known))[:_PLOTTED_WORDS]
        if min(len(points), source.dim) > 2:
            matrix = source.lookup([value for value, _ in points])
            across, up = np.linalg.svd(matrix - matrix.mean(axis=0)).U.T[:2].tolist()
            placed = [(*point, x, y) for point, x, y in zip(points, across, up, strict=True)]
            yield word_chart(f"Vectors of frequent entity {layer}s (PCA)", placed)
