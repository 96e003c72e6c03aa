"""`Result`: what came of a run. Each is stored as one JSON file."""

from collections.abc import Iterable
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from harness.evaluation.counts import Counts
from harness.files import digest
from harness.workdir.cost import Cost
from harness.workdir.records import Annotating, ModelRecord
from harness.workdir.run import MAIN_FIELDS, OTHER_FIELDS, RunSpec
from harness.workdir.training_data import TrainingData
from ud_treebanks.conditions import METRICS_OF
from ud_treebanks.listing import pinned
from ud_treebanks.task_definitions import DEFAULT_RELEASE

if TYPE_CHECKING:
    from pandas import DataFrame

VERSION = metadata.version("ud-harness")
USAGE = ("requests", "prompt_tokens", "completion_tokens")
COST_FIELDS = ("training_seconds", "words_per_second", "peak_memory", "model_bytes", "parameters")


class Result(RunSpec):
    """A run with its outcome. It names no path, so it can be copied anywhere."""

    status: Literal["ok", "failed"] = "ok"
    error: str | None = None
    #: A digest of everything that the counts depend on. The run is repeated when it changes.
    key: str = ""
    counts: dict[str, Counts] = {}
    sentences: int = 0
    non_trees: int = 0
    #: The sentences that count as wholly wrong: by lenient scoring, or as given up on.
    broken_sentences: int = 0
    #: The models used, by their names in the recipe, and the name of the one that made the trees.
    stages: dict[str, ModelRecord] = {}
    parser: str | None = None
    #: The git blob id of the stored prediction.
    prediction_hash: str | None = None
    #: Unlike `annotating`, this includes loading the models.
    prediction_cpu_seconds: float = 0
    annotating: Annotating | None = None
    #: What its stages reported through `Context.usage`.
    usage: dict[str, int] = {}
    device: str | None = None
    #: When a command last asked for this result. Of several versions, the latest is current.
    finished: str | None = None
    version: str = VERSION
    libraries: dict[str, str] = {}

    #: The name of the co-author's work directory or archive that it came from, without its models.
    merged_from: str = ""

    #: The stem of its files, once it is stored.
    stem: str = ""
    #: Why its score no longer holds, if it does not. It is then in no table.
    outdated: str = ""
    #: Whether its models were at fault, so that no change of data can make its score hold again.
    must_rerun: bool = False

    @classmethod
    def of(cls, run: RunSpec, **outcome: Any) -> Self:
        """A run with this outcome, or a result with these fields changed."""
        return cls(**dict(run) | outcome)

    @classmethod
    def failure(cls, run: RunSpec, error: str, key: str = "") -> Self:
        scores = {"counts": {}, "sentences": 0, "non_trees": 0, "broken_sentences": 0}
        return cls.of(run, status="failed", error=error, key=key, prediction_hash=None, **scores)

    @property
    def uses_seed(self) -> bool:
        """Whether it was trained here, and another seed might have given another score."""
        return any(stage.treebank and stage.uses_seed for stage in self.stages.values())

    @property
    def has_folds(self) -> bool:
        """Whether each part of its gold file was predicted by the models of another fold."""
        return any("/" in label for label in self.stages)

    @property
    def is_held_out(self) -> bool:
        """Whether its gold file was put together from folds, away from their documents."""
        is_start_of_file = self.limit and not (self.folds or self.has_folds)
        return "source" in self.data and not is_start_of_file

    @property
    def output_hash(self) -> str | None:
        """The blob id of the output as the system gave it, if there was one."""
        return self.data.get("output") or self.prediction_hash

    @property
    def is_of_first_release(self) -> bool:
        """Only the first release dated its results in whole seconds."""
        return "." not in (self.finished or "")

    @property
    def other_test_file(self) -> bool:
        """Whether it was scored on a file that is known not to be the release's test set."""
        if self.is_own or self.split != "test" or not self.unverified_data:
            return False
        treebank = pinned(self.release).get(self.treebank)
        official = [file.sha1 for file in treebank.files] if treebank else []
        return bool(official and "test" in self.data and self.gold_source not in official)

    @property
    def settings_hash(self) -> str | None:
        settings = {
            name: [record.stage, record.version, record.settings]
            for name, record in self.stages.items()
        }
        return digest(settings) if settings else None

    @property
    def version_id(self) -> str:
        """What tells the versions of a system apart: its id, or else its models' settings."""
        return self.system_id or self.settings_hash or ""

    @property
    def cost(self) -> Cost:
        words = next(
            (self.counts[name].gold for name in ("Words", "UAS") if name in self.counts), 0
        )
        if self.usage:  # A service did the work, so this machine's speed and memory say nothing.
            return Cost(self.stages, None, None, words)
        return Cost(self.stages, self.annotating, self.device, words)

    def training_data(self) -> dict[str, TrainingData]:
        """What each of its models was trained on, as far as their keys need to know."""
        return {
            name: TrainingData(record.treebank, record.data)
            for name, record in self.stages.items()
            if record.treebank
        }

    def flat(self, prediction: Path | None = None) -> dict[str, Any]:
        """The record that `harness results --format json` prints."""

        def fields(*names: str) -> dict[str, Any]:
            return {name: getattr(self, name) for name in names}

        parser, cost = self.stages.get(self.parser or ""), self.cost
        models = {record.key: record for record in self.stages.values()}
        training_seconds = sum(record.cpu_seconds for record in models.values())
        return {
            **fields(*MAIN_FIELDS, "status", "model_treebank"),
            "epochs": parser.epochs if parser else None,
            "fold_epochs": parser.fold_epochs if parser else None,
            "prediction": str(prediction) if prediction else None,
            **dict.fromkeys(METRICS_OF[self.scoring]),
            **{metric: counts.f1 for metric, counts in self.counts.items()},
            **fields("group", "train_words", "outside_resources", "unverified_data"),
            **fields("non_trees", "sentences", "error"),
            "cpu_seconds": training_seconds + self.prediction_cpu_seconds if models else None,
            **fields("version", "imported", "sources"),
            "test_hash": self.gold_source,
            "settings_hash": self.settings_hash,
            **fields(*OTHER_FIELDS),
            **fields("own_recipe", "task_metrics", "notes", "broken_sentences", "finished"),
            "merged_from": self.merged_from or None,
            "system_id": self.version_id,
            "trained_words": parser.words if parser else None,
            **fields("uses_seed", "other_test_file"),
            "train_on": self.train_on or None,
            "limit": self.limit,
            **{name: self.usage.get(name) for name in USAGE},
            **{name: getattr(cost, name) for name in COST_FIELDS},
            "processor": self.annotating and self.annotating.processor,
        }


def is_quick(release: str, asked: bool = False) -> bool:
    """Every run on the demo release is quick, whatever was asked."""
    return asked or release == "demo"


def now() -> str:
    """The time, as `Result.finished` has it."""
    return datetime.now(UTC).isoformat(timespec="microseconds")


def flat_frame(records: Iterable[dict[str, Any]]) -> "DataFrame":
    """Flat records as a frame, which has their columns even if there are none."""
    import pandas as pd  # Scoring and parsing need not wait for it.

    blank = Result(system="", release=DEFAULT_RELEASE, treebank="").flat()
    return pd.DataFrame(rows) if (rows := list(records)) else pd.DataFrame(columns=list(blank))
