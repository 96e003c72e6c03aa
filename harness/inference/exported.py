"""The models of a folder that `train` wrote.

The folder comes from someone else, so it only ever chooses among our own stages. Any other code,
and any text that such code is given, comes from a recipe that the user named or installed.
"""

import logging
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from harness.contract import Stage
from harness.errors import HarnessError
from harness.events import blame
from harness.files import plain
from harness.hardware import check_device
from harness.inference import manifest as layout
from harness.inference.manifest import ExportedStage
from harness.recipes.code import Code
from harness.recipes.overrides import print_value
from harness.recipes.reading import Entry, Recipe, installed, load_recipe
from harness.recipes.system import System, check_settings
from harness.training.model_specs import ModelSpec, model_specs
from harness.workdir.models import Store
from harness.workdir.results import VERSION

log = logging.getLogger(__name__)


class _Stages(Store):
    """A store whose keys are the names of stages."""

    def model(self, key: str) -> Path:
        return self.folder / layout.folder_name(key)


class ExportedSystem:
    def __init__(
        self, folder: Path, recipe: str | None, settings: Mapping[str, Any], device: str
    ) -> None:
        check_device(device)
        self.folder, self.device = folder.expanduser().absolute(), device
        self.manifest = layout.read_manifest(self.folder)
        layout.check_files(self.folder, self.manifest)
        self.store = _Stages(self.folder / layout.STAGES)
        made = self.manifest.version
        note = f" (written by ud-harness {made}; this is {VERSION})" * (made != VERSION)
        with blame(f"The model {folder}{note}"):
            self.system = self._system(load_recipe(recipe) if recipe else None, settings)
            self._specs: dict[str, ModelSpec] = {}
            for name, spec in model_specs(self.system, self.system.stages, {}, 1).items():
                stage = self.manifest.stages[name]
                self._compare(spec, stage)
                needs = [self._specs[other.name] for other in spec.needs]
                self._specs[name] = replace(
                    spec, needs=needs, seed=stage.record.seed, recorded_key=name
                )

    def specs(self, supplied: Collection[str]) -> list[ModelSpec]:
        if "text" in supplied and not any("text" in it.stage.reads for it in self._specs.values()):
            raise HarnessError(
                f"The model {self.folder} has no tokenizer. Give it CoNLL-U, or use --from tokens."
            )
        remedy = "give it CoNLL-U that has those columns, with --keep-tags"
        return [self._specs[name] for name in self.system.running(supplied, remedy=remedy)]

    def _system(self, given: Recipe | None, settings: Mapping[str, Any]) -> System:
        stages, quick = self.manifest.stages, self.manifest.quick
        built_in = {name for name, it in stages.items() if layout.is_built_in(it.record.stage)}
        entries = {
            name: self._own_entry(name, settings) if name in built_in else self._entry(name, given)
            for name in stages
        }
        recipe = Recipe(self.manifest.system, "", False, entries)
        # What was only trained on is not here to be hashed.
        code = {name: Code(fingerprint="") for name in built_in if stages[name].spent}
        system = System(recipe, settings, quick, code)
        check_settings(settings, [system])
        trained_with = {
            f"{name}.{key}": print_value(value)
            for name in stages.keys() - built_in
            for key, value in stages[name].record.settings.items()
            if _is_inert(system.stages[name], key, value)
        }
        return System(recipe, trained_with | {**settings}, quick, code) if trained_with else system

    def _own_entry(self, name: str, settings: Mapping[str, Any]) -> Entry:
        stage = self.manifest.stages[name]
        values = dict(stage.record.settings)
        for key in stage.copied:
            part = layout.part_folder(self.folder, name, key)
            if script := next(part.rglob("*.py"), None):
                raise HarnessError(f"{script} is code, which a model never holds.")
            values[key] = str(part)
        for key in stage.wanted:
            if f"{name}.{key}" not in settings:
                raise HarnessError(
                    f"it needs the folder {values.get(key)}, which is handed on beside it. Name it "
                    f"with --set {name}.{key}=FOLDER."
                )
        return Entry(stage.record.stage, self.folder, values, quick=values)

    def _entry(self, name: str, given: Recipe | None) -> Entry:
        """A plug-in or command, as the user's recipe has it."""
        stage = self.manifest.stages[name]
        target = stage.record.stage
        for recipe in [given] if given else self._installed:
            if not (entry := recipe.stages.get(name)):
                continue
            # The user's own file may have been renamed. Its digest tells whether it is the same.
            if given and _less_file(entry.target) == _less_file(target):
                return entry
            # All commands have one class of ours, so only the system's name tells which is meant.
            meant = recipe.name == self.manifest.system or not target.startswith("systems.")
            if meant and entry.target == target:
                return entry
        files = "".join(f", {file}" for file in stage.code_files)
        needed = f"its {name} is {target} (code {stage.code}{files})"
        if given:
            raise HarnessError(f"{needed}, and {given.name} has no such stage.")
        raise HarnessError(
            f"{needed}, and no code or command is ever run on a model's word. Get the recipe "
            f"{self.manifest.system} with its code from someone you trust, and add --system RECIPE."
        )

    @cached_property
    def _installed(self) -> list[Recipe]:
        recipes = []
        for name in sorted(installed(), key=lambda name: name != self.manifest.system):
            with suppress(HarnessError):
                recipes.append(load_recipe(name))
        return recipes

    def _compare(self, spec: ModelSpec, stage: ExportedStage) -> None:
        """Refuse a stage that is not what was trained, and warn of other prediction settings."""
        name, now = spec.name, layout.portable_settings(spec.stage)
        # A folder that the user hands to a built-in stage must be the one that it learnt with.
        given = [key for key in spec.stage.path_settings if f"{name}.{key}" in self.system.settings]
        code = stage.code or (stage.record.code if given and not stage.spent else None)
        if difference := spec.difference(stage.record.model_copy(update={"code": code})):
            raise HarnessError(
                f"its {name} {difference}. Use what it was trained with, or train it again."
            )
        # Unless the code's digest covers a file, nothing shows that another name means the same.
        unchecked = () if stage.code or stage.spent else (*stage.copied, *stage.fetched)
        checked = () if stage.code or not code else {*given} - {*stage.fetched}
        free = {*spec.stage.prediction_settings, *spec.stage.path_settings} - {*unchecked}
        for key, value in stage.record.settings.items():
            if key not in now or key in checked or plain(now[key]) == plain(value):
                continue
            if key in stage.copied and f"{name}.{key}" not in self.system.settings:
                continue
            fact = f"{name}.{key} was {print_value(value)!r} in training, and is now "
            fact += repr(print_value(now[key]))
            if key not in free:
                raise HarnessError(f"{fact}. If you trust the former, give it with --set.")
            log.warning("%s, so the model may parse differently from what its card says.", fact)


def _less_file(target: str) -> str:
    return target.rpartition(".py:")[2]


def _is_inert(stage: Stage, key: str, value: Any) -> bool:
    """Whether a setting's value cannot be a command or a path: a number, or a listed choice."""
    if not (field := type(stage).model_fields.get(key)) or key in stage.path_settings:
        return False
    kinds = (field.annotation, *get_args(field.annotation))
    if any(get_origin(kind) is Literal and value in get_args(kind) for kind in kinds):
        return True
    values = value if isinstance(value, list) else [value]
    return all(item is None or isinstance(item, int | float) for item in values)
