"""Scoring, statistics and error analysis."""

from nerfw.evaluation.scores import EntityScores
from nerfw.evaluation.scoring import evaluate, score

__all__ = ["EntityScores", "evaluate", "score"]
