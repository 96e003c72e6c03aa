"""The parsers' lexical input, and the extra loss that teaches it morphology."""

from conllu import Token
from torch import Tensor, nn

from harness.contract import HarnessError, Model
from ud_systems.lm.network import LanguageLearner
from ud_systems.neural import Symbols
from ud_systems.neural.dropout import Dropout
from ud_systems.neural.network import Batch, indices
from ud_systems.neural.vectors import WordVectors
from ud_systems.neural.vocabulary import Vocabulary
from ud_systems.transition import TransitionParser
from ud_treebanks.relations import universal
from ud_treebanks.sentences import features


class LexicalInput(nn.Module):
    """One vector per word, from a frozen source or from a language model that keeps learning."""

    def __init__(self, stage: TransitionParser, source: Model) -> None:
        super().__init__()
        if not isinstance(source, WordVectors):
            raise HarnessError('the stage "lm" must be a language model or an encoder')
        self.stage, self.source, self.size = stage, source, source.size
        self.reader = None
        if stage.tune_lm:
            if not isinstance(source, LanguageLearner):
                raise HarnessError('tune_lm needs a language model as the stage "lm"')
            self.reader = source.network.reader

    def forward(self, batch: Batch) -> Tensor:
        if self.reader is None:
            return self.source.vectors(batch, keep=self.training)
        rates = (self.stage.lm_dropout, self.stage.word_dropout) if self.training else ()
        vectors: Tensor = self.reader(batch, *rates)
        return vectors


class TagLoss(nn.Module):
    """Predicts each word's UPOS, relation and features from its lexical vector alone."""

    def __init__(self, size: int, symbols: Symbols) -> None:
        super().__init__()
        self.vocabularies = [
            Vocabulary(symbols[kind]) for kind in ("upos", "relations", "features")
        ]
        self.dropout = Dropout(0.3)
        self.output = nn.Linear(size, sum(map(len, self.vocabularies)))

    def forward(self, vectors: Tensor, words: list[Token]) -> Tensor:
        tags, relations, known = self.vocabularies
        logits = self.output(self.dropout(vectors)).split(list(map(len, self.vocabularies)), dim=1)
        classes = (
            tags.encode(word["upos"] for word in words),
            relations.encode(universal(word["deprel"]) for word in words),
        )
        present = feature_matrix(words, known, vectors)
        loss = nn.functional.binary_cross_entropy_with_logits(logits[2], present, reduction="sum")
        for scores, gold in zip(logits[:2], classes, strict=True):
            loss = loss + nn.functional.cross_entropy(
                scores, indices(gold, scores), reduction="sum"
            )
        return loss


def feature_matrix(words: list[Token], known: Vocabulary, like: Tensor) -> Tensor:
    """(words, features): 1 where a word has a known feature."""
    cells = [(i, known[f]) for i, word in enumerate(words) for f in features(word) if f in known]
    matrix = like.new_zeros(len(words), len(known))
    matrix[indices(cells, like).view(-1, 2).unbind(1)] = 1
    return matrix
