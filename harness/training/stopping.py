"""The stopping rules: how an epoch is scored on held-out data, and when training has stalled."""

import numpy as np
from conllu import TokenList

from harness.annotation import annotate, predict
from harness.contract import EpochStage, Learner
from harness.evaluation import Evaluation, Rules
from harness.evaluation.alignment import Alignment, align
from harness.evaluation.reading import from_sentences
from ud_treebanks.relations import universal
from ud_treebanks.sentences import blank, copy, words
from ud_treebanks.text import raw_text


def has_stalled(stage: EpochStage, epoch: int, best: int) -> bool:
    return epoch >= max(stage.min_epochs, best + stage.patience)


class DevSet:
    """Held-out sentences, scored on gold tokens and the same way under any `--scoring`."""

    def __init__(
        self, stage: EpochStage, gold: list[TokenList], seed: int, treebank: str = ""
    ) -> None:
        """`treebank` is the one that they come from, under joint training."""
        self.treebank = treebank
        self.stage, self.metric, self.columns, self.gold = stage, stage.metric, stage.writes, gold
        given = set(stage.reads) - set(stage.writes)
        self.input = [copy(s) if self.metric == "loss" else blank(s, given) for s in gold]
        stage.add_noise(self.input, seed)

    def score(self, learner: Learner) -> float:
        if self.treebank:
            learner.use_treebank(self.treebank)
        sentences = [copy(sentence) for sentence in self.input]
        if self.metric == "loss":
            return float(learner.loss(sentences))
        if not self.gold:
            return 0.0
        if self.metric == "segmentation":
            return self._segmentation(learner)
        predicted = predict(learner, sentences, self.columns)
        gold, system = (
            from_sentences(side, "dev", parsed=False) for side in (self.gold, predicted)
        )
        alignment = Alignment(gold, system, np.arange(gold.words))
        columns = {"UAS": ("head",), "LAS": ("head", "deprel")}.get(self.metric, self.columns)
        reductions = {"feats": _sorted_features} | (
            {"deprel": universal} if self.metric == "LAS" else {}
        )
        # A word is judged on what is annotated of it. Both arrays are [columns, words].
        gold_words = [word for sentence in self.gold for word in words(sentence)]
        known = np.array([[word[column] is not None for word in gold_words] for column in columns])
        agrees = np.array([alignment.agrees(column, reductions.get(column)) for column in columns])
        judged = known.any(axis=0)
        right = judged & (agrees | ~known).all(axis=0)
        return 100 * int(right.sum()) / max(1, int(judged.sum()))

    def better(self, score: float, than: float | None) -> bool:
        return than is None or (score < than if self.metric == "loss" else score > than)

    def _segmentation(self, learner: Learner) -> float:
        predicted = annotate(self.stage, learner, raw_text(self.gold), ())
        gold = from_sentences(self.gold, "gold", parsed=False)
        system = from_sentences(predicted, "system", parsed=False)
        scores = Evaluation(align(gold, system, "conll18"), Rules()).scores
        return (scores["Words"].f1 + scores["Sentences"].f1) / 2


def _sorted_features(feats: str) -> str:
    return "|".join(sorted(feats.split("|")))
