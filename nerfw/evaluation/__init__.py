"""Scoring, statistics, error analysis and their reports."""

from nerfw.evaluation.scores import Counts, Scores, evaluate, score
from nerfw.evaluation.tables import Table

__all__ = ["Counts", "Scores", "Table", "evaluate", "score"]
