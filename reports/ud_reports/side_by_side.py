"""A table for a paper: systems as columns, the best in bold, and tests against a baseline."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import pandas as pd

from ud_reports.identity import Record
from ud_reports.runs import caveats, conditions, groups, on, signature, summarise
from ud_reports.significance import Contrast, Test, limits, seed_commands
from ud_reports.tables import Mark, Row, Score, Table, frame_of, listed


def side_by_side(
    runs: pd.DataFrame,
    metrics: Sequence[str],
    by_group: bool = False,
    against: tuple[pd.DataFrame, Test] | None = None,
) -> Table:
    """`runs` are under one set of conditions. `against` is the baseline's, and a test."""
    systems = {
        f"{label}, lenient" if lenient else str(label): own
        for (label, lenient), own in runs.groupby(["label", "lenient"], sort=False)
    }
    records = {name: own.to_dict("records") for name, own in systems.items()}
    spans = rows_of(runs, list(records.values()), by_group)
    cells = {
        (row, metric, name): summarise(there, metric)
        for row, codes in spans.items()
        for name, own in records.items()
        if (there := on(own, codes))
        for metric in metrics
    }
    _embolden(cells, records)

    notes = caveats(runs)
    seeds = sorted(set(runs["seed"]))
    caption = f"{'Seeds' if len(seeds) > 1 else 'Seed'}: {listed([str(seed) for seed in seeds])}."
    commands = []
    if against and len(systems) > 1:
        chosen, test = against
        baseline = next(name for name, own in systems.items() if own.index[0] in chosen.index)
        contrasts = {
            (row, metric, name): Contrast(
                on(records[baseline], spans[row]), on(records[name], spans[row]), metric
            )
            for row, metric, name in cells
            if name != baseline and (row, metric, baseline) in cells
        }
        verdicts = test(list(contrasts.values()))
        mark = Mark("†", "significant", f"differs significantly from {baseline}.")
        for key, significant in zip(contrasts, verdicts.significant, strict=True):
            if significant and contrasts[key].decidable:
                cells[key] = cells[key].marked(mark)
        caption = f"Each system is tested against {baseline}. {verdicts.method} {caption}"
        caption = " ".join([caption, *limits(list(contrasts.values()))])
        commands = seed_commands(contrasts.values())
    if len(cells) < len(spans) * len(metrics) * len(systems) or by_group:
        notes.append("An average is over the treebanks that every system ran on.")

    rows: list[Row] = [
        {("", "group" if by_group else "treebank"): row}
        | {
            (name, metric) if metrics[1:] else ("", name): cells.get((row, metric, name))
            for name in systems
            for metric in metrics
        }
        for row in spans
    ]
    averages = [at for at, row in enumerate(spans) if row.startswith(("average of ", "all ("))]
    title = f"{listed(metrics)}: {conditions(runs)}"
    return Table(
        title,
        frame_of(rows),
        notes,
        signature(runs),
        commands,
        rules=[at for at in averages[:1] if at],
        caption=caption,
    )


def rows_of(
    runs: pd.DataFrame, systems: Collection[list[Record]], by_group: bool = False
) -> dict[str, set[str]]:
    """The treebanks of each row. An average is over those that every system has."""
    common = set.intersection(*({run["treebank"] for run in own} for own in systems))
    shared = {group: codes & common for group, codes in groups(runs).items() if codes & common}
    if by_group:
        return {f"{group} ({len(codes)})": codes for group, codes in shared.items()}
    rows = {code: {code} for code in sorted(set(runs["treebank"]))}
    for group, words in [("all", ""), ("own", " of your own" if "all" in shared else "")]:
        if len(codes := shared.get(group, set())) > 1:
            rows[f"average of {len(codes)}{words}"] = codes
    return rows


def _embolden(cells: dict[tuple[str, str, str], Score], systems: Collection[str]) -> None:
    """Make bold the best score of each row and metric, and any that is printed the same."""
    for row, metric in {key[:2] for key in cells}:
        keys = [key for name in systems if (key := (row, metric, name)) in cells]
        shown = {key: round(cells[key].value or 0, 2) for key in keys if not cells[key].instead}
        for key, value in shown.items():
            cells[key] = replace(cells[key], best=len(keys) > 1 and value == max(shown.values()))
