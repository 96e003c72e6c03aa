"""`NAME[KEY=VALUE, ...]`: one variant of a system, to select or to run."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from harness.errors import HarnessError, choices
from harness.files import plain
from harness.recipes.overrides import parse_value
from harness.workdir.results import Result

#: The keys that are no stage's setting, with the field of a run that each stands for.
CONDITIONS = {
    "input": "input",
    "scoring": "scoring",
    "lenient": "lenient",
    "seed": "seed",
    "split": "split",
    "folds": "folds",
    "limit": "limit",
    "quick": "quick",
    "task": "task",
    "release": "release",
    "parent": "parent",
    "train_on": "train_on",
    "language": "language",
    "train_words": "train_limit",
}
_KEY = r"[\w.-]+\s*="
# A glob's brackets, as in "team[12]", hold no "=".
_VARIANT = re.compile(rf"(.+?)\[\s*({_KEY}.*|)\](#\w+)?", re.DOTALL)
# A quoted value may hold anything, and a bare one may hold commas, as a list of treebanks does.
_PAIR = re.compile(
    rf'([\w.-]+)\s*=\s*("(?:[^"\\]|\\.)*"|.*?)(?:[,\s]+(?={_KEY})|[,\s]*$)', re.DOTALL
)


@dataclass(frozen=True)
class Variant:
    #: A name, a glob or a recipe's path, with any "#3fa2c1".
    system: str
    #: The values as they were typed, by STAGE.KEY. None leaves them open, and "NAME[]" has none.
    settings: Mapping[str, str] | None = None
    #: Likewise, by the keys of `CONDITIONS`.
    conditions: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, given: str | Path) -> Self:
        text = str(given)
        if not (match := _VARIANT.fullmatch(text)):
            if re.search(rf"\[\s*{_KEY}[^\]]*$", text):
                raise HarnessError(f"{text} lacks its closing bracket. Quote it for the shell.")
            return cls(text)
        settings: dict[str, str] = {}
        conditions: dict[str, str] = {}
        for key, value in _pairs(match[2]):
            if key in settings or key in conditions:
                raise HarnessError(f"{text} gives {key} twice.")
            if "." in key:
                settings[key] = value
            elif key in CONDITIONS:
                conditions[key] = value
            else:
                raise HarnessError(f"{text}: {key} is not a STAGE.KEY. {choices(key, CONDITIONS)}")
        system = match[1] + (match[3] or "")
        return cls(system, None if conditions and not settings else settings, conditions)

    def describes(self, run: Result) -> bool:
        """Whether a run has these values. It may have changed other settings too."""
        if self.settings is not None and not self.settings and run.settings:
            return False
        return all(
            _has_condition(run, key, typed) for key, typed in self.conditions.items()
        ) and all(_has_setting(run, key, typed) for key, typed in (self.settings or {}).items())

    def closest(self, runs: Sequence[Result]) -> list[Result]:
        """Of the runs that it describes, those that changed nothing else, if there are any."""
        if self.settings is None:
            return list(runs)
        exact = [run for run in runs if run.settings.keys() <= self.settings.keys()]
        with_exact = {run.system for run in exact}
        return exact + [run for run in runs if run.system not in with_exact]


def treebank_codes(typed: str) -> list[str]:
    """The codes after "train_on=", which have "+" or "," between them."""
    return re.split(r"\s*[+,]\s*", typed)


def _pairs(text: str) -> Iterator[tuple[str, str]]:
    for match in _PAIR.finditer(text):
        key = match[1] if "." in match[1] else match[1].replace("-", "_")
        yield key, match[2]


def _has_condition(run: Result, key: str, typed: str) -> bool:
    if key == "train_on":
        return sorted(treebank_codes(typed)) == sorted(run.parent.split("+"))
    return _is_value(typed, getattr(run, CONDITIONS[key]))


def _has_setting(run: Result, key: str, typed: str) -> bool:
    """A value that the recipe gave counts as well as one from `--set`."""
    if key in run.settings:
        return _is_value(typed, run.settings[key])
    stage, _, name = key.rpartition(".")
    return any(
        name in record.settings and _is_value(typed, record.settings[name])
        for label, record in run.stages.items()
        if label.partition("/")[0] == stage
    )


def _is_value(typed: str, value: Any) -> bool:
    if isinstance(value, bool):
        return typed.lower() in (("true", "yes") if value else ("false", "no"))
    if isinstance(value, str):  # Release 2.10 is not release 2.1.
        return value in (typed, parse_value(typed))
    if isinstance(value, int | float):
        try:
            return float(typed) == value
        except ValueError:
            return False
    return bool(parse_value(typed) == plain(value))
