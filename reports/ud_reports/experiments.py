"""The tables of experiments: learning curves, transfer between treebanks, and sweeps."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import pandas as pd

from ud_reports.identity import CONDITIONS, with_names
from ud_reports.runs import (
    OVERRIDES,
    PARENT,
    SAMPLE,
    by_conditions,
    caveats,
    conditions,
    headline,
    mismatches,
    on,
    ranking_metric,
    remarks,
    signature,
    summarise,
)
from ud_reports.tables import Row, Score, Table, frame_of, listed


def learning_curve(results: pd.DataFrame, metrics: Sequence[str] = ()) -> list[Table]:
    """Each system's score against the size of its training set, on each treebank."""
    runs = with_names(results)
    trained = runs[~runs["imported"].astype(bool)]
    return [
        _curve(same, shown) for same in by_conditions(trained) if (shown := _metrics(same, metrics))
    ]


def _curve(runs: pd.DataFrame, metrics: Sequence[str]) -> Table:
    rows: list[Row] = []
    rules = []
    for code, there in runs.groupby("treebank"):
        rules.append(len(rows))
        for limit in sorted(set(there["train_limit"]), key=lambda limit: (not limit, limit)):
            row: Row = {("", "treebank"): code, ("", "sample"): limit or "all"}
            for name, own in there[there["train_limit"] == limit].groupby("series", sort=False):
                words = [count for count in own["trained_words"] if count]
                row[str(name), "words"] = round(fmean(words)) if words else None
                row |= {
                    (str(name), metric): summarise(own, metric).without(SAMPLE)
                    for metric in metrics
                }
            rows.append(row)
    note = (
        '"sample" is the size that --train-words asked for, and "words" is what the parser trained'
        " on, including any from source treebanks."
    )
    return Table(
        f"{listed(metrics)} by the size of the training set: {conditions(runs)}",
        frame_of(rows),
        [note, *caveats(runs)],
        signature(runs),
        keys=2,
        rules=rules[1:],
    )


def transfer_matrix(results: pd.DataFrame, metrics: Sequence[str] = ()) -> list[Table]:
    """For each system and metric: whose models parsed (rows), on which treebank (columns)."""
    runs = with_names(results)
    runs = runs[~runs["imported"].astype(bool) & (runs["train_limit"] == 0)]
    runs = by_source(runs)
    return [
        _matrix(own, metric)
        for same in by_conditions(runs)
        for _, own in same.groupby("system_label", sort=False)
        if (own["source"] != own["treebank"]).any()
        for metric in _metrics(own, metrics)
    ]


def by_source(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs with their `source`: the treebank whose models they used.

    A source can be reached with --parent or without, and the two may train differently. Only the
    runs of the latest way are kept, so that a cell never averages both.
    """
    # A run that failed early has not recorded whose models it was to use.
    sources = zip(runs["model_treebank"], runs["parent"], runs["treebank"], strict=True)
    runs = runs.assign(source=[next(filter(None, names)) for names in sources])
    cell = ["system_label", "train_limit", "source", "treebank", *CONDITIONS]
    latest = runs.sort_values("finished", kind="stable").groupby(cell)["label"].transform("last")
    return runs[runs["label"] == latest.reindex(runs.index)]


def _matrix(runs: pd.DataFrame, metric: str) -> Table:
    targets = sorted(set(runs["treebank"]))
    rows = []
    for source, own in runs.groupby("source"):
        cells = {
            code: summarise(there, metric).without(PARENT)
            for code, there in own.groupby("treebank")
        }
        row: Row = {("", "trained on"): source}
        rows.append(row | {("tested on", code): cells.get(code) for code in targets})
    title = f"{metric} of {runs['system_label'].iloc[0]} across treebanks: {conditions(runs)}"
    return Table(title, frame_of(rows), caveats(runs), signature(runs))


def sweep_ranking(results: pd.DataFrame, metric: str | None = None) -> list[Table]:
    """A row for each combination of settings of one system, best first."""
    # A treebank with no dev set is scored on folds, and has its say in the ranking all the same.
    shared = [name for name in CONDITIONS if name not in ("split", "folds")]
    each = with_names(results).groupby(["system", "train_limit", *shared], sort=False)
    return [_ranking(runs, metric or ranking_metric(runs)) for _, runs in each]


def ranked_settings(results: pd.DataFrame, metric: str | None = None) -> list[dict[str, Any]]:
    """The settings in the order of `sweep_ranking`, for results that make one table."""
    runs = with_names(results)
    return [own["settings"].iloc[0] for own, _ in _ranked(runs, metric or ranking_metric(runs))]


def _ranked(runs: pd.DataFrame, metric: str) -> list[tuple[pd.DataFrame, Score | None]]:
    """Each combination's runs, with their mean if they cover the treebanks. LAS breaks ties."""
    treebanks = set(runs["treebank"])
    scored = [
        (own, summarise(own, metric) if on(own.to_dict("records"), treebanks) else None)
        for _, own in runs.groupby("label", sort=False)
    ]

    def standing(entry: tuple[pd.DataFrame, Score | None]) -> tuple[bool, float, float]:
        own, mean = entry
        if mean is None:
            return False, 0, 0
        return True, mean.value or 0, summarise(own, "LAS").value or 0

    return sorted(scored, key=standing, reverse=True)


def _ranking(runs: pd.DataFrame, metric: str) -> Table:
    ranked = _ranked(runs, metric)
    keys = sorted({key for settings in runs["settings"] for key in settings})
    codes = sorted(set(runs["treebank"]))
    means = [mean and mean.without(OVERRIDES) for _, mean in ranked]
    rows = []
    for place, ((own, _), mean) in enumerate(zip(ranked, means, strict=True), start=1):
        run = own.iloc[0]
        row: Row = {("", "rank"): place if mean else None}
        if len({*runs["name"]}) > 1 or not keys:
            row["", "system"] = run["name"]
        # As text, since a table would round a learning rate.
        row |= {("", key): str(run["settings"].get(key, "default")) for key in keys}
        row[metric, f"mean of {len(codes)}" if codes[1:] else codes[0]] = mean
        for code, there in own.groupby("treebank") if codes[1:] else ():
            row[metric, str(code)] = summarise(there, metric).without(OVERRIDES)
        rows.append(row)
    notes = mismatches(runs) + remarks(runs)
    if runs["uses_seed"].any() and runs["seed"].nunique() == 1 and len(ranked) > 1:
        notes.append("The order is of one seed's scores, and is no test of significance.")
    values = [mean.value for mean in means if mean]
    if metric != "LAS" and len(set(values)) < len(values):
        notes.append(f"Settings with the same {metric} are in the order of their LAS.")
    if not all(means):
        notes.append("Settings that did not run on every treebank are not ranked.")
    title = f"Settings of {runs['system'].iloc[0]}, ranked by {metric}: {conditions(runs)}"
    return Table(title, frame_of(rows), notes, signature(runs), highlights=[0] if means[0] else [])


def _metrics(runs: pd.DataFrame, asked: Sequence[str]) -> list[str]:
    """Those that were asked for, or else the one that ranks."""
    return headline(runs, asked or [ranking_metric(runs)])
