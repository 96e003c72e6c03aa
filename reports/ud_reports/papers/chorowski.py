"""Tables 1 to 3 of Chorowski, Zapotoczny and Rychlikowski (2016)."""

from dataclasses import replace

import pandas as pd

from ud_reports import published
from ud_reports.papers.cells import PUBLISHED, Cells, Need, score
from ud_reports.runs import UNVERIFIED, non_trees, published_signature
from ud_reports.tables import MEASURED, MISSING, Mark, Row, Score, Table, frame_of

PAPER = "Chorowski et al. (2016)"
LANGUAGES = {
    "cs": "Czech",
    "en": "English",
    "pl": "Polish",
    "ru": "Russian",
    "de": "German",
    "fr": "French",
    "grc": "Ancient Greek",
}
#: The recipe for each of the paper's rows.
VARIANTS = {
    "NN (this work)": "pointer-gold-tags",
    "NN words": "pointer-words",
    "NN chars, soft att.": "pointer-chars",
    "NN chars, tags, soft att.": "pointer-soft",
    "NN chars, tags, hard att.": "pointer",
}
GREEDY = ("parser.decoding", "greedy")
TREES = Mark("t", "spanning-trees", f"decoded as trees; the paper's way is {'='.join(GREEDY)}.")
SCORING = (
    "A published figure beside a pointer recipe is the paper's own, for the same variant."
    " Gold tokens; punctuation and relation subtypes count, so this LAS is not that of CoNLL 2018."
    ' "not trees" is the percentage of sentences whose output is not a tree.'
)


def table1(cells: Cells) -> list[Table]:
    paper = published.figures("chorowski2016-table1").set_index("language")
    scope = cells.scope
    rows, absent = [], []
    for code in scope.treebanks:
        row: Row = {("", "treebank"): code}
        if _language(cells, code) in paper.index:
            figures = paper.loc[LANGUAGES[code]].to_dict()
            row |= {(PUBLISHED, str(name)): value for name, value in figures.items()}
        size = scope.size(code)
        for name, field in [("tokens", "words"), ("sentences", "sentences")]:
            row[MEASURED, name] = MISSING
            if size:
                marks = () if size.verified else (UNVERIFIED,)
                row[MEASURED, name] = Score(getattr(size, field), marks=marks, decimals=0)
        absent += [] if size else [code]
        rows.append(row)
    table = Table(
        f"{PAPER}, Table 1: the size of the treebanks",
        frame_of(rows),
        ["Measured on train, dev and test together. A multiword token counts as its words."],
        published_signature(scope.release, "", "", scope.treebanks),
        [cells.command("download", [], absent)] if absent else [],
    )
    return [table]


def table2(cells: Cells) -> list[Table]:
    """The variants; then the same table for any other treebank that several have run on."""
    tables = [_variants(cells)]
    runs = cells.eligible[cells.eligible["system"].isin(list(VARIANTS.values()))]
    runs = runs[runs["scoring"] == "attachment"]
    if cells.scope.release == cells.release and set(cells.scope.patterns) <= {"all"}:
        for (release, code), same in runs.groupby(["release", "code"]):
            if release != cells.release and same["system"].nunique() > 1:
                scope = replace(cells.scope, release=str(release), treebanks={str(code): str(code)})
                tables.append(_variants(Cells(cells.runs, scope, cells.release)))
    return tables


def _variants(cells: Cells) -> Table:
    paper = published.figures("chorowski2016-table2")
    paper["tags"] = paper["condition"].str.split().str[0].str.lower().replace("no", "none")
    metrics = ("LA", "UAS", "LAS")
    rows: list[Row] = []
    rules = []
    for code in cells.scope.treebanks:
        rules.append(len(rows))
        for (tags, name), figures in paper.groupby(["tags", "system"], sort=False):
            recipe = VARIANTS.get(str(name))
            own = figures[figures["language"] == _language(cells, code)]
            if recipe or not own.empty:
                row: Row = {("", "treebank"): code, ("", "system"): recipe or str(name).strip("()")}
                row[("", "input tags")] = tags
                row |= _published(own, metrics, decimals=1)
                if recipe:
                    input = "gold-tags" if tags == "gold" else "gold-tokens"
                    row |= _measured(cells, recipe, code, metrics, input)
                rows.append(row)
    notes = [
        "pointer-chars reads characters and has soft attention. pointer-soft adds the tag loss, and"
        " pointer has the tag loss and hard attention.",
        SCORING,
    ]
    title = f"{PAPER}, Table 2: variants of the parser, release {cells.scope.release}"
    return replace(cells.table(title, rows, notes, keys=3), rules=rules[1:])


def table3(cells: Cells) -> list[Table]:
    paper = published.figures("chorowski2016-table3").replace({"system": {"Ours": "pointer"}})
    metrics = ("UAS", "LAS")
    rows: list[Row] = []
    rules = []
    for code in cells.scope.treebanks:
        rules.append(len(rows))
        figures = paper[paper["language"] == _language(cells, code)]
        runs = cells.candidates(code, "attachment")
        runs = runs[(runs["input"] == "gold-tokens") & (runs["status"] == "ok")]
        # A faster recipe of the same parser is shown too, under its own name.
        others = {name for name in runs["system"] if name.startswith("pointer")}
        ours = ["pointer", *sorted(others - set(VARIANTS.values()))]
        for name in dict.fromkeys([*ours, *figures["system"]]):
            own = figures[figures["system"] == name]
            row: Row = {("", "treebank"): code, ("", "system"): name}
            if name == "pointer" and not own.empty:
                row[PUBLISHED, "sentences"] = int(own["sentences"].iloc[0])
            row |= _published(own, metrics, decimals=2)
            rows.append(row | (_measured(cells, name, code, metrics) if name in ours else {}))
    notes = [SCORING]
    if cells.as_published("grc", list(cells.scope.treebanks)):
        notes.append("The paper's sentences for grc are the test set's words: there are 16,221.")
    title = f"{PAPER}, Table 3: parsing from characters alone, release {cells.scope.release}"
    return [replace(cells.table(title, rows, notes, keys=2), rules=rules[1:])]


def _language(cells: Cells, code: str) -> str | None:
    """The name under which the paper's figures for this treebank are filed, if there are any."""
    return LANGUAGES[code] if cells.as_published(code, list(LANGUAGES)) else None


def _published(figures: pd.DataFrame, metrics: tuple[str, ...], decimals: int) -> Row:
    if figures.empty:
        return {}
    scores = dict(zip(figures["metric"], figures["score"], strict=True))
    return {
        (PUBLISHED, metric): Score(scores[metric], decimals=decimals) if metric in scores else None
        for metric in metrics
    }


def _measured(
    cells: Cells, system: str, code: str, metrics: tuple[str, ...], input: str = "gold-tokens"
) -> Row:
    runs = cells.find(Need(system, input, "attachment", (GREEDY,)), code)
    trees = not (runs.empty or runs["as_needed"].all())
    row: Row = {}
    for metric in metrics:
        cell = score(runs, metric)
        row[MEASURED, metric] = cell.marked(TREES) if trees else cell
    scored = (runs["status"] == "ok").any()
    row[MEASURED, "not trees"] = Score(non_trees(runs), decimals=1) if scored else None
    return row
