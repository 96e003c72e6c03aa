"""What each metric takes to be correct."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from harness.evaluation.alignment import UNALIGNED, Alignment, same_spans
from harness.evaluation.columns import Columns
from harness.evaluation.counts import Flags, Ints
from harness.evaluation.enhanced import without_subtypes
from ud_treebanks.conditions import ENHANCED, Scoring
from ud_treebanks.relations import UNIVERSAL, universal

FUNCTION_RELATIONS = frozenset({"aux", "case", "cc", "clf", "cop", "det", "mark"})
CONTENT_RELATIONS = frozenset(UNIVERSAL) - FUNCTION_RELATIONS - {"punct"}
#: The metrics that count only the words with a content relation.
CONTENT_METRICS = ("CLAS", "MLAS", "BLEX")
UNIVERSAL_FEATURES = frozenset({
    "Abbr", "Animacy", "Aspect", "Case", "Definite", "Degree", "Evident", "Foreign", "Gender",
    "Mood", "NumType", "Number", "Person", "Polarity", "Polite", "Poss", "PronType", "Reflex",
    "Tense", "VerbForm", "Voice",
})  # fmt: skip


def correct_words(alignment: Alignment, scoring: Scoring) -> dict[str, Flags]:
    """For each metric that counts words, [gold words]: whether each is correct."""
    head = alignment.agrees("head")
    if scoring == "attachment":
        label = alignment.agrees("deprel")
        return {"LA": label, "UAS": head, "LAS": label & head}
    aligned = alignment.partners >= 0
    upos, xpos = alignment.agrees("upos"), alignment.agrees("xpos")
    feats = alignment.agrees("feats", _universal_features)
    any_lemma = alignment.gold.column("lemma").flags("_".__eq__)
    lemma = alignment.agrees("lemma") | (any_lemma & aligned)
    labelled = head & alignment.agrees("deprel", universal)
    content = has_relation(alignment.gold, CONTENT_RELATIONS)
    morphology = labelled & upos & feats
    return {
        "Words": aligned,
        "UPOS": upos,
        "XPOS": xpos,
        "UFeats": feats,
        "AllTags": upos & xpos & feats,
        "Lemmas": lemma,
        "UAS": head,
        "LAS": labelled,
        "CLAS": content & labelled,
        "MLAS": content & morphology & _same_function_words(alignment, morphology),
        "BLEX": content & labelled & lemma,
    }


def has_relation(side: Columns, relations: frozenset[str]) -> Flags:
    return side.column("deprel", universal).flags(relations.__contains__)


def _universal_features(feats: str) -> str:
    kept = [item for item in feats.split("|") if item.partition("=")[0] in UNIVERSAL_FEATURES]
    return "|".join(sorted(kept))


def _same_function_words(alignment: Alignment, right: Flags) -> Flags:
    """[gold words]: whether an aligned word has the same function words attached as its partner.

    `right` marks the gold words with the right head, relation, UPOS and features. Alignment keeps
    the order of words, so two lists of children are equal when every child on both sides is right.
    """
    gold, system = alignment.gold, alignment.system
    missed = has_relation(gold, FUNCTION_RELATIONS) & ~right
    spurious = has_relation(system, FUNCTION_RELATIONS)
    spurious[alignment.partners[right]] = False
    heads = np.append(gold.heads[missed], alignment.as_gold(system.heads[spurious]))
    same = np.ones(gold.words, bool)
    same[heads[heads >= 0]] = False
    return same


def word_counts(alignment: Alignment, correct: dict[str, Flags]) -> dict[str, Ints]:
    """For each metric that counts words, [gold sentences, 3]."""
    gold, home = alignment.gold, alignment.home

    def in_gold(flags: Flags) -> Ints:
        return np.add.reduceat(flags, gold.first_words[:-1], dtype=np.int64)

    all_words = gold.lengths, np.bincount(home, minlength=gold.sentences)
    content_words = (
        in_gold(has_relation(gold, CONTENT_RELATIONS)),
        np.bincount(home[has_relation(alignment.system, CONTENT_RELATIONS)], None, gold.sentences),
    )
    return {
        metric: np.stack(
            [in_gold(flags), *(content_words if metric in CONTENT_METRICS else all_words)], axis=1
        )
        for metric, flags in correct.items()
    }


def span_counts(alignment: Alignment) -> dict[str, Ints]:
    """Tokens and Sentences, each [gold sentences, 3]."""
    gold, system = alignment.gold, alignment.system

    def counts(gold_bounds: Ints, system_bounds: Ints, first_words: Ints) -> Ints:
        correct, places = same_spans(gold_bounds, system_bounds)
        correct[correct] = ~system.is_given_up[first_words[places[correct]]]
        starts = gold_bounds[:-1][correct], gold_bounds[:-1], system_bounds[:-1]
        # A span counts under the gold sentence in which it starts.
        before = [np.searchsorted(spans, gold.sentence_bounds) for spans in starts]
        return np.asarray(np.diff(np.stack(before, axis=1), axis=0), np.int64)

    return {
        "Tokens": counts(gold.token_bounds, system.token_bounds, system.token_words),
        "Sentences": counts(gold.sentence_bounds, system.sentence_bounds, system.first_words),
    }


def correct_edges(alignment: Alignment, metric: str) -> Ints:
    """The gold dependent of each edge that is correct by ELAS or EULAS."""
    gold, system = alignment.gold.graph, alignment.system.graph
    reduce: Callable[[str], str] = without_subtypes if metric == "EULAS" else str
    gold_labels, labels = (graph.labels.map(reduce).strings() for graph in (gold, system))
    given_up = alignment.system.is_given_up[system.words]
    words = np.where(given_up, UNALIGNED, alignment.as_gold(system.words)).tolist()
    heads = alignment.as_gold(system.heads).tolist()
    wanted = Counter(zip(gold.words.tolist(), gold.heads.tolist(), gold_labels, strict=True))
    found = Counter(zip(words, heads, labels, strict=True))
    # Edges are matched one to one, or many subtypes of one relation would each earn EULAS.
    return np.array([word for word, _, _ in (wanted & found).elements()], np.int64)


def system_edges(system: Columns) -> Ints:
    """The dependent of each edge that the system is charged for."""
    # Each word that was given up on costs an edge, or giving up would raise precision.
    words = system.graph.words
    return np.append(words, np.setdiff1d(np.flatnonzero(system.is_given_up), words))


def edge_counts(alignment: Alignment) -> dict[str, Ints]:
    """ELAS and EULAS, each [gold sentences, 3]."""
    gold = alignment.gold
    return {
        metric: tally(
            gold.sentences,
            gold.sentence_of_word[correct_edges(alignment, metric)],
            gold.sentence_of_word[gold.graph.words],
            alignment.home[system_edges(alignment.system)],
        )
        for metric in ENHANCED
    }


def tally(groups: int, correct: Ints, gold: Ints, system: Ints) -> Ints:
    """[groups, 3], from the group of every correct, gold and system item."""
    return np.stack([np.bincount(items, minlength=groups) for items in (correct, gold, system)], 1)
