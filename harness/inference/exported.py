"""Opening a folder that `train` wrote.

The folder comes from someone else, so it only ever chooses among our own stages. Any other code,
and any text that such code is given, comes from a recipe that the user named or installed.
"""

import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from harness.contract import Stage
from harness.errors import HarnessError
from harness.events import blame
from harness.files import plain
from harness.inference import model_card
from harness.inference.loading import TrainedModels, chosen_treebank
from harness.inference.model_card import CardStage, ModelCard
from harness.recipes.code import Code
from harness.recipes.key_names import import_path
from harness.recipes.overrides import print_value
from harness.recipes.reading import Recipe, StageEntry, installed, load_recipe
from harness.recipes.system import System, check_settings
from harness.workdir.model_specs import ModelSpec
from harness.workdir.models import Store
from harness.workdir.results import VERSION

log = logging.getLogger(__name__)


class _ExportStore(Store):
    """A store whose keys are the names of stages."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.replies = None  # A file that is added to the model would count as damage.

    def model(self, key: str) -> Path:
        return self.folder / model_card.folder_name(key)


def load_export(
    folder: Path,
    recipe: str | None,
    settings: Mapping[str, Any],
    device: str,
    treebank: str | None = None,
    shared_settings: bool = False,
) -> TrainedModels:
    """The models in `folder`. The code of its plug-ins is that of `recipe`, or is installed.

    With `shared_settings`, a setting that it has no place for may be meant for another system.
    """
    folder = folder.expanduser().absolute()
    card = model_card.read_card(folder)
    model_card.check_files(folder, card)
    for name, stage in card.stages.items():
        stage.record.key = name
    chosen = chosen_treebank(card, treebank)
    activity = f"The model {folder}"
    if card.version != VERSION:
        activity += f" (written by ud-harness {card.version}; this is {VERSION})"
    with blame(activity):
        system = _system(card, folder, load_recipe(recipe) if recipe else None, settings)
        check_settings([] if shared_settings else settings, [system])
        models = TrainedModels(
            card, system, _ExportStore(folder / model_card.STAGES), device, chosen
        )
        for name, spec in models.by_name.items():
            prefix = f"{name}."
            given = {key.removeprefix(prefix) for key in system.settings if key.startswith(prefix)}
            _check_stage(spec, card.stages[name], given)
    return models


def _system(
    card: ModelCard, folder: Path, given: Recipe | None, settings: Mapping[str, Any]
) -> System:
    entries, plug_ins, code = {}, [], {}
    for name, stage in card.stages.items():
        if not model_card.is_built_in(stage.record.stage):
            entries[name] = _plug_in_entry(card, name, given)
            plug_ins.append(name)
            continue
        entries[name] = _built_in_entry(stage, name, folder, settings)
        if stage.training_only:  # Such a file is not here to be hashed.
            code[name] = Code(fingerprint="")
    recipe = Recipe(card.system, "", False, entries)
    system = System(recipe, settings, card.quick, code)
    trained_with = {
        f"{name}.{key}": print_value(value)
        for name in plug_ins
        for key, value in card.stages[name].record.settings.items()
        if _is_inert(system.stages[name], key, value)
    }
    return System(recipe, trained_with | {**settings}, card.quick, code) if trained_with else system


def _built_in_entry(
    stage: CardStage, name: str, folder: Path, settings: Mapping[str, Any]
) -> StageEntry:
    values = dict(stage.record.settings)
    for key in stage.bundled:
        part = model_card.part_folder(folder, name, key)
        if script := next(part.rglob("*.py"), None):
            raise HarnessError(f"{script} is code, which a model never holds.")
        values[key] = str(part)
    for key in stage.user_supplied:
        if f"{name}.{key}" not in settings:
            raise HarnessError(
                f"it needs the folder {values.get(key)}, which is handed on beside it. Name it "
                f"with --set {name}.{key}=FOLDER."
            )
    return StageEntry(import_path(stage.record.stage), folder, values, quick=values)


def _plug_in_entry(card: ModelCard, name: str, given: Recipe | None) -> StageEntry:
    """A plug-in or command, as the user's recipe has it."""
    stage = card.stages[name]
    recorded = StageEntry(import_path(stage.record.stage), Path())
    for recipe in [given] if given else _installed_recipes(card.system):
        if not (entry := recipe.stages.get(name)):
            continue
        # The user's file may have been renamed. Its digest tells whether it is the same.
        if given and entry.key_name == recorded.key_name:
            return entry
        # All commands have one class of ours, so only the system's name tells which is meant.
        is_command = recorded.target.startswith("ud_systems.")
        if entry.target == recorded.target and (recipe.name == card.system or not is_command):
            return entry
    files = "".join(f", {file}" for file in stage.code_files)
    needed = f"its {name} is {recorded.target} (code {stage.code}{files})"
    if given:
        raise HarnessError(f"{needed}, and {given.name} has no such stage.")
    raise HarnessError(
        f"{needed}, and no code or command is ever run on a model's word. Get the recipe "
        f"{card.system} with its code from someone you trust, and add --system RECIPE, "
        "or in run-all --recipe RECIPE."
    )


def _installed_recipes(first: str) -> Iterator[Recipe]:
    for name in sorted(installed(), key=lambda name: name != first):
        with suppress(HarnessError):
            yield load_recipe(name)


def _check_stage(spec: ModelSpec, stage: CardStage, given: set[str]) -> None:
    """Refuse a stage that is not what was trained, and warn of other prediction settings.

    `given` has the settings that the user has set.
    """
    paths = set(spec.stage.path_settings)
    code = stage.code or None
    # A folder that the user hands to a built-in stage must be the one that it learnt with.
    if not code and given & paths and not stage.training_only:
        code = stage.record.code
    if difference := spec.difference(stage.record.model_copy(update={"code": code})):
        raise HarnessError(
            f"its {spec.name} {difference}. Use what it was trained with, or train it again."
        )
    # These settings name a folder that is known to have the right content.
    verified = {*stage.bundled} - given
    if code and not stage.code:
        verified |= (given & paths) - {*stage.from_hub}
    may_differ = paths | {*spec.stage.prediction_settings}
    # Unless the code's digest covers a file, nothing shows that another name means the same.
    if not (stage.code or stage.training_only):
        may_differ -= {*stage.bundled, *stage.from_hub}
    now = model_card.portable_settings(spec.stage)
    for key, value in stage.record.settings.items():
        if key not in now or key in verified or plain(now[key]) == plain(value):
            continue
        fact = (
            f"{spec.name}.{key} was {print_value(value)!r} in training, and is now "
            f"{print_value(now[key])!r}"
        )
        if key not in may_differ:
            raise HarnessError(f"{fact}. If you trust the former, give it with --set.")
        log.warning("%s, so the model may parse differently from what its card says.", fact)


def _is_inert(stage: Stage, key: str, value: Any) -> bool:
    """Whether a setting's value cannot be a command or a path: a number, or a listed choice."""
    if not (field := type(stage).model_fields.get(key)) or key in stage.path_settings:
        return False
    kinds = (field.annotation, *get_args(field.annotation))
    if any(get_origin(kind) is Literal and value in get_args(kind) for kind in kinds):
        return True
    values = value if isinstance(value, list) else [value]
    return all(item is None or isinstance(item, int | float) for item in values)
