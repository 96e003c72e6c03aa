"""Choosing stored results: `Query`, and the one rule for a system's current version."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cached_property

from harness.errors import HarnessError
from harness.files import digest
from harness.recipes.overrides import parse_overrides
from harness.recipes.reading import system_name
from harness.workdir.results import Result
from harness.workdir.variants import Variant
from ud_reports import SHORT_ID
from ud_treebanks.discovery import treebank_code
from ud_treebanks.patterns import names


@dataclass(frozen=True)
class Query:
    """Conditions on a run. One that is empty or None lets every run pass."""

    #: Names, globs or recipes' paths. "NAME#3fa2c1" is a version, and "NAME[KEY=VALUE]" a variant.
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
    #: Whether only the current version of each system passes.
    current: bool = False
    #: Whether results whose scores no longer hold pass too. Their models are still of use.
    outdated: bool = False

    def apply(self, results: Iterable[Result]) -> list[Result]:
        """The results that pass, in the order that they came in."""
        results = list(results)
        chosen: set[int] = set()
        for variant in self._variants:
            matching = variant.closest([run for run in results if self._admits(variant, run)])
            if self.current:
                matching = _current_versions(matching, variant.system)
            chosen.update(map(id, matching))
        return [run for run in results if id(run) in chosen]

    def admits(self, run: Result) -> bool:
        """Whether a run would pass if it were the only one."""
        return any(self._admits(variant, run) for variant in self._variants)

    @cached_property
    def _variants(self) -> list[Variant]:
        return [Variant.parse(system) for system in self.systems or ["all"]]

    def _admits(self, variant: Variant, run: Result) -> bool:
        # What is said of one system prevails over what is said of all.
        shared = {"task", "release", "input", "scoring", "quick"} - variant.conditions.keys()
        return (
            _is_system(variant.system, run)
            and (self.outdated or not run.outdated)
            and all(getattr(self, name) in (None, getattr(run, name)) for name in shared)
            and ("seed" in variant.conditions or not self.seeds or run.seed in self.seeds)
            and ("split" in variant.conditions or self._has_split(run))
            and variant.describes(run)
            and any(_is_treebank(pattern, run) for pattern in self.treebanks or ["all"])
            and (self.overrides is None or _has_overrides(self.overrides, run))
        )

    def _has_split(self, run: Result) -> bool:
        return self.split in ("all", run.split) if self.split else run.split != "dev"


def _current_versions(results: Sequence[Result], given: str) -> list[Result]:
    """Under each set of conditions, the results of one version of each system.

    That is the version that `given` now describes if it is a recipe's path, and otherwise the one
    that a command asked for last, here if any did, and else in a co-author's work directory.
    """
    described = _described_versions(results, given) if given.endswith(".toml") else set()
    groups = defaultdict(list)
    for run in results:
        conditions = [run.system, run.settings, run.task, run.input, run.scoring, run.quick]
        groups[digest(conditions)].append(run)
    current = []
    for runs in groups.values():
        # An import has no version, and nor has a run that failed before its system was loaded.
        versions = [run for run in runs if run.version_id] or runs
        latest = max(
            versions,
            key=lambda run: (run.system_id in described, not run.merged_from, run.finished or ""),
        )
        current += [run for run in runs if run.version_id in ("", latest.version_id)]
    return current


def _described_versions(results: Sequence[Result], recipe: str) -> set[str]:
    """The system ids of a recipe as it is now. It is an error if all the results are older."""
    from harness.workdir.identity import is_made_by  # Only a recipe's path needs its stages.

    known = {(run.system_id, run.overrides): run for run in results if run.system_id}.values()
    described = {run.system_id for run in known if is_made_by(recipe, run)}
    if known and not described:
        run = next(iter(known))
        raise HarnessError(
            f"{recipe} has changed since its results from {run.input} input were made. Run it "
            f"again, or give the name {run.system} to use the version that ran last."
        )
    return described


def _spellings(name: str, version: str) -> list[str]:
    return [name, f"{name}#{version[:SHORT_ID]}"]


def _is_system(pattern: str, run: Result) -> bool:
    if pattern == "all":
        return True
    name, system = system_name(pattern).lower(), run.system.lower()
    if name == system or (any(sign in name for sign in "*?[") and fnmatch(system, name)):
        return True
    return "#" in name and name in _spellings(system, run.version_id)


def _is_treebank(pattern: str, run: Result) -> bool:
    if pattern == "all":
        return True
    # A custom treebank is stored under the last part of its path.
    last = treebank_code(pattern)
    # It has "-own" if that is a code too, and then the bare code means the release's.
    codes = {last} if pattern == last else {last, f"{last}-own"}
    if run.is_own and not codes.isdisjoint(_spellings(run.treebank, run.treebank_id)):
        return True
    return names(pattern, run.release, run.treebank, run.group or "")


def _has_overrides(text: str, run: Result) -> bool:
    return parse_overrides(text, run.treebank) == parse_overrides(run.overrides, run.treebank)
