"""The slices of stored runs: as counts for a table, and as the word table."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import pandas as pd

from harness.errors import HarnessError, UsageError
from harness.evaluation import Evaluation
from harness.evaluation.attributes import read_forms
from harness.evaluation.slices import MissingAttributeError, Slices
from harness.evaluation.word_table import word_table
from harness.workdir.evaluations import DamagedOutputError, evaluation_of
from harness.workdir.results import Result
from harness.workdir.training_forms import UnknownTrainingDataError, training_forms
from harness.workdir.workdir import Workdir
from ud_reports.runs import ranking_metric

log = logging.getLogger(__name__)

Given = TypeVar("Given")
Made = TypeVar("Made")

#: The fields of a result that the word table repeats. Only its stem is sure to be its own.
RUN_FIELDS = (
    "system",
    "treebank",
    "seed",
    "overrides",
    "release",
    "split",
    "input",
    "scoring",
    "limit",
    "quick",
)


class Slicer:
    """Slices stored runs by what `--by` and `--train` say."""

    def __init__(self, store: Workdir, by: str, train: Sequence[str | Path] = ()) -> None:
        if train and by != "unseen":
            raise UsageError("--train is for --by unseen.")
        self.store, self.by = store, by
        self._given_forms = read_forms([Path(path).expanduser() for path in train]) or None

    def for_treebank(self, runs: Sequence[Result]) -> Callable[[Evaluation], Slices]:
        """Slices the outputs of these runs, and gives them all the same gold words in each."""
        done = [run for run in runs if run.status == "ok"]
        if self.by.startswith(("document", "meta:")) and any(run.is_held_out for run in done):
            raise MissingAttributeError(
                f"--by {self.by}: the sentences were held out by folds, away from their documents."
            )
        forms = self._given_forms
        if self.by == "unseen" and not forms:
            forms, *others = {training_forms(self.store, run) for run in done} or [None]
            if others:
                raise HarnessError(
                    f"The runs on {done[0].treebank} were trained on different data, so other "
                    "words are unseen in each. Choose fewer runs, or name one set with --train."
                )
        return lambda evaluation: Slices(evaluation, self.by, forms)

    def usual_metric(self, runs: pd.DataFrame) -> str:
        has_features = self.by == "feature" and runs["scoring"].iloc[0] == "conll18"
        return "UFeats" if has_features else ranking_metric(runs)

    def notes(self, metrics: Sequence[str]) -> list[str]:
        if self.by == "feature" and "UFeats" in metrics:
            return ["UFeats judges only the feature that names the row."]
        if self.by == "unseen" and not self._given_forms:
            return ["Unseen forms are not in the training set. Other treebanks do not count."]
        return []


def where_possible(
    make: Callable[[Given], Made], treebanks: Iterable[tuple[str, Given]]
) -> Iterator[tuple[str, Made]]:
    """What `make` gives for each treebank that has the attribute. It is an error if none does."""
    faults: dict[str, HarnessError] = {}
    any_made = False
    for code, given in treebanks:
        try:
            made = make(given)
        except (MissingAttributeError, UnknownTrainingDataError) as fault:
            faults[code] = fault
        else:
            any_made = True
            yield code, made
    if faults:
        code, first = next(iter(faults.items()))
        if not any_made:
            raise HarnessError(f"On {code}, {first}")
        log.warning("Left out: %s. On %s, %s", ", ".join(faults), code, first)


def words_of(store: Workdir, results: Sequence[Result]) -> pd.DataFrame:
    """The word tables of some runs, one under another."""
    tables = []
    # Gold and training files are read once for each treebank.
    for run in sorted(results, key=lambda run: (run.release, run.treebank)):
        if run.status != "ok":
            log.warning("%s failed on %s, and so has no words.", run.system, run.treebank)
            continue
        try:
            evaluation = evaluation_of(store, run)
        except DamagedOutputError as error:
            log.warning("%s on %s is left out: %s", run.system, run.treebank, error)
            continue
        forms = None
        with suppress(UnknownTrainingDataError):
            forms = training_forms(store, run)
        table = word_table(evaluation, forms)
        if run.is_held_out:
            table["document"] = None
        fields = {name: getattr(run, name) for name in RUN_FIELDS} | {"run": run.stem}
        tables.append(pd.concat([pd.DataFrame(fields, index=table.index), table], axis=1))
    if not tables:
        raise HarnessError(f"No such result with a prediction is in {store.folder}.")
    return pd.concat(tables, ignore_index=True)
