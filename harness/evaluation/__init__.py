"""Scoring an output against gold, and all that follows from the aligned words."""

from harness.evaluation.columns import Columns
from harness.evaluation.counts import Counts, Rules, Scores
from harness.evaluation.scoring import evaluate, read_valid, score
from harness.evaluation.trees import check_tree
from harness.evaluation.words import Evaluation
from ud_treebanks.conditions import METRICS, Scoring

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
]
