"""Our systems among the 26 teams of 2018, all averaged over the same treebanks."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import pandas as pd

from ud_reports import published
from ud_reports.runs import (
    GOLD,
    HEADLINE,
    conditions,
    in_task,
    mismatches,
    published_signature,
    remarks,
    signature,
    source,
    summarise,
    tidy,
    variants,
)
from ud_reports.tables import Row, Score, Table, frame_of

#: A row of a leaderboard is a system with its overrides and its input.
ENTRY = ["label", "input"]


def leaderboard(
    results: pd.DataFrame, metrics: Sequence[str] = (), treebanks: Collection[str] | None = None
) -> list[Table]:
    """A table for each metric, by default the three main ones.

    With no result on the task's test sets, the teams stand alone on `treebanks` (default: all 82).
    Other results, such as quick ones, are ranked only among themselves.
    """
    runs = tidy(results)
    official = in_task(runs) & ~runs["quick"].astype(bool)
    codes = {code for code in published.groups() if treebanks is None or code in treebanks}
    tables = _boards(runs[official], metrics, codes) if codes else []
    for _, same in runs[~official].groupby(["release", "scoring", "quick"], sort=False):
        tables += _boards(same, metrics, set())
    return tables


def _boards(runs: pd.DataFrame, metrics: Sequence[str], task: set[str]) -> list[Table]:
    """The boards on the most treebanks that an entry ran on; with the teams, given a `task`."""
    scoring = runs["scoring"].iloc[0] if len(runs) else "conll18"
    known = published.metrics() if scoring == "conll18" else HEADLINE[scoring]
    metrics = [metric for metric in metrics or HEADLINE[scoring] if metric in known]
    entries = [entry for _, entry in runs.groupby(ENTRY, sort=False)]
    sets = [set(entry["treebank"]) for entry in entries]
    codes = max(sets, key=lambda its: (len(its), sets.count(its), sorted(its)), default=task)
    whole = [entry for entry, its in zip(entries, sets, strict=True) if its == codes]
    others = [entry for entry, its in zip(entries, sets, strict=True) if its != codes]
    tables = [_board(whole, metric, codes, teams=bool(task)) for metric in metrics]
    return [*tables, _others(others, metrics, teams=bool(task))] if others and tables else tables


def _board(entries: list[pd.DataFrame], metric: str, codes: set[str], teams: bool) -> Table:
    runs = pd.concat(entries) if entries else tidy(pd.DataFrame())
    group_of = published.groups() if teams else runs.set_index("treebank")["group"].to_dict()
    groups = {name: {c for c in codes if group_of[c] == name} for name in published.GROUPS}
    groups = {"all": codes} | {name: its for name, its in groups.items() if its and its != codes}

    ours: list[Row] = [_names(entry) for entry in entries]
    order = list(published.standings(metric, codes).index) if teams else []
    theirs: list[Row] = [{("", "system"): team, ("", "source"): "published"} for team in order]
    for name, members in groups.items():
        column = ("", f"{name} ({len(members)})")
        scores = [summarise(entry[entry["treebank"].isin(members)], metric) for entry in entries]
        rivals = [score.value or 0 for score in scores if GOLD not in score.marks]
        if teams:
            rivals = published.standings(metric, members)[order].tolist()
            for row, value in zip(theirs, rivals, strict=True):
                row[column] = _placed(Score(value), rivals)
        for row, score in zip(ours, scores, strict=True):
            row[column] = _placed(score, rivals)

    def overall(row: Row) -> Score:
        return next(cell for cell in row.values() if isinstance(cell, Score))

    rows = sorted(theirs + ours, key=lambda row: -round(overall(row).value or 0, 2))
    gold = [row for row in rows if GOLD in overall(row).marks]
    ranked = [row for row in rows if GOLD not in overall(row).marks]

    notes = mismatches(runs) + variants(runs) + remarks(runs)
    if gold:
        notes.append("Gold input is listed apart, and is not ranked.")
    if teams:
        notes.append(
            "In brackets: a team's rank among the 26, or the rank that a measured score would have"
            f" had among them. {published.CREDIT}"
        )
    else:
        notes.append("In brackets: the rank among these systems. No published figure applies.")
    if not teams or len(codes) < len(published.groups()):
        notes.append(f"Every row is averaged over the same treebanks: {', '.join(sorted(codes))}.")
    where = f"{len(codes)} of the 82 treebanks of 2018" if teams else conditions(runs)
    return Table(
        f"Leaderboard, {metric}: {where}",
        frame_of(ranked + gold),
        notes,
        signature(runs) if entries else published_signature("2.2", "raw", "conll18", codes),
        rules=[len(ranked)] if ranked else [],
        highlights=[at for at, row in enumerate(ranked + gold) if teams and row in ours],
    )


def _others(entries: list[pd.DataFrame], metrics: Sequence[str], teams: bool) -> Table:
    """Scores on different treebanks must not be set side by side, so only ranks are given."""
    rows = []
    for entry in entries:
        codes = sorted(set(entry["treebank"]))
        row = _names(entry)
        row["", "treebanks"] = ", ".join(codes) if len(codes) <= 2 else f"{len(codes)} treebanks"
        for metric in metrics if teams else ():
            score = _placed(summarise(entry, metric), published.standings(metric, codes))
            instead = score.instead or ("" if score.rank else "unranked")
            row["rank", metric] = Score(score.rank, None, score.marks, instead=instead, decimals=0)
        rows.append(row)
    runs = pd.concat(entries)
    notes = ["A rank is among the 26 teams, on that row's own treebanks."] if teams else []
    notes.append("To put a system on the board, name its treebanks with --treebank.")
    title = "Leaderboard: systems that did not run on all of those treebanks"
    return Table(title, frame_of(rows), mismatches(runs) + variants(runs) + notes, signature(runs))


def _names(entry: pd.DataFrame) -> Row:
    run = entry.iloc[0]
    name = run["label"] if run["input"] == "raw" else f"{run['label']}, {run['input']}"
    return {("", "system"): name, ("", "source"): source(entry)}


def _placed(score: Score, rivals: Collection[float]) -> Score:
    if GOLD in score.marks or score.instead:
        return score
    return replace(score, rank=published.rank(score.value or 0, rivals))
