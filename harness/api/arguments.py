"""Reading the API's arguments as the command line reads its options."""

import json
import operator
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, get_args

from harness.errors import HarnessError
from harness.evaluation.counts import Scoring
from harness.execution.compute import Compute
from harness.recipes.reading import choices
from harness.training.experiment import Experiment
from harness.workdir.run import Input
from harness.workdir.workdir import usual_workdir

Name = str | os.PathLike[str]
Names = Name | Iterable[Name]


def read_experiment(**given: Any) -> tuple[Experiment, Compute]:
    """Arguments as the command line would give them, with the checks that it would make."""
    options = tidied({"seeds": 1} | {k: v for k, v in given.items() if v is not None})
    for name, kind in [("input", Input), ("scoring", Scoring), ("split", Literal["test", "dev"])]:
        if name in options:
            check_choice(name, options[name], kind)
    for name, least in [("jobs", 1), ("train_words", 1), ("folds", 2), ("seeds", 0)]:
        if any(value < least for value in several(options.get(name, ()))):
            raise HarnessError(f"{name} must be at least {least}, not {given[name]}.")
    # The command line takes none to mean all, but here an empty list is more likely a slip.
    if not all(options[name] for name in ("systems", "treebanks", "seeds")):
        raise HarnessError("Give at least one system, one treebank and one seed.")
    compute = Compute(**{name: options.pop(name) for name in options.keys() & vars(Compute())})
    return Experiment(**options), compute


def tidied(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """One value may stand for a list, a path for its text, and None for the usual `workdir`."""
    readers: dict[str, Callable[[Any], Any]] = {
        **dict.fromkeys(("systems", "treebanks", "sources", "metrics", "only_teams"), _names),
        **dict.fromkeys(("seeds", "train_words"), lambda its: [*map(operator.index, several(its))]),
        "workdir": usual_workdir,
        "release": lambda release: release and str(release),
        "settings": lambda its: {key: as_typed(value) for key, value in (its or {}).items()},
    }
    given = {"workdir": None, **arguments}
    return {name: readers[name](it) if name in readers else it for name, it in given.items()}


def several(given: Any) -> list[Any]:
    return [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)


def _names(given: Names) -> list[str]:
    return [os.fspath(name) for name in several(given)]


def as_typed(value: Any) -> str:
    """A value as it is written after `--set`, so that both ways name the same run."""
    if isinstance(value, str | os.PathLike):
        return str(os.fspath(value))
    return json.dumps(value, default=lambda number: number.tolist())  # NumPy's types.


def check_choice(argument: str, value: str, kind: object) -> None:
    if value not in get_args(kind):
        raise HarnessError(f"Unknown {argument} {value!r}. {choices(value, get_args(kind))}")
