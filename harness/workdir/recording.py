"""Scoring an output and storing it with its result, whether trained here, imported or rescored."""

import logging
import shutil
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

from conllu import TokenList

from harness.annotation import describe
from harness.errors import HarnessError
from harness.evaluation import Columns, Evaluation, Rules, Scores, check_tree, evaluate, read_valid
from harness.evaluation.counts import asks_enhanced
from harness.evaluation.reading import read_content
from harness.files import has_content
from harness.workdir.evaluations import keep_evaluation
from harness.workdir.results import Result, now
from harness.workdir.run import RunSpec
from harness.workdir.workdir import Workdir
from ud_treebanks import conllu
from ud_treebanks.conditions import Scoring
from ud_treebanks.errors import DataError
from ud_treebanks.fetch import DataFile
from ud_treebanks.files import atomic_write, blob_id, remove

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ScoredOutput:
    """What an output file comes to against one gold file, before anything is stored."""

    path: Path
    gold: DataFile
    #: None if the file was refused, with `error`.
    evaluation: Evaluation | None
    error: str = ""

    @property
    def scores(self) -> Scores | None:
        return self.evaluation.scores if self.evaluation else None


@lru_cache(maxsize=1)
def read_gold(file: DataFile, scoring: Scoring, enhanced: bool) -> Columns:
    """A gold file. Its faults are raised here, so that no output is blamed for them."""
    gold = read_valid(file.path, Rules(scoring, enhanced))
    file.check_unchanged()
    gold.name = file.path.name  # A result's error names no folder.
    return gold


def score_output(run: RunSpec, path: Path, name: str, gold: DataFile) -> ScoredOutput:
    """Score a file by the run's rules. Messages call it `name`."""
    rules = Rules(run.scoring, asks_enhanced(run.task_metrics), run.lenient)
    columns = read_gold(gold, rules.scoring, rules.enhanced)
    try:
        return ScoredOutput(path, gold, evaluate(columns, path, rules, name, warn=True))
    except (HarnessError, DataError) as error:
        return ScoredOutput(path, gold, None, str(error))


def record_output(store: Workdir, run: RunSpec, output: ScoredOutput) -> Result:
    """Store a scored output with its gold file and result. The caller holds the run's lock."""
    output.gold.check_unchanged()
    data = {name: sha1 for name, sha1 in run.data.items() if name != "output"}
    data["test"] = output.gold.sha1
    if not (output.scores and output.scores.official):
        # It was refused or repaired, but gold may be at fault.
        data["output"] = keep_output(store, output.path)
    result = store.with_stem(Result.of(run, data=data, outdated=""))
    _keep_copy(output.gold.path, store.gold(result), output.gold.sha1)
    if not (evaluation := output.evaluation):
        return record_failure(store, result, output.error)
    if evaluation.system.is_verbatim:
        content = read_content(output.path, output.path.name)
    else:
        content = evaluation.scored_output().encode()
    _keep_prediction(store, result, content)
    result = with_scores(result, evaluation, blob_id(store.prediction(result)))
    keep_evaluation(store, result, evaluation)
    return store.add_result(result)


def with_scores(result: Result, evaluation: Evaluation, prediction_hash: str) -> Result:
    scores = evaluation.scores
    return Result.of(
        result,
        status="ok",
        error=None,
        counts=dict(scores),
        sentences=evaluation.system.sentences,
        non_trees=scores.non_trees,
        broken_sentences=scores.broken_sentences,
        notes=list(dict.fromkeys([*result.notes, *scores.notes])),
        prediction_hash=prediction_hash,
    )


def record_failure(store: Workdir, run: RunSpec, error: str) -> Result:
    failure = store.add_result(Result.failure(run, error))
    remove(store.prediction(failure))
    return failure


def record_prediction(
    store: Workdir, run: RunSpec, sentences: list[TokenList], gold: DataFile
) -> Result:
    """Store what a system predicted here. An invalid prediction raises, and replaces no result."""
    result = store.with_stem(Result.of(run, finished=now()))
    content = conllu.dumps(sentences).encode()
    earlier = store.result(run)
    good = earlier if earlier and is_intact(store, earlier) else None
    with TemporaryDirectory() as folder:
        path = Path(folder, "prediction.conllu")
        path.write_bytes(content)
        output = score_output(run, path, f"predictions/{result.stem}.conllu", gold)
        if error := _tree_fault(run, sentences) or output.error:
            if not good:  # Its author will want to see it.
                _keep_prediction(store, result, content)
            raise HarnessError(error)
        if good and (good.prediction_hash, good.gold_source) != (blob_id(path), _source(run, gold)):
            store.keep_as_outdated(good, "it was run again with other data or models")
            log.warning(
                "%s on %s had a result from other data or models. It is kept as outdated.",
                run.system,
                run.treebank,
            )
        return record_output(store, result, output)


def stored_output(store: Workdir, result: Result) -> Path | None:
    """The output as the system gave it, if there was one."""
    if "output" in result.data:
        return store.output(result.data["output"])
    return store.prediction(result) if result.status == "ok" else None


def has_intact_output(store: Workdir, result: Result) -> bool:
    if "output" in result.data:
        return has_content(store.output(result.data["output"]), result.data["output"])
    return is_intact(store, result)


def is_intact(store: Workdir, result: Result) -> bool:
    """Whether a result's prediction is the one that was scored."""
    return result.status == "ok" and has_content(store.prediction(result), result.prediction_hash)


def keep_output(store: Workdir, path: Path) -> str:
    """Copy a file to `outputs/`, and return its blob id."""
    sha1 = blob_id(path)
    _keep_copy(path, store.output(sha1), sha1)
    return sha1


def _source(run: RunSpec, gold: DataFile) -> str:
    return run.data.get("source", gold.sha1)


def _tree_fault(run: RunSpec, sentences: list[TokenList]) -> str | None:
    for number, sentence in enumerate(sentences if run.scoring == "conll18" else [], 1):
        if fault := check_tree(sentence):
            return f"{describe(sentence, number)} is not a tree: {fault}."
    return None


def _keep_copy(original: Path, path: Path, sha1: str) -> None:
    if not has_content(path, sha1):
        with atomic_write(path) as temporary:
            shutil.copyfile(original, temporary)


def _keep_prediction(store: Workdir, result: Result, content: bytes) -> None:
    path = store.prediction(result)
    if path.exists():
        if path.read_bytes() == content:
            return
        earlier = store.result(result)
        if earlier and earlier.status == "ok" and not is_intact(store, earlier):
            # The change may be someone's corrections, and not damage.
            kept = store.output(keep_output(store, path))
            log.warning("%s was changed, and is made again. It is kept as %s.", path, kept)
    with atomic_write(path) as temporary:
        temporary.write_bytes(content)
        store.remove_result(result)  # The old counts must never stand beside a new prediction.
