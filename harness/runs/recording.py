"""Scoring a prediction, and storing it with its result."""

import shutil
from datetime import UTC, datetime
from pathlib import Path

from conllu import TokenList

from harness.annotation import describe
from harness.errors import HarnessError
from harness.runs.results import Result
from harness.runs.workdir import Workdir
from harness.scoring import Scores, check_tree, score_files
from harness.scoring.counts import asks_enhanced
from ud_treebanks import conllu
from ud_treebanks.fetch import DataFile
from ud_treebanks.files import aside, has_blob_id


def record_prediction(
    store: Workdir, result: Result, sentences: list[TokenList], test: DataFile
) -> Result:
    """Score a prediction, and store it with its gold file and the completed `result`."""
    keep_gold(store, result, test)
    keep_prediction(store, result, sentences)
    if result.scoring == "conll18":
        for number, sentence in enumerate(sentences, 1):
            if fault := check_tree(sentence):
                raise HarnessError(f"{describe(sentence, number)} is not a tree: {fault}.")
    enhanced = asks_enhanced(result.task_metrics)
    scores = score_files(test.path, store.prediction(result), result.scoring, enhanced)
    result.finished = now()
    return add_scores(store, result, scores)


def keep_gold(store: Workdir, result: Result, test: DataFile) -> None:
    test.check_unchanged()
    result.data["test"] = test.sha1
    keep_copy(test.path, store.gold(result), test.sha1)


def keep_copy(original: Path, path: Path, sha1: str) -> None:
    if not has_blob_id(path, sha1):
        with aside(path) as draft:
            shutil.copyfile(original, draft)


def keep_prediction(store: Workdir, result: Result, sentences: list[TokenList]) -> None:
    path, content = store.prediction(result), conllu.dumps(sentences).encode()
    result.sentences, result.prediction_bytes = len(sentences), len(content)
    if not (path.exists() and path.read_bytes() == content):
        with aside(path) as draft:
            draft.write_bytes(content)
            store.remove_result(result)  # The old counts must never stand beside a new prediction.


def add_scores(store: Workdir, result: Result, scores: Scores) -> Result:
    result.counts = dict(scores)
    result.non_trees = scores.non_trees
    result.notes = [*result.notes, *scores.notes]
    store.add_result(result)
    return result


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")
