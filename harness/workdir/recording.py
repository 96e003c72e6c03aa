"""Scoring a prediction, and storing it with its result."""

import logging
import shutil
from datetime import UTC, datetime
from pathlib import Path

from conllu import TokenList

from harness.annotation import describe
from harness.errors import HarnessError
from harness.evaluation import Evaluation, Rules, check_tree, evaluate, score
from harness.evaluation.counts import asks_enhanced
from harness.workdir.evaluations import DamagedOutputError, evaluation_of, keep_evaluation
from harness.workdir.results import Result
from harness.workdir.workdir import Workdir, has_content
from ud_treebanks import conllu
from ud_treebanks.fetch import DataFile
from ud_treebanks.files import atomic_write, blob_id

log = logging.getLogger(__name__)


def record_prediction(
    store: Workdir, result: Result, sentences: list[TokenList], test: DataFile
) -> Result:
    """Score a prediction, and store it with its gold file and the completed `result`."""
    keep_gold(store, result, test)
    earlier = store.result(result)
    if earlier and is_intact(store, earlier):
        _protect(store, earlier, result, sentences)
    keep_prediction(store, result, conllu.dumps(sentences).encode())
    _check_trees(result, sentences)
    rules = Rules(result.scoring, asks_enhanced(result.task_metrics))
    evaluation = evaluate(test.path, store.prediction(result), rules, warn=True)
    result.finished = now()
    return add_scores(store, result, evaluation)


def _check_trees(result: Result, sentences: list[TokenList]) -> None:
    if result.scoring == "conll18":
        for number, sentence in enumerate(sentences, 1):
            if fault := check_tree(sentence):
                raise HarnessError(f"{describe(sentence, number)} is not a tree: {fault}.")


def _protect(store: Workdir, earlier: Result, result: Result, sentences: list[TokenList]) -> None:
    """A rerun takes a good result's place only if it is valid, and then the old one is kept."""
    same_output = store.prediction(earlier).read_bytes() == conllu.dumps(sentences).encode()
    if same_output and earlier.gold_source == result.gold_source:
        return
    _check_trees(result, sentences)
    gold = conllu.read(store.gold(result))
    score(gold, sentences, result.scoring, enhanced=asks_enhanced(result.task_metrics))
    store.keep_as_outdated(earlier, "it was run again with other data or models")
    log.warning(
        "%s on %s had a result from other data or models. It is kept as outdated.",
        *(result.system, result.treebank),
    )


def is_intact(store: Workdir, result: Result) -> bool:
    """Whether a result's prediction is the one that was scored."""
    if result.status != "ok":
        return False
    path = store.prediction(result)
    if result.prediction_hash:
        return has_content(path, result.prediction_hash)
    # An earlier release recorded no hash, so the prediction must give the recorded counts.
    try:
        evaluation_of(store, result)
    except DamagedOutputError:
        return False
    return result.prediction_bytes in (None, path.stat().st_size)


def keep_gold(store: Workdir, result: Result, test: DataFile) -> None:
    test.check_unchanged()
    result.data["test"] = test.sha1
    keep_copy(test.path, store.gold(result), test.sha1)


def keep_copy(original: Path, path: Path, sha1: str) -> None:
    if not has_content(path, sha1):
        with atomic_write(path) as draft:
            shutil.copyfile(original, draft)


def keep_prediction(store: Workdir, result: Result, content: bytes) -> None:
    path = store.prediction(result)
    result.prediction_bytes = len(content)
    if not (path.exists() and path.read_bytes() == content):
        _keep_if_edited(store, result)
        with atomic_write(path) as draft:
            draft.write_bytes(content)
            store.remove_result(result)  # The old counts must never stand beside a new prediction.
    result.prediction_hash = blob_id(path)


def _keep_if_edited(store: Workdir, result: Result) -> None:
    """A changed prediction may be someone's corrections, and not damage."""
    path, earlier = store.prediction(result), store.result(result)
    if path.exists() and earlier and earlier.status == "ok" and not is_intact(store, earlier):
        sha1 = blob_id(path)
        keep_copy(path, store.output(sha1), sha1)
        log.warning(
            "%s was changed, and is made again. It is kept as %s.", path, store.output(sha1)
        )


def add_scores(store: Workdir, result: Result, evaluation: Evaluation) -> Result:
    scores = evaluation.scores
    result.counts, result.sentences = dict(scores), evaluation.system.sentences
    result.non_trees = scores.non_trees
    keep_evaluation(store, result, evaluation)
    result.notes = list(dict.fromkeys([*result.notes, *scores.notes]))
    store.add_result(result)
    return result


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")
