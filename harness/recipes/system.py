"""A recipe with its settings applied and checked, and the stages that an input calls for."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from harness.contract import Column, EpochStage, Stage, TrainedStage, operational_settings
from harness.errors import HarnessError, choices
from harness.events import blame
from harness.files import plain
from harness.recipes.code import Code
from harness.recipes.isolation import active
from harness.recipes.multi_source import MULTI_SOURCE, TRAIN_ON, JointTraining, MultiSource
from harness.recipes.overrides import parse_value
from harness.recipes.plugins import (
    FILES,
    OUTPUTS,
    find_code,
    listed_files,
    listed_outputs,
    named_files,
    namespaces_of,
    stage_class,
    with_inherited,
)
from harness.recipes.reading import Recipe, explain
from ud_treebanks.conditions import Scoring

Settings = TypeVar("Settings", bound=BaseModel)

QUICK_EPOCHS = 3
TAGS = ("lemma", "upos", "xpos", "feats")
#: The columns that each `--input` supplies.
SUPPLIED: dict[str, frozenset[str]] = {
    "raw": frozenset({"text"}),
    "official-tokens": frozenset({"form"}),
    "official-tags": frozenset({"form", *TAGS}),
    "gold-tokens": frozenset({"form"}),
    "gold-tags": frozenset({"form", *TAGS}),
}


class System:
    """A recipe's stages, ready to use.

    `settings` maps "stage.key" to a value, or to its text as typed after `--set`. Those for a stage
    or key that the recipe lacks are passed over, as they may be meant for another system.
    """

    def __init__(
        self,
        recipe: Recipe,
        settings: Mapping[str, Any] | None = None,
        quick: bool = False,
        code: Mapping[str, Code] | None = None,
    ) -> None:
        self.recipe = recipe = replace(recipe, stages=dict(recipe.stages))
        self.quick = quick
        #: The part of `settings` that this recipe has a place for, as parsed values.
        self.settings: dict[str, Any] = {}
        self._given = settings = dict(settings or {})
        self._code = dict(code or {})
        for name in [name for name in recipe.stages if name not in self._code]:
            with blame(f"{recipe.name}, stage {name}"):
                self._code[name] = find_code(recipe.stages[name])
        self.namespaces = namespaces_of({name: self._code[name] for name in recipe.stages})
        for name in [name for name, entry in recipe.stages.items() if entry.replaced]:
            self._inherit(name)
        self.stages: dict[str, Stage] = {}
        for name in recipe.stages:
            with self._setting_up(name):
                self.stages[name] = self._configure(name, settings)
        #: The stages that have other settings for training on borrowed sentences, with those.
        self.if_borrowing: dict[str, Stage] = {}
        self.multi_source: MultiSource | None = None
        if recipe.multi_source is not None:
            with blame(f"{recipe.name}, {MULTI_SOURCE}"):
                self.multi_source = self._policy(recipe.multi_source, settings)
            for name in self.multi_source.stages:
                with self._setting_up(name):
                    if recipe.stages[name].if_borrowing:
                        self.if_borrowing[name] = self._configure(name, settings, borrowing=True)
        with blame(f"{recipe.name}, {TRAIN_ON}"):
            self.joint_training = self._validate(JointTraining, TRAIN_ON, {}, settings)
        self.required(self.stages)

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process makes the stages anew, from the same snapshot of their code.
        return System, (self.recipe, self._given, self.quick, self._code)

    def code(self, name: str) -> Code:
        """A stage's code with its scripts and fingerprint, typed once, as they may read much."""
        if self._code[name].fingerprint is None:
            stage = self.stages[name]
            with self._setting_up(name):
                code = self._code[name].with_scripts(stage, self.recipe.stages[name].folder)
                if code.roots and not stage.code_files():
                    code = code.with_named(named_files(stage, self.recipe.stages[name]))
                self._code[name] = replace(code, edits=code.find_edits(stage))
            for namespace in self.namespaces[name]:
                namespace.access.allowed |= code.readable
                namespace.access.unrestricted |= bool(code.fingerprint)
        return self._code[name]

    def used(self, input: str, scoring: Scoring) -> list[str]:
        """The stages that a run calls for, each after its dependencies."""
        return self.required(self.running(SUPPLIED[input], scoring))

    def settings_of(self, stages: Collection[str]) -> dict[str, Any]:
        """The `--set` values that bear on the output of these stages."""
        parts = (*stages, MULTI_SOURCE, TRAIN_ON)
        operational = {
            f"{name}.{key}"
            for name, stage in self.stages.items()
            for key in operational_settings(stage)
        }
        return {
            key: value
            for key, value in self.settings.items()
            if key.rpartition(".")[0] in parts and key not in operational
        }

    def running(
        self, supplied: Collection[str], scoring: Scoring = "conll18", remedy: str = ""
    ) -> list[str]:
        """The stages that annotate an input which has the `supplied` columns, in order.

        Attachment scoring looks at trees alone, so it leaves out a tagger that no parser reads.
        """
        available = set(supplied)
        running = []
        for name, stage in self.stages.items():
            if set(stage.writes) <= set(supplied):
                continue
            reads = {"form"} if "text" in stage.reads and "form" in available else set(stage.reads)
            if missing := reads - available:
                way = "gold-tokens" if missing == {"form"} else "gold-tags"
                raise HarnessError(
                    f"{self.recipe.name}, stage {name}: it reads {', '.join(sorted(missing))}, "
                    "which neither the input nor an earlier stage gives. Add a stage before it, "
                    f"or {remedy or f'use --input {way}'}."
                )
            available.update(stage.writes)
            running.append(name)
        if not {"head", "deprel"} <= available:
            raise HarnessError(f"{self.recipe.name}: no stage writes both head and deprel.")
        if scoring == "attachment":
            needed = {"head", "deprel", "deps"}
            for name in reversed(running.copy()):
                if needed.isdisjoint(self.stages[name].writes):
                    running.remove(name)
                else:
                    needed.update(self.stages[name].reads)
        return running

    def taggers(self, name: str) -> list[str]:
        """The earlier stages whose predictions a stage trains on, in order."""
        stage = self.stages[name]
        if not isinstance(stage, TrainedStage) or stage.train_on == "gold":
            return []
        needed = set(stage.reads) - {"text", "form"}
        taggers: list[str] = []
        names = list(self.stages)
        for earlier in reversed(names[: names.index(name)]):
            other = self.stages[earlier]
            if needed & set(other.writes):
                taggers.insert(0, earlier)
                needed = (needed - set(other.writes)) | (set(other.reads) - {"text", "form"})
        if needed:
            raise HarnessError(
                f"{self.recipe.name}, stage {name}: it trains on predicted "
                f"{', '.join(sorted(needed))}, which no earlier stage writes."
            )
        return taggers

    def required(self, names: Collection[str]) -> list[str]:
        """These stages and all that they depend on, each after its dependencies."""
        graph: dict[str, list[str]] = {}
        queue = list(names)
        for name in queue:
            if name not in graph:
                graph[name] = [*self.stages[name].needs, *self.taggers(name)]
                queue += graph[name]
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            cycle = " -> ".join(error.args[1])
            raise HarnessError(f"{self.recipe.name}: stages need each other: {cycle}.") from error

    @contextmanager
    def _setting_up(self, name: str) -> Iterator[None]:
        # Which files the settings name is not known yet, so a stage may read any.
        with (
            blame(f"{self.recipe.name}, stage {name}"),
            active(self.namespaces[name], check_reads=False),
        ):
            yield

    def _inherit(self, name: str) -> None:
        before, namespaces = self.recipe.stages[name], self.namespaces[name]
        with blame(f"{self.recipe.name}, stage {name}"):
            kind = stage_class(before, namespaces)
            with active(namespaces):
                entry = self.recipe.stages[name] = with_inherited(before, kind)
            if any(entry.settings.get(key) != before.settings.get(key) for key in (FILES, OUTPUTS)):
                self._code[name] = find_code(entry)
                self.namespaces = namespaces_of(self._code)

    def _configure(self, name: str, settings: Mapping[str, Any], borrowing: bool = False) -> Stage:
        entry = self.recipe.stages[name]
        kind = stage_class(entry, self.namespaces[name])
        values = entry.settings | (entry.if_borrowing if borrowing else {})
        if FILES in values and FILES not in kind.model_fields and self.namespaces[name]:
            for pattern, files in listed_files(entry).items():
                if not files:
                    raise HarnessError(
                        f"`files` names {pattern!r}, which is not in {entry.folder}."
                    )
            del values[FILES]
        if OUTPUTS not in kind.model_fields:
            values.pop(OUTPUTS, None)
        if self.quick:
            if issubclass(kind, EpochStage):
                epochs = values.get("max_epochs", kind.model_fields["max_epochs"].default)
                if isinstance(epochs, int):
                    values["max_epochs"] = min(epochs, QUICK_EPOCHS)
            values |= entry.quick
        keyed = self._code[name].fingerprint is not None
        context = {"folder": entry.folder, OUTPUTS: listed_outputs(entry), "keyed": keyed}
        stage = self._validate(kind, name, values, settings, context)
        self._check(stage)
        return stage

    def _policy(self, values: dict[str, Any], settings: Mapping[str, Any]) -> MultiSource:
        policy = self._validate(MultiSource, MULTI_SOURCE, values, settings)
        trained = [name for name, stage in self.stages.items() if isinstance(stage, TrainedStage)]
        for name in policy.stages:
            if name not in trained:
                raise HarnessError(f"`stages` names {name!r}. {choices(name, trained)}")
        return policy

    def _validate(
        self,
        kind: type[Settings],
        name: str,
        values: dict[str, Any],
        settings: Mapping[str, Any],
        context: dict[str, Any] | None = None,
    ) -> Settings:
        given = {
            key: parse_value(settings[f"{name}.{key}"])
            for key in kind.model_fields
            if f"{name}.{key}" in settings
        }
        try:
            validated = kind.model_validate(values | given, context=context)
        except ValidationError as error:
            raise HarnessError(explain(error, kind.model_fields)) from error
        for key, value in given.items():
            # ".5" and "True" are not JSON, so only the field knows what they mean.
            if isinstance(typed := getattr(validated, key), int | float):
                value = plain(typed)
            elif isinstance(validated, MultiSource) and isinstance(typed, list):
                value = ",".join(typed)
            self.settings[f"{name}.{key}"] = value
        return validated

    def _check(self, stage: Stage) -> None:
        for attribute, known in [
            ("reads", get_args(Column)),
            ("writes", get_args(Column)),
            ("needs", tuple(self.recipe.stages)),
            ("prediction_settings", tuple(type(stage).model_fields)),
        ]:
            names = getattr(stage, attribute)
            if isinstance(names, str):
                raise HarnessError(f"`{attribute}` must be a tuple, such as ({names!r},).")
            for name in names:
                if name not in known:
                    raise HarnessError(f"`{attribute}` names {name!r}. {choices(name, known)}")
        if ("text" in stage.reads) != ("form" in stage.writes):
            raise HarnessError('A tokenizer reads "text" and writes "form"; others do neither.')
        if isinstance(stage, EpochStage) and stage.metric != "loss":
            measured = {"LAS": {"head", "deprel"}, "UAS": {"head"}, "segmentation": {"form"}}
            written = set(stage.writes) - (set() if stage.metric == "segmentation" else {"form"})
            if not written or not measured.get(stage.metric, set()) <= written:
                raise HarnessError(
                    f"The metric {stage.metric} cannot measure what this stage writes. "
                    'Set metric to "exact" for a tagger, "segmentation" for a tokenizer, or "loss".'
                )


def check_settings(settings: Iterable[str], systems: Collection[System]) -> None:
    """Refuse a `--set` that none of the systems has a place for."""
    known = {
        f"{name}.{key}"
        for system in systems
        for name, part in [
            *system.stages.items(),
            (MULTI_SOURCE, system.multi_source),
            (TRAIN_ON, system.joint_training),
        ]
        if part
        for key in type(part).model_fields
    }
    for key in settings:
        if key not in known:
            near = {other for other in known if other.partition(".")[0] == key.partition(".")[0]}
            raise HarnessError(f"--set {key}: no such setting. {choices(key, near or known)}")
