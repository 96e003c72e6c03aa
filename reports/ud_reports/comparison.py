"""The table that ends a run: each system on each treebank, beside the results of 2018."""

from collections.abc import Iterator

import pandas as pd

from ud_reports import published
from ud_reports.runs import (
    HEADLINE,
    by_conditions,
    conditions,
    in_task,
    mismatches,
    non_trees,
    remarks,
    signature,
    source,
    summarise,
    tidy,
    variants,
)
from ud_reports.tables import Row, Table, frame_of

PUBLISHED = "published, raw text"


def comparison(results: pd.DataFrame) -> list[Table]:
    """One table for each release, scoring, input and --quick among the results."""
    return [_table(runs) for runs in by_conditions(tidy(results))]


def _table(runs: pd.DataFrame) -> Table:
    metrics = HEADLINE[runs["scoring"].iloc[0]]
    systems = {str(label): own for label, own in runs.groupby("label", sort=False)}
    official = set(runs["treebank"][in_task(runs)])
    treebanks = sorted(set(runs["treebank"]))
    averages = list(_averages(runs))

    records = {(source(own), label): own.to_dict("records") for label, own in systems.items()}
    rows = []
    for name, codes in [*((code, {code}) for code in treebanks), *averages]:
        for metric in metrics:
            row: Row = {("", "treebank"): name, ("", "metric"): metric}
            for column, own in records.items():
                there = [run for run in own if run["treebank"] in codes]
                covered = {run["treebank"] for run in there} == codes
                row[column] = summarise(there, metric) if covered else None
            if codes <= official:
                teams = published.standings(metric, codes)
                row[PUBLISHED, "KParse"] = teams[published.KPARSE]
                row[PUBLISHED, "baseline"] = teams[published.BASELINE]
                row[PUBLISHED, "best"] = teams.max()
            rows.append(row)

    notes = mismatches(runs) + variants(runs) + remarks(runs)
    shares = [f"{name} {non_trees(own):.1f}%" for name, own in systems.items() if non_trees(own)]
    if shares:
        notes.append(f"Sentences whose output is not a tree: {', '.join(shares)}.")
    if averages and any(set(own["treebank"]) != set(treebanks) for own in systems.values()):
        notes.append("A system shows an average only if it ran on all of that row's treebanks.")
    if official:
        notes.append(f'{published.CREDIT} "best" is the best of its 26 teams in that row.')
    if official and averages and official != set(published.groups()):
        notes.append(
            "Every average in a row is over the same treebanks. One over part of a group is not"
            " comparable with the official average."
        )
    return Table(
        f"{metrics[0]}, {metrics[1]} and {metrics[2]}: {conditions(runs)}",
        frame_of(rows),
        notes,
        signature(runs),
        keys=2,
        rules=[len(treebanks) * len(metrics)],
    )


def _averages(runs: pd.DataFrame) -> Iterator[tuple[str, set[str]]]:
    """The name and treebanks of each average: per group and overall, for each set that was run."""
    if runs["treebank"].nunique() == 1:
        return
    groups = [group for group in published.GROUPS if group in set(runs["group"])]
    official = set(runs["treebank"][in_task(runs)])
    for group in [*groups, "all"]:
        members = runs if group == "all" else runs[runs["group"] == group]
        sets = dict.fromkeys(frozenset(own["treebank"]) for _, own in members.groupby("label"))
        for codes in sorted(sets, key=len):
            if len(codes) > 1 or len(sets) == 1:
                whole = f"/{len(published.members(group))}" if codes <= official else ""
                yield f"{group} ({len(codes)}{whole})", set(codes)
