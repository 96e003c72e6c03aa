"""`results`: the stored results, one for each run."""

import json
from typing import Any

from harness.reporting.request import Request
from ud_treebanks.conditions import HEADLINE

_SHOWN = ["release", "input", "scoring", "seed", "quick", "status", "epochs"]


def records(**options: Any) -> list[dict[str, Any]]:
    """The flat records that pass the options of `harness results`."""
    request = Request(**options)
    chosen = request.selection.of(request.stored)
    return [result.flat() if request.bundled else request.store.flat(result) for result in chosen]


def document(records: list[dict[str, Any]], format: str) -> str:
    """JSON and CSV have every field. The other formats have those that a reader looks for."""
    if format == "json":
        return json.dumps(records, indent=2, ensure_ascii=False)

    import pandas as pd  # JSON need not wait for it.

    from ud_reports.identity import named
    from ud_reports.render import render
    from ud_reports.runs import is_other_task, mismatches
    from ud_reports.tables import Table

    frame = pd.DataFrame(records, dtype=object)
    if format == "csv":
        frame["settings"] = [
            json.dumps(record["settings"], ensure_ascii=False) for record in records
        ]
        return render([Table("Results", frame)], format)

    runs = named(pd.DataFrame(records))
    own_recipe = runs["own_recipe"].map({True: " (own recipe)", False: ""})
    frame = frame.assign(system=runs["name"] + own_recipe, treebank=runs["treebank"])
    unusual = {
        "task": any(map(is_other_task, records)),
        "split": any(frame["split"] != "test"),
        "folds": any(frame["folds"]),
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
