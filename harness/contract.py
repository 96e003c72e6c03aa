"""What a stage of a system promises, and what the harness gives it.

A stage is a record of typed settings that makes a model. Subclass the kind that fits:

- `Stage` only predicts;
- `FitStage` trains in one call;
- `EpochStage` trains an epoch at a time, and the harness stops, cross-validates and resumes it.

Sentences are `conllu.TokenList`s. ID and HEAD are parsed (HEAD is None until predicted). Every
other column is the text in the file, with "_" for a blank.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, ClassVar, Literal, TypeVar

from conllu import TokenList
from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from harness.errors import HarnessError
from harness.spanning import best_tree
from ud_treebanks.sentences import GAVE_UP, from_forms, words

__all__ = [
    "GAVE_UP",
    "LENDER",
    "TREEBANK",
    "Column",
    "Confidence",
    "Context",
    "EpochStage",
    "FitStage",
    "HarnessError",
    "Later",
    "Learner",
    "Model",
    "Operational",
    "Stage",
    "best_tree",
    "from_forms",
    "give_up",
    "words",
]

# "text" is the raw text. The stage that reads it is a tokenizer, and writes "form".
Column = Literal["text", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps"]

#: A stage may list these in `writes`, and set them on each word as it does columns. They are the
#: probability that head and relation are both right, and that the UPOS is.
Confidence = Literal["confidence", "tag_confidence"]
#: Their names in MISC.
CONFIDENCES: Mapping[Confidence, str] = {
    "confidence": "Confidence",
    "tag_confidence": "TagConfidence",
}

#: Under multi-source training, a borrowed sentence has its treebank under this key of `metadata`.
LENDER = "borrowed_from"
#: Under joint training, every training sentence has its treebank under this key of `metadata`.
TREEBANK = "joint_training_treebank"

_Value = TypeVar("_Value")
ADDED_LATER = object()
#: Marks a setting that was added after models were stored, as in `width: Later[int] = 0`. Its
#: default must give the old behaviour: at that value it is left out of keys, which so stay valid.
Later = Annotated[_Value, ADDED_LATER]
_OPERATIONAL = object()
#: Marks a setting that cannot change any output, as in `timeout: Operational[float] = 60`. It is
#: in no key, result or model card, so runs that differ only in it are the same run.
Operational = Annotated[_Value, _OPERATIONAL, Field(exclude=True)]


def give_up(sentence: TokenList, reason: str) -> None:
    """In `predict`, leave a sentence unannotated. It counts as wholly wrong, and the run goes on.

    Raise an error instead for a fault that is not the sentence's, such as a server that is down.
    """
    sentence.metadata[GAVE_UP] = reason


class Model:
    """A stage's trained state. One that only serves other stages overrides nothing."""

    #: False makes `parse --confidence` warn that the model's confidences are not calibrated.
    calibrated: bool = True

    def use_treebank(self, treebank: str) -> None:
        """After joint training: annotate from now on as this one of the treebanks is annotated.

        It is not called for text that belongs to none of them.
        """

    def tokenize(self, text: str) -> list[TokenList]:
        """Split raw text into sentences, if the stage reads "text"."""
        raise NotImplementedError(f"{type(self).__name__} has no tokenize method")

    def predict(self, sentences: list[TokenList]) -> list[TokenList]:
        """Fill the columns that the stage writes. The sentences are a copy, free to change."""
        raise NotImplementedError(f"{type(self).__name__} has no predict method")

    def fill_gaps(self, sentences: list[TokenList]) -> list[TokenList] | None:
        """As `predict`, but only where a column is None, and so as to agree with all the rest.

        The given heads allow a tree. A model that cannot take constraints returns None.
        """
        return None

    def requests_left(self, sentences: list[TokenList]) -> set[str]:
        """If the stage `makes_requests`: a name for each that `predict` has yet to make."""
        raise NotImplementedError(f"{type(self).__name__} has no requests_left method")

    def probabilities(self, sentences: list[TokenList]) -> list[list[float]] | None:
        """For each word of each sentence, the probability of the head and relation that it has.

        Either may be None, which stands for any. A model that cannot tell returns None.
        """
        return None


class Learner(Model, ABC):
    """A model that trains an epoch at a time."""

    @abstractmethod
    def train_epoch(self, train: list[TokenList], epoch: int) -> float:
        """Make pass number `epoch` (from 1) over `train`, leaving it unchanged; return the loss.

        Draw random numbers from the seed and `epoch` alone, so that a resumed run equals an
        uninterrupted one.
        """

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write all that the stage's `load` needs to predict and to go on training."""

    def export(self, folder: Path) -> None:
        """Write a finished model. Override this to leave out what only training needs."""
        self.save(folder)

    def loss(self, sentences: list[TokenList]) -> float:
        """The loss on held-out sentences, for a stage whose `metric` is "loss"."""
        raise NotImplementedError(f"{type(self).__name__} has no loss method")


@dataclass(frozen=True)
class Context:
    """The circumstances in which a stage runs."""

    seed: int = 1
    device: str = "cpu"
    #: The models of the stages that this one `needs`, by their names in the recipe.
    needs: Mapping[str, Model] = field(default_factory=dict)
    #: A folder for what can be computed again, shared by all jobs of the work directory.
    cache: Path | None = None
    #: Call with the fraction of the current epoch that is done, to move the progress bar.
    progress: Callable[[float], None] = lambda fraction: None
    #: Call with anything that the user must see. Each text is shown once.
    warn: Callable[[str], None] = lambda text: None
    #: The stage's `code_files` and what they import, as they were when the run began.
    code: Mapping[Path, bytes] = field(default_factory=dict)
    #: A folder for what would have to be paid for again. Unlike `cache`, it is never cleaned.
    replies: Path | None = None
    #: Add to its "requests", "prompt_tokens" and "completion_tokens" what the prediction took.
    usage: Counter[str] = field(default_factory=Counter)
    #: Whether a training sentence is a copy of one in the test set that is being predicted.
    is_scored: Callable[[TokenList], bool] = lambda sentence: False


class Stage(BaseModel, ABC):
    """A step that only predicts. Its fields are its settings; unknown keys are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    #: Raise this when a change of code makes stored models stale.
    version: ClassVar[int] = 1
    #: Raise this instead when they stay good but predict otherwise. Only results are made again.
    prediction_version: ClassVar[int] = 1
    reads: ClassVar[tuple[Column, ...]] = ("form",)
    writes: ClassVar[tuple[Column | Confidence, ...]] = ("head", "deprel")
    #: The confidences that a class lists in `writes` are moved here, which leaves the columns.
    confidences: ClassVar[tuple[Confidence, ...]] = ()
    #: Names of the stages in the recipe whose models this one uses.
    needs: ClassVar[tuple[str, ...]] = ()
    #: Settings that do not shape the model, so that changing them reuses the stored one. An
    #: `EpochStage` trains with their defaults.
    prediction_settings: ClassVar[tuple[str, ...]] = ()
    #: Settings that may name a file or folder. `fingerprint` covers its content, so the path
    #: itself is left out of the model's key.
    path_settings: ClassVar[tuple[str, ...]] = ()
    #: False if the stage draws no random numbers, so that one model can serve every seed.
    uses_seed: ClassVar[bool] = True
    #: True if `load` and its model never write in their folder, which then need not be a copy.
    loads_read_only: ClassVar[bool] = False
    #: True if its model asks a service, and can tell `--dry-run` its `requests_left`.
    makes_requests: ClassVar[bool] = False
    #: What must be said under a table that shows a score of this stage.
    caveat: ClassVar[str] = ""

    @classmethod
    def __pydantic_init_subclass__(cls, **options: object) -> None:
        if isinstance(listed := vars(cls).get("writes"), tuple | list):
            cls.confidences = tuple(name for name in CONFIDENCES if name in listed)
            cls.writes = tuple(name for name in listed if name not in CONFIDENCES)

    @abstractmethod
    def load(self, folder: Path, context: Context) -> Model:
        """The model stored in `folder`, which is empty if the stage does not train."""

    def needs_training(self) -> bool:
        """Whether it trains with these settings. If not, a treebank needs no training set."""
        return isinstance(self, TrainedStage)

    def missing_input(self) -> str:
        """What the user must still give before the stage can run, such as an address, or ""."""
        return ""

    def precision(self, device: str) -> str | None:
        """The number type that the stage computes in on `device`, for a result's provenance."""
        return None

    def gpu_memory(self) -> float | None:
        """The most bytes of a GPU that the stage takes. With None, its job gets a whole one."""
        return None

    def fingerprint(self) -> str:
        """A digest of whatever shapes the model beside settings and treebank, such as a corpus."""
        return ""

    def code_files(self) -> list[Path]:
        """Scripts and the like that the stage runs. It must run them as `context.code` has them."""
        return []

    def command_arguments(self) -> tuple[str, ...]:
        """The arguments of all the commands that the stage runs in its recipe's folder."""
        return ()


def operational_settings(stage: Stage) -> list[str]:
    fields = type(stage).model_fields
    return [name for name in fields if _OPERATIONAL in fields[name].metadata]


class TrainedStage(Stage):
    """The settings that the harness reads for any stage that trains."""

    #: True if the stage can train on partly annotated words, which have None in their gaps.
    learns_from_gaps: ClassVar[bool] = False

    #: Whether the columns it reads are gold in training, or predicted by the earlier stages.
    train_on: Literal["gold", "predicted"] = "gold"


class FitStage(TrainedStage):
    """A step that trains in one call."""

    #: The share of the training set to hold out when there is no dev set.
    holdout: float = Field(default=0.1, ge=0, lt=1)

    @abstractmethod
    def fit(
        self, train: list[TokenList], dev: list[TokenList], folder: Path, context: Context
    ) -> None:
        """Train, and write the model into `folder`. `dev` may be empty."""


class EpochStage(TrainedStage):
    """A step that trains an epoch at a time."""

    #: What chooses the best epoch. "exact" is the share of words with all written columns right,
    #: and "segmentation", for a tokenizer, is the mean of the Words and Sentences F1.
    metric: Literal["LAS", "UAS", "exact", "segmentation", "loss"] = "LAS"
    #: Stop after this many epochs without a gain, but not before `min_epochs`.
    patience: PositiveInt = 9
    min_epochs: PositiveInt = 1
    max_epochs: PositiveInt = 100
    #: With no dev set, hold out this share once and keep that model. At 0, the rule for parsers
    #: applies: five folds, then all the data for the rounded mean of their best epochs.
    holdout: float = Field(default=0, ge=0, lt=1)

    @abstractmethod
    def create(self, train: list[TokenList], context: Context) -> Learner:
        """An untrained model, with its vocabularies taken from `train`."""

    @abstractmethod
    def load(self, folder: Path, context: Context) -> Learner:
        """The model that `Learner.save` or `Learner.export` wrote into `folder`."""

    def calibrate(self, folder: Path, held_out: Iterable[tuple[Learner, list[TokenList]]]) -> None:
        """Add to the finished model in `folder` whatever makes its confidences true to fact.

        `held_out` has that model with the dev set, or else each fold's model with its fold.
        """

    def add_noise(self, dev: list[TokenList], seed: int) -> None:
        """Corrupt a copy of the dev input as training input is corrupted. Called once."""
