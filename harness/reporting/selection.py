"""The stored results that a command is about, as results and as a frame."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

from harness.errors import HarnessError, UsageError, choices
from harness.recipes.reading import system_name
from harness.workdir.query import Query
from harness.workdir.results import Result
from harness.workdir.variants import Variant
from harness.workdir.workdir import Workdir
from ud_treebanks.conditions import METRICS_OF
from ud_treebanks.task_definitions import resolve

if TYPE_CHECKING:
    from pandas import DataFrame


class Side(NamedTuple):
    """One system in a test, with what `--input-a` and `--overrides-a` say of it."""

    system: str
    input: str | None = None
    overrides: str = ""


class Selection:
    """A query, and the results of a work directory or the `bundled` ones. They are read once."""

    def __init__(self, store: Workdir, query: Query, bundled: bool = False) -> None:
        self.store, self.bundled, self.query = store, bundled, query
        self.source = Workdir.bundled() if bundled else store
        self._frames: dict[tuple[int, ...], DataFrame] = {}
        # The name of a stored task needs no file.
        if query.task and not self.where(task=query.task):
            task = resolve(query.task, query.release)
            self.query = replace(query, task=task.name, release=task.release)

    def read_again(self) -> Self:
        return type(self)(self.store, self.query, self.bundled)

    @cached_property
    def stored(self) -> list[Result]:
        return self.source.select(Query(split="all"))

    def where(
        self, systems: Sequence[str] = (), treebanks: Sequence[str] = (), task: str | None = None
    ) -> list[Result]:
        """The results with these names, whatever the query."""
        return Query(systems, treebanks, task=task, split="all").apply(self.stored)

    @cached_property
    def results(self) -> list[Result]:
        """The results that pass the query, in the order in which it names their systems."""
        self.check_systems(self.query.systems)
        places: dict[int, int] = {}
        for place, system in enumerate(self.query.systems):
            for result in self.where(systems=[system]):
                places.setdefault(id(result), place)
        return sorted(self.query.apply(self.stored), key=lambda result: places.get(id(result), 0))

    def frame(self, results: Sequence[Result] | None = None) -> "DataFrame":
        """The runs of those results, or of the selected ones, as `ud_reports` takes them."""
        from harness.reporting.frames import runs_frame  # A listing in JSON needs no pandas.

        results = self.results if results is None else results
        key = tuple(map(id, results))
        if key not in self._frames:
            self._frames[key] = runs_frame(self.store, results)
        return self._frames[key]

    def check_systems(self, systems: Iterable[str]) -> None:
        """Refuse a system, or a variant of one, that has no results at all."""
        for system in systems:
            if system == "all" or self.where(systems=[system]):
                continue
            name = Variant.parse(system).system
            if others := self.where(systems=[name]):
                hint = f"{system_name(name)} has:\n{described(others)}"
            else:
                hint = choices(system_name(name), {result.system for result in self.stored})
            raise HarnessError(f"The system {system} has no results. {hint}")

    def check_treebanks(self) -> None:
        for pattern in self.query.treebanks if self.stored else ():
            if not self.where(treebanks=[pattern]):
                raise HarnessError(f"--treebank {pattern}: no stored result is on such a treebank.")

    def check_seeds(self) -> None:
        for seed in self.query.seeds if self.stored else ():
            if all(result.seed != seed for result in self.results):
                raise HarnessError(f"--seed {seed}: none of these results has that seed.")

    def check_metrics(self, metrics: Sequence[str]) -> None:
        """Refuse a metric that none of the results can have. "all" is whichever they do."""
        known = {
            metric
            for result in self.results
            for metric in (*METRICS_OF[result.scoring], *result.task_metrics, *result.counts)
        }
        for metric in self.spell_metrics([name for name in metrics if name.lower() != "all"]):
            if known and metric not in known:
                scorings = " or ".join(sorted({result.scoring for result in self.results}))
                hint = choices(metric, known)
                raise HarnessError(f"--metric {metric} is not in {scorings} scoring. {hint}")

    def spell_metrics(self, metrics: Sequence[str]) -> list[str]:
        """The `--metric` values as the results spell them, with every metric for "all"."""
        names = [name for scored in METRICS_OF.values() for name in scored]
        names += [name for result in self.stored for name in result.counts]
        known = {name.lower(): name for name in names}
        spelled: list[str] = []
        for metric in metrics:
            if metric.lower() == "all":
                spelled += known.values()
            elif metric.lower() in known:
                spelled.append(known[metric.lower()])
            else:
                raise UsageError(f"--metric {metric}: {choices(metric, known.values())}")
        return list(dict.fromkeys(spelled))


def described(results: Iterable[Result]) -> str:
    """A line for each system and set of conditions, for a message."""
    treebanks = defaultdict(set)
    for run in results:
        words = [f"release {run.release}", f"{run.input} input", f"{run.scoring} scoring"]
        words += [f"task {run.task}", f"{run.split} split"]
        if run.limit:
            words.append(f"first {run.limit} sentences")
        if run.quick:
            words.append("quick")
        if run.overrides:
            words.append(f"overrides {run.overrides!r}")
        treebanks[f"{run.system}: {', '.join(words)}"].add(run.treebank)
    return "\n".join(f"  {line}, on {' '.join(sorted(codes))}" for line, codes in treebanks.items())
