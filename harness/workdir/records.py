"""What is recorded of a model, and of its use."""

from typing import Any

from pydantic import BaseModel


class Epoch(BaseModel):
    """One point of a learning curve. `dev` is None when nothing was held out."""

    loss: float
    dev: float | None = None


class ModelRecord(BaseModel):
    """Where a stage's model came from, and what it cost."""

    key: str
    stage: str
    version: int
    settings: dict[str, Any]
    seed: int
    #: A digest of a plug-in's code and of the stage's fingerprint. None if it is not known.
    code: str | None = None
    #: A digest of the edits to our own code; "" if it was as shipped.
    edits: str = ""
    #: A digest of the file or folder that a plug-in's setting named, by setting.
    named_files: dict[str, str] = {}
    #: False if it is known that every seed gives this same model.
    uses_seed: bool = True
    #: The treebank that it was trained on; None for a stage that does not train.
    treebank: str | None = None
    #: The git blob ids of the files that it was trained on, by split.
    data: dict[str, list[str]] = {}
    #: About how many words an epoch had, and how many of them came from each source treebank.
    words: int | None = None
    sources: dict[str, int] = {}
    #: The epochs behind the kept model: the best one, or the rounded mean of `fold_epochs`.
    epochs: int | None = None
    fold_epochs: list[int] | None = None
    metric: str | None = None
    curve: list[Epoch] = []
    fold_curves: list[list[Epoch]] = []
    cpu_seconds: float = 0
    wall_seconds: float = 0
    #: Whether it found part of its work in the cache, so that those times are too short.
    from_cache: bool = False
    device: str = "cpu"
    #: What it was trained on: several, if it was resumed elsewhere. "" is an unknown one.
    processors: list[str] = []
    precision: str | None = None
    threads: int | None = None
    #: In bytes: the most that the training process held, and the size of the model's files.
    peak_memory: int | None = None
    disk: int | None = None
    #: The numbers in its safetensors files, if it has any.
    parameters: int | None = None


class Annotating(BaseModel):
    """What a run's models took to annotate the test set, once they were loaded."""

    cpu_seconds: float
    wall_seconds: float
    #: Whether they found part of their work in the cache, so that those times are too short.
    from_cache: bool = False
    processor: str | None = None
    threads: int | None = None
    #: In bytes: the most that the job's process had held by then.
    peak_memory: int | None = None
