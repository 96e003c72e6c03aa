"""The stopping rules: how an epoch is scored on held-out data, and when training has stalled."""

from conllu import Token, TokenList

from harness.annotation import annotate, predict
from harness.contract import EpochStage, Learner
from harness.scoring import score
from ud_treebanks.relations import universal
from ud_treebanks.sentences import blank, copy, features, words
from ud_treebanks.text import raw_text


def has_stalled(stage: EpochStage, epoch: int, best: int) -> bool:
    return epoch >= max(stage.min_epochs, best + stage.patience)


class DevSet:
    """Held-out sentences, scored on gold tokens and the same way under any `--scoring`."""

    def __init__(self, stage: EpochStage, gold: list[TokenList], seed: int) -> None:
        self.stage, self.metric, self.columns, self.gold = stage, stage.metric, stage.writes, gold
        given = set(stage.reads) - set(stage.writes)
        self.input = [copy(s) if self.metric == "loss" else blank(s, given) for s in gold]
        stage.add_noise(self.input, seed)

    def score(self, learner: Learner) -> float:
        sentences = [copy(sentence) for sentence in self.input]
        if self.metric == "loss":
            return float(learner.loss(sentences))
        if self.metric == "segmentation":
            return self._segmentation(learner)
        predicted = predict(learner, sentences, self.columns)
        columns = {"UAS": ("head",), "LAS": ("head", "deprel")}.get(self.metric, self.columns)
        # A word is judged on what is annotated of it.
        right = [
            all(self._answer(gold, column) == self._answer(word, column) for column in known)
            for pair in zip(self.gold, predicted, strict=True)
            for gold, word in zip(*map(words, pair), strict=True)
            if (known := [column for column in columns if gold[column] is not None])
        ]
        return 100 * sum(right) / max(1, len(right))

    def better(self, score: float, than: float | None) -> bool:
        return than is None or (score < than if self.metric == "loss" else score > than)

    def _segmentation(self, learner: Learner) -> float:
        predicted = annotate(self.stage, learner, raw_text(self.gold), ())
        scores = score(_flat(self.gold), _flat(predicted))
        return (scores["Words"].f1 + scores["Sentences"].f1) / 2

    def _answer(self, word: Token, column: str) -> object:
        if column == "deprel" and self.metric == "LAS":
            return universal(word[column])
        return sorted(features(word)) if column == "feats" else word[column]


def _flat(sentences: list[TokenList]) -> list[TokenList]:
    """The segmentation alone, under a stand-in tree, since the scorer takes only trees."""
    bare = [blank(sentence) for sentence in sentences]
    for word in (word for sentence in bare for word in words(sentence)):
        word["head"] = int(word["id"] > 1)
    return bare
