"""`results`: the stored results, one for each run."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.recipes.reading import installed
from harness.reporting.selection import Selection
from harness.workdir.results import flat_frame
from harness.workdir.variants import Variant
from ud_treebanks.conditions import HEADLINE

if TYPE_CHECKING:
    from pandas import DataFrame

_SHOWN = ["release", "input", "scoring", "seed", "quick", "status", "epochs"]


def list_results(selection: Selection, format: str) -> "DataFrame | str":
    """A frame, JSON and CSV have every field. Other formats have those that a reader looks for."""
    query = selection.query
    # That a system has not been run yet is an answer. A name that is no system's is a mistake.
    selection.check_systems(system for system in query.systems if not _can_be_run(system))
    records = [selection.source.flat(result) for result in query.apply(selection.stored)]
    if format == "frame":
        return flat_frame(records)
    if format == "json":
        return json.dumps(records, indent=2, ensure_ascii=False)
    return _document(records, format) if records else ""


def _can_be_run(system: str) -> bool:
    name = Variant.parse(system).system
    return name in installed() or Path(name).expanduser().is_file()


def _document(records: list[dict[str, Any]], format: str) -> str:
    import pandas as pd  # JSON need not wait for it.

    from ud_reports.identity import with_names
    from ud_reports.render import render
    from ud_reports.runs import is_other_task, mismatches
    from ud_reports.tables import Table

    frame = pd.DataFrame(records, dtype=object)
    if format == "csv":
        frame["settings"] = [
            json.dumps(record["settings"], ensure_ascii=False) for record in records
        ]
        return render([Table("Results", frame)], format)

    runs = with_names(pd.DataFrame(records))
    own_recipe = runs["own_recipe"].map({True: " (own recipe)", False: ""})
    frame = frame.assign(system=runs["name"] + own_recipe, treebank=runs["treebank"])
    unusual = {
        "task": any(map(is_other_task, records)),
        "split": any(frame["split"] != "test"),
        "folds": any(frame["folds"]),
        "limit": any(frame["limit"]),
        "lenient": any(frame["lenient"]),
    }
    keys = ["system", "overrides"] if any(frame["overrides"]) else ["system"]
    keys += ["treebank", *filter(unusual.get, unusual)]
    metrics = dict.fromkeys(
        metric
        for record in records
        for metric in record["task_metrics"] or HEADLINE[record["scoring"]]
    )
    for name in ("quick", "lenient"):
        frame[name] = frame[name].map({True: "yes", False: "no"})
    frame = frame.reindex(columns=[*keys, *_SHOWN, *metrics])
    return render([Table("Results", frame, mismatches(runs), keys=len(keys))], format)
