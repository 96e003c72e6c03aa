"""Every system's errors on one treebank, with the sentences that show them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ud_reports.breakdowns import CHANGES_NOTE, OTHER_SLICES, RELATIONS, Rates, heading
from ud_reports.page.packing import pack
from ud_reports.page.systems import Codes, Systems, TreebankErrors
from ud_reports.runs import signature
from ud_reports.tables import legend, show

#: A list for each of form, upos, head, deprel and correct.
Tree = Mapping[str, list[Any]]


@dataclass(frozen=True)
class SystemErrors:
    """The analysis of one system. All but `by` is of one seed."""

    label: str
    seed: int
    #: Each has the `count` of a `gold` label taken for a `system` label, and `examples`: the
    #: number of a sentence, and the word's places in its gold and predicted trees.
    mistakes: Sequence[Mapping[str, Any]]
    #: Its trees for some sentences, by their numbers.
    trees: dict[int, Tree] = field(default_factory=dict)
    #: For the sentences on which systems differ most, 1 for each gold word that it has right.
    right: dict[int, list[int]] = field(default_factory=dict)
    #: LAS over all its seeds, by attribute and slice.
    by: dict[str, Mapping[str, Rates]] = field(default_factory=dict)


def pack_errors(
    systems: Sequence[SystemErrors],
    gold: Mapping[int, tuple[str, Tree]],
    slices: Mapping[int, Mapping[str, list[str]]],
) -> TreebankErrors:
    """`gold` has the name and tree of every sentence that a system has a tree for.

    `slices` has, for those on which systems differ most, each gold word's slice by attribute.
    """

    def trees(number: int, truth: Tree) -> list[Tree | None]:
        """The gold tree, then each system's, without the columns that repeat gold."""
        found = (system.trees.get(number) for system in systems)
        changes = (tree and {k: v for k, v in tree.items() if v != truth[k]} for tree in found)
        return [{name: column for name, column in truth.items() if name != "form"}, *changes]

    content = {
        "systems": [
            {
                "name": system.label,
                "by": {heading(by): _rows(rates) for by, rates in system.by.items()},
                "right": system.right,
                "mistakes": _columns(system.mistakes),
            }
            for system in systems
        ],
        "slices": {
            n: {heading(by): names for by, names in own.items()} for n, own in slices.items()
        },
        "changes": {"relations": RELATIONS, "others": OTHER_SLICES, "note": CHANGES_NOTE},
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
        seeds = (
            f"The slices of {label} are means over {len(own)} seeds. "
            f"Its errors and examples are those of seed {seed}."
        )
        about[label] = {
            "verdict": verdict + (f" (95% interval {interval})." if interval else "."),
            "notes": [*legend([score]), *filter(None, [own[0]["variant"], own[1:] and seeds])],
        }
    found = {"sentences": errors.sentences, "packed": errors.packed}
    return {**found, "about": list(about.values()), "signature": signature(runs)}


def _rows(slices: Mapping[str, Rates]) -> list[list[object]]:
    """Each has the slice, its gold words, precision, recall, F1 and points."""
    return [
        [
            name,
            rates.gold,
            *(f"{score.value:.2f}" for score in (rates.precision, rates.recall, rates.f1)),
            round(rates.points, 6),
        ]
        for name, rates in slices.items()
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
