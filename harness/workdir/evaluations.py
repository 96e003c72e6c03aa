"""The `Evaluation` of a stored result, which the work directory's cache keeps once it is made."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from harness.errors import HarnessError
from harness.evaluation import Columns, Evaluation, Rules, evaluate, read_valid, storage
from harness.evaluation.counts import asks_enhanced
from harness.files import has_content
from harness.workdir.results import Result
from harness.workdir.workdir import Workdir
from ud_treebanks.errors import DataError
from ud_treebanks.files import atomic_write


class DamagedOutputError(HarnessError):
    """A result's stored files are no longer those that it was made from."""


def evaluation_of(store: Workdir, result: Result) -> Evaluation:
    """The aligned words of a result that did not fail. Its files and its counts are checked."""
    rules, gold_hash = rules_of(result), result.data["test"]
    output_hash = result.output_hash or ""
    output = store.output(output_hash) if "output" in result.data else store.prediction(result)
    # The prediction of a repaired output is not the file that was scored, so there may be three.
    hashes = {
        store.prediction(result): result.prediction_hash,
        store.gold(result): gold_hash,
        output: output_hash,
    }
    for path, sha1 in hashes.items():
        if not has_content(path, sha1):
            raise DamagedOutputError(f"{path} is missing or has been changed")
    key = storage.cache_key(gold_hash, output_hash, rules)
    try:
        gold = read_stored_gold(store.gold(result), gold_hash, rules)
        evaluation = None
        with suppress(OSError):
            evaluation = storage.from_bytes(_cached(store, key).read_bytes(), key, gold, rules)
        if not evaluation:
            evaluation = evaluate(gold, output, rules)
            keep_evaluation(store, result, evaluation)
    except (FileNotFoundError, DataError, HarnessError) as error:
        raise DamagedOutputError(str(error)) from error
    for metric, recorded in result.counts.items():
        if evaluation.scores[metric].f1 != recorded.f1:
            raise DamagedOutputError(f"its {metric} is no longer the one that was recorded")
    return evaluation


def keep_evaluation(store: Workdir, result: Result, evaluation: Evaluation) -> None:
    """Cache what a result has just been scored from, which spares its first report the work."""
    key = storage.cache_key(result.data["test"], result.output_hash or "", evaluation.rules)
    # A read-only work directory only costs time.
    with suppress(OSError), atomic_write(_cached(store, key)) as temporary:
        temporary.write_bytes(storage.to_bytes(evaluation, key))


def rules_of(result: Result) -> Rules:
    return Rules(result.scoring, asks_enhanced(result.counts), result.lenient)


@lru_cache(maxsize=2)
def read_stored_gold(path: Path, content_hash: str, rules: Rules) -> Columns:
    """Results come treebank by treebank, so each gold file is read once for all its outputs."""
    return read_valid(path, rules)


def _cached(store: Workdir, key: str) -> Path:
    return store.cache / "evaluations" / key
