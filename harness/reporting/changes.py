"""What changed between two systems: the slices that account for most of it, with examples."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.evaluation import Evaluation
from harness.evaluation.examples import EASY_LENGTH
from harness.evaluation.slices import Slices, usual_slices
from harness.evaluation.word_table import predicted_heads, predicted_words
from harness.reporting.outputs import Outputs
from ud_reports.breakdowns import SliceChange, changes_table, largest_changes, over_seeds
from ud_reports.identity import Record
from ud_reports.significance import Contrast
from ud_reports.tables import Table

#: How many words an example shows on each side of the word in question.
CONTEXT = 7


class _Example(NamedTuple):
    #: The lower, the better it reads.
    awkwardness: float
    text: str


def what_changed(
    outputs: Outputs, contrast: Contrast, names: tuple[str, str], runs: pd.DataFrame
) -> list[Table]:
    """One table for the average over the contrast's treebanks, or none if nothing differs."""
    codes = sorted({run["treebank"] for run in contrast.a})
    # For each attribute and slice: its share of gold, and what it adds to A's score and to B's.
    sums: dict[tuple[str, str], list[float]] = defaultdict(lambda: [0.0, 0.0, 0.0])
    examples: dict[tuple[int, str, str], _Example] = {}
    for code in codes:
        shares, firsts, sliced = {}, [], []
        for side, records in enumerate((contrast.a, contrast.b)):
            seeds = sorted((run for run in records if run["treebank"] == code), key=_seed)
            each = [_usual_slices(outputs, run) for run in seeds]
            for by in dict.fromkeys(by for own in each for by in own):
                rates = over_seeds([own[by].totals(contrast.metric) if own else {} for own in each])
                size = sum(rate.gold for rate in rates.values()) or 1
                for name, rate in rates.items():
                    shares[by, name] = 100 * rate.gold / size
                    sums[by, name][1 + side] += rate.points / len(codes)
            firsts.append(seeds[0])
            sliced.append(each[0])
        for key, share in shares.items():
            sums[key][0] += share / len(codes)
        if _may_quote(firsts[0], firsts[1], contrast.metric, sliced):
            for found, example in _examples(code, sliced, contrast.metric):
                examples[found] = min(example, examples.get(found, example))

    changes = [SliceChange(by, name, *figures) for (by, name), figures in sums.items()]
    if not (largest := largest_changes(changes)):
        return []
    leader = int(largest[0].difference < 0)
    quoted = [
        f"{change.label}. {examples[found].text}"
        for change in largest
        if (found := (leader, change.by, change.name)) in examples
    ]
    return [changes_table(contrast.metric, names, changes, quoted, runs)]


def _seed(run: Record) -> tuple[bool, int]:
    return run["status"] != "ok", run["seed"]


def _usual_slices(outputs: Outputs, run: Record) -> dict[str, Slices]:
    """A failed run has none."""
    return usual_slices(outputs.evaluation(run["result"])) if run["status"] == "ok" else {}


def _may_quote(a: Record, b: Record, metric: str, sliced: Sequence[dict[str, Slices]]) -> bool:
    """Whether examples may be shown for these two runs.

    An organiser's gold trees are secret, and two seeds' folds have another order.
    """
    if not all(sliced) or a["task_metrics"] or a["result"].data["test"] != b["result"].data["test"]:
        return False
    return metric in ("LA", "UAS", "LAS", "CLAS")  # Those that an arc alone explains.


def _examples(
    code: str, sliced: Sequence[dict[str, Slices]], metric: str
) -> Iterator[tuple[tuple[int, str, str], _Example]]:
    """For each side and slice, a word that this side has right and the other wrong."""
    evaluations = [own["arc_length"].evaluation for own in sliced]
    gold = evaluations[0].gold
    lengths = np.abs(gold.lengths - EASY_LENGTH)[gold.sentence_of_word]
    for side, (own, other) in enumerate((evaluations, evaluations[::-1])):
        partners, heads = predicted_words(other), predicted_heads(other)
        # An error of parsing says more than one of segmentation.
        awkwardness = np.where(heads < 0, lengths + 1000.0, lengths)
        words = np.flatnonzero(own.correct[metric] & ~other.correct[metric])
        candidates = words[np.argsort(awkwardness[words], kind="stable")].tolist()
        for by, slices in sliced[0].items():
            values = slices.gold_values()
            # A later entry replaces an earlier one, so each slice is left with its best.
            for name, word in {values[word]: word for word in candidates[::-1]}.items():
                text = _describe(other, word, int(partners[word]), "BA"[side])
                place = gold.sentence_name(int(gold.sentence_of_word[word]))
                yield (side, by, name), _Example(awkwardness[word], f"{text} ({code}, {place})")


def _describe(wrong: Evaluation, word: int, partner: int, who: str) -> str:
    gold = wrong.gold
    forms, sentence = gold.column("form"), gold.sentence_of_word[word]
    first, end = gold.first_words[sentence : sentence + 2].tolist()
    shown = range(max(first, word - CONTEXT), min(end, word + CONTEXT + 1))
    text = [f"[{forms[place]}]" if place == word else forms[place] for place in shown]
    if shown.start > first:
        text.insert(0, "...")
    if shown.stop < end:
        text.append("...")
    arcs = []
    for side, place in ((gold, word), (wrong.system, partner)):
        head = int(side.heads[place])
        above = f' of "{side.column("form")[head]}"' if head >= 0 else ""
        arcs.append(side.column("deprel")[place] + above if place >= 0 else "no such word")
    if arcs[0] == arcs[1]:
        arcs[1] += ", but another word of that form"
    return f'In "{" ".join(text)}", gold has {arcs[0]}; {who} has {arcs[1]}'
