"""`compare`: one system against each of the others, by a paired bootstrap."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import pandas as pd

from harness.errors import HarnessError
from harness.evaluation.statistics import RESAMPLES, Comparison
from harness.recipes.reading import choices
from harness.reporting.frames import runs_of
from harness.reporting.outputs import Outputs
from harness.reporting.selection import Selection, Side, described
from harness.reporting.significance import Bootstrap
from harness.workdir.variants import Variant
from ud_reports.identity import CONDITIONS
from ud_reports.runs import (
    conditions,
    headline,
    marks,
    mismatches,
    on,
    ranking_metric,
    remarks,
    signature,
)
from ud_reports.side_by_side import rows_of
from ud_reports.significance import Contrast, limits, p_value, seed_commands
from ud_reports.tables import Row, Score, Table, frame_of, listed
from ud_treebanks.conditions import METRICS_OF


def compare_systems(
    selection: Selection,
    sides: Sequence[Side],
    metrics: Sequence[str],
    holm: bool,
    resamples: int | None,
) -> list[Table]:
    """A table for each set of conditions that the systems share."""
    systems, shared = [side.system for side in sides], selection.query
    if not selection.stored:
        folder = selection.store.folder
        raise HarnessError(f"{folder} has no results. Use run-all or import-runs first.")
    selection.check_systems(systems)
    selection.check_treebanks()
    selection.check_seeds()
    selection.check_metrics(metrics)
    # With the other systems' runs, versions and treebanks have the names that they have in tables.
    everything = replace(shared, systems=["all", *systems], input=None)
    runs = selection.frame(everything.apply(selection.stored))
    each = [runs_of(runs, side, shared) for side in sides]

    asked = selection.spell_metrics(metrics)
    required = [] if "all" in map(str.lower, metrics) else asked
    corrected = holm or len(sides) > 2 or len(asked) > 1
    if not corrected:
        resamples = resamples or RESAMPLES
    bootstrap = Bootstrap(Outputs(selection.store), resamples)
    treebanks = {code for side in each for code in side["treebank"]}
    any_input = all(
        side.input or shared.input or "input" in Variant.parse(side.system).conditions
        for side in sides
    )
    tables = [
        _table(same, _metrics(same, asked, required), bootstrap, corrected, treebanks)
        for same in _comparable(each, any_input)
    ]
    if not tables:
        raise HarnessError(
            f"{listed(systems)} share no treebank under the same conditions:\n"
            f"{described(pd.concat(each)['result'])}\n"
            "To compare two different inputs on purpose, name them with --input-a and --input-b."
        )
    return tables


def _comparable(sides: list[pd.DataFrame], any_input: bool) -> Iterator[Sequence[pd.DataFrame]]:
    """The systems' runs under each set of conditions in which all share treebanks with the first.

    A lenient score may be set against an official one, which it equals on a valid file.
    """
    free = {"lenient", "input"} if any_input else {"lenient"}
    shared = [name for name in CONDITIONS if name not in free]
    grouped = [dict(list(side.groupby(shared, sort=False))) for side in sides]
    for key in grouped[0]:
        if not all(key in groups for groups in grouped):
            continue
        parts = [[part for _, part in groups[key].groupby("lenient")] for groups in grouped]
        for a, *others in product(*parts):
            if all(b["treebank"].isin(a["treebank"]).any() for b in others):
                yield [a, *others]


def _metrics(
    sides: Sequence[pd.DataFrame], asked: Sequence[str], required: Sequence[str]
) -> list[str]:
    """Those of the metrics `asked` that the runs have; by default, the one that ranks them."""
    runs = pd.concat(sides)
    if (runs["status"] != "ok").all():
        raise HarnessError("Every run of these systems failed, so there is nothing to compare.")
    if not asked:
        asked = required = [ranking_metric(runs)]
    metrics, scoring = headline(runs, asked), runs["scoring"].iloc[0]
    for metric in required:
        if metric not in metrics:
            hint = choices(metric, METRICS_OF[scoring])
            raise HarnessError(f"--metric {metric} is not in {scoring} scoring. {hint}")
    return metrics


def _table(
    sides: Sequence[pd.DataFrame],
    metrics: Sequence[str],
    bootstrap: Bootstrap,
    corrected: bool,
    everywhere: set[str],
) -> Table:
    a, *others = records = [side.to_dict("records") for side in sides]
    names = [_name(side) for side in sides]
    spans = rows_of(pd.concat(sides), records)
    lines: list[tuple[Row, Contrast]] = []
    for (span, codes), metric, (name, b) in product(
        spans.items(), metrics, zip(names[1:], others, strict=True)
    ):
        if on(a, codes) and on(b, codes):
            keys: Row = {("", "treebank"): span}
            keys |= {("", "metric"): metric} if metrics[1:] else {}
            keys |= {("", "system B"): name} if others[1:] else {}
            lines.append((keys, Contrast(on(a, codes), on(b, codes), metric)))
    contrasts = [contrast for _, contrast in lines]
    tests = bootstrap.compare(contrasts)
    verdicts = bootstrap.correct(tests) if corrected else None
    rows = []
    for place, ((keys, contrast), test) in enumerate(zip(lines, tests, strict=True)):
        row = keys | _estimates(test, contrast) | {("test", "p"): p_value(test.p)}
        if verdicts:
            row["test", "corrected"] = p_value(verdicts.p[place])
        significant = verdicts.significant[place] if verdicts else test.significant
        row["test", "better"] = contrast.verdict(test.difference.value, significant)
        rows.append(row)

    tested = {run["treebank"] for contrast in contrasts for run in contrast.a}
    runs = pd.concat(sides)
    runs = runs[runs["treebank"].isin(tested) & ~runs.index.duplicated()]
    notes = mismatches(runs) + remarks(runs)
    if verdicts:
        notes.append(f"{verdicts.method} The 95% intervals are not corrected.")
    else:
        notes += [
            f"Paired bootstrap, {bootstrap.resamples:,} resamples of the gold sentences; 95%"
            " intervals.",
            "p is two-sided, and not corrected for the number of treebanks (see --holm). Better"
            " means p < 0.05.",
        ]
    notes += limits(contrasts)
    if left_out := sorted(everywhere - tested):
        notes.append(f"Left out, as not both have them in these conditions: {', '.join(left_out)}.")
    inputs = dict.fromkeys(side["input"].iloc[0] for side in sides)
    if len(inputs) > 1:
        notes.append("The inputs differ, so this compares them as well as the systems.")
    terms = conditions(runs.assign(input=" against ".join(inputs)))
    subject = f"A, {names[0]}, and {'each B' if others[1:] else f'B, {names[1]}'}"
    averages = [
        place
        for place, contrast in enumerate(contrasts)
        if len({run["treebank"] for run in contrast.a}) > 1
    ]
    return Table(
        f"{listed(metrics)} of {subject} ({terms})",
        frame_of(rows),
        notes,
        signature(runs),
        seed_commands(contrasts),
        keys=len(lines[0][0]),
        rules=averages[:1],
    )


def _name(side: pd.DataFrame) -> str:
    """The label, with its settings in place of their number."""
    label, (number, _, settings) = side["label"].iloc[0], side["variant"].iloc[0].partition(" ")
    return str(label.replace(number, settings) if number else label)


def _estimates(test: Comparison, contrast: Contrast) -> Row:
    row: Row = {}
    for group, estimate, runs in (
        ("A", test.a, contrast.a),
        ("B", test.b, contrast.b),
        ("difference", test.difference, []),
    ):
        row[group, "F1"] = Score(estimate.value, estimate.spread, marks(runs))
        row[group, "low"], row[group, "high"] = estimate.low, estimate.high
    return row
