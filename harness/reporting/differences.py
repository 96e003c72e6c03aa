"""`compare`: one system against each of the others, by a paired bootstrap."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import pandas as pd

from harness.errors import HarnessError, choices
from harness.evaluation.statistics import RESAMPLES, Comparison
from harness.reporting.changes import what_changed
from harness.reporting.frames import runs_of
from harness.reporting.outputs import Outputs
from harness.reporting.selection import Selection, Side, described
from harness.reporting.significance import Bootstrap
from harness.reporting.slice_significance import slice_tests
from harness.reporting.slicing import Slicer
from harness.workdir.variants import Variant
from ud_reports.breakdowns import heading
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
    slicer: Slicer | None = None,
    explain: bool = False,
) -> list[Table]:
    """A table for each set of conditions that the systems share, or with a `slicer` for each row.

    With `explain`, a table of what changed follows for each B.
    """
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
    corrected = holm or slicer is not None or len(sides) > 2 or len(asked) > 1
    if not corrected:
        resamples = resamples or RESAMPLES
    bootstrap = Bootstrap(Outputs(selection.store), resamples)
    treebanks = {code for side in each for code in side["treebank"]}
    any_input = all(
        side.input or shared.input or "input" in Variant.parse(side.system).conditions
        for side in sides
    )
    tables: list[Table] = []
    for same in _comparable(each, any_input):
        chosen = _metrics(same, asked, required, slicer)
        if slicer:
            tables += _slice_tables(same, chosen, bootstrap, slicer)
        else:
            tables.append(_table(same, chosen, bootstrap, corrected, treebanks))
            tables += _changes(same, chosen[0], bootstrap.outputs) if explain else []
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
    sides: Sequence[pd.DataFrame],
    asked: Sequence[str],
    required: Sequence[str],
    slicer: Slicer | None,
) -> list[str]:
    """Those of the metrics `asked` that the runs have; by default, the one that ranks them."""
    runs = pd.concat(sides)
    if (runs["status"] != "ok").all():
        raise HarnessError("Every run of these systems failed, so there is nothing to compare.")
    if not asked:
        asked = required = [slicer.usual_metric(runs) if slicer else ranking_metric(runs)]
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
    runs = _runs_on(sides, tested)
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
    notes += _input_notes(sides)
    averages = [
        place
        for place, contrast in enumerate(contrasts)
        if len({run["treebank"] for run in contrast.a}) > 1
    ]
    return Table(
        _title(listed(metrics), sides, runs),
        frame_of(rows),
        notes,
        signature(runs),
        seed_commands(contrasts),
        keys=len(lines[0][0]),
        rules=averages[:1],
    )


def _slice_tables(
    sides: Sequence[pd.DataFrame], metrics: Sequence[str], bootstrap: Bootstrap, slicer: Slicer
) -> Iterator[Table]:
    """A table of the slices' tests for each treebank and each average."""
    records, names = [side.to_dict("records") for side in sides], list(map(_name, sides))
    spans = rows_of(pd.concat(sides), records)
    by = heading(slicer.by)
    for span, (tests, verdicts) in slice_tests(records, spans, metrics, slicer, bootstrap).items():
        rows = []
        for each, p, significant in zip(tests, verdicts.p, verdicts.significant, strict=True):
            test, contrast = each.test, each.contrast
            row: Row = {("", by): each.name}
            row |= {("", "metric"): contrast.metric} if metrics[1:] else {}
            row |= {("", "system B"): names[each.other]} if names[2:] else {}
            keys = len(row)
            if len(spans[span]) > 1:
                row["", "treebanks"] = len({run["treebank"] for run in contrast.a})
            row |= {("", "gold"): each.gold, ("", "sentences"): each.sentences}
            row |= {
                (group, name): cell
                for (group, name), cell in _estimates(test, contrast).items()
                if name == "F1" or group == "difference"
            }
            row |= {("test", "p"): p_value(test.p), ("test", "corrected"): p_value(p)}
            row["test", "better"] = contrast.verdict(test.difference.value, significant)
            rows.append(row)
        contrasts = [each.contrast for each in tests]
        runs = _runs_on(sides, {run["treebank"] for each in contrasts for run in each.a})
        notes = [
            '"gold" is the number of gold items in the slice, and "sentences" of those with any.',
            *slicer.notes(metrics),
            *mismatches(runs),
            *remarks(runs),
            f"{verdicts.method} The 95% intervals are not corrected.",
            *limits(contrasts),
            *_input_notes(sides),
        ]
        title = _title(f"{span}: {listed(metrics)} by {by}", sides, runs)
        yield Table(title, frame_of(rows), notes, signature(runs), seed_commands(contrasts), keys)


def _changes(sides: Sequence[pd.DataFrame], metric: str, outputs: Outputs) -> Iterator[Table]:
    """What changed between A and each B, on the largest set of treebanks that they share."""
    a, *others = sides
    for b in others:
        records = [side.to_dict("records") for side in (a, b)]
        spans = rows_of(pd.concat([a, b]), records).values()
        codes = max((codes for codes in spans if all(on(own, codes) for own in records)), key=len)
        contrast = Contrast(on(records[0], codes), on(records[1], codes), metric)
        yield from what_changed(outputs, contrast, (_name(a), _name(b)), _runs_on([a, b], codes))


def _runs_on(sides: Sequence[pd.DataFrame], treebanks: set[str]) -> pd.DataFrame:
    runs = pd.concat(sides)
    return runs[runs["treebank"].isin(treebanks) & ~runs.index.duplicated()]


def _inputs(sides: Sequence[pd.DataFrame]) -> list[str]:
    return list(dict.fromkeys(side["input"].iloc[0] for side in sides))


def _input_notes(sides: Sequence[pd.DataFrame]) -> list[str]:
    differ = len(_inputs(sides)) > 1
    return ["The inputs differ, so this compares them as well as the systems."] if differ else []


def _title(subject: str, sides: Sequence[pd.DataFrame], runs: pd.DataFrame) -> str:
    terms = conditions(runs.assign(input=" against ".join(_inputs(sides))))
    others = "each B" if sides[2:] else f"B, {_name(sides[1])}"
    return f"{subject} of A, {_name(sides[0])}, and {others} ({terms})"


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
