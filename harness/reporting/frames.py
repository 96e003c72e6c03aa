"""Results as the frame of runs that `ud_reports` takes, and one system's rows in it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from harness.errors import HarnessError, choices
from harness.reporting.commands import run_command
from harness.reporting.selection import Side, described
from harness.workdir.origins import recall
from harness.workdir.query import Query
from harness.workdir.results import Result, flat_frame
from harness.workdir.variants import Variant
from harness.workdir.workdir import Workdir
from ud_reports.identity import with_names
from ud_reports.runs import by_conditions


def runs_frame(store: Workdir, results: Sequence[Result]) -> pd.DataFrame:
    """Each result's flat record, with its names, the `result` itself and a report's details."""
    origins = {task: recall(store, task) for task in {result.task for result in results}}
    records = []
    for result in results:
        command = run_command(store, origins[result.task], result) if result.uses_seed else None
        records.append({**result.flat(), **_details(result), "command": command, "result": result})
    return with_names(flat_frame(records))


def _details(result: Result) -> dict[str, Any]:
    parser = result.stages.get(result.parser or "")
    curves = (parser.fold_curves or [parser.curve]) if parser else []
    scores = [[epoch.dev for epoch in curve if epoch.dev is not None] for curve in curves]
    whole = result.split == "test" and not result.train_limit
    training = parser.data if parser and whole and parser.treebank == result.treebank else {}
    sentences, cost = result.counts.get("Sentences"), result.cost
    return {
        "curves": [curve for curve in scores if curve],
        "curve_metric": parser and parser.metric,
        # A small training set may be repeated, to balance the sentences that it borrows.
        "train_hash": " ".join(dict.fromkeys(training.get("train", []))),
        "gold_sentences": sentences.gold if sentences else result.sentences,
        "training_processors": cost.training_processors,
        "trained_from_cache": cost.trained_from_cache,
        "speed_with_loading": cost.speed_with_loading(result.prediction_cpu_seconds),
    }


def runs_of(runs: pd.DataFrame, side: Side, shared: Query) -> pd.DataFrame:
    """The runs that stand for one system in a test: one label under each set of conditions.

    `shared` holds what was asked of every system.
    """
    variant = Variant.parse(side.system)
    every = _passing(runs, Query([variant.system], split="all"))
    if every.empty:
        hint = choices(variant.system, set(runs["name"]))
        raise HarnessError(f"No result of {variant.system} matches. {hint}")
    if every["system"].nunique() > 1:
        hint = choices(variant.system, set(every["name"]))
        raise HarnessError(f"{side.system} names several systems. {hint}")

    query = replace(shared, systems=[side.system], input=side.input or shared.input)
    chosen = _passing(every, query)
    if side.overrides:
        # A treebank that needed a --parent has it among its overrides, yet shares the label.
        labels = _passing(chosen, replace(query, overrides=side.overrides))["label"]
        chosen = chosen[chosen["label"].isin(labels)]
    else:
        chosen = _plainest(chosen, variant)
    if chosen.empty or chosen["variant"].nunique() > 1:
        fault = "No result" if chosen.empty else "More than one variant"
        raise HarnessError(
            f"{fault} of {side.system} has the input and overrides that were asked for. Choose one "
            f"as in '{variant.system}[input=raw,STAGE.KEY=VALUE]'. It has:\n"
            + described(every["result"])
        )
    current = Query([variant.system], split="all", current=True)
    return pd.concat(_last_label(_passing(same, current)) for same in by_conditions(chosen))


def _passing(runs: pd.DataFrame, query: Query) -> pd.DataFrame:
    if runs.empty:
        return runs
    passed = set(map(id, query.apply(runs["result"])))
    return runs.loc[[id(result) in passed for result in runs["result"]]]


def _plainest(runs: pd.DataFrame, variant: Variant) -> pd.DataFrame:
    """The runs with no settings, sample, parent or language beyond those that were named."""
    if variant.settings is None:
        runs = runs[runs["variant"] == ""]
    if "train_words" not in variant.conditions:
        runs = runs[runs["train_limit"] == 0]
    if variant.conditions.keys().isdisjoint({"parent", "train_on", "language"}):
        runs = runs[runs["series"] == runs["system_label"]]
    return runs


def _last_label(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs of the label that finished last.

    One version of a system still has several labels if its parent treebank has versions.
    """
    label: str = runs.sort_values("finished")["label"].iloc[-1]
    return runs[runs["label"] == label]
