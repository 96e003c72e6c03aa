"""Finding the models that `run-all` trained with the same options. It needs none of their data."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.contract import TrainedStage
from harness.errors import HarnessError
from harness.hardware import check_device
from harness.recipes.multi_source import MULTI_SOURCE
from harness.recipes.plugins import FILES
from harness.recipes.reading import Entry, load_recipe
from harness.recipes.system import System, check_settings
from harness.training.model_specs import ModelSpec, model_specs
from harness.workdir.identity import TRAINING_SPLITS, system_id
from harness.workdir.migration import difference, first_key, is_of, recorded_data, vouches_for
from harness.workdir.results import Result, is_quick
from harness.workdir.retirement import is_usable
from harness.workdir.selection import Selection
from harness.workdir.workdir import Workdir
from ud_treebanks.catalogue import select
from ud_treebanks.discovery import treebank_code
from ud_treebanks.errors import DataError
from ud_treebanks.fetch import Library
from ud_treebanks.task_definitions import resolve

log = logging.getLogger(__name__)

WHOLE_PIPELINE = ", and with --input raw --scoring conll18, which trains every stage."


class StoredSystem:
    def __init__(
        self,
        system: str | Path,
        treebank: str,
        *,
        task: str | Path | None = None,
        release: str | None = None,
        workdir: Path | str = "harness-work",
        settings: Mapping[str, Any] | None = None,
        seed: int = 1,
        quick: bool = False,
        device: str = "cpu",
        train_words: int | None = None,
    ) -> None:
        check_device(device)
        self.store, self.seed, self.device = Workdir(workdir), seed, device
        self.task, self.train_limit = resolve(task, release), train_words
        self.release = self.task.release
        self.system = System(load_recipe(system), settings, is_quick(self.release, quick))
        check_settings(settings or {}, [self.system])
        named = Selection([self.system.recipe.name], release=self.release, split="all")
        self._named = named.of(self.store.all_results())
        self.treebank = _code(treebank, self._named)
        self._files = self._present_files(treebank)
        #: Why the recorded models of a run could not be used.
        self._refusal = ""
        #: The runs on the data that is asked for, the likeliest to be meant first.
        self.runs = sorted(filter(self._trained_in, self._named), key=self._nearness, reverse=True)

    def specs(self, supplied: Collection[str]) -> list[ModelSpec]:
        """The models of the recipe as it is now, or else those that a result recorded."""
        lacking = None
        for system, specs, warning in self._candidates(supplied):
            missing = [
                name
                for name, spec in specs.items()
                if isinstance(spec.stage, TrainedStage) and not is_usable(self.store, spec)
            ]
            # A run with attachment scoring trains no tagger that the parser can do without.
            essential = system.required(_running(system, supplied, "attachment"))
            if absent := [name for name in missing if name in essential]:
                lacking = lacking or self._lacking(specs[absent[0]])
                continue
            for text in filter(None, [warning, self._other_data(specs)]):
                log.warning("%s Repeat `harness run-all` to train anew.", text)
            running = []
            for name in _running(system, supplied):
                if set(system.required([name])).isdisjoint(missing):
                    running.append(specs[name])
                else:
                    columns = ", ".join(specs[name].stage.writes)
                    log.warning(
                        "No %s has been trained, so these are not predicted: %s", name, columns
                    )
            return running
        raise HarnessError(self._refusal or lacking)

    def _candidates(
        self, supplied: Collection[str]
    ) -> Iterator[tuple[System, dict[str, ModelSpec], str]]:
        changed = (
            f"The recipe of {self.system.recipe.name} has changed since it was trained on "
            f"{self.treebank}. The models of that run are used."
        )
        data = {name: it for run in self.runs[::-1] for name, it in recorded_data(run).items()}
        specs = model_specs(self.system, _running(self.system, supplied), data, self.seed)
        # Equal keys do not show a change in what is borrowed.
        outdated = any(self._borrowed_otherwise(run) for run in self.runs[:1])
        yield self.system, self._with_keys(specs, {}), changed if outdated else ""
        for run in self.runs:
            same = (run.seed, run.quick) == (self.seed, self.system.quick)
            asked = self.system.settings_of(run.stages)
            if same and self._shaping(run.settings) == self._shaping(asked):
                with suppress(HarnessError, KeyError):  # It lacks a stage that this input needs.
                    if self._refuses(run, supplied):
                        continue
                    system = self._as_recorded(run, self.system.settings)
                    names = _running(system, supplied)
                    specs = model_specs(system, names, recorded_data(run), self.seed)
                    keys = {name: record.key for name, record in run.stages.items()}
                    yield system, self._with_keys(specs, keys), changed

    def _refuses(self, run: Result, supplied: Collection[str]) -> bool:
        """Whether a run's models would now run with other code than they learnt with."""
        system = self._as_recorded(run, {})
        specs = model_specs(system, _running(system, supplied), recorded_data(run), self.seed)
        for name, spec in specs.items():
            if spec.data and (found := difference(spec, run.stages[name], self.seed)):
                self._refusal = self._refusal or (
                    f"The {name} of {run.system} for {self.treebank} {found}. Put back what it was "
                    "trained with, or repeat `harness run-all` to train anew."
                )
                return True
        return False

    def _as_recorded(self, run: Result, settings: Mapping[str, Any]) -> System:
        """The recipe that a result's records describe. A plug-in's code can only be today's."""
        now, stages = self.system.recipe.stages, {}
        for name in sorted(
            run.stages, key=lambda n: [*now].index(n) if now.keys() >= run.stages.keys() else 0
        ):
            record = run.stages[name]
            entry = now.get(name) or Entry("", Path.cwd())
            # Of a plug-in's file, a record has only the name of the class.
            file = "" if ":" in record.stage else entry.target.rpartition(":")[0] + ":"
            listed = {key: value for key, value in entry.settings.items() if key == FILES}
            stages[name] = Entry(file + record.stage, entry.folder, listed | record.settings)
        recipe = replace(self.system.recipe, stages=stages, multi_source=None)
        return System(recipe, settings)

    def _with_keys(
        self, specs: Mapping[str, ModelSpec], recorded: Mapping[str, str]
    ) -> dict[str, ModelSpec]:
        """The same models under the `recorded` keys, or under those of format 1 where need be."""
        keyed: dict[str, ModelSpec] = {}
        for name, spec in specs.items():
            old = first_key(spec, self.seed)
            use_old = not self.store.model_record(spec.key) and vouches_for(spec, old, self.store)
            key = recorded.get(name) or (old if use_old else spec.key)
            needs = [keyed[other.name] for other in spec.needs]
            keyed[name] = replace(spec, needs=needs, recorded_key=key)
        return keyed

    def _shaping(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        stages = self.system.stages.items()
        free = {f"{name}.{key}" for name, stage in stages for key in stage.prediction_settings}
        return {key: value for key, value in settings.items() if key not in free}

    def _trained_in(self, run: Result) -> bool:
        """Whether a run's models were trained on the data that is asked for."""
        policy = {k: v for k, v in run.settings.items() if k.startswith(f"{MULTI_SOURCE}.")}
        return (
            self.treebank in (run.model_treebank, None if run.parent else run.treebank)
            and (policy, run.train_limit) == (self.system.settings_of([]), self.train_limit)
            and not any("/" in name for name in run.stages)  # Those are the models of folds.
        )

    def _nearness(self, run: Result) -> tuple[object, ...]:
        """The data may have changed between runs, so the very run that is meant must prevail."""
        same = [run.seed == self.seed, run.quick == self.system.quick]
        same.append(run.settings == self.system.settings)
        on_files = not any(self._differs(it.treebank, it.data) for it in run.stages.values())
        same.append(run.task == self.task.name)
        return bool(run.stages), on_files, sum(same), self._is_current(run), run.finished or ""

    def _is_current(self, run: Result) -> bool:
        if not run.system_id:
            return is_of(run, self.system, self.store)
        with suppress(HarnessError, DataError):
            used = self.system.used(run.input, run.scoring)
            return run.system_id == system_id(self.system, used, run.release)
        return False

    def _borrowed_otherwise(self, run: Result) -> bool:
        comparable = run.settings == self.system.settings_of(run.stages)
        borrows = bool(run.sources or self.system.multi_source)
        return comparable and borrows and bool(run.system_id) and not self._is_current(run)

    def _present_files(self, given: str) -> dict[str, set[str]]:
        """The blob ids of what a folder of the user's own now holds to train on, if it is there."""
        if self.treebank in (Path(given).resolve().name + end for end in ("", "-own")):
            with suppress(DataError, OSError):
                [own] = (
                    select(self.release, [given]) if Path(given).expanduser().is_dir() else [None]
                )
                library = Library(self.store.data)
                if own and own.path and own.has_train:
                    return {s: {it.sha1 for it in library.files(own, s)} for s in TRAINING_SPLITS}
        return {}

    def _differs(self, treebank: str | None, hashes: Mapping[str, Sequence[str]]) -> bool:
        whole = treebank == self.treebank and not self.train_limit
        return whole and any({*hashes.get(split, ())} != ids for split, ids in self._files.items())

    def _other_data(self, specs: Mapping[str, ModelSpec]) -> str:
        if any(s.data and self._differs(s.data.treebank, s.data.hashes) for s in specs.values()):
            return f"The files of {self.treebank} have changed since these models were trained."
        return ""

    def _lacking(self, spec: ModelSpec) -> str:
        remedy = "Run `harness run-all` with the same options first"
        remedy += "." if "head" in spec.stage.writes else WHOLE_PIPELINE
        for run in self._named:
            if not self.runs and run.treebank == self.treebank and run.parent:
                remedy = f"It was run with --parent, so give --treebank {run.model_treebank}."
            if not self.runs and run.treebank == self.treebank and run.folds:
                remedy = "It was only cross-validated. `harness train` makes a model of all of it."
        return (
            f"{self.store.folder} has no finished {spec.name} of {self.system.recipe.name} for "
            f"{self.treebank} (release {self.release}) with these settings, or it is damaged. "
            + remedy
        )


def _running(system: System, supplied: Collection[str], scoring: Any = "conll18") -> list[str]:
    return system.running(supplied, scoring, remedy="give it CoNLL-U that has those columns")


def _code(treebank: str, runs: Sequence[Result]) -> str:
    """What a --treebank value is called in the results. Its folder may be gone by now."""
    listed = {run.treebank for run in runs if not run.is_own}
    known = {code for run in runs for code in (run.treebank, run.model_treebank)}
    name = treebank_code(treebank)
    spellings = [treebank, treebank.lower(), f"{name}-own", *({name} - listed)]
    return next((code for code in spellings if code in known), treebank)
