"""Warn about relation labels that are scored, but probably not as their author meant."""

from collections import Counter

import numpy as np

from harness.scoring.corpus import ROOT, Corpus
from harness.scoring.counts import Flags
from harness.scoring.logs import log
from ud_treebanks.relations import UNIVERSAL, universal


def merged_labels(gold: Corpus, system: Corpus) -> list[str]:
    """A note, if the official metrics cut relations of another scheme down to the same one."""
    gold_labels = set(gold.column("deprel"))
    foreign = set(map(universal, gold_labels)).difference(UNIVERSAL)
    labels = sorted(gold_labels.union(system.column("deprel")))
    for relation in sorted(foreign):
        merged = [label for label in labels if universal(label) == relation]
        if len(merged) > 1:
            return [
                f"The relations are not UD's, and the official metrics drop subtypes: {merged[0]} "
                f"and {merged[1]} both count as {relation}. Attachment scoring keeps them apart."
            ]
    return []


def warn_about_labels(gold: Corpus, system: Corpus, content_words_matter: bool) -> None:
    gold_labels = gold.column("deprel", universal)
    labels = system.column("deprel", universal)
    if content_words_matter:
        _warn(
            gold,
            gold.column("deprel", lambda deprel: universal(deprel) not in UNIVERSAL).astype(bool),
            "a relation outside UD v2, which CLAS, MLAS and BLEX leave out",
        )
    known = {*UNIVERSAL, *gold_labels}
    if any(sentence.penalty for sentence in system.sentences):
        known.add("_")  # The label in a placeholder of lenient scoring.
    _warn(
        system,
        np.array([label not in known for label in labels]),
        "a label that is not a UD relation, scored as wrong",
    )
    _warn(system, (labels == "root") & (system.heads != ROOT), "the label root, but HEAD is not 0")


def _warn(corpus: Corpus, marked: Flags, what: str) -> None:
    if not marked.any():
        return
    counts = Counter(corpus.column("deprel")[marked])
    listed = ", ".join(f"{label!r} on {count}" for label, count in counts.most_common(5))
    place = corpus.word_place(int(marked.argmax()))
    # Warnings are summed up by their format string, so the kind is part of it.
    log.warning(f"%s: {what} (%s of %d words)", place, listed, len(marked))
