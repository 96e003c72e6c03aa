"""`rescore`: score the stored outputs again, against the data as it is now."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from harness.errors import HarnessError
from harness.evaluation.logs import summed_warnings
from harness.overwriting import WouldOverwrite, write_outputs
from harness.shared_task.current_data import CurrentData, DataNotFound, InvalidData, Outdated
from harness.workdir.evaluations import DamagedOutputError, evaluation_of
from harness.workdir.query import Query
from harness.workdir.recording import (
    ScoredOutput,
    has_intact_output,
    record_output,
    score_output,
    stored_output,
)
from harness.workdir.results import Result
from harness.workdir.workdir import Workdir
from ud_treebanks.conditions import METRICS_OF
from ud_treebanks.errors import DataError
from ud_treebanks.files import blob_id, remove
from ud_treebanks.task_definitions import resolve

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Change:
    before: Result
    after: Result

    def moved(self) -> dict[str, tuple[float, float]]:
        """F1 before and after, for each metric in which it differs. A failure counts 0."""
        runs = self.before, self.after
        scores = {
            metric: tuple(run.counts[metric].f1 if run.counts else 0.0 for run in runs)
            for metric in dict.fromkeys([*self.after.task_metrics, *METRICS_OF[self.after.scoring]])
            if all(metric in run.counts or not run.counts for run in runs)
        }
        return {metric: (old, new) for metric, (old, new) in scores.items() if old != new}


@dataclass
class Rescoring:
    #: One for each result that was brought up to date, whether or not its scores moved.
    changes: list[Change] = field(default_factory=list)
    #: Why the others could not be.
    errors: list[str] = field(default_factory=list)
    #: Whether a result is now left out of the tables.
    withdrew_scores: bool = False


def rescore(
    *,
    task: str | Path | None = None,
    release: str | None = None,
    treebanks: Sequence[str] = (),
    sources: Sequence[str | Path] = (),
    new_text: bool = False,
    workdir: str | Path,
) -> Rescoring:
    """Score the outputs of imports and of trained systems against the gold files as they now are.

    The files are sought where they were last found, unless `task`, `treebanks` or `sources` say
    otherwise. A result that must be made again is marked as outdated, and no output is lost. With
    `new_text`, an import is scored even though the input that it was made from has changed.
    """
    store = Workdir(workdir)
    asked = resolve(task, release) if task or release else None
    task_name = asked.name if asked else None
    query = Query(treebanks=treebanks, task=task_name, split="all", outdated=True)
    groups = defaultdict(list)
    for result in store.select(query):
        groups[result.task, result.treebank].append(result)
    if not groups:
        raise HarnessError(f"{store.folder} has no such results to score again.")
    done = Rescoring()
    store.create()
    with store.in_use(), summed_warnings():
        for results in groups.values():
            try:
                data = CurrentData(store, results[0], asked, treebanks, sources)
                _Rescorer(store, data, new_text, done).rescore(results)
            except (HarnessError, DataError) as error:
                done.errors.append(f"{results[0].treebank} is left as it was: {error}")
    if done.withdrew_scores or any(change.moved() for change in done.changes):
        _withdraw_comparison(store)
    return done


def _withdraw_comparison(store: Workdir) -> None:
    """Replace comparison.md with a notice.

    The table that `run-all` saved would go on showing the old figures.
    """
    path = store.folder / "comparison.md"
    notice = b"Scores have changed. See `harness report comparison`.\n"
    try:
        write_outputs({path: notice} if path.exists() else {}, False, store.folder)
    except WouldOverwrite:
        kept = path.replace(path.with_stem(f"comparison-outdated-{blob_id(path)[:10]}"))
        log.warning("%s has old scores but may have been edited. It is now %s.", path, kept.name)


@dataclass(frozen=True)
class _Update:
    old: Result
    new: Result
    #: None for a run that left no output.
    output: ScoredOutput | None

    @property
    def precedence(self) -> tuple[bool, bool, bool, str]:
        """Of two valid outputs of one run, the user's own stands, and otherwise the later."""
        valid = bool(self.output and self.output.scores)
        return valid, bool(self.output), not self.old.merged_from, self.old.finished or ""


class _Rescorer:
    """Scores again the results of one task on one treebank."""

    def __init__(self, store: Workdir, data: CurrentData, new_text: bool, done: Rescoring) -> None:
        self.store, self.data, self.new_text, self.done = store, data, new_text, done

    def rescore(self, results: list[Result]) -> None:
        """Nothing is stored until every output has been scored."""
        versions: dict[str, list[_Update]] = defaultdict(list)
        outdated, faults = [], {}
        for old in results:
            try:
                update = self._update(old)
                versions[update.new.identity].append(update)
            except InvalidData as fault:
                outdated.append((old, f"its data is now invalid: {fault}"))
                faults[old.stem] = (
                    f"The results on {old.treebank} are left out of tables until you correct this "
                    f"and repeat `harness rescore`: {fault}"
                )
            except Outdated as reason:
                outdated.append((old, str(reason)))
            except DataNotFound as error:
                self.done.errors.append(
                    f"{old.system} on {old.treebank} is left as it was: {error}"
                )

        standing = []
        for updates in versions.values():
            *others, latest = sorted(updates, key=lambda update: update.precedence)
            for other in others:
                self._supersede(other.old, latest.old)
            standing.append((latest.old, self._record(latest)))
        self.data.remember(standing)

        self.done.errors += dict.fromkeys(faults.values())
        repeated = {new.name for _, new in standing if new.status == "ok"}
        for old, why in outdated:
            self.store.update(old, outdated=why)
            self.done.withdrew_scores = True
            if old.name not in repeated and old.stem not in faults:
                self.done.errors.append(
                    f"{old.system} on {old.treebank} ({old.split}, seed {old.seed}) must be "
                    f"{'imported' if old.imported else 'run'} again, and is left out of tables "
                    f"until then: {why}."
                )

    def _update(self, old: Result) -> _Update:
        if old.must_rerun:
            raise Outdated(old.outdated)
        try:
            new, gold = self.data.updated(old)
        except DataError as error:
            # A release's files may merely not be at hand. The user's own were read before.
            raise InvalidData(error) if old.is_own else error from None
        if not (gold and (path := stored_output(self.store, old))):
            return _Update(old, new, None)
        if not has_intact_output(self.store, old):
            raise Outdated(f"{path} is missing or damaged")
        try:
            output = score_output(new, path, f"{old.system}/{old.treebank}.conllu", gold)
        except (HarnessError, DataError) as error:  # Only the gold file's faults are raised.
            raise InvalidData(error) from None
        # If the output fits better now, the earlier gold file was at fault.
        before = old.status != "ok", old.broken_sentences
        after = (False, output.scores.broken_sentences) if output.scores else (True, 0)
        accepted = old.status != "ok" or after < before or (old.imported and self.new_text)
        is_new_gold = gold.sha1 != old.data["test"]
        if (
            is_new_gold
            and not accepted
            and (after > before or not self.data.has_same_input(old, gold))
        ):
            reason = f"the text, tokens or tags of its {old.input} input have changed"
            remedy = ". Or undo that, or give --new-text to score the old output all the same"
            raise Outdated(reason + remedy if old.imported else reason)
        return _Update(old, new, output)

    def _supersede(self, old: Result, latest: Result) -> None:
        """Withdraw the earlier of two results of one run.

        A run that was repeated after a correction has two results. Only a copy is deleted.
        """
        output, kept = stored_output(self.store, old), stored_output(self.store, latest)
        if output and not (kept and output.read_bytes() == kept.read_bytes()):
            self.store.update(old, outdated="another output of the same run stands in its place")
            self.done.withdrew_scores |= not old.outdated
            return
        with self.store.hold(old.name):
            self.store.remove_result(old)
            remove(self.store.prediction(old))

    def _record(self, update: _Update) -> Result:
        old, new = update.old, update.new
        with self.store.hold(old.name):
            if update.output:
                new = Result.of(new, notes=self._other_notes(old, new))
                new = record_output(self.store, new, update.output)
            else:
                self.store.add_result(new)
        if new != old:
            self.done.changes.append(Change(old, new))
        return new

    def _other_notes(self, old: Result, new: Result) -> list[str]:
        """Those of its notes that did not come from scoring, such as one on overlap."""
        if old.imported or not old.notes:
            return []
        if (old.data, old.task_metrics) != (new.data, new.task_metrics):
            with suppress(DamagedOutputError):
                scores = evaluation_of(self.store, old).scores
                return [note for note in old.notes if note not in scores.notes]
        return old.notes
