"""What is recorded of a model and of a run. Each record is stored as one JSON file."""

import logging
import re
from importlib import metadata
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from harness.files import digest
from harness.scoring.counts import METRICS_OF, Counts, Scoring
from treebanks.patterns import names

__all__ = [
    "Epoch",
    "Input",
    "ModelRecord",
    "Result",
    "Run",
    "Scoring",
    "read_result",
    "read_results",
]

log = logging.getLogger(__name__)

Input = Literal["raw", "official-tokens", "official-tags", "gold-tokens", "gold-tags"]
VERSION = metadata.version("ud-harness")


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
    #: The treebank that it was trained on; None for a stage that does not train.
    treebank: str | None = None
    #: The git blob ids of the files that it was trained on, by split.
    data: dict[str, list[str]] = {}
    #: About how many words an epoch had, and how many of them each other treebank lent.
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


class Run(BaseModel):
    """The conditions that tell one result from another."""

    model_config = ConfigDict(protected_namespaces=())

    system: str
    overrides: str = ""
    release: str
    treebank: str
    input: Input = "raw"
    scoring: Scoring = "conll18"
    seed: int = 1
    quick: bool = False

    @property
    def name(self) -> str:
        """A file name that is readable, and unique to these conditions."""
        readable = re.sub(r"[^\w-]+", "_", f"{self.system[:50]}--{self.treebank[:50]}")
        return f"{readable}--{digest(self.model_dump(include=set(Run.model_fields)))[:10]}"


class Result(Run):
    """A run's counts and provenance. It names no path, so it can be copied anywhere."""

    status: Literal["ok", "failed"] = "ok"
    error: str | None = None
    #: A digest of everything that the counts depend on. The run is repeated when it changes.
    key: str = ""
    model_treebank: str | None = None
    #: The treebanks borrowed from, under multi-source training.
    sources: list[str] = []
    group: str | None = None
    train_words: int | None = None
    outside_resources: bool = False
    unverified_data: bool = False
    imported: bool = False
    #: The git blob ids of the "test" file, and of the "input" file if that is another.
    data: dict[str, str] = {}
    counts: dict[str, Counts] = {}
    sentences: int = 0
    non_trees: int = 0
    #: The models used, by their names in the recipe, and the name of the one that made the trees.
    stages: dict[str, ModelRecord] = {}
    parser: str | None = None
    #: The size of the stored prediction, by which a damaged one is known.
    prediction_bytes: int | None = None
    prediction_cpu_seconds: float = 0
    device: str | None = None
    finished: str | None = None
    version: str = VERSION
    libraries: dict[str, str] = {}

    def is_on(self, *patterns: str) -> bool:
        """Whether one of these --treebank values, if there are any, names this result's."""
        for pattern in patterns or ["all"]:
            # A folder of the user's own is stored under the last part of its path.
            folder = Path(pattern).expanduser().resolve().name
            # It has "-own" if that is a code too, and then the bare code means the release's.
            spellings = [folder] if pattern == folder else [folder, f"{folder}-own"]
            if self.group == "own" and self.treebank in spellings:
                return True
            if names(pattern, self.release, self.treebank, self.group or ""):
                return True
        return False

    def failed(self, error: str, key: str = "") -> Self:
        return self.model_copy(update={"status": "failed", "error": error, "key": key})

    def flat(self, prediction: Path | None = None) -> dict[str, Any]:
        """The record that `harness results --format json` prints."""
        parser = self.stages.get(self.parser or "")
        training = sum(stage.cpu_seconds for stage in self.stages.values())
        settings = {name: [s.stage, s.version, s.settings] for name, s in self.stages.items()}
        details = "group train_words outside_resources unverified_data non_trees sentences error"
        return {
            **{name: getattr(self, name) for name in Run.model_fields},
            "status": self.status,
            "model_treebank": self.model_treebank,
            "epochs": parser.epochs if parser else None,
            "fold_epochs": parser.fold_epochs if parser else None,
            "prediction": str(prediction) if prediction else None,
            **dict.fromkeys(METRICS_OF[self.scoring]),
            **{metric: count.f1 for metric, count in self.counts.items()},
            **{name: getattr(self, name) for name in details.split()},
            "cpu_seconds": training + self.prediction_cpu_seconds if self.stages else None,
            "version": self.version,
            "imported": self.imported,
            "sources": self.sources,
            "test_hash": self.data.get("test"),
            "settings_hash": digest(settings) if settings else None,
        }


def is_quick(release: str, asked: bool = False) -> bool:
    """Every run on the demo release is quick, whatever was asked."""
    return asked or release == "demo"


def read_result(path: Path) -> Result | None:
    """The result in a file, or None if the file is missing or damaged."""
    try:
        return Result.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        log.warning("%s is damaged, and is left out. Repeating its run replaces it.", path)
        return None


def read_results(folder: Path) -> list[Result]:
    """Every result in a folder: a work directory's `results`, or those that ship."""
    results = [result for path in folder.glob("*.json") if (result := read_result(path))]
    return sorted(results, key=attrgetter(*Run.model_fields))
