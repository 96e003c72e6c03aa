"""The jobs that an experiment comes to."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from harness.contract import TrainedStage
from harness.errors import HarnessError
from harness.evaluation.counts import Scoring
from harness.events import cause
from harness.recipes.multi_source import MULTI_SOURCE
from harness.recipes.reading import choices, expand, load_recipe
from harness.recipes.system import System, check_settings
from harness.training.experiment import DEFAULT_FOLDS, DEFAULT_SYSTEMS, Experiment
from harness.training.job import Job
from harness.training.parts import Designer, Part
from harness.training.training_sets import TrainingSetChooser
from harness.workdir.identity import TRAINING_SPLITS, system_id, treebank_id
from harness.workdir.results import Result, is_quick
from harness.workdir.run import Input
from harness.workdir.training_data import TrainingData
from harness.workdir.workdir import Workdir
from ud_treebanks.catalogue import Treebank
from ud_treebanks.errors import DataError
from ud_treebanks.fetch import Library
from ud_treebanks.task_definitions import Task, resolve
from ud_treebanks.treebank import SPLITS

__all__ = ["Experiment", "Plan", "conditions", "draft_of"]

log = logging.getLogger(__name__)


def conditions(
    task: Task | str, input: Input | None, scoring: Scoring | None
) -> tuple[Input, Scoring]:
    """The input and scoring that were asked for, or those of the task or release."""
    task = resolve(None, task) if isinstance(task, str) else task
    scoring = scoring or cast(Scoring, task.scoring)
    input = (
        input or cast(Input, task.input) or ("gold-tokens" if scoring == "attachment" else "raw")
    )
    if scoring == "attachment" and not input.startswith("gold"):
        raise HarnessError(
            f"Attachment scoring compares gold words, so it cannot score --input {input}. "
            "Use --input gold-tokens or gold-tags, or --scoring conll18."
        )
    return input, scoring


class Plan:
    """An experiment's jobs, in the order asked for.

    Without `fetch`, a release's files are known only by the catalogue's hashes. That is enough to
    tell what is stored, but not to run.
    """

    def __init__(
        self,
        experiment: Experiment,
        fetch: bool = True,
        every_system: bool = False,
        loaded: Sequence[System] = (),
    ) -> None:
        """With `every_system`, one that cannot start is an error. `loaded` stands in for them."""
        self.asked, self.fetch = experiment, fetch
        self.task = resolve(experiment.task, experiment.release)
        self.store = Workdir(experiment.workdir)
        self.library = Library(self.store.data, experiment.sources, download=fetch)
        if not fetch and self.task.release == "demo":
            self._scratch = TemporaryDirectory()  # The demo's files must be written to be hashed.
            self.library = Library(Path(self._scratch.name))
        self.designer = Designer(self.library, fetch)
        self.chooser = TrainingSetChooser(self._select, self.designer.files, self.library.describe)
        self._selected: dict[tuple[str, ...], list[Treebank]] = {}
        self.quick = is_quick(self.task.release, experiment.quick)
        self.input, self.scoring = conditions(self.task, experiment.input, experiment.scoring)
        #: Why some systems cannot run at all.
        self.errors: list[str] = []
        self.systems = list(loaded) or self._systems(every_system or bool(experiment.grid))
        self.treebanks = self.task.select(
            experiment.treebanks, experiment.sources, self.store.data, experiment.language
        )
        self.parents = {child: self._parent(child) for child in experiment.parents}
        self._check()

    @cached_property
    def runs(self) -> list[Job | Result]:
        """A job for each run, or the failure that it comes to before it can start."""
        pairs = list(self._pairs())
        if not pairs:
            raise HarnessError("None of these treebanks has a training set.")
        limits: Sequence[int | None] = list(self.asked.train_words) or [None]
        seeds = self.asked.seeds or [1]
        runs: dict[str, Job | Result] = {}
        for system, (treebank, source), limit, seed in product(self.systems, pairs, limits, seeds):
            run = self._run(system, treebank, source, limit, seed)
            runs.setdefault(draft_of(run).identity, run)
        return list(runs.values())

    def training(self, all_data: bool) -> Job:
        """A job that only trains the first run's system, on every split if `all_data`.

        An unsplit file is always trained on whole, where the run has a model for each fold.
        """
        system, (treebank, parent) = self.systems[0], next(self._pairs())
        draft, treebank = draft_of(self.runs[0]), self.library.describe(treebank)
        source = parent if parent and draft.parent else treebank
        if all_data or source.unsplit:
            source = self.designer.pooled(source)
        names = _trained(system, system.used(self.input, self.scoring))
        data = self._training_data(system, names, source, treebank)
        [test] = self.library.files(treebank, "test")
        return Job(draft, system, self.store, [Part(data)], test, test, scored=False)

    def known(self) -> dict[str, Treebank]:
        """The treebanks that were asked for or looked at as sources, by code."""
        looked_at = [other for some in self._selected.values() for other in some]
        return {other.code: other for other in (*looked_at, *self.treebanks)}

    def own_files(self, run: Result) -> dict[str, list[str]]:
        """The blob ids of the training and dev files of a run's treebank, if it is the user's."""
        own = [other for other in self.treebanks if other.code == run.treebank and other.path]
        return {
            split: [file.sha1 for file in self.library.files(other, split)]
            for other in own
            for split in TRAINING_SPLITS
        }

    def _systems(self, every: bool) -> list[System]:
        systems, grid = [], self.asked.grid
        for name, values in product(
            expand(self.asked.systems or DEFAULT_SYSTEMS), product(*grid.values())
        ):
            try:
                systems.append(self._system(name, dict(zip(grid, values, strict=True))))
            except HarnessError as error:
                self.errors.append(str(error))
        if not systems or (every and self.errors):
            raise HarnessError("\n".join(dict.fromkeys(self.errors)))
        for error_text in self.errors:
            log.warning("A system is left out. %s", error_text)
        try:
            check_settings([*self.asked.settings, *grid], systems)
        except HarnessError as error:
            if not self.errors:
                raise
            log.warning(
                "%s It is ignored, as it may be meant for a system that is left out.", error
            )
        return systems

    def _system(self, name: str | Path, point: Mapping[str, Any]) -> System:
        # In a transfer matrix, a source's models must have seen that source alone.
        alone = {f"{MULTI_SOURCE}.below": 0} if self.asked.transfer else {}
        system = System(load_recipe(name), {**alone, **self.asked.settings, **point}, self.quick)
        for stage in system.used(self.input, self.scoring):
            system.code(stage)
        return system

    def _check(self) -> None:
        asked, unsplit = self.asked, [other.code for other in self.treebanks if other.unsplit]
        for key, system in product(asked.grid, self.systems):
            if key not in system.settings_of(system.used(self.input, self.scoring)):
                raise HarnessError(f"--grid {key}: that stage is not used from {self.input} input.")
        if asked.folds and not unsplit:
            raise HarnessError("--folds is for one unsplit file, as in --treebank FILE.conllu.")
        if asked.split == "dev" and unsplit:
            raise HarnessError(
                f"{unsplit[0]} is one unsplit file, so it has no dev set to tune on. Make a folder "
                "with part of it as test.conllu and the rest as train.conllu (see `harness split`)."
            )
        no_dev = [other.code for other in self.treebanks if other.has_train and not other.has_dev]
        if asked.split == "dev" and asked.train_words and no_dev:
            raise HarnessError(
                f"{no_dev[0]} has no dev set, so each --train-words sample would be scored on "
                "other sentences. Give it one, or leave out --split dev."
            )
        if asked.split == "dev" and self.input.startswith("official"):
            raise HarnessError(
                f"The organisers made --input {self.input} for the test sets only. "
                "Score the dev set from raw, gold-tokens or gold-tags."
            )

    def _select(self, patterns: Sequence[str]) -> list[Treebank]:
        """Parents and source treebanks, which need not be in the task."""
        if (key := tuple(patterns)) not in self._selected:
            self._selected[key] = self.task.select(
                key, self.asked.sources, self.store.data, outside=True
            )
        return self._selected[key]

    def _parent(self, child: str) -> Treebank:
        name = self.asked.parents[child]
        own = {treebank.code: treebank for treebank in self.treebanks}
        if child not in own:
            raise HarnessError(f"--parent: {child} is not in this run. {choices(child, own)}")
        found = [own[name]] if name in own else self._select([name])
        if any(other.code == child and other.path != own[child].path for other in found):
            raise HarnessError(
                f"--parent {child}={name}: both would be called {child}; rename one."
            )
        if len(found) != 1 or not (parent := self.library.describe(found[0])).has_train:
            raise HarnessError(f"--parent {child}={name}: name one treebank with a training set.")
        return parent

    def _pairs(self) -> Iterator[tuple[Treebank, Treebank | None]]:
        """Each treebank to score on, with the parent that it is given, if any."""
        if self.asked.transfer:
            described = [self.library.describe(treebank) for treebank in self.treebanks]
            yield from product(described, [other for other in described if other.has_train])
            return
        for treebank in self.treebanks:
            with suppress(HarnessError, DataError, OSError):  # Its runs will say why they failed.
                treebank = self.library.describe(treebank)
            if (
                self.asked.split == "dev"
                and treebank.described
                and not (treebank.has_dev or treebank.has_train)
            ):
                log.warning("%s is left out: it has only a test set.", treebank.code)
            else:
                yield treebank, self.parents.get(treebank.code)

    def _run(
        self,
        system: System,
        treebank: Treebank,
        parent: Treebank | None,
        limit: int | None,
        seed: int,
    ) -> Job | Result:
        used = system.used(self.input, self.scoring)
        trained = _trained(system, used)
        parent = parent if parent and trained and parent.code != treebank.code else None
        crossed = treebank.unsplit and not parent
        draft = Result(
            system=system.recipe.name,
            settings=system.settings_of(used),
            parent=parent.code if parent else "",
            train_limit=limit,
            language=treebank.iso if treebank.path and self.asked.language else "",
            task=self.task.name,
            release=treebank.release,
            treebank=treebank.code,
            split="cross-validation" if crossed else self.asked.split,
            folds=(self.asked.folds or DEFAULT_FOLDS) if crossed else None,
            input=self.input,
            scoring=self.scoring,
            seed=seed,
            quick=self.quick,
            group=treebank.group or None,
            train_words=treebank.train_words,
            outside_resources=system.recipe.outside_resources,
            own_recipe=system.recipe.shadows_installed,
            task_metrics=list(self.task.metrics) if self.task.own else [],
        )
        try:
            draft.parent_id = treebank_id(self.library, parent, TRAINING_SPLITS) if parent else ""
            draft.system_id = system_id(system, used, treebank.release)
            splits = TRAINING_SPLITS if draft.split == "dev" else SPLITS
            draft.treebank_id = treebank_id(self.library, treebank, splits)
            return self._job(draft, system, trained, self.library.describe(treebank), parent)
        except (HarnessError, DataError, OSError) as error:
            return draft.failed(cause(error))

    def _training_data(
        self, system: System, names: list[str], source: Treebank, target: Treebank
    ) -> dict[str, TrainingData]:
        """What each of these stages learns from, if `source` is to serve for `target`."""
        chosen = self.chooser.for_stages(names, source, system.multi_source, target)
        return {
            name: self.designer.cleaned(data, for_text="text" in system.stages[name].reads)
            for name, data in chosen.items()
        }

    def _job(
        self,
        draft: Result,
        system: System,
        trained: list[str],
        treebank: Treebank,
        parent: Treebank | None,
    ) -> Job:
        def choose(source: Treebank) -> Mapping[str, TrainingData]:
            return self._training_data(system, trained, source, treebank)

        design = self.designer.design(draft, treebank, parent or treebank, choose)
        test, data = design.gold, [own for part in design.parts for own in part.data.values()]
        given = self.library.official_input(treebank) if "official" in self.input else test
        if self.input == "raw":
            given = self.designer.raw_input(treebank, test)
        if data:
            draft.model_treebank = max(data, key=lambda own: len(own.borrowed)).treebank
        draft.sources = sorted({sample.treebank for own in data for sample in own.borrowed})
        read = [test, given, *(file for own in data for file in own.files)]
        draft.unverified_data = not all(file.verified for file in read)
        hashes = {
            "test": test.sha1,
            "input": given != test and given.sha1,
            "source": design.source,
        }
        draft.data = {name: sha1 for name, sha1 in hashes.items() if sha1}
        draft.notes = list(design.notes)
        return Job(draft, system, self.store, design.parts, test, given)


def _trained(system: System, used: list[str]) -> list[str]:
    return [name for name in used if isinstance(system.stages[name], TrainedStage)]


def draft_of(run: Job | Result) -> Result:
    return run if isinstance(run, Result) else run.draft
