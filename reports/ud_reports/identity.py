"""What a frame of results must hold, and the names that tell its runs apart."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from ud_reports import SHORT_ID

Record = dict[Any, Any]

#: The columns of a frame of results, besides one for each metric, and what None stands for in each.
COLUMNS: dict[str, Any] = {
    **dict.fromkeys(("system", "system_id", "settings", "language", "own_recipe")),
    **dict.fromkeys(("parent", "parent_id")),
    **dict.fromkeys(("task", "task_metrics", "release", "treebank", "treebank_id", "split")),
    **dict.fromkeys(("input", "scoring", "lenient", "seed", "quick", "status", "imported")),
    **dict.fromkeys(("sources", "outside_resources", "unverified_data", "notes", "version")),
    **dict.fromkeys(("sentences", "non_trees", "broken_sentences")),
    **dict.fromkeys(("uses_seed", "other_test_file")),
    **dict.fromkeys(("group", "model_treebank", "test_hash", "error", "finished"), ""),
    **dict.fromkeys(("train_limit", "folds", "train_words", "trained_words", "cpu_seconds"), 0),
    "limit": 0,
}
#: The columns that a frame may lack, and what then stands for each.
OPTIONAL: dict[str, Any] = {
    "train_hash": "",  # Of the treebank's own training files, if the parser learnt from them all.
    "gold_sentences": 0,
    "train_on": None,  # The codes that `parent` stands for.
    "command": None,  # The `RunCommand` that repeats the run.
}
#: The columns that `with_names` adds.
NAMES = {
    "name": 'The system: "toy", or "toy#3fa2c1" if it has several versions.',
    "variant": 'Its settings, in print, after the number that stands for them: "[1] a.b=2".',
    "system_label": 'The two together: "toy [1]".',
    "series": "The same, with the parent or language if that tells two runs on a treebank apart.",
    "label": "The same, with the size of the training sample. One label may be averaged.",
    "code": 'The treebank as it was stored. `treebank` gains "#3fa2c1" if it has versions.',
    "own": "Whether the treebank, or its test file, is the user's own and no part of the task.",
    "version_notes": "Notes on the other versions of its system and its treebank.",
}
#: Runs that differ in one of these never share a table of averages.
CONDITIONS = ["task", "release", "split", "folds", "limit", "scoring", "lenient", "input", "quick"]


def with_names(results: pd.DataFrame) -> pd.DataFrame:
    """The results, checked against `COLUMNS`, with those of `NAMES`.

    A part of a frame keeps the names that it had in the whole.
    """
    if "label" in results:
        return results.reset_index(drop=True)
    if results.empty:
        return pd.DataFrame(
            columns=list(dict.fromkeys([*results.columns, *COLUMNS, *OPTIONAL, *NAMES]))
        )
    if absent := [name for name in COLUMNS if name not in results]:
        raise ValueError(f"The results lack the columns {', '.join(absent)}.")
    runs = [OPTIONAL | record for record in results.to_dict("records")]
    numbers: dict[str, int] = {}
    for run in runs:
        for name, blank in COLUMNS.items():
            if blank is not None and pd.isna(run[name]):
                run[name] = blank
        printed = print_settings(run["settings"])
        number = printed and f"[{numbers.setdefault(printed, len(numbers) + 1)}]"
        run.update(
            train_limit=int(run["train_limit"]),
            folds=int(run["folds"]),
            limit=int(run["limit"]),
            name=run["system"],
            variant=f"{number} {printed}".strip(),
            code=run["treebank"],
            own=_is_own(run),
            version_notes=(),
        )
    for same in _grouped((run for run in runs if run["parent_id"]), "parent"):
        _tell_apart(same, "parent", "parent_id", "its files")
    for same in _grouped(runs, "system", "variant", *CONDITIONS):
        _tell_apart(same, "name", "system_id", "its recipe or code")
    for same in _grouped(runs, "code", "task", "release", "split"):
        _tell_apart(same, "treebank", "treebank_id", "its files")
    for same in _grouped(runs, "treebank", "task", "release", "split"):
        _tell_files_apart(same)
    for same in _grouped(runs, "name", "variant", *CONDITIONS):
        for there in _grouped(same, "treebank"):
            _label(there)
    frame = pd.DataFrame(runs)
    # In one block of objects, the many columns of text are sliced several times as fast.
    return frame.astype(dict.fromkeys(frame.select_dtypes("string").columns, object)).copy()


def print_settings(settings: Mapping[str, Any]) -> str:
    return " ".join(
        f"{key}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in sorted(settings.items())
    )


def is_joint(run: Record) -> bool:
    """Whether its model was trained on several treebanks, by `--train-on`."""
    return len(run.get("train_on") or ()) > 1


def _is_own(run: Record) -> bool:
    if run["task_metrics"]:
        return bool(run["group"] == "own")
    return bool(run["group"] == "own" or run["treebank_id"] or run["other_test_file"])


def _grouped(runs: Iterable[Record], *names: str) -> Iterable[list[Record]]:
    groups = defaultdict(list)
    for run in runs:
        groups[tuple(run[name] for name in names)].append(run)
    return groups.values()


def _tell_apart(runs: list[Record], name: str, id: str, difference: str) -> None:
    """Add the start of its `id` to the `name` of each run, if they have more than one."""
    # A run that failed before it had an id counts against the version that ran last.
    known = [run for run in runs if run[id] or run["status"] == "ok"]
    if not known:
        return
    last = max(known, key=lambda run: run["finished"])
    for run in runs:
        run[id] = run[id] or ("" if run["status"] == "ok" else last[id])
    if len({run[id] for run in runs}) == 1:
        return
    shared = last[name]
    for run in runs:
        _add_id(run, name, id)
    versions = ", ".join(sorted({run[name] for run in runs}))
    note = (
        f"{versions}: versions of {shared} that differ in {difference}, and are never averaged as"
        f" one. {last[name]} ran last."
    )
    for run in runs:
        run["version_notes"] += (note,)


def _add_id(run: Record, name: str, id: str) -> None:
    shared = run[name]
    if run[id]:
        run[name] = f"{shared}#{run[id][:SHORT_ID]}"
    if name != "name" and run["model_treebank"] == shared:
        run["model_treebank"] = run[name]


def _tell_files_apart(runs: list[Record]) -> None:
    """Make two treebanks of one, if its runs had different test or training files."""
    # An import says nothing of its training files, so it joins the latest run on its test file.
    in_order = sorted(runs, key=lambda run: run["finished"])
    training = {run["test_hash"]: run["train_hash"] for run in in_order if run["train_hash"]}
    for run in runs:
        files = run["test_hash"] + (run["train_hash"] or training.get(run["test_hash"], ""))
        run["files_id"] = hashlib.sha256(files.encode()).hexdigest() if run["test_hash"] else ""
    # The release's own test file keeps the plain code, under which figures are published.
    official = [run for run in runs if not run["other_test_file"]]
    _tell_apart(official or runs, "treebank", "files_id", "its files")
    for run in runs:
        if official and run["other_test_file"]:
            _add_id(run, "treebank", "files_id")


def _label(runs: list[Record]) -> None:
    """Label the runs of one system, with one set of settings, on one treebank."""
    # A treebank's only run stands for the system, even if it needed a --parent or a --language.
    choices = [name for name in ("parent", "language") if len({run[name] for run in runs}) > 1]
    for run in runs:
        own_recipe = "(own recipe)" if run["own_recipe"] else ""
        words = [run["name"], own_recipe, run["variant"].partition(" ")[0]]
        run["system_label"] = " ".join(filter(None, words))
        # One that could have trained did not need a parent.
        needs_saying = run["train_words"] or run["parent_id"] or is_joint(run)
        said = {*choices, "parent"} if needs_saying else choices
        phrases = {"language": "language", "parent": "trained on" if is_joint(run) else "parent"}
        chosen = [f"{phrases[name]} {run[name]}" for name in sorted(said) if run[name]]
        run["series"] = ", ".join([run["system_label"], *chosen])
        size = [f"{run['train_limit']} words"] if run["train_limit"] else []
        run["label"] = ", ".join([run["series"], *size])
