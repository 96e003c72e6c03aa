"""Scoring one file against another."""

import os
from pathlib import Path

from harness.api.checking import checked
from harness.evaluation import Scores, score_files
from ud_treebanks.conditions import Scoring

#: Plain types, unlike `arguments.Name`, so that scoring need not wait for pydantic.
File = str | Path | os.PathLike[str]


@checked
def score(
    gold: File,
    system: File,
    *,
    scoring: Scoring = "conll18",
    enhanced: bool = False,
    lenient: bool = False,
) -> Scores:
    """Score two CoNLL-U files. `score(gold, system)["LAS"].f1` is in percent."""
    return score_files(gold, system, scoring, enhanced, lenient)
