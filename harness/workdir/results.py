"""What is recorded of a run. Each record is stored as one JSON file."""

import logging
from collections.abc import Iterable
from importlib import metadata
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import ConfigDict, Field, ValidationError

from harness.evaluation.counts import METRICS_OF, Counts
from harness.files import digest
from harness.workdir.records import ModelRecord
from harness.workdir.run import FIRST_FIELDS, RunSpec
from ud_treebanks.listing import pinned
from ud_treebanks.task_definitions import DEFAULT_RELEASE

if TYPE_CHECKING:
    from pandas import DataFrame

log = logging.getLogger(__name__)

VERSION = metadata.version("ud-harness")


class Result(RunSpec):
    """A run's counts and provenance. It names no path, so it can be copied anywhere."""

    # A job fills the result in as it goes.
    model_config = ConfigDict(frozen=False)

    #: The stem of its files, once it is stored.
    stem: str = ""
    #: Why its score no longer holds, if it does not. The work directory keeps this beside it.
    outdated: str = Field(default="", exclude=True)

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
    #: Whether the recipe is the user's own, under the name of a built-in system.
    own_recipe: bool = False
    #: The metrics of a task of the user's own. The first one ranks.
    task_metrics: list[str] = []
    #: What must be said under a table that shows the score.
    notes: list[str] = []
    #: The git blob ids of the "test" file, and of the "input" file if that is another. Where
    #: "test" is made of held-out folds, "source" is the file that they came from. An import has
    #: the file that was "submitted", which is also "output" if it is kept because it was refused.
    data: dict[str, str] = {}
    #: By treebank, the blob ids of the training and dev files, before any sampling or cleaning.
    training_files: dict[str, list[str]] = {}
    counts: dict[str, Counts] = {}
    sentences: int = 0
    non_trees: int = 0
    #: The gold sentences that lenient scoring counted as wholly wrong.
    broken_sentences: int = 0
    #: The models used, by their names in the recipe, and the name of the one that made the trees.
    stages: dict[str, ModelRecord] = {}
    parser: str | None = None
    #: The git blob id of the stored prediction. Earlier releases recorded only its size.
    prediction_hash: str | None = None
    prediction_bytes: int | None = None
    prediction_cpu_seconds: float = 0
    device: str | None = None
    #: When a command last came to this result. Of several versions, the latest is the current one.
    finished: str | None = None
    version: str = VERSION
    libraries: dict[str, str] = {}

    @property
    def is_own(self) -> bool:
        """Whether the treebank is the user's own, and none of the release's."""
        return self.group == "own" or bool(self.treebank_id)

    @property
    def uses_seed(self) -> bool:
        """Whether it was trained here, and another seed might have given another score."""
        return any(stage.treebank and stage.uses_seed for stage in self.stages.values())

    @property
    def other_test_file(self) -> bool:
        """Whether it was scored on a file that is known not to be the release's test set."""
        if self.is_own or self.split != "test" or not self.unverified_data:
            return False
        treebank = pinned(self.release).get(self.treebank)
        official = [file.sha1 for file in treebank.files] if treebank else []
        return bool(official and "test" in self.data and self.data["test"] not in official)

    @property
    def settings_hash(self) -> str | None:
        settings = {name: [s.stage, s.version, s.settings] for name, s in self.stages.items()}
        return digest(settings) if settings else None

    @property
    def version_id(self) -> str:
        """What tells this system from its namesakes. Format 1 recorded only the settings."""
        return self.system_id or self.settings_hash or ""

    @property
    def gold_source(self) -> str | None:
        """The blob id of the treebank's file that the scored sentences came from."""
        return self.data.get("source") or self.data.get("test")

    def failed(self, error: str, key: str = "") -> Self:
        return self.model_copy(update={"status": "failed", "error": error, "key": key})

    def flat(self, prediction: Path | None = None) -> dict[str, Any]:
        """The record that `harness results --format json` prints."""
        parser = self.stages.get(self.parser or "")
        training = sum({it.key: it.cpu_seconds for it in self.stages.values()}.values())
        details = "group train_words outside_resources unverified_data non_trees sentences error"
        later = "own_recipe task_metrics notes broken_sentences finished"
        return {
            **{name: getattr(self, name) for name in FIRST_FIELDS},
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
            "test_hash": self.gold_source,
            "settings_hash": self.settings_hash,
            **{
                name: getattr(self, name)
                for name in RunSpec.model_fields
                if name not in FIRST_FIELDS
            },
            **{name: getattr(self, name) for name in later.split()},
            "system_id": self.version_id,
            "trained_words": parser.words if parser else None,
            "uses_seed": self.uses_seed,
            "other_test_file": self.other_test_file,
        }


def is_quick(release: str, asked: bool = False) -> bool:
    """Every run on the demo release is quick, whatever was asked."""
    return asked or release == "demo"


def read_result(path: Path) -> Result | None:
    """The result in a file, or None if the file is missing or damaged."""
    try:
        result = Result.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        log.warning("%s is damaged, and is left out. Repeating its run replaces it.", path)
        return None
    result.stem = path.stem
    return result


def read_results(folder: Path, pattern: str = "*") -> list[Result]:
    """Every result in a folder: a work directory's `results`, or those that ship."""
    results = [result for path in folder.glob(f"{pattern}.json") if (result := read_result(path))]
    return sorted(results, key=lambda it: (*attrgetter(*FIRST_FIELDS)(it), it.finished or ""))


def flat_frame(records: Iterable[dict[str, Any]]) -> "DataFrame":
    """Flat records as a frame, which has their columns even if there are none."""
    import pandas as pd  # Scoring and parsing need not wait for it.

    blank = Result(system="", release=DEFAULT_RELEASE, treebank="").flat()
    return pd.DataFrame(rows) if (rows := list(records)) else pd.DataFrame(columns=list(blank))
