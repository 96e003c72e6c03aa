"""What the user asked for, and the jobs that it comes to."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from harness.contract import TrainedStage
from harness.errors import HarnessError
from harness.events import blame, cause
from harness.job import Job
from harness.models import TrainingData
from harness.recipes import choices, installed, load_recipe
from harness.results import Input, Result, Scoring
from harness.store import Store
from harness.system import SUPPLIED, System
from treebanks.catalogue import Treebank, parent, select
from treebanks.errors import DataError
from treebanks.fetch import DataFile, Library

log = logging.getLogger(__name__)

DEFAULT_SYSTEMS = ("treestack", "kirnap17", "pointer", "udpipe")


@dataclass(frozen=True)
class Experiment:
    """The options of `run-all` that say what to run. Each empty one takes its default."""

    systems: Sequence[str] = ()
    treebanks: Sequence[str] = ()
    release: str = "2.2"
    input: Input | None = None
    scoring: Scoring | None = None
    sources: Sequence[str] = ()
    workdir: Path | str = "harness-work"
    parents: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    seeds: Sequence[int] = ()
    quick: bool = False


class Plan:
    """An experiment's jobs, in the order asked for. Making it fetches their data."""

    def __init__(self, experiment: Experiment) -> None:
        self.asked = experiment
        self.store = Store(experiment.workdir)
        self.library = Library(self.store.data, experiment.sources)
        self.quick = experiment.quick or experiment.release == "demo"
        self.scoring: Scoring = experiment.scoring or (
            "attachment" if experiment.release.startswith("1.") else "conll18"
        )
        self.input: Input = experiment.input or (
            "gold-tokens" if self.scoring == "attachment" else "raw"
        )
        if self.scoring == "attachment" and not self.input.startswith("gold"):
            raise HarnessError(
                f"Attachment scoring compares gold words, so it cannot score --input {self.input}. "
                "Use --input gold-tokens or gold-tags, or --scoring conll18."
            )
        #: Why some systems cannot run at all.
        self.errors: list[str] = []
        self.systems = self._systems()
        self.treebanks = self._select(experiment.treebanks)
        self.parents = {child: self._parent(child) for child in experiment.parents}

    @cached_property
    def runs(self) -> list[Job | Result]:
        """A job for each run, or the failure that it comes to before it can start."""
        seeds = dict.fromkeys(self.asked.seeds or [1])
        return [self._run(*run) for run in product(self.systems, self.treebanks, seeds)]

    def _systems(self) -> list[System]:
        asked = self.asked.systems or DEFAULT_SYSTEMS
        systems: dict[str, System] = {}
        for name in [n for each in asked for n in (installed() if each == "all" else [each])]:
            try:
                system = System(load_recipe(name), self.asked.settings, self.quick)
                system.running(SUPPLIED[self.input])
            except HarnessError as error:
                self.errors.append(str(error))
                continue
            if systems.setdefault(system.recipe.name, system).recipe != system.recipe:
                raise HarnessError(
                    f"Two different recipes are named {system.recipe.name}. A system takes the "
                    "name of its file, so rename one."
                )
        if not systems:
            raise HarnessError("\n".join(self.errors))
        for error_text in self.errors:
            log.warning("A system is left out. %s", error_text)
        known = {
            f"{name}.{key}"
            for system in systems.values()
            for name, stage in system.stages.items()
            for key in type(stage).model_fields
        }
        for key in self.asked.settings:
            if key not in known and not self.errors:
                near = {k for k in known if k.partition(".")[0] == key.partition(".")[0]}
                raise HarnessError(f"--set {key}: no such setting. {choices(key, near or known)}")
        return list(systems.values())

    def _select(self, patterns: Sequence[str]) -> list[Treebank]:
        return select(self.asked.release, patterns, self.asked.sources, self.store.data)

    def _parent(self, child: str) -> Treebank:
        name = self.asked.parents[child]
        own = {treebank.code: treebank for treebank in self.treebanks}
        if child not in own:
            raise HarnessError(f"--parent: {child} is not in this run. {choices(child, own)}")
        found = [own[name]] if name in own else self._select([name])
        if len(found) != 1 or not found[0].has_train:
            raise HarnessError(f"--parent {child}={name}: name one treebank with a training set.")
        return found[0]

    def _run(self, system: System, treebank: Treebank, seed: int) -> Job | Result:
        used = system.required(system.running(SUPPLIED[self.input]))
        trains = any(isinstance(system.stages[name], TrainedStage) for name in used)
        overrides = [f"{k}={v}" for k, v in system.settings.items() if k.rpartition(".")[0] in used]
        if trains and treebank.code in self.parents:
            overrides.append(f"{treebank.code}={self.parents[treebank.code].code}")
        draft = Result(
            system=system.recipe.name,
            overrides=" ".join(sorted(overrides)),
            release=treebank.release,
            treebank=treebank.code,
            input=self.input,
            scoring=self.scoring,
            seed=seed,
            quick=self.quick,
            group=treebank.group,
            train_words=treebank.train_words,
            outside_resources=system.recipe.outside_resources,
        )
        try:
            job = self._job(draft, system, treebank, trains)
            with blame("making the models' keys"):
                _ = job.key
        except (HarnessError, DataError, OSError) as error:
            return draft.failed(cause(error))
        return job

    def _job(self, draft: Result, system: System, treebank: Treebank, trains: bool) -> Job:
        data = self._training_data(self._model_treebank(treebank)) if trains else None
        [test] = self.library.files(treebank, "test")
        given = self.library.official_input(treebank) if "official" in self.input else test
        used: list[DataFile] = [
            test,
            given,
            *(data.train if data else ()),
            *(data.dev if data else ()),
        ]
        draft.model_treebank = data.treebank if data else None
        draft.unverified_data = not all(file.verified for file in used)
        draft.data = {"test": test.sha1} | ({} if given is test else {"input": given.sha1})
        return Job(draft, system, self.store, data, test, given)

    def _model_treebank(self, treebank: Treebank) -> Treebank:
        if treebank.code in self.parents:
            return self.parents[treebank.code]
        if treebank.has_train:
            return treebank
        if found := parent(treebank, self._select(["all"])):
            return found
        raise HarnessError(
            f"{treebank.code} has no training set and no related treebank. "
            f"Choose one with --parent {treebank.code}=TREEBANK."
        )

    def _training_data(self, treebank: Treebank) -> TrainingData:
        train, dev = (self.library.files(treebank, split) for split in ("train", "dev"))
        return TrainingData(treebank.code, train, dev)
