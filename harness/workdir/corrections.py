"""Scoring again the results in which 9ed43b9 may have recorded a wrong figure.

That release counted repeated enhanced edges, dropped those of empty nodes, and let comments set
lenient penalties. Its results are the ones with no hash of their prediction.
"""

import shutil
from contextlib import suppress
from typing import TYPE_CHECKING

from harness.errors import HarnessError
from harness.evaluation import evaluate, read_valid
from harness.evaluation.counts import ENHANCED, asks_enhanced
from harness.workdir.evaluations import checked_output, evaluation_of, rules_of
from harness.workdir.results import Result
from ud_treebanks.errors import DataError
from ud_treebanks.files import atomic_write, blob_id

if TYPE_CHECKING:
    from harness.workdir.workdir import Workdir


def corrected(store: "Workdir", result: Result) -> Result:
    """The result by today's rules. That is stored, if it can be, so the work is done once."""
    at_risk = asks_enhanced(result.counts) or "output" in result.data
    if not at_risk or result.prediction_hash or result.status != "ok" or result.outdated:
        return result
    try:
        new = _scored_again(store, result)
    except (OSError, DataError, HarnessError) as error:
        result.outdated = f"its score may be wrong, and cannot be checked: {error}"
        return result
    with suppress(OSError), store.claim(result.name) as claimed:
        if claimed and store.holds(result):
            if "output" in new.data and "output" not in result.data:
                with atomic_write(store.output(new.data["output"])) as temporary:
                    shutil.copyfile(store.prediction(result), temporary)
            store.add_result(new)
    return new


def _scored_again(store: "Workdir", old: Result) -> Result:
    path, output_hash = checked_output(store, old)
    if "output" not in old.data:
        # With no hash, only its other counts can show that the prediction is intact.
        basic = {metric: counts for metric, counts in old.counts.items() if metric not in ENHANCED}
        evaluation_of(store, old.model_copy(update={"counts": basic}))
    rules = rules_of(old)
    gold = read_valid(store.gold(old), rules)
    new = old.model_copy(deep=True)
    try:
        scores = evaluate(gold, path, rules, f"{old.system}/{old.treebank}.conllu").scores
    except (DataError, HarnessError) as error:
        new.data["output"], new.counts = output_hash, {}
        return new.failed(str(error), old.key)
    if not scores.official:
        new.data["output"] = output_hash
    # Of a trained system's notes, only those on DEPS can have changed.
    kept = [] if old.imported else [note for note in old.notes if "DEPS" not in note]
    new.notes = list(dict.fromkeys([*kept, *scores.notes]))
    new.counts, new.broken_sentences = dict(scores), scores.broken_sentences
    new.prediction_hash = blob_id(store.prediction(old))
    return new
