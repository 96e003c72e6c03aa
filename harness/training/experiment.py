"""What the user asked for. The command line and the API both make one of these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, cast

from harness.errors import HarnessError
from ud_treebanks.conditions import Input, Scoring
from ud_treebanks.task_definitions import Task

DEFAULT_SYSTEMS = ("treestack", "kirnap17", "pointer", "udpipe")
DEFAULT_FOLDS = 10


@dataclass(frozen=True)
class Experiment:
    """The options of `run-all` that say what to run. Each empty one takes its default."""

    systems: Sequence[str | Path] = ()
    treebanks: Sequence[str] = ()
    release: str | None = None
    input: Input | None = None
    scoring: Scoring | None = None
    sources: Sequence[str] = ()
    workdir: Path | str = "harness-work"
    parents: Mapping[str, str] = field(default_factory=dict)
    #: The treebanks of one model, which parses all of `treebanks`.
    train_on: Sequence[str] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    seeds: Sequence[int] = ()
    quick: bool = False
    task: str | Path | None = None
    split: Literal["test", "dev"] = "test"
    train_words: Sequence[int] = ()
    folds: int | None = None
    #: How many sentences to score, from the start of each test set.
    limit: int | None = None
    language: str | None = None
    #: The recipe that has the plug-ins of those systems that are exported models.
    recipe: str | None = None
    #: Settings with several values each. Every combination is run.
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    #: Whether each treebank is parsed by the models of each one that has a training set.
    transfer: bool = False
    #: Whether comparison.md is replaced even if it was edited.
    overwrite: bool = False


def conditions(task: Task, input: Input | None, scoring: Scoring | None) -> tuple[Input, Scoring]:
    """The input and scoring that were asked for, or those of the task."""
    scoring = scoring or cast(Scoring, task.scoring)
    input = (
        input or cast(Input, task.input) or ("gold-tokens" if scoring == "attachment" else "raw")
    )
    if scoring == "attachment" and not input.startswith("gold"):
        raise HarnessError(
            f"Attachment scoring compares gold words, so it cannot score --input {input}. "
            "Use --input gold-tokens or gold-tags, or --scoring conll18."
        )
    return input, scoring
