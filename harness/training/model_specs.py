"""The models that a system calls for, each under a key that covers all that shapes it.

Stored models are found by these keys, so a change to how they are computed loses every one.
"""

import shutil
import weakref
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from harness.contract import ADDED_LATER, Context, EpochStage, Model, Stage
from harness.errors import HarnessError
from harness.events import Listener, blame
from harness.recipes.code import Code
from harness.recipes.isolation import Namespace, active
from harness.recipes.system import System
from harness.store.files import digest, plain
from harness.store.folder import Store
from harness.store.records import ModelRecord
from harness.training.training_sets import TrainingData

#: The training of the model itself, as against that of one of its folds.
MAIN = "main"
_SILENT = Listener()


@dataclass(frozen=True, eq=False)
class ModelSpec:
    """A stage, with the data and the other models that make its model."""

    name: str
    stage: Stage
    target: str
    code: Code
    #: Those of the stages that it needs, then its own.
    namespaces: Sequence[Namespace]
    seed: int
    #: None if the stage does not train.
    data: TrainingData | None
    needs: Sequence["ModelSpec"]
    taggers: Sequence["ModelSpec"]
    #: MAIN, or the fold of the training set that this model never sees.
    part: str = MAIN
    #: The key under which a result recorded the model, if that is to be used.
    recorded_key: str = ""

    @cached_property
    def key(self) -> str:
        if self.part != MAIN:
            return f"{replace(self, part=MAIN).key}.{self.part}"
        return self.recorded_key or digest(self.key_fields())

    def in_fold(self, part: str) -> "ModelSpec":
        """The model that has seen no annotation of a fold, not even through those that it needs."""
        # Our language model and encoder learn from the words alone. Of a plug-in we cannot know.
        learns = self.data and (self.stage.writes or self.code.roots)
        needs = [other.in_fold(part) for other in self.needs]
        return replace(self, needs=needs, part=part if learns else MAIN)

    def with_dependencies(self) -> list["ModelSpec"]:
        others = (*self.needs, *self.taggers)
        return [*(it for other in others for it in other.with_dependencies()), self]

    def key_fields(self) -> dict[str, Any]:
        settings = self.settings()
        return {
            "stage": self.target,
            "code": self.code.digest,
            "version": self.stage.version,
            "settings": {k: settings[k] for k in settings.keys() - self.stage.prediction_settings},
            "fingerprint": self.code.fingerprint,
            "seed": self.seed,
            "data": self.data.hashes if self.data else None,
            "needs": [other.key for other in self.needs],
            "taggers": [other.output_key for other in self.taggers],
        }

    @property
    def output_key(self) -> str:
        """A key for what the model predicts, which its prediction settings also shape."""
        settings = self.settings()
        return digest(
            [self.key, {k: settings[k] for k in settings.keys() & self.stage.prediction_settings}]
        )

    def settings(self) -> dict[str, Any]:
        """The settings as keys have them: spelled one way, and with no path."""
        settings: dict[str, Any] = plain(self.stage.model_dump(exclude=unset_later(self.stage)))
        known = {str(path): path.name for path in (*self.code.held, *self.code.watched)}
        for name in settings.keys() & self.stage.path_settings if self.code.fingerprint else ():
            value = settings[name]
            settings[name] = [known.get(v, v) for v in value] if isinstance(value, list) else ""
        return settings

    def record(self, device: str) -> ModelRecord:
        """What is known of the model before it trains."""
        return ModelRecord(
            key=self.key,
            stage=self.target,
            version=self.stage.version,
            settings=self.stage.model_dump(mode="json", exclude=unset_later(self.stage)),
            seed=self.seed,
            uses_seed=self.stage.uses_seed or _draws(self.stage, self.data),
            treebank=self.data.treebank if self.data else None,
            data=self.data.hashes if self.data else {},
            words=self.data.words if self.data else None,
            sources={it.treebank: it.words for it in self.data.borrowed} if self.data else {},
            device=device,
            precision=self.stage.precision(device),
        )

    @contextmanager
    def at_work(self, activity: str) -> Iterator[None]:
        """The block in which to call the stage or its model. A failure names the `activity`."""
        with blame(activity), active(self.namespaces):
            yield

    def check_unchanged(self) -> None:
        """Refuse to go on if what the stage reads from disk is no longer what it was keyed by."""
        self.code.check_unchanged()
        with active(self.namespaces):
            if not self.stage.code_files() and self.stage.fingerprint() != self.code.fingerprint:
                raise HarnessError(
                    f"a file that {self.name} reads has changed since this run began; run it again"
                )

    def context(
        self, store: Store, device: str, listener: Listener = _SILENT, cached: bool = True
    ) -> Context:
        """A context with fresh copies of the needed models, which the stage may go on training."""
        needs = {other.name: other.load(store, device, cached=cached) for other in self.needs}
        cache = store.cache if cached else None
        return Context(
            self.seed, device, needs, cache, listener.done, listener.warn, self.code.held
        )

    def load(
        self, store: Store, device: str, listener: Listener = _SILENT, cached: bool = True
    ) -> Model:
        """The stored model. A stage that might write in its folder gets a copy of it."""
        folder, context = store.model(self.key), self.context(store, device, listener, cached)
        with active(self.namespaces):
            if self.stage.loads_read_only or not folder.is_dir():
                return self.stage.load(folder, context)
            copy = Path(mkdtemp(prefix="harness-model-"))
            try:
                model = self.stage.load(shutil.copytree(folder, copy / "model"), context)
                weakref.finalize(model, shutil.rmtree, copy, ignore_errors=True)
            except BaseException:
                shutil.rmtree(copy, ignore_errors=True)
                raise
        return model


def unset_later(stage: Stage) -> set[str]:
    """The settings that were added later, and still give the old behaviour."""
    return {
        name
        for name, field in type(stage).model_fields.items()
        if ADDED_LATER in field.metadata
        and getattr(stage, name) == field.get_default(call_default_factory=True)
    }


def model_specs(
    system: System, names: Collection[str], data: Mapping[str, TrainingData], seed: int
) -> dict[str, ModelSpec]:
    """The models of these stages and of all they depend on, each after its dependencies.

    `data` has an entry for each stage that trains.
    """
    specs: dict[str, ModelSpec] = {}
    for name in system.required(names):
        stage, entry = system.stages[name], system.recipe.stages[name]
        if name in data and "borrowed" in data[name].hashes:
            stage = system.if_borrowing.get(name, stage)
        place, _, kind = entry.target.rpartition(":")
        needs = [specs[other] for other in stage.needs]
        specs[name] = ModelSpec(
            name=name,
            stage=stage,
            # A file is known by its content, so that it can be moved or renamed.
            target=kind if place.endswith(".py") else entry.target,
            code=system.code(name),
            namespaces=[*(n for it in needs for n in it.namespaces), *system.namespaces[name]],
            seed=seed if stage.uses_seed or _draws(stage, data.get(name)) else 1,
            data=data.get(name),
            needs=needs,
            taggers=[specs[other] for other in system.taggers(name)],
        )
    return specs


def _draws(stage: Stage, data: TrainingData | None) -> bool:
    """Whether the harness draws a sample, folds or a held-out part of this data by the seed."""
    splits = isinstance(stage, EpochStage) or getattr(stage, "holdout", 0) > 0
    return bool(data and ("borrowed" in data.hashes or (splits and not data.hashes.get("dev"))))
