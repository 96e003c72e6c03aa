"""The metrics of the CoNLL 2018 shared task, and plain attachment scores on gold words."""

from collections.abc import Sequence
from os import PathLike

from conllu import TokenList

from harness.scoring import metrics
from harness.scoring.alignment import Alignment
from harness.scoring.counts import METRICS, Counts, Scores, Scoring
from harness.scoring.labels import warn_about_labels
from harness.scoring.trees import check_tree
from ud_treebanks.conllu import read

__all__ = ["METRICS", "Counts", "Scores", "Scoring", "check_tree", "score", "score_files"]

_COUNTERS = {"conll18": metrics.conll18, "attachment": metrics.attachment}


def score(
    gold: Sequence[TokenList],
    system: Sequence[TokenList],
    scoring: Scoring = "conll18",
    names: tuple[str, str] = ("gold", "system"),
) -> Scores:
    """Score sentences. A side that is invalid raises a HarnessError under its name in `names`."""
    alignment = Alignment.of(gold, system, scoring, names)
    return _COUNTERS[scoring](alignment)


def score_files(
    gold: str | PathLike[str], system: str | PathLike[str], scoring: Scoring = "conll18"
) -> Scores:
    """Score two CoNLL-U files, and log a warning about labels that look like mistakes."""
    names = str(gold), str(system)
    alignment = Alignment.of(read(names[0]), read(names[1]), scoring, names)
    warn_about_labels(alignment.gold, alignment.system, scoring == "conll18")
    return _COUNTERS[scoring](alignment)
