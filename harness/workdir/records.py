"""What is recorded of a model."""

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
    device: str = "cpu"
    precision: str | None = None
    threads: int | None = None
    #: In bytes: the most that the training process held, and the size of the model's files.
    peak_memory: int | None = None
    disk: int | None = None
