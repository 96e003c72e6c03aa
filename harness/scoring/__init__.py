"""The metrics of the CoNLL 2018 shared task, and plain attachment scores on gold words."""

from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path

from conllu import TokenList

from harness.errors import HarnessError
from harness.scoring import metrics
from harness.scoring.alignment import Alignment
from harness.scoring.counts import METRICS, Counts, Scores, Scoring
from harness.scoring.enhanced import enhanced_counts
from harness.scoring.labels import merged_labels, warn_about_labels
from harness.scoring.lenient import mend, penalise
from harness.scoring.logs import log
from harness.scoring.salvage import check_sentences
from harness.scoring.trees import check_tree
from ud_treebanks import conllu
from ud_treebanks.errors import DataError
from ud_treebanks.files import open_data

__all__ = [
    "METRICS",
    "Counts",
    "Scores",
    "Scoring",
    "check_tree",
    "score",
    "score_alignment",
    "score_files",
    "score_output",
]

_COUNTERS = {"conll18": metrics.conll18, "attachment": metrics.attachment}


def score(
    gold: Iterable[TokenList],
    system: Iterable[TokenList],
    scoring: Scoring = "conll18",
    names: tuple[str, str] = ("gold", "system"),
    enhanced: bool = False,
    warn: bool = False,
) -> Scores:
    """Score sentences. A side that is invalid raises a HarnessError under its name in `names`.

    `enhanced` adds ELAS and EULAS. `warn` logs a warning about labels that look like mistakes.
    """
    alignment = Alignment.of(gold, system, scoring, names)
    if warn:
        warn_about_labels(alignment.gold, alignment.system, scoring == "conll18")
    return score_alignment(alignment, scoring, enhanced)


def score_alignment(alignment: Alignment, scoring: Scoring, enhanced: bool = False) -> Scores:
    scores = _COUNTERS[scoring](alignment)
    if enhanced:
        scores.by_sentence |= enhanced_counts(alignment)
        if not scores["ELAS"].gold:
            scores.notes.append("The gold file has no DEPS, so ELAS and EULAS mean nothing.")
        elif not scores["ELAS"].system:
            scores.notes.append("The output has no DEPS, so its ELAS and EULAS are 0.")
    if scoring == "conll18":
        scores.notes += merged_labels(alignment.gold, alignment.system)
    penalise(scores, alignment)
    return scores


def score_files(
    gold: str | PathLike[str],
    system: str | PathLike[str],
    scoring: Scoring = "conll18",
    enhanced: bool = False,
    lenient: bool = False,
) -> Scores:
    """Score two CoNLL-U files, and log a warning about labels that look like mistakes.

    With `lenient`, a broken sentence counts as wrong, where the official rules refuse the file.
    """
    names = str(gold), str(system)
    if lenient:
        sentences = conllu.read(names[0])
        check_sentences(sentences, names[0], scoring, enhanced)
        return score_output(sentences, Path(system), scoring, names, enhanced, lenient)[1]
    scores = score(_stream(names[0]), _stream(names[1]), scoring, names, enhanced, warn=True)
    return _official(scores, names[1])


def score_output(
    gold: Sequence[TokenList],
    path: Path,
    scoring: Scoring,
    names: tuple[str, str],
    enhanced: bool = False,
    lenient: bool = False,
) -> tuple[list[TokenList], Scores]:
    """Score a file against valid gold. From the sentences given, `score` gets the same counts."""
    try:
        sentences = conllu.read(path, names[1])
        scores = score(gold, sentences, scoring, names, enhanced, warn=True)
    except (HarnessError, DataError) as fault:
        if not lenient:
            raise
        log.warning("the official rules refuse %s", fault)
        with open_data(path) as file:
            sentences = mend(gold, conllu.standard_lines(file, names[1]), scoring, enhanced)
        scores = score(gold, sentences, scoring, names, enhanced, warn=True)
    return sentences, scores if lenient else _official(scores, names[1])


def _stream(path: str) -> Iterator[TokenList]:
    with Path(path).open("rb") as file:
        yield from conllu.stream(file, path)


def _official(scores: Scores, name: str) -> Scores:
    if not scores.official:
        raise HarnessError(f"{name}: lenient scoring has mended this file; score it with --lenient")
    return scores
