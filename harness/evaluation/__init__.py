"""Scoring an output against gold, and all that follows from the aligned words."""

from harness.evaluation.columns import Columns
from harness.evaluation.counts import METRICS, Counts, Rules, Scores, Scoring
from harness.evaluation.scoring import evaluate, read_valid, score, score_files
from harness.evaluation.trees import check_tree
from harness.evaluation.words import Evaluation

__all__ = [
    "METRICS",
    "Columns",
    "Counts",
    "Evaluation",
    "Rules",
    "Scores",
    "Scoring",
    "check_tree",
    "evaluate",
    "read_valid",
    "score",
    "score_files",
]
