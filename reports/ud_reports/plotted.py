"""The numbers behind the figures that have no table of their own, a row for each point."""

from collections.abc import Iterator, Sequence

import pandas as pd

from ud_reports.runs import by_conditions, caveats, conditions, ranking_metric, signature, summarise
from ud_reports.tables import Table


def heat_map(runs: pd.DataFrame) -> list[Table]:
    from ud_reports.figures.captions import rival_scores  # It imports Matplotlib.

    tables = []
    for same in by_conditions(runs):
        metric = ranking_metric(same)
        rivals, notes = rival_scores(same, metric)
        rows = [
            {"system": label, "treebank": code, metric: summarise(seeds, metric)}
            for (label, code), seeds in _by_system_and_treebank(same)
        ]
        rows += [
            {"system": name, "treebank": code, metric: score}
            for name, scores in rivals.items()
            for code, score in scores.items()
        ]
        tables.append(_table(f"{metric} of each system on each treebank", rows, same, 2, notes))
    return tables


def learning_curves(runs: pd.DataFrame) -> list[Table]:
    tables = []
    for same in by_conditions(with_curves(runs)):
        rows = [
            {
                "system": run["label"],
                "treebank": run["treebank"],
                "seed": run["seed"],
                "fold": fold,
                "epoch": epoch,
                "metric": run["curve_metric"],
                "held-out score": score,
            }
            for run in same.to_dict("records")
            for fold, curve in enumerate(run["curves"], start=1)
            for epoch, score in enumerate(curve, start=1)
        ]
        tables.append(_table("The parser's held-out score by epoch", rows, same, 6))
    return tables


def with_curves(runs: pd.DataFrame) -> pd.DataFrame:
    """Those with `curves`: the parser's held-out scores by epoch, in one list for each fold."""
    if runs.empty:
        return runs
    return runs[runs["curves"].map(bool) & (runs["model_treebank"] == runs["treebank"])]


def _by_system_and_treebank(runs: pd.DataFrame) -> Iterator[tuple[tuple[str, str], pd.DataFrame]]:
    for (label, code), seeds in runs.groupby(["label", "treebank"], sort=False):
        yield (str(label), str(code)), seeds


def _table(
    title: str, rows: Sequence[object], runs: pd.DataFrame, keys: int, notes: Sequence[str] = ()
) -> Table:
    frame = pd.DataFrame(rows, dtype=object)
    title = f"{title} ({conditions(runs)})"
    return Table(title, frame, [*caveats(runs), *notes], signature(runs), keys=keys)
