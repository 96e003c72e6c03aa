"""Scoring a prediction, and storing it with its result."""

import shutil
from datetime import UTC, datetime

from conllu import TokenList

from harness.annotation import describe
from harness.errors import HarnessError
from harness.runs.results import Result
from harness.runs.workdir import Workdir
from harness.scoring import check_tree, score_files
from ud_treebanks import conllu
from ud_treebanks.fetch import DataFile
from ud_treebanks.files import aside, has_blob_id


def record_prediction(
    store: Workdir, result: Result, sentences: list[TokenList], test: DataFile
) -> Result:
    """Score a prediction, and store it with its gold file and the completed `result`."""
    test.check_unchanged()
    result.data["test"] = test.sha1
    if not has_blob_id(store.gold(result), test.sha1):
        with aside(store.gold(result)) as draft:
            shutil.copyfile(test.path, draft)
    path = store.prediction(result)
    # The old counts must never stand beside the new prediction.
    with aside(path) as draft:
        conllu.write(draft, sentences)
        store.remove_result(result)
    if result.scoring == "conll18":
        for number, sentence in enumerate(sentences, 1):
            if fault := check_tree(sentence):
                raise HarnessError(f"{describe(sentence, number)} is not a tree: {fault}.")
    scores = score_files(test.path, path, result.scoring)
    result.counts = dict(scores)
    result.notes = [*result.notes, *scores.notes]
    result.sentences, result.non_trees = len(sentences), scores.non_trees
    result.prediction_bytes = path.stat().st_size
    result.finished = datetime.now(UTC).isoformat(timespec="seconds")
    store.add_result(result)
    return result
