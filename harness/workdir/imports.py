"""Scoring an output file, and storing it as a trained system's prediction is stored."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from harness.errors import HarnessError
from harness.evaluation import Columns, Evaluation, Rules, Scores, evaluate, read_valid
from harness.evaluation.counts import Scoring, asks_enhanced
from harness.evaluation.reading import read_content
from harness.workdir.recording import add_scores, is_intact, keep_copy, keep_gold, keep_prediction
from harness.workdir.results import Result
from harness.workdir.workdir import Workdir, has_content
from ud_treebanks.errors import DataError
from ud_treebanks.fetch import DataFile
from ud_treebanks.files import blob_id, remove


def read_gold(test: DataFile, scoring: Scoring, enhanced: bool) -> Columns:
    """A gold file. Its faults are raised here, so no output is blamed for them."""
    gold = read_valid(test.path, Rules(scoring, enhanced))
    gold.name = test.path.name  # A result's error names no folder.
    return gold


def stored_output(store: Workdir, result: Result) -> Path | None:
    """The output as the system gave it, if there was one."""
    if "output" in result.data:
        return store.output(result.data["output"])
    return store.prediction(result) if result.status == "ok" else None


def has_intact_output(store: Workdir, result: Result) -> bool:
    if "output" in result.data:
        return has_content(store.output(result.data["output"]), result.data["output"])
    return is_intact(store, result)


@dataclass(frozen=True)
class Verdict:
    """What an output file comes to against one gold file, before anything is stored."""

    path: Path
    test: DataFile
    #: None if the file was refused, with `error`.
    evaluation: Evaluation | None
    error: str = ""

    @classmethod
    def of(cls, run: Result, path: Path, name: str, gold: Columns, test: DataFile) -> Self:
        """Score by the run's rules. Messages call the file `name`."""
        rules = Rules(run.scoring, asks_enhanced(run.task_metrics), run.lenient)
        try:
            return cls(path, test, evaluate(gold, path, rules, name, warn=True))
        except (HarnessError, DataError) as error:
            return cls(path, test, None, str(error))

    @property
    def scores(self) -> Scores | None:
        return self.evaluation.scores if self.evaluation else None

    def record(self, store: Workdir, draft: Result) -> Result:
        """Store it. A file that was refused or repaired is kept too: gold may be at fault."""
        result = draft.model_copy(deep=True)
        keep_gold(store, result, self.test)
        result.data.pop("output", None)
        if not (self.scores and self.scores.official):
            result.data["output"] = blob_id(self.path)
            keep_copy(self.path, store.output(result.data["output"]), result.data["output"])
        if not self.evaluation:
            return record_failure(store, result, self.error)
        result.status, result.error = "ok", None
        result.broken_sentences = self.evaluation.scores.broken_sentences
        keep_prediction(store, result, self._prediction(self.evaluation))
        return add_scores(store, result, self.evaluation)

    def _prediction(self, evaluation: Evaluation) -> bytes:
        if evaluation.system.is_verbatim:
            return read_content(self.path, self.path.name)
        return evaluation.scored_output().encode()


def record_failure(store: Workdir, draft: Result, error: str) -> Result:
    result = draft.failed(error)
    result.counts, result.prediction_bytes, result.prediction_hash = {}, None, None
    result.sentences = result.non_trees = result.broken_sentences = 0
    store.add_result(result)
    remove(store.prediction(result))
    return result
