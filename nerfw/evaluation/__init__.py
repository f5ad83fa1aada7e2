"""Scoring, statistics and error analysis."""

from nerfw.evaluation.counts import Counts
from nerfw.evaluation.scores import EntityScores
from nerfw.evaluation.scoring import evaluate, score
from nerfw.report.tables import Table

__all__ = ["Counts", "EntityScores", "Table", "evaluate", "score"]
