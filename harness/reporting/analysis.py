"""Error analysis of stored predictions, as the plain data that `reports` draws."""

import pandas as pd

from harness.analysis.errors import analyses
from harness.runs.workdir import Workdir
from ud_reports.figures.errors import Errors

SENTENCES = 3
MAX_WORDS = 20  # What fits the width of a page.


def analyse(store: Workdir, runs: pd.DataFrame) -> Errors | None:
    """Analyse runs on one treebank. Any whose output is lost or changed is left out."""
    each = list(analyses(store, list(runs["result"])))
    if not (found := [analysis for analysis in each if analysis]):
        return None
    return Errors(
        runs.loc[[analysis is not None for analysis in each]],
        [analysis.by_relation() for analysis in found],
        [analysis.by_arc_length() for analysis in found],
        [analysis.by_sentence_length() for analysis in found],
        [analysis.confusions() for analysis in found],
        found[0].differences(found[1] if found[1:] else None, SENTENCES, MAX_WORDS),
    )
