"""The language model's reader, its softmax, and its service to the parsers."""

import torch
from torch import Tensor, nn

from harness.contract import Context
from ud_systems.lm import LanguageModel
from ud_systems.neural import Symbols
from ud_systems.neural.forest import Forest, ForestLSTM, trie
from ud_systems.neural.learner import NeuralLearner
from ud_systems.neural.network import Batch, Network, gather, indices, initialise
from ud_systems.neural.vectors import WordVectors
from ud_systems.neural.vocabulary import Vocabulary

MAX_CHARACTERS = 32
WORD_START, WORD_END, SENTENCE_START, SENTENCE_END = "<w>", "</w>", "<s>", "</s>"


class ContextReader(nn.Module):
    """Each word as [its spelling; the words before it; the words after it]."""

    def __init__(self, stage: LanguageModel, characters: list[str]) -> None:
        super().__init__()
        markers = [WORD_START, WORD_END, SENTENCE_START, SENTENCE_END]
        self.characters = Vocabulary([*markers, *characters])
        self.word_size = stage.word_size
        self.size = stage.word_size + 2 * stage.context_size
        self.embedding = nn.Embedding(len(self.characters), stage.character_size)
        self.speller = ForestLSTM(stage.character_size, stage.word_size, forget_bias=1)
        self.forwards = ForestLSTM(stage.word_size, stage.context_size, forget_bias=1)
        self.backwards = ForestLSTM(stage.word_size, stage.context_size, forget_bias=1)

    def forward(self, batch: Batch, dropout: float = 0, word_dropout: float = 0) -> Tensor:
        forms = [word["form"][:MAX_CHARACTERS] for sentence in batch for word in sentence]
        letters, ends = trie(
            self.characters.encode([WORD_START, *spelling, WORD_END])
            for spelling in [*forms, [SENTENCE_START], [SENTENCE_END]]
        )
        spelled = gather(self.speller(self.speller.input(self.embedding.weight), letters)[0], ends)
        spelled = nn.functional.dropout1d(spelled, word_dropout)  # (words + 2, word size)

        # Each chain starts on a sentence marker, so a word's context leaves the word out.
        rightwards, leftwards, left_states, start = Forest(), Forest(), [], 0
        for sentence in batch:
            end = start + len(sentence)
            rightwards.chain([len(forms), *range(start, end - 1)])
            left_states += leftwards.chain([len(forms) + 1, *range(end - 1, start, -1)])[::-1]
            start = end
        before, after = (
            lstm(lstm.input(nn.functional.dropout(spelled, dropout)), forest)[0]
            for lstm, forest in ((self.forwards, rightwards), (self.backwards, leftwards))
        )
        return torch.cat([spelled[:-2], before[1:], gather(after, left_states)], dim=1)


class LanguageNetwork(Network):
    def __init__(self, stage: LanguageModel, symbols: Symbols) -> None:
        super().__init__()
        self.forms = Vocabulary(symbols["forms"])
        self.reader = ContextReader(stage, symbols["characters"])
        self.output = nn.Linear(2 * stage.context_size, len(self.forms))
        nn.init.zeros_(self.output.bias)
        initialise(self, stage.initialisation)

    def loss(self, batch: Batch) -> Tensor:
        logits = self.output(self.reader(batch)[:, self.reader.word_size :])
        forms = self.forms.encode(word["form"] for sentence in batch for word in sentence)
        return nn.functional.cross_entropy(logits, indices(forms, logits))


class LanguageLearner(NeuralLearner, WordVectors):
    network: LanguageNetwork

    def __init__(self, stage: LanguageModel, symbols: Symbols, context: Context) -> None:
        super().__init__(stage, symbols, context)
        self._kept: dict[tuple[str, ...], Tensor] = {}

    @property
    def size(self) -> int:
        return self.network.reader.size

    def vectors(self, batch: Batch, keep: bool) -> Tensor:
        known = self._kept if keep else {}
        keys = [tuple(word["form"] for word in sentence) for sentence in batch]
        if any(key not in known for key in keys):
            with self.predicting():
                # Half precision keeps a million words under 2 GB.
                vectors = self.network.reader(batch).half().cpu()
            known.update(zip(keys, vectors.split([len(key) for key in keys]), strict=True))
        return torch.cat([known[key].float() for key in keys]).to(self.context.device)
