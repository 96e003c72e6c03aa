"""Paired tests for tables, and the runs that a system's name stands for in them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from harness.errors import HarnessError
from harness.evaluation.statistics import ALPHA, Comparison, holm, resamples_for
from harness.recipes.reading import choices, system_name
from harness.reporting.outputs import Outputs, Side
from harness.workdir.results import Result
from harness.workdir.selection import Selection, latest_or_named
from ud_reports.identity import Record
from ud_reports.runs import by_conditions
from ud_reports.significance import Contrast, Verdicts


@dataclass(frozen=True)
class Bootstrap:
    """The test behind every mark and every p, so that all tables agree."""

    outputs: Outputs
    #: By default, as many as the number of tests calls for.
    resamples: int | None = None

    def compare(self, contrasts: Sequence[Contrast]) -> list[Comparison]:
        sides = [(_side(it.a), _side(it.b), it.metric) for it in contrasts]
        return self.outputs.compare(sides, self.resamples or resamples_for(len(contrasts)))

    def correct(self, tests: Sequence[Comparison]) -> Verdicts:
        resamples = self.resamples or resamples_for(len(tests))
        if 2 * len(tests) / (resamples + 1) >= ALPHA:
            raise HarnessError(
                f"With --resamples {resamples}, none of these {len(tests)} tests could be "
                f"significant after correction. Leave it out, or use {resamples_for(len(tests))}."
            )
        ps = holm([test.p for test in tests])
        method = (
            f"Paired bootstrap, {resamples:,} resamples of the gold sentences; two-sided p <"
            f" {ALPHA} after Holm's correction for {len(tests)} test{'s' * (len(tests) != 1)}."
        )
        return Verdicts(ps, [p < ALPHA for p in ps], method)

    def __call__(self, contrasts: Sequence[Contrast]) -> Verdicts:
        return self.correct(self.compare(contrasts))


def _side(runs: list[Record]) -> Side:
    side: dict[str, dict[int, Result | None]] = defaultdict(dict)
    for run in sorted(runs, key=lambda run: run["seed"]):
        side[run["treebank"]][run["seed"]] = run["result"] if run["status"] == "ok" else None
    return side


def runs_of(
    runs: pd.DataFrame, system: str, overrides: str = "", input: str | None = None
) -> pd.DataFrame:
    """The runs that stand for a system: one label under each set of conditions."""
    own = runs if runs.empty else runs[_admitted(runs, Selection([system], split="all"))]
    if own.empty:
        name = system_name(system)
        raise HarnessError(f"No result of {name} matches. {choices(name, set(runs['name']))}")
    if own["system"].nunique() > 1:
        raise HarnessError(f"{system} names several systems. {choices(system, set(own['name']))}")
    if overrides:
        labels = own["label"][_admitted(own, Selection(overrides=overrides, split="all"))]
        chosen = own[own["label"].isin(labels)]
    else:
        chosen = own[(own["label"] == own["system_label"]) & (own["variant"] == "")]
    chosen = chosen[_admitted(chosen, Selection(input=input, split="all"))]
    if chosen.empty:
        raise HarnessError(
            f"No result of {system_name(system)} has the input and overrides that were asked for. "
            f"Choose with --input-a/-b and --overrides-a/-b. It has:\n{described(own)}"
        )
    return pd.concat(_version(same, system) for same in by_conditions(chosen))


def _version(runs: pd.DataFrame, system: str) -> pd.DataFrame:
    """Of namesakes, the one that a recipe's path describes, and else the latest."""
    results = latest_or_named(list(runs["result"]), system)
    meant = runs[runs["result"].map(lambda run: run in results)]
    label: str = meant.sort_values("finished")["label"].iloc[-1]
    return runs[runs["label"] == label]


def _admitted(runs: pd.DataFrame, selection: Selection) -> "pd.Series[bool]":
    return runs["result"].map(selection.admits).astype(bool)


def described(runs: pd.DataFrame) -> str:
    """A line for each system and set of conditions, for a message."""
    codes = defaultdict(set)
    for run in runs.to_dict("records"):
        words = [f"release {run['release']}", f"{run['input']} input", f"{run['scoring']} scoring"]
        words += [f"task {run['task']}", f"{run['split']} split"] + ["quick"] * run["quick"]
        words += [f"overrides {run['overrides']!r}"] * bool(run["overrides"])
        codes[f"{run['name']}: {', '.join(words)}"].add(run["treebank"])
    return "\n".join(f"  {line}, on {' '.join(sorted(own))}" for line, own in codes.items())
