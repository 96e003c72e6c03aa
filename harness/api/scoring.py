"""Scoring one file against another."""

import os
from pathlib import Path
from typing import Any, TypedDict, Unpack, overload

from conllu import TokenList

from harness.api.checking import checked
from harness.errors import ArgumentError, UsageError
from harness.evaluation import Rules, Scores, evaluate, statistics
from harness.evaluation.attributes import read_forms
from harness.evaluation.slices import Slices
from harness.evaluation.word_table import ScoresWithWords
from ud_treebanks.conditions import Scoring

#: Plain types, unlike `arguments.Name`, so that scoring need not wait for pydantic.
File = str | Path | os.PathLike[str]
#: A file, or a list of `TokenList`.
Sentences = File | list[Any]


class ScoreOptions(TypedDict, total=False):
    #: By default, conll18.
    scoring: Scoring
    enhanced: bool
    lenient: bool
    #: The training data, for the attribute `unseen`.
    train: File | list[File]


@overload
def score(
    gold: Sentences, system: Sentences, **options: Unpack[ScoreOptions]
) -> ScoresWithWords: ...
@overload
def score(
    gold: Sentences, system: Sentences, *, by: str, **options: Unpack[ScoreOptions]
) -> dict[str, Scores]: ...
@checked
def score(
    gold: Sentences, system: Sentences, *, by: str | None = None, **options: Unpack[ScoreOptions]
) -> ScoresWithWords | dict[str, Scores]:
    """Score two CoNLL-U files, or lists of sentences.

    `score(gold, system)["LAS"].f1` is in percent, and `score(gold, system).words` has a row for
    each gold word. With `by`, the scores of each slice of that attribute come by its name.
    """
    for name, side in (("gold", gold), ("system", system)):
        if isinstance(side, list) and not all(isinstance(item, TokenList) for item in side):
            raise ArgumentError(f"{name} must be a path, or a list of conllu.TokenList.", name)
    train = options.pop("train", [])
    if by == "unseen" and not train:
        raise UsageError("--by unseen needs the training data. Give its files with --train.")
    if train and by not in (None, "unseen"):
        raise UsageError("--train is for --by unseen.")
    forms = read_forms(train if isinstance(train, list) else [train]) if train else None
    rules = Rules(
        options.get("scoring", "conll18"),
        options.get("enhanced", False),
        options.get("lenient", False),
    )
    evaluation = evaluate(gold, system, rules, warn=True)
    if by is None:
        return ScoresWithWords(evaluation, forms)
    return Slices(evaluation, by, forms).scores()


@checked
def intervals(
    scores: Scores, resamples: int = statistics.RESAMPLES
) -> dict[str, statistics.Estimate]:
    """Each metric's F1, and how far it could move on another test set of the same kind."""
    if resamples < 1:
        raise ArgumentError(f"resamples must be at least 1, not {resamples}.", "resamples")
    return statistics.intervals(scores, resamples)
