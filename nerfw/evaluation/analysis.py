"""Why a model is wrong."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from nerfw.data import Document, PathName
from nerfw.evaluation.attributes import mistake_table
from nerfw.evaluation.calibration import Calibration
from nerfw.evaluation.errors import (
    CAUSES,
    Error,
    cause_table,
    example_table,
    find_errors,
    in_context,
)
from nerfw.evaluation.pairing import Pair, annotated_only, judged, pair_up, predict
from nerfw.evaluation.scores import STRICT, EntityScores
from nerfw.evaluation.scoring import check_labels, find_scorer, match, score_pairs, trained_on
from nerfw.evaluation.vocabulary import TokenTags, confusion_table, entity_table, token_table
from nerfw.highlight import colour
from nerfw.plugin.embeddings import Vectors
from nerfw.report.scatter import scatter_chart
from nerfw.report.svg import Chart
from nerfw.report.tables import Table, Tabular

if TYPE_CHECKING:
    from nerfw.model import Model
    from nerfw.pipeline import Pipeline

_PLOTTED_WORDS = 60


@dataclass(frozen=True, repr=False)
class Analysis(Tabular):
    """Scores, errors and their causes. All of it is by strict matching."""

    causes: ClassVar = CAUSES

    scores: EntityScores
    errors: Sequence[Error]
    """Each has `gold`, `predicted`, `cause` and `document`."""
    tokens: Table
    """Words that were right or wrong, by whether training and the vectors knew them."""
    entities: Table | None
    """The same for entities. None without the training documents."""
    confusion: Table
    """Gold tags against predicted ones."""
    calibration: Calibration | None
    """How well scores match precision. None if no prediction has a score."""
    vector_charts: Sequence[Chart]
    """The commonest entity words, by their vectors."""
    attribute_errors: Table
    """The commonest wrong attributes and codes."""
    subject: str = ""
    """Whose errors these are, for the headings of a report that has several systems."""

    @property
    def unseen_share(self) -> float | None:
        """The share of the correct entities that were never an entity in training."""
        return self.entities.records()[0]["unseen %"] if self.entities else None

    def details(self) -> list[Table]:
        """Every table but the scores."""
        calibration = self.calibration.table() if self.calibration else None
        tables = [
            cause_table(self.errors),
            example_table(self.errors),
            self.attribute_errors if self.attribute_errors.rows else None,
            self.tokens,
            self.entities,
            self.confusion,
            calibration,
        ]
        return [table for table in tables if table]

    def tables(self) -> list[Table]:
        return self.scores.tables() + self.details()

    def charts(self) -> list[Chart]:
        """The calibration and the vectors."""
        calibration = [self.calibration.chart()] if self.calibration else []
        return [*calibration, *self.vector_charts]

    def errors_in_context(self) -> Iterator[tuple[Error, list[str]]]:
        """Each error with two excerpts in HTML: the gold, and what was found."""
        return in_context(self.errors)

    def to_dict(self) -> dict[str, Any]:
        return self.scores.to_dict() | {
            "unseen_share": self.unseen_share,
            "ece": self.calibration.ece if self.calibration else None,
            "tables": {table.title: table.records() for table in self.tables()},
        }

    def save(self, path: PathName, title: str = "Error analysis") -> None:
        """Write the HTML report. It quotes the notes."""
        from nerfw.report.pages import write_page

        write_page(Path(path), "report.html", title=title, results=[], analysis=self)


def analyze(
    model: "Model", documents: Iterable[Document], *, train: Iterable[Document] | None = None
) -> Analysis:
    """Tag annotated documents and explain the errors. `train` is what the model learned from."""
    pipeline = model.pipeline
    seen = None if train is None else annotated_only(train, "training data")
    vectors = pipeline.used_vectors
    gold = annotated_only(documents)
    check_labels(model.labels, gold, [find_scorer(STRICT, pipeline.registry)])
    analysis = _analysis(predict(model, gold), seen, pipeline, vectors)
    return replace(analysis, scores=replace(analysis.scores, trained_on=trained_on(model, gold)))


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
    scores = score_pairs(pairs, STRICT, pipeline.registry)
    pairs = [(gold, judged(gold, tagged)) for gold, tagged in pairs]
    outcomes = [match(*pair, scorer) for pair in pairs]
    batch = pipeline.batch([gold for gold, _ in pairs], [vectors.layer] if vectors else [])
    gold, predicted = TokenTags(batch), TokenTags(batch, [tagged for _, tagged in pairs])
    seen = TokenTags(pipeline.batch(train, [])) if train else None
    errors, confidences = [], []
    for (document, tagged), outcome in zip(pairs, outcomes, strict=True):
        errors += find_errors(document, tagged, outcome)
        right = {entity.key for entity in outcome.true_positives}
        confidences += [(entity.score, entity.key in right) for entity in tagged.entities]
    by_outcome = {
        name: TokenTags(batch, list(map(Document.with_entities, batch.documents, entities)))
        for name, entities in zip(("TP", "FP", "FN"), zip(*outcomes, strict=True), strict=True)
    }
    return Analysis(
        scores,
        errors,
        token_table(gold, predicted, seen, vectors),
        entity_table(by_outcome, seen) if seen else None,
        confusion_table(gold, predicted),
        Calibration.of(confidences),
        list(_vector_charts(gold, vectors)) if vectors else [],
        mistake_table(pairs),
    )


def _vector_charts(gold: TokenTags, vectors: Vectors) -> Iterator[Chart]:
    """The commonest one-word entities, on the first two principal components of their vectors."""
    single = {(phrase[0], label) for phrase, label in gold.phrases if len(phrase) == 1}
    for layer, source in vectors.sources.items():
        tokens = zip(gold.batch.layer(layer).strings(), gold.words, gold.tags, strict=True)
        tally = Counter(
            (value, label)
            for value, word, tags in tokens
            for label, _ in sorted(tags)
            if (word, label) in single
        )
        ranked = [point for point, _ in tally.most_common()]
        known = source.vocabulary.find([value for value, _ in ranked]) >= 0
        points = list(compress(ranked, known))[:_PLOTTED_WORDS]
        if min(len(points), source.dim) > 2:
            words, labels = zip(*points, strict=True)
            colours = {label: colour(label) for label in sorted(labels)}
            title = f"Vectors of frequent entity {layer}s (PCA)"
            yield scatter_chart(title, words, source.lookup(words), labels, colours)
