"""A table for a paper: systems side by side, the best in bold, and tests against a baseline."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import pandas as pd

from ud_reports.identity import Record, print_settings
from ud_reports.runs import OVERRIDES, caveats, conditions, groups, on, signature, summarise
from ud_reports.significance import Contrast, Test, limits, seed_commands
from ud_reports.tables import SIGNIFICANT, Mark, Row, Score, Table, frame_of, listed, with_best

Rows = Literal["treebanks", "groups", "systems"]
DIFFERENCE = "Δ"


class CellKey(NamedTuple):
    #: A treebank, or the name of an average over several.
    data: str
    metric: str
    system: str


def side_by_side(
    runs: pd.DataFrame,
    metrics: Sequence[str],
    rows: Rows | None = None,
    against: tuple[pd.DataFrame, Test] | None = None,
    names: Mapping[str, str] | None = None,
    label: str = "",
) -> Table:
    """The table of runs under one set of conditions.

    By default the rows are treebanks, or in LaTeX systems if that fits the page better. `against`
    has the baseline's runs and a test. `names` is what `display_names` returns.
    """
    names = names or display_names(runs, {})
    # A name spells out its overrides, so they need no note and no mark.
    runs = runs.assign(label=runs["label"].map(names), variant="")
    systems = {
        f"{name}, lenient" if lenient else str(name): own
        for (name, lenient), own in runs.groupby(["label", "lenient"], sort=False)
    }
    records = {name: own.to_dict("records") for name, own in systems.items()}
    spans = rows_of(runs, list(records.values()), rows == "groups")
    spans = {names.get(data, data): codes for data, codes in spans.items()}
    scores = _scores(records, spans, metrics)

    notes = caveats(runs)
    if len(scores) < len(spans) * len(metrics) * len(systems) or rows == "groups":
        notes.append("An average is over the treebanks that every system ran on.")
    seeds = [str(seed) for seed in sorted(set(runs["seed"]))]
    caption = [f"{'Seeds' if len(seeds) > 1 else 'Seed'}: {listed(seeds)}."]
    contrasts: dict[CellKey, Contrast] = {}
    differences: dict[CellKey, Score] = {}
    of_differences = []
    if against and len(systems) > 1:
        chosen, test = against
        baseline = next(name for name, own in systems.items() if own.index[0] in chosen.index)
        pairs = {key: key._replace(system=baseline) for key in scores if key.system != baseline}
        pairs = {key: base for key, base in pairs.items() if base in scores}
        for key in pairs:
            sides = (on(records[name], spans[key.data]) for name in (baseline, key.system))
            contrasts[key] = Contrast(next(sides), next(sides), key.metric)
        method = _mark_significant(scores, contrasts, test, baseline)
        caption.insert(0, f"Each system is tested against {baseline}. {method}")
        caption += limits(list(contrasts.values()), advise=False)
        differences = {key: _difference(scores[key], scores[base]) for key, base in pairs.items()}
        of_differences = [f"{DIFFERENCE} is the difference from {baseline}, before rounding."]

    def table(subject: str, lines: list[Row], has_differences: bool) -> Table:
        return Table(
            f"{subject}: {conditions(runs)}",
            frame_of(lines),
            notes,
            signature(runs),
            seed_commands(contrasts.values()),
            caption=" ".join([*of_differences, *caption] if has_differences else caption),
            label=label,
        )

    by_system = table(
        listed(metrics) + (f" on {next(iter(spans))}" if len(spans) == 1 else ""),
        [_system_row(name, spans, metrics, scores, differences) for name in systems],
        bool(differences),
    )
    if rows == "systems":
        return by_system
    if len(metrics) > 1:  # With a column for each system and metric, there is no room for more.
        differences = {}
    heading = ("", "group" if rows == "groups" else "treebank")
    lines = [
        {heading: data} | _data_row(data, systems, metrics, scores, differences) for data in spans
    ]
    averages = [at for at, data in enumerate(spans) if data.startswith(("average of ", "all ("))]
    return replace(
        table(listed(metrics), lines, bool(differences)),
        rules=[at for at in averages[:1] if at],
        transposed=None if rows else by_system,
    )


def display_names(runs: pd.DataFrame, renames: Mapping[str, str]) -> dict[str, str]:
    """What the table calls each system, by its label, and each treebank that is renamed.

    A system with overrides is called "base[parser.layers=1]", unless it is renamed.
    """
    names = {run["label"]: _spelled_out(run) for run in runs.to_dict("records")}
    names |= {code: code for code in runs["treebank"] if code not in names}
    for old in renames:
        if old not in names and old not in names.values():
            known = ", ".join(names.values())
            raise ValueError(f"the table has no system or treebank {old}. It has {known}.")
    renamed = {key: renames.get(name, renames.get(key, name)) for key, name in names.items()}
    for new in renames.values():
        if not new.strip() or list(renamed.values()).count(new) > 1:
            raise ValueError(f"each system and treebank needs a name of its own, unlike {new!r}.")
    return renamed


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


def _spelled_out(run: Record) -> str:
    """The run's label, with its overrides in place of the number that stands for them."""
    label: str = run["label"]
    if not run["variant"]:
        return label
    number = run["variant"].partition(" ")[0]
    settings = (print_settings({key: value}) for key, value in sorted(run["settings"].items()))
    return label.replace(f" {number}", f"[{','.join(settings)}]", 1)


def _scores(
    records: Mapping[str, list[Record]], spans: Mapping[str, set[str]], metrics: Sequence[str]
) -> dict[CellKey, Score]:
    scores: dict[CellKey, Score] = {}
    for data, codes in spans.items():
        there = {name: runs for name, own in records.items() if (runs := on(own, codes))}
        for metric in metrics:
            scores |= with_best(
                {
                    CellKey(data, metric, name): summarise(runs, metric).without(OVERRIDES)
                    for name, runs in there.items()
                }
            )
    return scores


def _mark_significant(
    scores: dict[CellKey, Score], contrasts: Mapping[CellKey, Contrast], test: Test, baseline: str
) -> str:
    """Mark the scores that differ from the baseline's, and return the test's description."""
    verdicts = test(list(contrasts.values()))
    mark = Mark(SIGNIFICANT, "significant", f"differs significantly from {baseline}.")
    for key, significant in zip(contrasts, verdicts.significant, strict=True):
        if significant and contrasts[key].decidable:
            scores[key] = scores[key].marked(mark)
    return verdicts.method


def _difference(score: Score, baseline: Score) -> Score:
    instead = "failed" if score.instead or baseline.instead else ""
    return Score((score.value or 0) - (baseline.value or 0), signed=True, instead=instead)


def _system_row(
    system: str,
    spans: Collection[str],
    metrics: Sequence[str],
    scores: Mapping[CellKey, Score],
    differences: Mapping[CellKey, Score],
) -> Row:
    row: Row = {("", "system"): system}
    for data in spans:
        group = data if len(spans) > 1 else ""
        for metric in metrics:
            key = CellKey(data, metric, system)
            row[group, metric] = scores.get(key)
            if differences:
                row[group, f"{DIFFERENCE} {metric}"] = differences.get(key)
    return row


def _data_row(
    data: str,
    systems: Collection[str],
    metrics: Sequence[str],
    scores: Mapping[CellKey, Score],
    differences: Mapping[CellKey, Score],
) -> Row:
    row: Row = {}
    for system in systems:
        for metric in metrics:
            key = CellKey(data, metric, system)
            row[(system, metric) if len(metrics) > 1 else ("", system)] = scores.get(key)
            if key in differences:
                row[DIFFERENCE, system] = differences[key]
    return row
