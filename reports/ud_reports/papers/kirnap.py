"""Tables 2 to 5 of Kırnap, Dayanık and Yuret (2018), whose system was KParse."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from ud_reports import published
from ud_reports.papers.cells import PUBLISHED, Cells, Fits, Need, comparable, score
from ud_reports.runs import has_rank_in_task, in_task
from ud_reports.tables import MEASURED, Mark, Row, Score, Table
from ud_treebanks.conditions import HEADLINE

PAPER = "Kırnap et al. (2018)"
TREESTACK = Need("treestack")
FEATURES = "parser.features"
#: The paper's rule, which `treestack` follows unless told otherwise.
FEATURES_ABOVE = 50_000
METRICS = HEADLINE["conll18"]
MISPRINT = Mark("x", "misprinted", "the official figure, where the paper misprints it or its rank.")


def table2(cells: Cells) -> list[Table]:
    paper = published.figures("kirnap2018-table2").set_index(["treebank", "system"])["score"]
    theirs = {"2017 parser": "Kırnap et al. 2017", "KParse": "tree-stack LSTM"}
    ours = {name: (Need(name), None) for name in ("kirnap17", "treestack")}
    rows = []
    for code in cells.scope.treebanks:
        row: Row = {("", "treebank"): code}
        if cells.as_published(code, paper.index.unique("treebank").tolist()):
            row |= _published_pair({name: paper[code, system] for name, system in theirs.items()})
        rows.append(row | _measured_pair(cells, code, ours))
    notes = [
        "kirnap17 and treestack are our versions of the feature-based parser of 2017 and of KParse."
        " KParse's figures are from raw text. The paper does not say how the others were got.",
        *_own_tags(cells),
    ]
    return [cells.table(f"{PAPER}, Table 2: LAS of the two parsers", rows, notes)]


def table3(cells: Cells) -> list[Table]:
    paper = published.figures("kirnap2018-table3").set_index(["treebank", "morph_feats"])["score"]
    rows = []
    for code in cells.scope.treebanks:
        row: Row = {("", "treebank"): code}
        if cells.as_published(code, paper.index.unique("treebank").tolist()):
            row |= _published_pair({"without": paper[code, "no"], "with": paper[code, "yes"]})
        needs = {}
        for name, value in [("without", "never"), ("with", "always")]:
            need = replace(TREESTACK, settings=((FEATURES, value),))
            fits = partial(_has_features, value, cells.scope.train_words.get(code, 0))
            needs[name] = (need, fits)
        rows.append(row | _measured_pair(cells, code, needs))
    notes = _own_tags(cells)
    if cells.as_published("ko_gsd", list(cells.scope.treebanks)):
        notes.append("Under 1% of ko_gsd's words have a feature, so a difference there is noise.")
    title = f"{PAPER}, Table 3: LAS of treestack without and with morphological features"
    return [cells.table(title, rows, notes)]


def table4(cells: Cells) -> list[Table]:
    parents = published.parents()
    rows = []
    for code in cells.scope.treebanks:
        row: Row = {("", "treebank"): code}
        if cells.as_published(code, list(parents)):
            row[PUBLISHED, "parent"] = parents[code]
            row[PUBLISHED, "LAS"] = published.official("LAS").loc[published.KPARSE, code]
        runs = cells.find(TREESTACK, code)
        row[MEASURED, "parent"] = None if runs.empty else runs["model_treebank"].iloc[0]
        row[MEASURED, "LAS"] = score(runs, "LAS")
        rows.append(row)
    notes = ["The paper lists only the parents. The published LAS is KParse's official score."]
    title = f"{PAPER}, Table 4: whose models parse the treebanks with no training set"
    return [cells.table(title, rows, notes + _own_tags(cells))]


def table5(cells: Cells) -> list[Table]:
    paper = published.figures("kirnap2018-table5").set_index("treebank").astype(float)
    misprints = published.figures("kirnap2018-table5-misprints")
    codes = [code for code in cells.scope.treebanks if cells.as_published(code, list(paper.index))]
    misprints = misprints[misprints["treebank"].isin(codes)]
    official = paper.to_dict("index")
    wrong = set()
    for fix in misprints.to_dict("records"):
        official[fix["treebank"]][fix["cell"]] = fix["official"]
        wrong.add((fix["treebank"], fix["cell"].removesuffix("_rank")))

    rows, found = [], []
    for code in cells.scope.treebanks:
        row: Row = {("", "treebank"): code}
        for metric in METRICS if code in codes else ():
            row[PUBLISHED, metric] = Score(
                official[code][metric],
                rank=int(official[code][f"{metric}_rank"]),
                marks=(MISPRINT,) if (code, metric) in wrong else (),
            )
        runs = cells.find(TREESTACK, code, any_parent=True)
        rows.append(row | {(MEASURED, metric): _ranked(runs, metric) for metric in METRICS})
        if not (runs.empty or runs["own"].any()):
            found.append(runs)
    groups = pd.concat(found).groupby(["task", "input", "variant", "name"]) if found else ()
    means = [_mean(runs) for _, runs in groups if runs["treebank"].nunique() > 1]

    notes = _own_tags(cells)
    if codes:
        notes.append(
            "In brackets: KParse's rank among the 26 teams of 2018, and the rank that the measured"
            " score would have had. Gold input and quick runs are not ranked."
        )
    if means:
        notes.append(
            "A mean is over the treebanks measured with one input and the same settings, on both"
            " sides of its row."
        )
    title = f"{PAPER}, Table 5: KParse (published) and treestack (measured) on each treebank"
    tables = [replace(cells.table(title, rows + means, notes), rules=[len(rows)])]
    if not misprints.empty:
        tables.append(_misprints(misprints, tables[0].signature))
    return tables


def _has_features(wanted: str, train_words: int, settings: dict[str, Any]) -> bool:
    if settings.get(FEATURES, "auto") != "auto":
        return bool(settings[FEATURES] == wanted)
    # With no training words of its own, a treebank follows its parent, whose size is not known.
    return train_words > 0 and wanted == ("always" if train_words > FEATURES_ABOVE else "never")


def _published_pair(scores: dict[str, float]) -> Row:
    before, after = scores.values()
    gain = round(after - before, 2)
    return {(PUBLISHED, name): value for name, value in (scores | {"gain": gain}).items()}


def _measured_pair(cells: Cells, code: str, needs: Mapping[str, tuple[Need, Fits]]) -> Row:
    """Two scores, and their difference if nothing else tells their runs apart."""
    found = cells.find_pair(list(needs.values()), code)
    scores = {name: score(runs, "LAS") for name, runs in zip(needs, found, strict=True)}
    before, after = scores.values()
    gain = None
    if before.value is not None and after.value is not None and comparable(found):
        gain = Score(after.value - before.value, marks=after.marks)
    return {(MEASURED, name): cell for name, cell in {**scores, "gain": gain}.items()}


def _ranked(runs: pd.DataFrame, metric: str) -> Score:
    cell = score(runs, metric)
    if runs.empty or not has_rank_in_task(runs):
        return cell
    teams = published.standings(metric, set(runs["treebank"]))
    return replace(cell, rank=published.rank(cell.value or 0, teams))


def _mean(runs: pd.DataFrame) -> Row:
    codes = set(runs["treebank"])
    row: Row = {("", "treebank"): f"mean of {len(codes)}"}
    for metric in METRICS:
        if in_task(runs).all():
            teams = published.standings(metric, codes)
            kparse = teams[published.KPARSE]
            row[PUBLISHED, metric] = Score(kparse, rank=published.rank(kparse, teams))
        row[MEASURED, metric] = _ranked(runs, metric)
    return row


def _misprints(misprints: pd.DataFrame, signature: str) -> Table:
    rows = [
        {
            "treebank": fix["treebank"],
            "cell": fix["cell"].replace("_", " "),
            "as printed": Score(fix["paper"], decimals=0 if "rank" in fix["cell"] else 2),
            "official": Score(fix["official"], decimals=0 if "rank" in fix["cell"] else 2),
        }
        for fix in misprints.to_dict("records")
    ]
    title = f"{PAPER}, Table 5: misprints"
    return Table(title, pd.DataFrame(rows), [published.shared_task().credit], signature)


def _own_tags(cells: Cells) -> list[str]:
    """A warning where we took the organisers' tags and KParse, by its tagging scores, did not."""
    used = cells.used
    used = used[in_task(used) & (used["input"] == "official-tags")]
    differ = [
        code
        for code in used["treebank"].unique()
        if any(
            published.official(metric).loc[[published.KPARSE, published.BASELINE], code].nunique()
            > 1
            for metric in ("UPOS", "UFeats", "Lemmas")
        )
    ]
    return [f"KParse had tags of its own on {', '.join(differ)}."] if differ else []
