"""What the user asked for, and the jobs that it comes to."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from harness.contract import TrainedStage
from harness.engine.job import Job
from harness.errors import HarnessError
from harness.events import cause
from harness.recipes.multi_source import MULTI_SOURCE
from harness.recipes.overrides import parse_value
from harness.recipes.reading import choices, expand, load_recipe
from harness.recipes.system import SUPPLIED, System, check_settings
from harness.runs.results import Result, is_quick
from harness.runs.run import Input
from harness.runs.workdir import Workdir
from harness.scoring.counts import Scoring
from harness.training.training_sets import TrainingSetChooser
from ud_treebanks.catalogue import Treebank, select
from ud_treebanks.errors import DataError
from ud_treebanks.fetch import DataFile, Library

log = logging.getLogger(__name__)

DEFAULT_SYSTEMS = ("treestack", "kirnap17", "pointer", "udpipe")


@dataclass(frozen=True)
class Experiment:
    """The options of `run-all` that say what to run. Each empty one takes its default."""

    systems: Sequence[str | Path] = ()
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


def conditions(release: str, input: Input | None, scoring: Scoring | None) -> tuple[Input, Scoring]:
    """The input and scoring that were asked for, or the release's defaults."""
    scoring = scoring or ("attachment" if release.startswith("1.") else "conll18")
    input = input or ("gold-tokens" if scoring == "attachment" else "raw")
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

    def __init__(self, experiment: Experiment, fetch: bool = True) -> None:
        self.asked, self.fetch = experiment, fetch
        self.store = Workdir(experiment.workdir)
        self.library = Library(self.store.data, experiment.sources)
        if not fetch and experiment.release == "demo":
            self._scratch = TemporaryDirectory()  # The demo's files must be written to be hashed.
            self.library = Library(Path(self._scratch.name))
        self.quick = is_quick(experiment.release, experiment.quick)
        self.input, self.scoring = conditions(
            experiment.release, experiment.input, experiment.scoring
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
        systems: dict[str, System] = {}
        for name in expand(self.asked.systems or DEFAULT_SYSTEMS):
            try:
                system = System(load_recipe(name), self.asked.settings, self.quick)
                for stage in system.required(system.running(SUPPLIED[self.input], self.scoring)):
                    system.digests(stage)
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
        try:
            check_settings(self.asked.settings, systems.values())
        except HarnessError as error:
            if not self.errors:
                raise
            log.warning(
                "%s It is ignored, as it may be meant for a system that is left out.", error
            )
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
        used = system.required(system.running(SUPPLIED[self.input], self.scoring))
        trained = [name for name in used if isinstance(system.stages[name], TrainedStage)]
        settings = {
            key: parse_value(value)
            for key, value in system.settings.items()
            if key.rpartition(".")[0] in (*used, MULTI_SOURCE)
        }
        teacher = self.parents.get(treebank.code, treebank)
        draft = Result(
            system=system.recipe.name,
            settings=settings,
            parent=teacher.code if trained and teacher is not treebank else "",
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
            supply = TrainingSetChooser(self._select, self._files)
            data = supply.for_stages(trained, teacher, system.multi_source)
            [test] = self._files(treebank, "test")
            given = self.library.official_input(treebank) if "official" in self.input else test
        except (HarnessError, DataError, OSError) as error:
            return draft.failed(cause(error))
        if data:
            draft.model_treebank = max(data.values(), key=lambda own: len(own.borrowed)).treebank
        draft.sources = sorted({loan.treebank for own in data.values() for loan in own.borrowed})
        read = [test, given, *(file for own in data.values() for file in own.files)]
        draft.unverified_data = not all(file.verified for file in read)
        draft.data = {"test": test.sha1} | ({} if given is test else {"input": given.sha1})
        return Job(draft, system, self.store, data, test, given)

    def _files(self, treebank: Treebank, split: str) -> list[DataFile]:
        if self.fetch or not treebank.files:
            return self.library.files(treebank, split)
        return [DataFile(Path(f.name), f.sha1, True) for f in treebank.files if f.split == split]
