"""`rescore`: score the stored outputs again, against the data as it is now."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from harness.errors import HarnessError
from harness.evaluation.counts import METRICS_OF, asks_enhanced
from harness.evaluation.logs import summed_warnings
from harness.overwriting import WouldOverwrite, write_outputs
from harness.shared_task.present_data import DataNotFound, Outdated, PresentData
from harness.workdir.evaluations import DamagedOutputError, evaluation_of
from harness.workdir.imports import Verdict, has_intact_output, read_gold, stored_output
from harness.workdir.results import Result
from harness.workdir.retirement import MISLEARNT
from harness.workdir.selection import Selection
from harness.workdir.workdir import Workdir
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
    selection = Selection(treebanks=treebanks, task=asked.name if asked else None, split="all")
    groups = defaultdict(list)
    for result in selection.of(store.all_results()):
        groups[result.task, result.treebank].append(result)
    if not groups:
        raise HarnessError(f"{store.folder} has no such results to score again.")
    done = Rescoring()
    store.create()
    with store.in_use(), summed_warnings():
        for results in groups.values():
            try:
                data = PresentData(store, results[0], asked, treebanks, sources)
                _Rescorer(store, data, new_text, done).rescore(results)
            except (HarnessError, DataError) as error:
                done.errors.append(f"{results[0].treebank} is left as it was: {error}")
    hidden = any(result.outdated for results in groups.values() for result in results)
    moved = any(change.moved() for change in done.changes)
    if hidden or moved:
        _withdraw_comparison(store)
    return done


def _withdraw_comparison(store: Workdir) -> None:
    """The table that `run-all` saved would go on showing the old figures."""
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
    verdict: Verdict | None

    @property
    def precedence(self) -> tuple[bool, bool, str]:
        """Of two results of one run, the later valid output stands."""
        valid = bool(self.verdict and self.verdict.scores)
        return valid, bool(self.verdict), self.old.finished or ""


class _Rescorer:
    """For the results of one task on one treebank."""

    def __init__(self, store: Workdir, data: PresentData, new_text: bool, done: Rescoring) -> None:
        self.store, self.data, self.new_text, self.done = store, data, new_text, done
        self._read_gold = cache(read_gold)

    def rescore(self, results: list[Result]) -> None:
        """Nothing is stored until every output has been scored, since the gold may be invalid."""
        versions: dict[str, list[_Update]] = defaultdict(list)
        outdated = []
        for old in results:
            try:
                update = self._update(old)
                versions[update.new.identity].append(update)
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

        repeated = {new.name for _, new in standing if new.status == "ok"}
        for old, why in outdated:
            self.store.mark_outdated(old, why)
            if old.name not in repeated:
                self.done.errors.append(
                    f"{old.system} on {old.treebank} ({old.split}, seed {old.seed}) must be "
                    f"{'imported' if old.imported else 'run'} again, and is left out of tables "
                    f"until then: {why}."
                )

    def _update(self, old: Result) -> _Update:
        if MISLEARNT in old.notes:
            raise Outdated("an earlier release learnt one of its models wrongly")
        new, gold = self.data.updated(old)
        if not (gold and (path := stored_output(self.store, old))):
            return _Update(old, new, None)
        columns = self._read_gold(gold, old.scoring, asks_enhanced(new.task_metrics))
        if not has_intact_output(self.store, old):
            raise Outdated(f"{path} is missing or damaged")
        verdict = Verdict.of(new, path, f"{old.system}/{old.treebank}.conllu", columns, gold)
        # If the output fits better now, the earlier gold file was at fault.
        before = old.status != "ok", old.broken_sentences
        after = (False, verdict.scores.broken_sentences) if verdict.scores else (True, 0)
        accepted = old.status != "ok" or after < before or (old.imported and self.new_text)
        if accepted or gold.sha1 == old.data["test"]:
            return _Update(old, new, verdict)
        if after > before or not self.data.has_same_input(old, gold):
            reason = f"the text, tokens or tags of its {old.input} input have changed"
            remedy = ". Or undo that, or give --new-text to score the old output all the same"
            raise Outdated(reason + remedy if old.imported else reason)
        return _Update(old, new, verdict)

    def _supersede(self, old: Result, latest: Result) -> None:
        """A run that was repeated after a correction has two results. Only a copy is deleted."""
        output, kept = stored_output(self.store, old), stored_output(self.store, latest)
        with self.store.hold(old.name):
            if output and not (kept and output.read_bytes() == kept.read_bytes()):
                self.store.mark_outdated(old, "another output of the same run stands in its place")
            else:
                self.store.remove_result(old)
                remove(self.store.prediction(old))

    def _record(self, update: _Update) -> Result:
        old, new = update.old, update.new
        with self.store.hold(old.name):
            if update.verdict:
                new.notes = self._other_notes(old, new)
                new = update.verdict.record(self.store, new)
            else:
                self.store.add_result(new)
        if new.model_copy(update={"prediction_hash": old.prediction_hash}) != old:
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
