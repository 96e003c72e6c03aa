"""Error analysis of stored predictions, as the plain data that `reports` draws."""

import pandas as pd

from harness.evaluation import breakdowns
from harness.evaluation.examples import differences
from harness.reporting.outputs import Outputs
from harness.workdir.workdir import Workdir
from ud_reports.figures.errors import Errors

SENTENCES = 3
MAX_WORDS = 20  # What fits the width of a page.


def analyse(store: Workdir, runs: pd.DataFrame) -> Errors | None:
    """Analyse runs on one treebank. Any whose output is lost or changed is left out."""
    each = list(Outputs(store).evaluations(list(runs["result"])))
    if not (found := [evaluation for evaluation in each if evaluation]):
        return None
    analysed = runs.loc[[evaluation is not None for evaluation in each]]
    # Held-out folds of two seeds have the same sentences in another order.
    gold_files = [run.data["test"] for run in analysed["result"]]
    second = found[1] if gold_files[1:2] == gold_files[:1] else None
    return Errors(
        analysed,
        list(map(breakdowns.by_relation, found)),
        list(map(breakdowns.by_arc_length, found)),
        list(map(breakdowns.by_sentence_length, found)),
        list(map(breakdowns.confusions, found)),
        differences(found[0], second, SENTENCES, MAX_WORDS),
    )
