"""Choosing stored results. Every command does it here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch

from harness.errors import HarnessError
from harness.files import digest
from harness.recipes.overrides import parse_overrides
from harness.recipes.reading import system_name
from harness.workdir.identity import is_made_by
from harness.workdir.results import Result
from ud_treebanks.discovery import treebank_code
from ud_treebanks.patterns import names

#: How many digits of a `system_id` or `treebank_id` follow "#" where namesakes are told apart.
SHORT_ID = 6


@dataclass(frozen=True)
class Selection:
    """Conditions on a run. One that is empty or None lets every run pass."""

    #: Names, globs or recipes' paths. "NAME#3fa2c1" picks one of several namesakes.
    systems: Sequence[str] = ()
    #: Codes, groups, globs, "panel" or paths. "#3fa2c1" works as above.
    treebanks: Sequence[str] = ()
    task: str | None = None
    release: str | None = None
    input: str | None = None
    scoring: str | None = None
    seeds: Sequence[int] = ()
    quick: bool | None = None
    #: As a run prints them, in any order and spelling. "" is a run with none.
    overrides: str | None = None
    #: One split, or "all". By default all but dev, whose scores are for tuning.
    split: str | None = None

    def of(self, results: Iterable[Result]) -> list[Result]:
        return list(filter(self.admits, results))

    def admits(self, run: Result) -> bool:
        equal = ("task", "release", "input", "scoring", "quick")
        return (
            all(getattr(self, name) in (None, getattr(run, name)) for name in equal)
            and run.seed in (self.seeds or [run.seed])
            and (self.split in ("all", run.split) if self.split else run.split != "dev")
            and any(_is_system(pattern, run) for pattern in self.systems or ["all"])
            and any(_is_treebank(pattern, run) for pattern in self.treebanks or ["all"])
            and (self.overrides is None or _has_overrides(self.overrides, run))
        )


def _spellings(name: str, id: str) -> list[str]:
    return [name, f"{name}#{id[:SHORT_ID]}"]


def _is_system(pattern: str, run: Result) -> bool:
    name, spellings = system_name(pattern), _spellings(run.system, run.version_id)
    globbed = any(sign in name for sign in "*?[") and fnmatch(run.system.lower(), name.lower())
    return name == "all" or globbed or name.lower() in map(str.lower, spellings)


def _is_treebank(pattern: str, run: Result) -> bool:
    # A treebank of the user's own is stored under the last part of its path.
    last = treebank_code(pattern)
    # It has "-own" if that is a code too, and then the bare code means the release's.
    own = [last] if pattern == last else [last, f"{last}-own"]
    if run.is_own and not {*own}.isdisjoint(_spellings(run.treebank, run.treebank_id)):
        return True
    return names(pattern, run.release, run.treebank, run.group or "")


def _has_overrides(text: str, run: Result) -> bool:
    return parse_overrides(text, run.treebank) == parse_overrides(run.overrides, run.treebank)


def latest_or_named(results: Sequence[Result], given: str) -> list[Result]:
    """Of one name's results, those of one version under each set of conditions.

    That is the version that `given` now describes if it is a recipe's path, and else the latest.
    """
    _check_recipe_has_run(results, given)
    chosen: dict[str, str] = {}
    for run in sorted(results, key=lambda run: (_describes(given, run), run.finished or "")):
        chosen[_conditions(run)] = run.version_id
    return [run for run in results if run.version_id in ("", chosen[_conditions(run)])]


def _check_recipe_has_run(results: Sequence[Result], given: str) -> None:
    """Refuse to let the results of a recipe's earlier versions stand for it."""
    known = [run for run in results if run.system_id and given.endswith(".toml")]
    if known and not any(_describes(given, run) for run in known):
        raise HarnessError(
            f"{given} has changed since its results from {known[0].input} input were made. Run it "
            f"again, or give the name {known[0].system} to use the version that ran last."
        )


def _conditions(run: Result) -> str:
    return digest([run.settings, run.task, run.input, run.scoring, run.quick])


def _describes(given: str, run: Result) -> bool:
    return given.endswith(".toml") and is_made_by(given, run)
