"""Warn about relation labels that are scored, but probably not as their author meant."""

from collections import Counter

from harness.evaluation.columns import ROOT, Columns
from harness.evaluation.counts import Flags
from harness.evaluation.logs import log
from ud_treebanks.conditions import Scoring
from ud_treebanks.relations import UNIVERSAL, universal


def merged_labels(gold: Columns, system: Columns) -> list[str]:
    """A note, if the official metrics cut relations of another scheme down to the same one."""
    gold_labels = set(gold.column("deprel").distinct())
    foreign = set(map(universal, gold_labels)).difference(UNIVERSAL)
    labels = sorted(gold_labels.union(system.column("deprel").distinct()))
    for relation in sorted(foreign):
        merged = [label for label in labels if universal(label) == relation]
        if len(merged) > 1:
            return [
                f"The relations are not UD's, and the official metrics drop subtypes: {merged[0]} "
                f"and {merged[1]} both count as {relation}. Attachment scoring keeps them apart."
            ]
    return []


def warn_about_labels(gold: Columns, system: Columns, scoring: Scoring, repaired: bool) -> None:
    gold_labels, labels = gold.column("deprel", universal), system.column("deprel", universal)
    if scoring == "conll18":
        foreign = gold_labels.flags(lambda label: label not in UNIVERSAL)
        _warn(gold, foreign, "a relation outside UD v2, which CLAS, MLAS and BLEX leave out")
    known = {*UNIVERSAL, *gold_labels.distinct()}
    if repaired:
        known.add("_")  # The label in a placeholder of lenient scoring.
    unknown = ~labels.flags(known.__contains__)
    _warn(system, unknown, "a label that is not a UD relation, scored as wrong")
    false_roots = labels.flags("root".__eq__) & (system.heads != ROOT)
    _warn(system, false_roots, "the label root, but HEAD is not 0")


def _warn(side: Columns, marked: Flags, what: str) -> None:
    if not marked.any():
        return
    counts = Counter(side.column("deprel").take(marked).strings())
    listed = ", ".join(f"{label!r} on {count}" for label, count in counts.most_common(5))
    place = side.word_place(int(marked.argmax()))
    # Warnings are summed up by their format string, so the kind is part of it.
    log.warning(f"%s: {what} (%s of %d words)", place, listed, len(marked))
