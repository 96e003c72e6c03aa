"""The models that a system calls for, each under a key that covers all that shapes it.

Stored models are found by these keys, so a change to how they are computed loses every one.
"""

import re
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
from harness.files import digest, plain
from harness.recipes.code import Code
from harness.recipes.isolation import Namespace, active
from harness.recipes.system import System
from harness.workdir.models import Store
from harness.workdir.records import ModelRecord
from harness.workdir.training_data import TrainingData

#: The training of the model itself, as against that of one of its folds.
MAIN = "main"
OTHER_CODE = "was trained with other code or files than it has now"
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
        return self.recorded_key or digest(self.key_fields() | self.later_key_fields())

    def in_fold(self, part: str) -> "ModelSpec":
        """The model that has seen no annotation of a fold, not even through those that it needs."""
        # Our language model and encoder learn from the words alone. Of a plug-in we cannot know.
        learns = self.data and (self.stage.writes or self.code.roots)
        needs = [other.in_fold(part) for other in self.needs]
        return replace(self, needs=needs, part=part if learns else MAIN)

    def with_dependencies(self) -> list["ModelSpec"]:
        others = (*self.needs, *self.taggers)
        return [*(spec for other in others for spec in other.with_dependencies()), self]

    def key_fields(self) -> dict[str, Any]:
        """What every key covers."""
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

    def later_key_fields(self) -> dict[str, Any]:
        """What else shapes the model. An empty field is left out, so that stored keys hold."""
        fields = {
            "edits": self.code.edits,
            "files": self.named_files(prediction=False),
            "inherited": self._built_in_versions("version"),
            "needed outputs": [other.output_key for other in self.needs if other.is_adjusted],
        }
        return {name: value for name, value in fields.items() if value}

    @property
    def output_key(self) -> str:
        """A key for what the model predicts, which its prediction settings also shape."""
        return digest([self.key, self.prediction_settings(), *self.later_prediction_fields()])

    def prediction_settings(self) -> dict[str, Any]:
        return {k: v for k, v in self.settings().items() if k in self.stage.prediction_settings}

    def later_prediction_fields(self) -> list[Any]:
        """What else shapes predictions alone, again with no empty field."""
        versions = {self.stage.prediction_version, *self._built_in_versions("prediction_version")}
        fields = sorted(versions - {1}), self.named_files(prediction=True)
        return [value for value in fields if value]

    @property
    def is_adjusted(self) -> bool:
        """Whether it predicts otherwise than its own key tells."""
        given = self.stage.model_dump(exclude_defaults=True).keys()
        return bool(given & self.stage.prediction_settings or self.later_prediction_fields())

    def named_files(self, prediction: bool) -> dict[str, str]:
        """The digests of the files that its prediction settings name, or its other settings."""
        return {
            place: content
            for place, content in self.code.named.items()
            if (re.split(r"\W", place)[0] in self.stage.prediction_settings) == prediction
        }

    def _built_in_versions(self, attribute: str) -> list[int]:
        """The versions of the built-in stages that it subclasses, which its own would hide."""
        bases = [
            base
            for base in type(self.stage).__mro__[1:]
            if base.__module__.startswith("ud_systems")
        ]
        return [vars(base)[attribute] for base in bases if attribute in vars(base)]

    def corpora(self) -> list[Path]:
        """The files that it trains on beside the treebank."""
        values = [getattr(self.stage, name, None) for name in self.stage.path_settings if self.data]
        paths = [Path(value).expanduser() for value in values if isinstance(value, str)]
        # What a plug-in's file is for is not known, and it may be gigabytes of weights.
        return [] if self.code.roots else [path for path in paths if path.is_file()]

    @property
    def code_digest(self) -> str:
        return digest([self.code.digest, self.code.fingerprint])

    def difference(self, record: ModelRecord) -> str:
        """Why the model of a record must not run with this stage, or "" if nothing is known."""
        if record.version != self.stage.version:
            return (
                f"was trained with version {record.version} of {record.stage}, and this is "
                f"version {self.stage.version}"
            )
        if record.edits != self.code.edits:
            return "was trained with other code: ud-harness's own has been edited, then or now"
        if record.code not in (None, self.code_digest):
            return OTHER_CODE
        for setting, content in self.named_files(prediction=False).items():
            if record.named_files.get(setting, content) != content:
                return f"was trained with other content in the files of `{setting}`"
        return ""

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
        borrowed = self.data.borrowed if self.data else ()
        return ModelRecord(
            key=self.key,
            stage=self.target,
            version=self.stage.version,
            settings=self.stage.model_dump(mode="json", exclude=unset_later(self.stage)),
            seed=self.seed,
            uses_seed=self.stage.uses_seed or _draws(self.stage, self.data),
            code=self.code_digest,
            edits=self.code.edits,
            named_files=self.named_files(prediction=False),
            treebank=self.data.treebank if self.data else None,
            data=self.data.hashes if self.data else {},
            words=self.data.words if self.data else None,
            sources={sample.treebank: sample.words for sample in borrowed},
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
        if self.code.find_edits(self.stage) != self.code.edits:
            raise HarnessError(
                "ud-harness's own code has been edited since this run began. Put it back to go on "
                "with this run, or leave it to start a new one; then repeat the command."
            )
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
            self.seed,
            device,
            needs,
            cache,
            listener.done,
            listener.warn,
            self.code.held,
            store.replies,
        )

    def load(
        self,
        store: Store,
        device: str,
        listener: Listener = _SILENT,
        cached: bool = True,
        treebank: str = "",
    ) -> Model:
        return self.load_in(store, self.context(store, device, listener, cached), treebank)

    def load_in(self, store: Store, context: Context, treebank: str = "") -> Model:
        """The stored model, set for the text of `treebank` if it was trained jointly on that."""
        model = self._load(store, context)
        if self.data and treebank in self.data.joint_treebanks:
            with active(self.namespaces):
                model.use_treebank(treebank)
        return model

    def _load(self, store: Store, context: Context) -> Model:
        """A stage that might write in its folder gets a copy of it."""
        folder = store.model(self.key)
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
        needs = [specs[other] for other in stage.needs]
        needed_namespaces = [namespace for other in needs for namespace in other.namespaces]
        specs[name] = ModelSpec(
            name=name,
            stage=stage,
            target=entry.key_name,
            code=system.code(name),
            namespaces=[*needed_namespaces, *system.namespaces[name]],
            seed=seed if stage.uses_seed or _draws(stage, data.get(name)) else 1,
            data=data.get(name),
            needs=needs,
            taggers=[specs[other] for other in system.taggers(name)],
        )
    return specs


def recorded_specs(
    system: System, records: Mapping[str, ModelRecord], seed: int
) -> dict[str, ModelSpec]:
    """The recorded models under their recorded keys, and the stages that need no training."""
    data = {
        name: TrainingData(record.treebank, record.data)
        for name, record in records.items()
        if record.treebank
    }
    untrained = {
        name
        for name, stage in system.stages.items()
        if stage.needs_training() and name not in records
    }
    names = [name for name in system.stages if untrained.isdisjoint(system.required([name]))]
    specs: dict[str, ModelSpec] = {}
    for name, spec in model_specs(system, names, data, seed).items():
        needs = [specs[other.name] for other in spec.needs]
        key = records[name].key if name in records else ""
        specs[name] = replace(spec, needs=needs, recorded_key=key)
    return specs


def _draws(stage: Stage, data: TrainingData | None) -> bool:
    """Whether the harness draws a sample, folds or a held-out part of this data by the seed."""
    splits = isinstance(stage, EpochStage) or getattr(stage, "holdout", 0) > 0
    if not data:
        return False
    samples = "borrowed" in data.hashes or data.joint_treebanks
    return bool(samples or (splits and not data.hashes.get("dev")))
