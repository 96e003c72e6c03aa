"""`compare`: one system against each of the others, by a paired bootstrap."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from os import PathLike, fspath
from typing import Any

import pandas as pd

from harness.errors import HarnessError
from harness.evaluation.counts import METRICS_OF
from harness.evaluation.statistics import RESAMPLES, Comparison
from harness.recipes.reading import choices, system_name
from harness.reporting.formats import present
from harness.reporting.options import OF_COMPARE, check, check_found
from harness.reporting.outputs import Outputs
from harness.reporting.request import BadRequest, Request
from harness.reporting.significance import Bootstrap, described, runs_of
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


def compare(
    *systems: str | PathLike[str],
    input_a: str | None = None,
    input_b: str | None = None,
    overrides_a: str = "",
    overrides_b: str = "",
    holm: bool = False,
    format: str | None = None,
    **options: Any,
) -> pd.DataFrame | str:
    """Test the first system, A, against each of the others, as `harness compare` does.

    With three or more systems or several metrics, or with `holm`, p is corrected for the number of
    tests. `options` are the command's others: metrics, treebanks, task, release, split, scoring,
    input, seeds, resamples and workdir. With no `format`, the tables come as one DataFrame.
    """
    if len(systems) < 2:
        raise BadRequest("Name at least two systems.")
    request = Request(**options)
    check(request, OF_COMPARE, "compare")
    if request.input and input_a and input_b:
        raise BadRequest("--input-a and --input-b name both inputs, so leave out --input.")
    if not request.stored:
        raise HarnessError(f"{request.workdir} has no results. Use run-all or import-runs first.")
    check_found(request)
    input_a, input_b = input_a or request.input, input_b or request.input
    runs = request.frame(replace(request.selection, input=None).of(request.stored))
    first, *others = (fspath(system) for system in systems)
    sides = [runs_of(runs, first, overrides_a, input_a)]
    sides += [runs_of(runs, other, overrides_b, input_b) for other in others]

    corrected = holm or len(others) > 1 or len(request.asked_metrics) > 1
    resamples = request.resamples or (None if corrected else RESAMPLES)
    bootstrap = Bootstrap(Outputs(request.store), resamples)
    everywhere = {code for side in sides for code in side["treebank"]}
    tables = [
        _table(same, _metrics(request, same), bootstrap, corrected, everywhere)
        for same in _comparable(sides, any_input=bool(input_a and input_b))
    ]
    if not tables:
        raise HarnessError(
            f"{listed([system_name(name) for name in (first, *others)])} share no treebank under "
            f"the same conditions:\n{described(pd.concat(sides))}\n"
            "To compare two different inputs on purpose, name them with --input-a and --input-b."
        )
    return present(tables, format)


def _comparable(sides: list[pd.DataFrame], any_input: bool) -> Iterator[Sequence[pd.DataFrame]]:
    """The systems' runs under each set of conditions in which all share treebanks with the first.

    A lenient score may be set against an official one, which it equals on a valid file.
    """
    shared = [
        name for name in CONDITIONS if name != "lenient" and (name, any_input) != ("input", True)
    ]
    each = [dict(list(side.groupby(shared, sort=False))) for side in sides]
    for key in each[0]:
        if all(key in own for own in each):
            for a, *others in product(
                *([part for _, part in side[key].groupby("lenient")] for side in each)
            ):
                if all(b["treebank"].isin(a["treebank"]).any() for b in others):
                    yield [a, *others]


def _metrics(request: Request, sides: Sequence[pd.DataFrame]) -> list[str]:
    runs = pd.concat(sides)
    if (runs["status"] != "ok").all():
        raise HarnessError("Every run of these systems failed, so there is nothing to compare.")
    asked, scoring = request.asked_metrics or [ranking_metric(runs)], runs["scoring"].iloc[0]
    metrics = headline(runs, asked)
    for metric in asked if "all" not in map(str.lower, request.metrics) else ():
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
