"""`rescore`: score the stored outputs again, after a gold file was corrected."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from conllu import TokenList

from harness.errors import HarnessError
from harness.runs.identity import TRAINING_SPLITS, treebank_id
from harness.runs.imports import Verdict, read_gold, stored_output
from harness.runs.origins import Origin, located, recall, remember
from harness.runs.results import Result
from harness.runs.selection import Selection
from harness.runs.workdir import Workdir
from harness.scoring import score
from harness.scoring.counts import METRICS_OF, Scoring, asks_enhanced
from harness.scoring.logs import summed_warnings
from harness.store.files import digest
from ud_treebanks import conllu
from ud_treebanks.errors import DataError
from ud_treebanks.fetch import Library
from ud_treebanks.files import remove
from ud_treebanks.tasks import Task, resolve
from ud_treebanks.treebank import Treebank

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
    #: Why some results were left as they were.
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

    The files are sought where the import found them, unless `task`, `treebanks` or `sources` say
    otherwise. A gold file whose text has changed so that it only fails outputs needs `new_text`.
    """
    store = Workdir(workdir)
    asked = resolve(task, release) if task or release else None
    selection = Selection(treebanks=treebanks, task=asked.name if asked else None, split="test")
    groups = defaultdict(list)
    for result in selection.of(store.results()):
        groups[result.task, result.treebank].append(result)
    if not groups:
        raise HarnessError(f"{store.folder} has no such results to score again.")
    done = Rescoring()
    with summed_warnings():
        for results in groups.values():
            try:
                gold = _find(store, results, asked, treebanks, sources)
                if gold:
                    done.changes += gold.rescore(results, new_text, done.errors)
            except (HarnessError, DataError) as error:
                done.errors.append(f"{results[0].treebank} is left as it was: {error}")
    return done


def _find(
    store: Workdir,
    results: list[Result],
    task: Task | None,
    patterns: Sequence[str],
    sources: Sequence[str | Path],
) -> "_Gold | None":
    """Where one treebank's gold file now is. None if it is the release's, which cannot change."""
    run, origin = results[0], recall(store, results[0].task)
    task = task or _task(store, run, origin)
    sources = sources or [located(store, it) for it in origin.sources.get(run.treebank, [])]
    name = run.treebank
    if run.is_own and not task.own:
        given = [it for it in patterns if Path(it).expanduser().exists()]
        given = [it for it in given if Selection(treebanks=[it]).admits(run)]
        if not given and name not in origin.paths:
            raise HarnessError("its folder is not known. Give that as --treebank.")
        name = given[0] if given else str(located(store, origin.paths[name]))
    elif not (sources or task.own):
        return None
    library = Library(store.data, sources)
    treebank = library.survey(task.select([name], sources, store.data)[0])
    return _Gold(store, library, task, treebank)


def _task(store: Workdir, run: Result, origin: Origin) -> Task:
    if not run.task_metrics:
        return resolve(run.task)
    if not origin.task_file or not (path := located(store, origin.task_file)).is_file():
        raise HarnessError(f"the file of the task {run.task} is not known. Give it as --task.")
    if (task := resolve(path)).name != run.task:
        raise HarnessError(f"{task.own} is no longer the task {run.task}. Give that as --task.")
    return task


class _Gold:
    """One treebank of a task, as it now is."""

    def __init__(self, store: Workdir, library: Library, task: Task, treebank: Treebank) -> None:
        self.store, self.library, self.task, self.treebank = store, library, task, treebank
        self.test = library.files(treebank, "test")[0]
        self._sentences: dict[Scoring, list[TokenList]] = {}

    def rescore(self, results: list[Result], new_text: bool, errors: list[str]) -> list[Change]:
        """Nothing is stored until every output has been scored."""
        versions = defaultdict(list)
        for old in results:
            if self._follows(old):
                versions[self._updated(old).identity].append(old)
            elif old.data.get("test", self.test.sha1) != self.test.sha1:
                errors.append(
                    f"{old.system} on {old.treebank} is left as it was: its training or dev file "
                    "has changed too, so it is a result on other data. Run or import it again."
                )
        # A run that was repeated since the correction has two results. The later output stands.
        kept = [max(own, key=self._precedence) for own in versions.values()]
        verdicts = [(old, self._verdict(old)) for old in kept if self._updated(old) != old]
        if not new_text:
            self._check_text(verdicts)

        changes = list(self._record(verdicts))
        for old in (old for own in versions.values() for old in own if old not in kept):
            with self.store.hold(old.name):
                self.store.remove_result(old)
                remove(self.store.prediction(old))
        remember(self.store, self.task, [self.treebank], self.library.sources.names)
        return changes

    def _follows(self, old: Result) -> bool:
        """Whether a result is of this treebank: at most its test file was another."""
        if not old.treebank_id or (old.imported and self.task.own):
            return True
        training = [self.library.files(self.treebank, split) for split in TRAINING_SPLITS]
        hashes = [[file.sha1 for file in files] for files in training]
        return old.treebank_id == digest([*hashes, [old.data.get("test")]])

    def _updated(self, old: Result) -> Result:
        """The result, with all that its treebank and task now say of it."""
        new = old.model_copy(deep=True)
        if "test" in old.data and old.data["test"] != self.test.sha1:
            new.data["test"] = self.test.sha1
            new.unverified_data |= not self.test.verified
        if old.treebank_id or old.imported:
            new.treebank_id = treebank_id(self.library, self.treebank)
        if self.task.own:
            new.group, new.task_metrics = self.treebank.group, list(self.task.metrics)
        return new

    def _precedence(self, run: Result) -> tuple[bool, bool, str]:
        current = run.data.get("test") == self.test.sha1
        return bool(stored_output(self.store, run)), current, run.finished or ""

    def _verdict(self, old: Result) -> Verdict | None:
        if old.scoring not in self._sentences:
            enhanced = asks_enhanced(self.task.metrics)
            self._sentences[old.scoring] = read_gold(self.test, old.scoring, enhanced)
        if not (path := stored_output(self.store, old)):
            return None
        size = path.stat().st_size if path.exists() else None
        if size is None or ("output" not in old.data and old.prediction_bytes not in (size, None)):
            raise HarnessError(f"{path} is missing or damaged. Run or import {old.system} again.")
        name = f"{old.system}/{old.treebank}.conllu"
        return Verdict.of(self._updated(old), path, name, self._sentences[old.scoring], self.test)

    def _check_text(self, verdicts: list[tuple[Result, Verdict | None]]) -> None:
        """A change that fails some outputs and saves none is probably a slip."""
        worse, better = [], False
        for old, verdict in verdicts:
            if verdict:
                before = old.status != "ok", old.broken_sentences
                after = (False, verdict.scores.broken_sentences) if verdict.scores else (True, 0)
                worse += [(old, verdict)] if after > before else []
                better |= after < before
        if worse and not better:
            systems = ", ".join(sorted({old.system for old, _ in worse}))
            raise HarnessError(
                f"the outputs of {systems} no longer fit {self.test.path}, whose text has probably "
                "changed. Undo that, or give --new-text to count them as wrong; their files are "
                f"kept. {worse[0][1].error}".strip()
            )

    def _record(self, verdicts: list[tuple[Result, Verdict | None]]) -> Iterator[Change]:
        for old, verdict in verdicts:
            new = self._updated(old)
            with self.store.hold(old.name):
                if verdict:
                    new.notes = self._other_notes(old)
                    new = verdict.record(self.store, new)
                else:
                    self.store.add_result(new)
            yield Change(old, new)

    def _other_notes(self, old: Result) -> list[str]:
        """Those of its notes that did not come from scoring, such as one on overlap."""
        if old.imported or not old.notes:
            return []
        with suppress(HarnessError, DataError, OSError):
            sides = conllu.read(self.store.gold(old)), conllu.read(self.store.prediction(old))
            scores = score(*sides, old.scoring, enhanced=asks_enhanced(old.task_metrics))
            return [note for note in old.notes if note not in scores.notes]
        return old.notes
