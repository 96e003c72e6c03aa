"""The `Evaluation` of a stored result, which the work directory's cache keeps once it is made."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from harness.errors import HarnessError
from harness.evaluation import Columns, Evaluation, Rules, evaluate, read_valid, storage
from harness.evaluation.counts import asks_enhanced
from harness.workdir.results import Result
from ud_treebanks.errors import DataError
from ud_treebanks.files import atomic_write, blob_id

if TYPE_CHECKING:
    from harness.workdir.workdir import Workdir


class DamagedOutputError(HarnessError):
    """A result's stored files are no longer those that it was made from."""


def evaluation_of(store: "Workdir", result: Result) -> Evaluation:
    """The aligned words of a result that did not fail. Its files and its counts are checked."""
    rules = rules_of(result)
    try:
        path, output_hash = checked_output(store, result)
        # The check covers gold only if the result has a hash of its prediction.
        gold_hash = result.data["test"] if result.prediction_hash else blob_id(store.gold(result))
        gold = _read_gold(store.gold(result), gold_hash, rules)
        key = storage.cache_key(gold_hash, output_hash, rules)
        evaluation = None
        with suppress(OSError):
            evaluation = storage.from_bytes(_cached(store, key).read_bytes(), key, gold, rules)
        if not evaluation:
            evaluation = evaluate(gold, path, rules)
            _write(store, key, evaluation)
    except (FileNotFoundError, DataError, HarnessError) as error:
        raise DamagedOutputError(str(error)) from error
    for metric, recorded in result.counts.items():
        if evaluation.scores[metric].f1 != recorded.f1:
            raise DamagedOutputError(f"its {metric} is no longer the one that was recorded")
    return evaluation


def keep_evaluation(store: "Workdir", result: Result, evaluation: Evaluation) -> None:
    """Cache what a result has just been scored from, which spares its first report the work."""
    output_hash = result.data.get("output") or result.prediction_hash or ""
    _write(store, storage.cache_key(result.data["test"], output_hash, evaluation.rules), evaluation)


def rules_of(result: Result) -> Rules:
    return Rules(result.scoring, asks_enhanced(result.counts), result.lenient)


def checked_output(store: "Workdir", result: Result) -> tuple[Path, str]:
    """The file that was scored, and its hash. That of a repaired output is the original."""
    store.check(result)
    if "output" not in result.data:
        path = store.prediction(result)
        return path, result.prediction_hash or blob_id(path)
    path = store.output(result.data["output"])
    if blob_id(path) != result.data["output"]:
        raise HarnessError(f"{path} has been changed")
    return path, result.data["output"]


@lru_cache(maxsize=1)
def _read_gold(path: Path, content_hash: str, rules: Rules) -> Columns:
    """Results come treebank by treebank, so each gold file is read once for all its outputs."""
    return read_valid(path, rules)


def _cached(store: "Workdir", key: str) -> Path:
    return store.cache / "evaluations" / key


def _write(store: "Workdir", key: str, evaluation: Evaluation) -> None:
    # A read-only work directory only costs time.
    with suppress(OSError), atomic_write(_cached(store, key)) as temporary:
        temporary.write_bytes(storage.to_bytes(evaluation, key))
