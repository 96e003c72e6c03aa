"""Warn about relation labels that are scored, but probably not as their author meant."""

import logging
from collections import Counter

import numpy as np

from harness.scoring.corpus import ROOT, Corpus
from harness.scoring.counts import Flags
from ud_treebanks.relations import UNIVERSAL, universal

log = logging.getLogger(__name__)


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
    log.warning("%s: %s (%s of %d words)", place, what, listed, len(marked))
