"""Error analysis of stored predictions, as the plain data that `reports` draws."""

import logging

import pandas as pd

from harness.analysis.errors import Analysis
from harness.analysis.pairing import rescore
from harness.analysis.statistics import intervals
from harness.errors import HarnessError
from harness.runs.results import Result
from harness.runs.workdir import Workdir
from ud_reports.figures.errors import Errors
from ud_treebanks import conllu
from ud_treebanks.errors import DataError

log = logging.getLogger(__name__)

SENTENCES = 3
MAX_WORDS = 20  # What fits the width of the page.


def analyse(store: Workdir, runs: pd.DataFrame) -> Errors | None:
    """Analyse runs on one treebank. Any whose output is lost or changed is left out."""
    first: Result = runs["result"].iloc[0]
    kept, analyses, bounds = [], [], []
    gold = None
    for result in runs["result"]:
        try:
            gold = gold or conllu.read(store.gold(first))
            system = conllu.read(store.prediction(result))
            scores = rescore(result, gold, system, "LAS")
        except (FileNotFoundError, DataError, HarnessError) as error:
            log.warning("%s on %s cannot be analysed: %s", result.system, result.treebank, error)
            kept.append(False)
            continue
        kept.append(True)
        analyses.append(Analysis(gold, system, result.scoring))
        las = intervals(scores)["LAS"]
        bounds.append((las.low, las.high))
    if not (gold and analyses):
        return None
    other = analyses[1] if analyses[1:] else Analysis(gold, gold, first.scoring)
    return Errors(
        runs.loc[kept],
        [analysis.by_relation() for analysis in analyses],
        [analysis.by_arc_length() for analysis in analyses],
        [analysis.by_sentence_length() for analysis in analyses],
        [analysis.confusions() for analysis in analyses],
        bounds,
        analyses[0].differences(other, SENTENCES, MAX_WORDS),
    )
