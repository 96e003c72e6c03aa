"""`audit`: its findings as records, as a table, or as a page with trees."""

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from harness.inference.auditing import FIELDS, Disagreement
from harness.reporting.formats import FRAME
from harness.workdir.run import RunSpec
from ud_reports.page.audit import page
from ud_reports.render import render
from ud_reports.render.plain import GAP, WIDTH
from ud_reports.tables import Table
from ud_treebanks.sentences import words

#: How many findings a format for people shows, unless it is told.
USUAL_TOP = 100


def present(
    findings: Sequence[Disagreement], run: RunSpec, format: str, top: int | None
) -> pd.DataFrame | str:
    is_for_programs = format in (FRAME, "json", "csv")
    shown = findings[: top or (None if is_for_programs else USUAL_TOP)]
    records = [finding.record() for finding in shown]
    if format == "json":
        return json.dumps(records, indent=2, ensure_ascii=False)
    frame = pd.DataFrame(records, columns=list(FIELDS), dtype=object)
    if format == FRAME:
        return frame.astype({"head": "Int64"}).infer_objects()
    title = f"Likely annotation errors in {run.treebank}"
    if format == "csv":
        return render([Table(title, frame)], format)

    notes = _notes(run, len(shown), len(findings))
    if files := set(frame["file"]):
        # Whole paths would leave no room for the rest.
        folder = os.path.commonpath([Path(file).absolute().parent for file in files])
        frame["file"] = [os.path.relpath(file, folder) for file in frame["file"]]
        if len(files) > 1:
            notes.append(f"The files are in {folder}.")
        else:
            notes.append(f"The lines are those of {files.pop()}.")
    if format == "html":
        return page(title, notes, frame, [_tree(finding) for finding in shown])
    if frame["file"].nunique() < 2:
        frame = frame.drop(columns="file")
    keys = list(frame).index("line") + 1
    frame.columns = pd.MultiIndex.from_tuples(map(_heading, frame.columns))
    table = Table(title, frame, notes, keys=keys)
    if format == "text" and sum(column.width + GAP for column in table.columns) > WIDTH:
        # A row is read as a whole, and its line tells where it is.
        table = replace(table, frame=frame.drop(columns="sent_id", level=1))
    return render([table], format)


def _heading(field: str) -> tuple[str, str]:
    if field in ("head", "deprel"):
        return "annotated", field
    group, _, name = field.partition("_")
    return (group, name) if group == "suggested" else ("", field)


def _notes(run: RunSpec, shown: int, found: int) -> list[str]:
    system = " ".join(filter(None, [run.system, run.overrides, "--quick" if run.quick else ""]))
    summary = f"In {run.folds} folds, {system} would annotate {found:,} of the words otherwise."
    if shown < found:
        summary += f" These are the first {shown:,}; --top N shows more."
    score = (
        "The higher the score, the less probable the annotation is beside the suggestion. The "
        "models are often wrong, and more so down the list."
    )
    return [summary, score] if shown else [summary]


def _tree(finding: Disagreement) -> dict[str, list[Any]]:
    sentence = words(finding.sentence)
    columns = ("form", "upos", "head", "deprel")
    return {column: [word[column] for word in sentence] for column in columns}
