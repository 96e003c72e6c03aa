"""An `Evaluation` as a DataFrame, with a row for each gold word."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from harness.evaluation.attributes import ATTRIBUTES, NO_YES, NONE, WITHOUT_KEY, SliceOptions, pairs
from harness.evaluation.columns import ROOT
from harness.evaluation.counts import Ints, Scores
from harness.evaluation.words import Evaluation

if TYPE_CHECKING:
    from pandas import DataFrame


class ScoresWithWords(Scores):
    """Scores that keep the words from which they were summed."""

    def __init__(self, evaluation: Evaluation, training_forms: frozenset[str] | None) -> None:
        vars(self).update(vars(evaluation.scores))
        self._evaluation, self._training_forms = evaluation, training_forms

    @cached_property
    def words(self) -> "DataFrame":
        return word_table(self._evaluation, self._training_forms)


def word_table(evaluation: Evaluation, training_forms: frozenset[str] | None) -> "DataFrame":
    import pandas as pd  # Scoring need not wait for it.

    gold, system = evaluation.gold, evaluation.system
    sent_ids = [gold.metadata(sentence).get("sent_id") for sentence in range(gold.sentences)]
    table: dict[str, Any] = {
        "sentence": gold.sentence_of_word + 1,
        "sent_id": np.array(sent_ids, object)[gold.sentence_of_word],
        "id": gold.ids,
        **{name: gold.column(name).strings() for name in ("form", "lemma", "upos", "feats")},
        "head": np.append(gold.ids, 0)[gold.heads],
        "deprel": gold.column("deprel").strings(),
    }
    partners = predicted_words(evaluation)
    for name in ("lemma", "upos", "feats", "head", "deprel"):
        if name == "head":
            heads = predicted_heads(evaluation)
            table["system_head"] = pd.arrays.IntegerArray(heads, mask=heads < 0)
        else:
            table[f"system_{name}"] = np.append(system.column(name).strings(), [None])[partners]
    marks = system.column("misc").map(lambda misc: pairs(misc).get("Confidence", ""))
    confidences = np.asarray(pd.to_numeric(marks.values, errors="coerce"), float)[marks.codes]
    table["confidence"] = np.append(confidences, np.nan)[partners]
    table |= evaluation.correct

    options = SliceOptions(evaluation.rules.scoring, training_forms=training_forms)
    for name in WITHOUT_KEY:
        if name in table:
            continue
        attribute = ATTRIBUTES[name]
        values = attribute.of_gold(gold, options)
        if name == "feature":
            values = values.map(lambda feats: "|".join(pairs(feats)) or NONE)
        table[name] = np.where(values.flags(NONE.__eq__), np.array(None), values.strings())
        if attribute.order not in ((), NO_YES):  # Bins do not sort by their names.
            table[name] = pd.Categorical(table[name], list(attribute.order), ordered=True)
    return pd.DataFrame(table)


def predicted_words(evaluation: Evaluation) -> Ints:
    """[gold words]: each one's partner, or -1. A word of a placeholder tree is no partner."""
    partners = np.maximum(evaluation.alignment.partners, -1)
    partners[evaluation.system.is_given_up[partners]] = -1
    if evaluation.penalties:
        partners[evaluation.penalties.broken[evaluation.gold.sentence_of_word] > 0] = -1
    return partners


def predicted_heads(evaluation: Evaluation) -> Ints:
    """[gold words]: the gold id of its partner's head, or -1 if the sentence has no such word."""
    gold, partners = evaluation.gold, predicted_words(evaluation)
    heads = evaluation.alignment.as_gold(evaluation.system.heads[partners])
    words = np.maximum(heads, 0)
    is_here = (heads >= 0) & (gold.sentence_of_word[words] == gold.sentence_of_word)
    ids = np.where(is_here, gold.ids[words], -1)
    ids[heads == ROOT] = 0
    ids[partners < 0] = -1
    return ids
