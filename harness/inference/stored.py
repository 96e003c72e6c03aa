"""Opening the models of a run in a work directory. It needs none of their data."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from harness.errors import HarnessError, UsageError
from harness.files import plain
from harness.inference.loading import TrainedModels, chosen_treebank
from harness.inference.model_card import ModelCard
from harness.recipes.key_names import import_path
from harness.recipes.multi_source import MULTI_SOURCE, TRAIN_ON
from harness.recipes.plugins import FILES, OUTPUTS
from harness.recipes.reading import StageEntry, load_recipe
from harness.recipes.system import System, check_settings
from harness.training.experiment import Experiment
from harness.training.plan import upgrade_for
from harness.training.upgrade import difference
from harness.workdir.identity import TRAINING_SPLITS, is_made_by
from harness.workdir.model_specs import unset_later
from harness.workdir.query import Query
from harness.workdir.results import VERSION, Result, is_quick
from harness.workdir.run import joint_name
from harness.workdir.variants import Variant, treebank_codes
from harness.workdir.workdir import Workdir
from ud_treebanks.catalogue import select
from ud_treebanks.discovery import treebank_code
from ud_treebanks.errors import DataError
from ud_treebanks.fetch import Library
from ud_treebanks.task_definitions import resolve

log = logging.getLogger(__name__)

_RETRAIN = "Repeat `harness run-all` to train anew."


def load_run(
    system: str | Path,
    treebank: str,
    *,
    train_on: Sequence[str] = (),
    task: str | Path | None = None,
    release: str | None = None,
    workdir: Path | str = "harness-work",
    settings: Mapping[str, Any] | None = None,
    seed: int = 1,
    quick: bool = False,
    device: str = "cpu",
    train_words: int | None = None,
) -> TrainedModels:
    """The models that `run-all` trained with these options. `system` may be NAME[KEY=VALUE]."""
    store, chosen_task, variant = Workdir(workdir), resolve(task, release), Variant.parse(system)
    release, quick = chosen_task.release, is_quick(chosen_task.release, quick)
    settings = {**(settings or {}), **(variant.settings or {})}
    recipe = variant.system if variant.system.endswith(".toml") else variant.system.split("#")[0]
    runs = store.select(
        Query([str(system)], release=release, quick=quick, seeds=[seed], split="all", outdated=True)
    )
    if "quick" in variant.conditions and runs:
        quick = runs[0].quick
    asked = System(load_recipe(recipe), settings, quick)
    check_settings(settings, [asked])

    if not train_on and variant.conditions.get("train_on"):
        train_on = treebank_codes(variant.conditions["train_on"])
    if not (treebank or train_on):
        raise UsageError("Give --model, or both --system and --treebank.")
    chosen = {_stored_code(name, runs): name for name in train_on or [treebank]}
    code = joint_name(chosen)
    candidates = [
        run
        for run in runs
        if _is_trained_on(run, code)
        and (run.train_limit == train_words or "train_words" in variant.conditions)
        and _has_settings(run, asked)
    ]
    experiment = Experiment(
        [recipe],
        list(chosen.values()),
        release,
        task=task,
        settings=settings,
        seeds=[seed],
        quick=quick,
    )
    upgrade_for(store, experiment, candidates)
    files = {each: _training_files(name, each, release, store) for each, name in chosen.items()}

    # Recipe and data may have changed between runs, so those that are on disk now come first.
    def preference(run: Result) -> tuple[object, ...]:
        same_data, same_task = not _has_other_files(run, files), run.task == chosen_task.name
        same_recipe = _has_stages(run, asked)
        tokenizes = run.input == "raw"
        same_code = is_made_by(recipe, run)
        return (
            same_data,
            same_task,
            same_recipe,
            same_code,
            tokenizes,
            len(run.stages),
            run.finished,
        )

    def models_of(run: Result) -> TrainedModels:
        if _has_other_files(run, files):
            log.warning(
                "The files of %s have changed since these models were trained. %s", code, _RETRAIN
            )
        models = _load(run, asked, recipe, store, device)
        # A treebank that the joint model was only tested on is parsed as it was then.
        zero_shot = {other.treebank for other in candidates} - chosen.keys()
        if len(chosen) > 1 and _stored_code(treebank, runs) not in zero_shot:
            models.treebank = chosen_treebank(models.card, treebank)
        return models

    intact = (
        run for run in sorted(candidates, key=preference, reverse=True) if _is_whole(run, store)
    )
    if not (best := next(intact, None)):
        raise HarnessError(
            f"{store.folder} has no finished model of {asked.recipe.name} for {code} (release "
            f"{release}) with these settings, or it is damaged. {_remedy(runs, code)}"
        )
    models = models_of(best)
    if best.input != "raw" and (raw := next((run for run in intact if run.input == "raw"), None)):
        models.from_raw_text = cache(partial(models_of, raw))
    return models


def _is_whole(run: Result, store: Workdir) -> bool:
    return all(store.model_record(stage.key) for stage in run.stages.values() if stage.treebank)


def _load(run: Result, asked: System, recipe: str, store: Workdir, device: str) -> TrainedModels:
    """A run's models, with the stages as they were then and a plug-in's code as it is now."""
    same_stages = _has_stages(run, asked)
    system = asked if same_stages else _as_recorded(run, asked)
    models = TrainedModels(ModelCard.of_run(run), system, store, device)
    for name, spec in models.by_name.items():
        if spec.data and (found := difference(spec, run.stages[name], run.seed)):
            raise HarnessError(
                f"The {name} of {run.system} for {run.model_treebank} {found}. Put back what it "
                "was trained with, or repeat `harness run-all` to train anew."
            )
    # Equal stages do not show a change in what is borrowed. The system's id does, but it also
    # moves when a release only predicts otherwise, which is no reason to train again.
    borrows = run.version == VERSION and run.system_id and (run.sources or asked.multi_source)
    if not same_stages or (borrows and not is_made_by(recipe, run)):
        log.warning(
            "The recipe of %s has changed since it was trained on %s. The models of that run are "
            "used. %s",
            *(run.system, run.model_treebank, _RETRAIN),
        )
    return models


def _as_recorded(run: Result, asked: System) -> System:
    current = asked.recipe.stages
    # Only the recipe has the stages' order, and those that the run did not use.
    stages = dict(current) if current.keys() >= run.stages.keys() else {}
    for name, record in run.stages.items():
        entry = current.get(name) or StageEntry("", Path.cwd())
        target = import_path(record.stage)
        if ":" not in target:  # Of a plug-in's file, a record has only the name of the class.
            target = f"{entry.target.rpartition(':')[0]}:{target}"
        listed = {key: entry.settings[key] for key in (FILES, OUTPUTS) if key in entry.settings}
        stages[name] = StageEntry(target, entry.folder, listed | record.settings, record.settings)
    recipe = replace(asked.recipe, stages=stages, multi_source=None)
    return System(recipe, asked.settings, asked.quick)


def _is_trained_on(run: Result, treebank: str) -> bool:
    """Whether a run has whole models of this treebank, or of the parent that the harness chose."""
    is_named = treebank == run.model_treebank or (treebank == run.treebank and not run.parent)
    # A co-author's record could name any class or command to run.
    return bool(run.key and run.stages and not run.merged_from) and is_named and not run.has_folds


def _has_settings(run: Result, asked: System) -> bool:
    """Whether a run had the same `--set` values, or others that came to the same models."""
    free = {
        f"{name}.{key}" for name, stage in asked.stages.items() for key in stage.prediction_settings
    }
    then, now = run.settings, asked.settings_of(run.stages)
    differing = {key for key in then.keys() | now.keys() if then.get(key) != now.get(key)} - free
    if any(key.startswith((f"{MULTI_SOURCE}.", f"{TRAIN_ON}.")) for key in differing):
        return False
    return not differing or _has_stages(run, asked)


def _has_stages(run: Result, asked: System) -> bool:
    """Whether a run's models had the classes and training settings that are asked for."""
    for name, record in run.stages.items():
        if name not in asked.stages or asked.recipe.stages[name].key_name != record.stage:
            return False
        stage = asked.stages[name]
        if record.sources:
            stage = asked.if_borrowing.get(name, stage)
        now = plain(stage.model_dump(mode="json", exclude=unset_later(stage)))
        then = plain(record.settings)
        shaping = {*now, *then} - {*stage.prediction_settings}
        if any(now.get(key) != then.get(key) for key in shaping):
            return False
    return True


def _stored_code(treebank: str, runs: Sequence[Result]) -> str:
    """What a --treebank value is called in the results. Its folder may be gone by now."""
    released = {run.treebank for run in runs if not run.is_own}
    known = {code for run in runs for code in (run.treebank, run.model_treebank, *run.train_on)}
    name = treebank_code(treebank)
    spellings = [treebank, treebank.lower(), f"{name}-own", *({name} - released)]
    return next((code for code in spellings if code in known), treebank)


def _training_files(given: str, code: str, release: str, store: Workdir) -> set[str]:
    """The blob ids of what a user's folder now holds to train on, if it is there."""
    folder = Path(given).expanduser()
    if folder.is_dir() and code.removesuffix("-own") == folder.resolve().name:
        with suppress(DataError, OSError):
            [treebank] = select(release, [given])
            library = Library(store.data)
            if treebank.path and treebank.has_train:
                return {
                    file.sha1
                    for split in TRAINING_SPLITS
                    for file in library.files(treebank, split)
                }
    return set()


def _has_other_files(run: Result, files: Mapping[str, set[str]]) -> bool:
    """`files` has the `_training_files` of each treebank."""
    return any(
        set(run.training_files[code]) != hashes
        for code, hashes in files.items()
        if hashes and code in run.training_files
    )


def _remedy(runs: Sequence[Result], treebank: str) -> str:
    if not any(_is_trained_on(run, treebank) for run in runs):
        for run in runs:
            if len(run.train_on) > 1 and treebank in (run.treebank, *run.train_on):
                options = " ".join(f"--train-on {code}" for code in run.train_on)
                return f"It has a joint model, so add {options}."
            if run.treebank == treebank and run.merged_from:
                return "That run was imported without its models. `harness train` makes them."
            if run.treebank == treebank and run.parent:
                return f"It was run with --parent, so give --treebank {run.model_treebank}."
            if run.treebank == treebank and run.folds:
                return "It was only cross-validated. `harness train` makes a model of all of it."
    return "Run `harness run-all` with the same options first."
