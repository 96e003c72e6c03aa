"""Every system's errors on one treebank, with the sentences that show them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ud_reports.page.packing import pack
from ud_reports.page.systems import Codes, Systems, TreebankErrors
from ud_reports.runs import signature
from ud_reports.tables import legend, show

#: A list for each of form, upos, head, deprel and correct.
Tree = Mapping[str, list[Any]]


@dataclass(frozen=True)
class SystemErrors:
    """The analysis of one run."""

    label: str
    seed: int
    #: By what they break the score down: frames with that first, then gold, precision, recall, f1.
    by: Mapping[str, pd.DataFrame]
    #: Each has the `count` of a `gold` label taken for a `system` label, and `examples`: the
    #: number of a sentence, and the word's places in its gold and predicted trees.
    mistakes: Sequence[Mapping[str, Any]]
    #: Its trees for some sentences, by their numbers.
    trees: dict[int, Tree] = field(default_factory=dict)


def pack_errors(
    systems: Sequence[SystemErrors], gold: Mapping[int, tuple[str, Tree]]
) -> TreebankErrors:
    """`gold` has the name and tree of every sentence that a system has a tree for."""

    def trees(number: int, truth: Tree) -> list[Tree | None]:
        """The gold tree, then each system's, without the columns that repeat gold."""
        found = (system.trees.get(number) for system in systems)
        changes = (tree and {k: v for k, v in tree.items() if v != truth[k]} for tree in found)
        return [{name: column for name, column in truth.items() if name != "form"}, *changes]

    content = {
        "systems": [
            {
                "name": system.label,
                "by": {name: _rows(frame) for name, frame in system.by.items()},
                "mistakes": _columns(system.mistakes),
            }
            for system in systems
        ],
        "trees": {number: trees(number, tree) for number, (_, tree) in gold.items()},
    }
    return TreebankErrors(
        {system.label: system.seed for system in systems},
        {number: (name, "\t".join(tree["form"])) for number, (name, tree) in gold.items()},
        pack(content),
    )


def errors_data(systems: Systems, code: str, errors: TreebankErrors) -> dict[str, Any]:
    """What the page holds for one treebank."""
    runs = systems.runs[systems.runs["treebank"] == code]
    metric, codes = systems.metrics[0], Codes([code])
    about = {}
    for label, seed in errors.seeds.items():
        score, interval = (
            systems.score(metric, label, codes),
            systems.interval(metric, label, codes),
        )
        own = [run for run in systems.records[label] if run["treebank"] == code]
        verdict = f"{label} scores {show(score).text}{show(score).suffix} {metric} on {code}"
        seeds = f"The errors of {label} are those of seed {seed}, one of {len(own)}."
        about[label] = {
            "verdict": verdict + (f" (95% interval {interval})." if interval else "."),
            "notes": [*legend([score]), *filter(None, [own[0]["variant"], own[1:] and seeds])],
        }
    found = {"sentences": errors.sentences, "packed": errors.packed}
    return {**found, "about": list(about.values()), "signature": signature(runs)}


def _rows(frame: pd.DataFrame) -> list[list[object]]:
    key, *_ = names = frame.columns.tolist()
    rows = (dict(zip(names, row, strict=True)) for row in frame.to_numpy().tolist())
    return [
        [row[key], row["gold"], *(f"{row[name]:.2f}" for name in ("precision", "recall", "f1"))]
        for row in rows
        if row["gold"] or row["system"]
    ]


def _columns(mistakes: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """The mistakes in the shape that packs best: like beside like, and small numbers."""
    kinds = sorted(mistakes, key=lambda mistake: (mistake["gold"] or "", mistake["system"] or ""))
    examples = [example for kind in kinds for example in kind["examples"]]
    return {
        **{name: [kind[name] for kind in kinds] for name in ("gold", "system", "count")},
        "shown": [len(kind["examples"]) for kind in kinds],
        "sentence": [sentence for sentence, _, _ in examples],
        "place": [place for _, place, _ in examples],
        "shift": [predicted - place for _, place, predicted in examples],
    }
