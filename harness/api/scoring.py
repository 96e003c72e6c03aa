"""Scoring one file against another."""

from harness.api.arguments import Name
from harness.api.checking import checked
from harness.evaluation import Scores, score_files
from ud_treebanks.conditions import Scoring


@checked
def score(
    gold: Name,
    system: Name,
    *,
    scoring: Scoring = "conll18",
    enhanced: bool = False,
    lenient: bool = False,
) -> Scores:
    """Score two CoNLL-U files. `score(gold, system)["LAS"].f1` is in percent."""
    return score_files(gold, system, scoring, enhanced, lenient)
