"""The models that a system calls for, each under a key that covers all that shapes it.

Stored models are found by these keys, so a change to how they are computed loses every one.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.contract import ADDED_LATER, Context, Model, Stage
from harness.events import Listener
from harness.recipes.system import System
from harness.store.files import digest, plain
from harness.store.folder import Store
from harness.store.records import ModelRecord
from harness.training.training_sets import TrainingData


@dataclass(frozen=True, eq=False)
class ModelSpec:
    """A stage, with the data and the other models that make its model."""

    name: str
    stage: Stage
    target: str
    code: str
    fingerprint: str
    seed: int
    #: None if the stage does not train.
    data: TrainingData | None
    needs: Sequence["ModelSpec"]
    taggers: Sequence["ModelSpec"]

    @cached_property
    def key(self) -> str:
        stage = self.stage
        return digest(
            {
                "stage": self.target,
                "code": self.code,
                "version": stage.version,
                "settings": plain(
                    stage.model_dump(exclude={*stage.prediction_settings, *unset_later(stage)})
                ),
                "fingerprint": self.fingerprint,
                "seed": self.seed,
                "data": self.data.hashes if self.data else None,
                "needs": [other.key for other in self.needs],
                "taggers": [other.output_key for other in self.taggers],
            }
        )

    @property
    def output_key(self) -> str:
        """A key for what the model predicts, which its prediction settings also shape."""
        settings = self.stage.model_dump(include=set(self.stage.prediction_settings))
        return digest([self.key, plain(settings)])

    def record(self, device: str) -> ModelRecord:
        """What is known of the model before it trains."""
        return ModelRecord(
            key=self.key,
            stage=self.target,
            version=self.stage.version,
            settings=self.stage.model_dump(mode="json"),
            seed=self.seed,
            treebank=self.data.treebank if self.data else None,
            data=self.data.hashes if self.data else {},
            words=self.data.words if self.data else None,
            sources={loan.treebank: loan.words for loan in self.data.borrowed} if self.data else {},
            device=device,
            precision=self.stage.precision(device),
        )

    def context(
        self,
        store: Store,
        device: str,
        listener: Listener = Listener(),  # noqa: B008 (it has no state)
        cached: bool = True,
    ) -> Context:
        """A context with fresh copies of the needed models, which the stage may go on training."""
        needs = {other.name: other.load(store, device, cached) for other in self.needs}
        return Context(
            self.seed, device, needs, store.cache if cached else None, listener.done, listener.warn
        )

    def load(self, store: Store, device: str, cached: bool = True) -> Model:
        return self.stage.load(store.model(self.key), self.context(store, device, cached=cached))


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
        place, _, kind = entry.target.rpartition(":")
        code, fingerprint = system.digests(name)
        specs[name] = ModelSpec(
            name=name,
            stage=stage,
            # A file is known by its content, so that it can be moved or renamed.
            target=kind
            if place.endswith(".py")
            else entry.target.replace("ud_systems.", "systems."),
            code=code,
            fingerprint=fingerprint,
            seed=seed,
            data=data.get(name),
            needs=[specs[other] for other in stage.needs],
            taggers=[specs[other] for other in system.taggers(name)],
        )
    return specs
