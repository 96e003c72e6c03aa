"""The table that ends a run: each system on each treebank, beside the published figures."""

from collections.abc import Callable, Iterator, Sequence

import pandas as pd

from ud_reports import published
from ud_reports.identity import with_names
from ud_reports.published.rivals import Rivals
from ud_reports.runs import (
    by_conditions,
    caveats,
    conditions,
    groups,
    headline,
    non_trees,
    on,
    signature,
    source,
    summarise,
    unrivalled,
)
from ud_reports.tables import Row, Table, frame_of, listed

#: Adds to a row, given its metric and its treebanks.
Annotate = Callable[[Row, str, set[str]], Row]


def comparison(
    results: pd.DataFrame, metrics: Sequence[str] = (), annotate: Annotate | None = None
) -> list[Table]:
    """One table for each set of conditions among the results; by default of its main metrics."""
    each = by_conditions(with_names(results))
    return [_table(runs, shown, annotate) for runs in each if (shown := headline(runs, metrics))]


def _table(runs: pd.DataFrame, metrics: Sequence[str], annotate: Annotate | None) -> Table:
    systems = {str(label): own for label, own in runs.groupby("label", sort=False)}
    rivals = published.beside(runs)
    treebanks = sorted(set(runs["treebank"]))
    of_release = groups(runs).get("all", set())
    averages = list(_averages(runs, rivals))

    records = {(source(own), label): own.to_dict("records") for label, own in systems.items()}
    rows = []
    for name, codes in [*((code, {code}) for code in treebanks), *averages]:
        there = {column: on(own, codes) for column, own in records.items()}
        for metric in metrics:
            row: Row = {("", "treebank"): name, ("", "metric"): metric}
            row |= {key: summarise(own, metric) if own else None for key, own in there.items()}
            if rivals and codes <= of_release:
                row |= _published(rivals, metric, codes)
            rows.append(annotate(row, metric, codes) if annotate else row)

    notes = caveats(runs)
    shares = [f"{name} {non_trees(own):.1f}%" for name, own in systems.items() if non_trees(own)]
    if shares:
        notes.append(f"Sentences whose output is not a tree: {', '.join(shares)}.")
    if averages and any(set(own["treebank"]) != set(treebanks) for own in systems.values()):
        notes.append("A system shows an average only if it ran on all of that row's treebanks.")
    if averages and len(of_release) not in (0, len(treebanks)):
        notes.append("Treebanks of your own are in none of the release's averages.")
    notes += _credit(rivals, of_release, bool(averages)) if rivals else unrivalled(runs)
    return Table(
        f"{listed(metrics)}: {conditions(runs)}",
        frame_of(rows),
        notes,
        signature(runs),
        keys=2,
        rules=[len(treebanks) * len(metrics)],
    )


def _averages(runs: pd.DataFrame, rivals: Rivals | None) -> Iterator[tuple[str, set[str]]]:
    """The name and treebanks of each average: per group and overall, for each set that was run."""
    every = groups(runs)
    ran = [frozenset(own["treebank"]) for _, own in runs.groupby("label")]
    for group, members in every.items():
        if len(members if group == "own" else every["all"]) == 1:
            continue
        sets = dict.fromkeys(codes & members for codes in ran if codes & members)
        whole = ""
        if rivals and group != "own":
            # A published system may lack a treebank. It is then compared on the rest.
            sets |= dict.fromkeys(filter(None, (frozenset(rivals.shared(codes)) for codes in sets)))
            whole = f"/{len(rivals.members(group))}" if rivals.groups else ""
        for codes in sorted(sets, key=len):
            if len(codes) > 1 or len(sets) == 1:
                yield f"{group} ({len(codes)}{whole})", set(codes)


def _published(rivals: Rivals, metric: str, codes: set[str]) -> Row:
    heading = f"published, {'raw text' if rivals.input == 'raw' else rivals.input}"
    cells = rivals.cells(metric, codes)
    shown = rivals.featured or {system: system for system in rivals.systems}
    row: Row = {(heading, name): cells[system] for name, system in shown.items() if system in cells}
    if rivals.featured and cells:
        team, best = next(iter(cells.items()))
        row |= {(heading, "best"): best, (heading, "by"): team}
    return row


def _credit(rivals: Rivals, codes: set[str], averages: bool) -> list[str]:
    notes = [rivals.credit, *rivals.notes(codes)]
    if rivals.featured:
        notes[0] += f' "best" is the best of its {len(rivals.systems)} teams in that row.'
    if lacking := codes - rivals.treebanks:
        notes.append(f"Nothing is published for {', '.join(sorted(lacking))}.")
    if averages:
        notes.append("Every average in a row is over the same treebanks.")
    return notes
