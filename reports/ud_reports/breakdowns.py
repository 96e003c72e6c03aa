"""Where systems go wrong on one treebank, as numbers. `runs` has one run of each system."""

from collections.abc import Sequence

import pandas as pd

from ud_reports.identity import Record
from ud_reports.runs import caveats, conditions, marks, signature
from ud_reports.tables import Row, Score, Table, frame_of

RATES = {"precision": "P", "recall": "R", "f1": "F1"}


def scores_by(subject: str, runs: pd.DataFrame, tables: Sequence[pd.DataFrame]) -> Table:
    """Each table has its key first, then the `gold` and `system` counts and `RATES`."""
    rows: dict[str, Row] = {}
    for run, table in zip(runs.to_dict("records"), tables, strict=True):
        for line in table.to_dict("records"):
            key = line[table.columns[0]]
            if line["gold"] or line["system"]:
                row = rows.setdefault(key, {("", subject): key, ("", "gold"): line["gold"]})
                row |= {(_heading(run), name): Score(line[rate]) for rate, name in RATES.items()}
    note = 'A word is right if its head and its label are. "gold" counts the gold words.'
    return _table(f"Precision, recall and F1 by {subject}", runs, list(rows.values()), note)


def confusions(runs: pd.DataFrame, tables: Sequence[pd.DataFrame]) -> Table:
    """Each table has the `count` of a `gold` label taken for a `system` label."""
    headings = [_heading(run) for run in runs.to_dict("records")]
    counts = [{(gold, system): n for gold, system, n in table.to_numpy()} for table in tables]
    pairs = {pair for own in counts for pair in own}
    rows: list[Row] = [
        {("", "gold"): pair[0], ("", "predicted"): pair[1]}
        | {("words", name): own.get(pair, 0) for name, own in zip(headings, counts, strict=True)}
        for pair in sorted(pairs, key=lambda pair: (-sum(own.get(pair, 0) for own in counts), pair))
    ]
    note = "Words that have the wrong label, whatever their head." if rows else "No label is wrong."
    return _table("The labels that are confused", runs, rows, note, keys=2)


def _heading(run: Record) -> str:
    letters = "".join(mark.letter for mark in marks([run]))
    return f"{run['label']} ({letters})" if letters else str(run["label"])


def _table(subject: str, runs: pd.DataFrame, rows: list[Row], note: str, keys: int = 1) -> Table:
    legend = [f"{mark.letter}: {mark.meaning}" for mark in marks(runs)]
    return Table(
        f"{subject} on {runs['treebank'].iloc[0]}: {conditions(runs)}",
        frame_of(rows) if rows else pd.DataFrame(columns=["gold", "predicted"]),
        [*legend, f"{note} Each system's first seed is shown.", *caveats(runs)],
        signature(runs),
        keys=keys,
    )
