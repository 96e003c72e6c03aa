"""The jobs that an experiment comes to."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from conllu import TokenList

from harness.errors import HarnessError, UsageError
from harness.events import cause
from harness.recipes.multi_source import TRAIN_ON
from harness.recipes.reading import is_model_folder, load_recipe
from harness.recipes.system import System
from harness.training.data_files import DataFiles
from harness.training.experiment import DEFAULT_FOLDS, Experiment, conditions
from harness.training.finished import FinishedModel, FinishedModelJob, TrainedOnTestSet
from harness.training.job import Job
from harness.training.leaks import HeldOut, without_leaks
from harness.training.planning_cache import PlanningCache
from harness.training.splits import Part, TreebankSplitter
from harness.training.systems import load_systems
from harness.training.training_sets import TrainingSetChooser
from harness.training.treebank_choice import TreebankChoice
from harness.training.upgrade import ModelUpgrade
from harness.workdir.identity import TRAINING_SPLITS, parent_id, splits_read, system_id, treebank_id
from harness.workdir.results import Result, is_quick
from harness.workdir.run import RunSpec, joint_name
from harness.workdir.training_data import TrainingData
from harness.workdir.variants import Variant
from harness.workdir.workdir import Workdir
from ud_treebanks.catalogue import Treebank
from ud_treebanks.conditions import Input
from ud_treebanks.errors import DataError
from ud_treebanks.fetch import DataFile, Library, read_files
from ud_treebanks.task_definitions import resolve

#: Opens a model's folder, given the recipe that has its plug-ins, and settings.
OpenModel = Callable[[str, str | None, Mapping[str, Any]], FinishedModel]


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
        store: Workdir | None = None,
        open_model: OpenModel | None = None,
    ) -> None:
        """With `every_system`, a system that cannot start is an error.

        `loaded` has systems to use in place of those that the experiment names. With `open_model`,
        a system may be a folder that `train` wrote.
        """
        self.asked, self.fetch = experiment, fetch
        self.task = resolve(experiment.task, experiment.release)
        self.store = store or Workdir(experiment.workdir)
        self.library = Library(self.store.data, experiment.sources, download=fetch)
        if not fetch and self.task.release == "demo":
            self._scratch = TemporaryDirectory()  # The demo's files must be written to be hashed.
            self.library = Library(Path(self._scratch.name))
        cache = PlanningCache(self.store.cache / "planning", writes=fetch)
        self.files = DataFiles(self.library, cache, fetch)
        self.splitter = TreebankSplitter(self.files)
        self.quick = is_quick(self.task.release, experiment.quick)
        self.input, self.scoring = conditions(self.task, experiment.input, experiment.scoring)
        #: Why some systems cannot run at all.
        self.errors: list[str] = []
        self.systems, self._open_model = list(loaded), open_model
        self._finished: dict[System, FinishedModel] = {}
        if not loaded:
            every = every_system or bool(experiment.grid)
            self.systems, self.errors = load_systems(
                experiment, self._load, self.input, self.scoring, every
            )
        self.treebanks = TreebankChoice(experiment, self.task, self.library, self.store.data)
        self.chooser = TrainingSetChooser(
            self.treebanks.select, self.files.of, self.library.describe, self.files.have_copies
        )
        self._check()

    @cached_property
    def runs(self) -> list[Job | Result]:
        """A job for each run, or the failure that it comes to before it can start."""
        pairs = self.treebanks.pairs
        if not pairs:
            raise HarnessError("None of these treebanks has a training set.")
        sizes: Sequence[int | None] = list(self.asked.train_words) or [None]
        seeds = self.asked.seeds or [1]
        runs: dict[str, Job | Result] = {}
        for system, (treebank, parents), size, seed in product(self.systems, pairs, sizes, seeds):
            run = self._run(system, treebank, parents, size, seed)
            runs.setdefault(spec_of(run).identity, run)
        self._upgrade([run for run in runs.values() if type(run) is Job])
        return list(runs.values())

    def training(self, all_data: bool) -> Job:
        """A job that only trains the first run's system, on every split if `all_data`.

        An unsplit file is always trained on whole, where the run has a model for each fold.
        """
        system, (treebank, parents) = self.systems[0], self.treebanks.pairs[0]
        run, treebank = spec_of(self.runs[0]), self.library.describe(treebank)
        sources = [
            self.splitter.pooled(source) if all_data or source.unsplit else source
            for source in (parents if run.parent else [treebank])
        ]
        names = _trained(system, system.used(self.input, self.scoring))
        held_out = [] if all_data else self.treebanks.held_out(run, treebank)
        data = self._training_data(run, system, names, sources, treebank, held_out)
        [test] = self.library.files(treebank, "test")
        job = Job(run, system, self.store, [Part(data)], test, test, scored=False)
        self._upgrade([job])
        return job

    def cross_validation(self, sentences: list[TokenList], folds: int) -> Job:
        """A job that only trains the first system, on folds of these sentences of the treebank."""
        system, treebank = self.systems[0], self.library.describe(self.treebanks.targets[0])
        used = system.used(self.input, self.scoring)
        run = RunSpec(
            system=system.recipe.name,
            settings=system.settings_of(used),
            task=self.task.name,
            release=treebank.release,
            treebank=treebank.code,
            split="cross-validation",
            folds=folds,
            input=self.input,
            scoring=self.scoring,
            seed=self.asked.seeds[0],
            quick=self.quick,
        )
        file, trained = self.library.derived(treebank.code, sentences), _trained(system, used)
        held_out = [HeldOut(self.files.derived(treebank, [file], [], 0), "train")]

        def choose(sources: Sequence[Treebank]) -> Mapping[str, TrainingData]:
            return self._training_data(run, system, trained, sources, treebank, held_out)

        parts = self.splitter.cross_validation_parts(run, treebank, [file], choose)
        job = Job(run, system, self.store, parts, file, file, scored=False)
        self._upgrade([job])
        return job

    def _load(self, name: str, settings: Mapping[str, Any]) -> System:
        if not (self._open_model and is_model_folder(name)):
            return System(load_recipe(name), settings, self.quick)
        model = self._open_model(name, self.asked.recipe, settings)
        self._finished[model.system] = model
        return model.system

    def _upgrade(self, jobs: Sequence[Job]) -> None:
        if self.store.upgraded:
            ModelUpgrade(self.store, self._sentences).apply(jobs)

    def _sentences(self, data: TrainingData) -> list[TokenList]:
        """All that a model trains on. Without `fetch`, a release's files must first be sought."""
        if all(file.path.is_file() for file in data.files):
            return read_files(data.files)
        known = self.treebanks.known()
        splits = [(source.treebank, split) for source in data.main for split in TRAINING_SPLITS]
        splits += [(sample.treebank, "train") for sample in data.borrowed]
        return read_files(
            file for code, split in splits for file in self.library.files(known[code], split)
        )

    def _check(self) -> None:
        asked = self.asked
        names = [Variant.parse(system).system for system in asked.systems]
        for key, system in product(asked.grid, self.systems):
            if key not in system.settings_of(system.used(self.input, self.scoring)):
                raise HarnessError(f"--grid {key}: that stage is not used from {self.input} input.")
        if asked.recipe and not any(map(is_model_folder, names)):
            raise UsageError("--recipe is for a model's folder. Give a recipe to run as --system.")
        if self.systems == list(self._finished) and (
            asked.train_on or asked.parents or asked.train_words or asked.transfer
        ):
            raise UsageError("A finished model cannot be trained again. Give only --treebank.")
        if asked.train_on and asked.parents:
            raise UsageError("--train-on is a parent for every treebank. Leave out --parent.")
        for key in (key for system in self.systems for key in system.settings):
            if key.startswith(f"{TRAIN_ON}.") and len(self.treebanks.train_on) < 2:
                raise UsageError(f"--set {key} needs two or more treebanks as --train-on.")
        self.treebanks.check()
        if asked.split == "dev" and self.input.startswith("official"):
            raise HarnessError(
                f"The organisers made --input {self.input} for the test sets only. "
                "Score the dev set from raw, gold-tokens or gold-tags."
            )

    def _run(
        self,
        system: System,
        treebank: Treebank,
        parents: list[Treebank],
        train_limit: int | None,
        seed: int,
    ) -> Job | Result:
        used = system.used(self.input, self.scoring)
        model = self._finished.get(system)
        trained = [] if model else _trained(system, used)
        if not trained or [parent.code for parent in parents] == [treebank.code]:
            parents = []
        codes = [parent.code for parent in parents]
        crossed = treebank.unsplit and not (parents or model)
        run = RunSpec(
            system=system.recipe.name,
            settings=system.settings_of(used),
            parent=joint_name(codes),
            train_on=codes,
            train_limit=None if model else train_limit,
            language=treebank.iso if treebank.path and self.asked.language else "",
            task=self.task.name,
            release=treebank.release,
            treebank=treebank.code,
            split="cross-validation" if crossed else self.asked.split,
            folds=(self.asked.folds or DEFAULT_FOLDS) if crossed else None,
            limit=self.asked.limit,
            input=self.input,
            scoring=self.scoring,
            seed=model.seed if model else seed,
            quick=is_quick(self.task.release, system.quick) if model else self.quick,
            group=treebank.group or None,
            train_words=treebank.train_words,
            outside_resources=system.recipe.outside_resources,
            own_recipe=system.recipe.shadows_installed,
            task_metrics=list(self.task.metrics) if self.task.own else [],
        )
        # A failure has as many of the ids as were known by then.
        ids = {}
        try:
            ids["parent_id"] = parent_id(self.library, parents)
            ids["system_id"] = (
                model.system_id(used) if model else system_id(system, used, treebank.release)
            )
            ids["treebank_id"] = treebank_id(self.library, treebank, splits_read(run.split))
            described = self.library.describe(treebank)
            return self._job(run.model_copy(update=ids), system, trained, described, parents)
        except TrainedOnTestSet:
            raise
        except (HarnessError, DataError, OSError) as error:
            return Result.failure(run.model_copy(update=ids), cause(error))

    def _training_data(
        self,
        run: RunSpec,
        system: System,
        names: list[str],
        sources: Sequence[Treebank],
        target: Treebank,
        held_out: Sequence[HeldOut],
    ) -> dict[str, TrainingData]:
        """What each of these stages learns from, if `sources` are to serve for `target`."""
        chosen: Mapping[str, TrainingData]
        if len(sources) > 1:
            joint = self.chooser.joint(sources, system.joint_training.smoothing)
            chosen = dict.fromkeys(names, joint)
        else:
            chosen = self.chooser.for_stages(names, sources[0], system.multi_source, target)
        prepared, even_in_release = {}, bool(run.parent or run.folds)
        for name, data in chosen.items():
            cleaned = self.files.cleaned(data, for_text="text" in system.stages[name].reads)
            prepared[name] = without_leaks(cleaned, held_out, self.files, even_in_release)
        return prepared

    def _job(
        self,
        run: RunSpec,
        system: System,
        trained: list[str],
        treebank: Treebank,
        parents: list[Treebank],
    ) -> Job:
        held_out = self.treebanks.held_out(run, treebank)

        def choose(sources: Sequence[Treebank]) -> Mapping[str, TrainingData]:
            return self._training_data(run, system, trained, sources, treebank, held_out)

        test_set = self.splitter.test_set(run, treebank, parents or [treebank], choose)
        test = test_set.gold
        if self.input == "raw":
            given = self.files.raw_input(treebank, test)
        else:
            given = self.library.official_input(treebank) if "official" in self.input else test
        if run.limit and "official" in self.input:
            given = self.files.with_text_of(given, test)
        hashes = {"test": test.sha1}
        if given != test:
            hashes["input"] = given.sha1
        if test_set.source:
            hashes["source"] = test_set.source.sha1
        data = [each for part in test_set.parts for each in part.data.values()]
        main_data = max(data, key=lambda each: len(each.borrowed), default=None)
        read = [test, given, *(file for each in data for file in each.files)]
        dependencies = {
            "model_treebank": main_data.treebank if main_data else None,
            "sources": sorted({sample.treebank for each in data for sample in each.borrowed}),
            "unverified_data": not all(file.verified for file in read),
            "data": hashes,
            "training_files": self._training_files(data),
            "notes": [
                *test_set.notes,
                *dict.fromkeys(note for each in data for note in each.notes),
            ],
        }
        run = run.model_copy(update=dependencies)
        parts, whole = test_set.parts, test_set.source
        if not (model := self._finished.get(system)):
            return Job(run, system, self.store, parts, test, given, whole)
        run = self._as_test_of(model, run, treebank, whole)
        return FinishedModelJob(run, system, self.store, parts, test, given, whole, model=model)

    def _as_test_of(
        self, model: FinishedModel, run: RunSpec, treebank: Treebank, whole: DataFile | None
    ) -> RunSpec:
        """The run, with what its tables must say of the model's training data."""
        split = "train" if run.split == "dev" and not treebank.has_dev else run.split
        gold = whole or self.files.at_hand(treebank, split)
        has_other_data = not treebank.path and {*model.releases.values()} - {treebank.release}
        changes = {
            "model_treebank": model.treebank,
            "outside_resources": bool(run.outside_resources or has_other_data),
            "notes": [*run.notes, *model.notes_on(treebank, run.split, gold, self.files)],
        }
        return run.model_copy(update=changes)

    def _training_files(self, data: Sequence[TrainingData]) -> dict[str, list[str]]:
        known, codes = (
            self.treebanks.known(),
            {source.treebank for each in data for source in each.main},
        )
        return {
            code: [
                file.sha1 for split in TRAINING_SPLITS for file in self.files.of(known[code], split)
            ]
            for code in sorted(codes)
        }


def spec_of(run: Job | Result) -> RunSpec:
    return run if isinstance(run, Result) else run.run_spec


def upgrade_for(store: Workdir, experiment: Experiment, results: Sequence[Result]) -> None:
    """Plan these results' runs again, so that any model of an earlier release is examined.

    It is for commands that use stored models and make no plan. Nothing is fetched or trained.
    """
    if not store.upgraded:
        return
    to_examine = {
        (result.input, result.scoring)
        for result in results
        for stage in result.stages.values()
        if (record := store.model_record(stage.key)) and not record.code
    }
    for input, scoring in sorted(to_examine):
        # The same models serve for gold input, which needs no other file.
        asked = replace(
            experiment, input=cast(Input, input.replace("official", "gold")), scoring=scoring
        )
        with suppress(HarnessError, DataError, OSError):  # A model can be used without its data.
            _ = Plan(asked, fetch=False, store=store).runs


def _trained(system: System, used: list[str]) -> list[str]:
    return [name for name in used if system.stages[name].needs_training()]
