"""Training the biaffine network in batches by the word, predicting with it, and calibrating it."""

import random
from collections import defaultdict
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path

import torch
from conllu import Token, TokenList
from torch import Tensor

from harness.contract import Learner
from ud_systems.biaffine import Biaffine
from ud_systems.biaffine.agreement import Agreement
from ud_systems.biaffine.annotated import set_probabilities
from ud_systems.biaffine.confidence import Calibration
from ud_systems.biaffine.decoding import Decoder
from ud_systems.biaffine.ensemble import Ensemble, Scorer
from ud_systems.biaffine.tokens import forms_from_tokens
from ud_systems.biaffine.treebanks import TreebankEmbedding, treebanks_on_words
from ud_systems.encoder.vectors import TunedEncoder
from ud_systems.neural.learner import NeuralLearner, prediction_batches
from ud_systems.neural.network import Batch
from ud_treebanks.relations import universal
from ud_treebanks.sentences import blank, words


class BiaffineLearner(NeuralLearner):
    stage: Biaffine
    network: Scorer
    calibration = Calibration({})

    def build(self) -> Scorer:
        if self.stage.members > 1:
            return Ensemble(self.stage, self.symbols, self.context)
        return self.stage.network(self.symbols, self.context)

    def restore(self, folder: Path) -> None:
        super().restore(folder)
        self.calibration = Calibration.load(folder)
        self.calibrated = bool(self.calibration.weights)

    def use_treebank(self, treebank: str) -> None:
        for module in self.network.modules():
            if isinstance(module, TreebankEmbedding):
                module.default = treebank

    def predict(self, sentences: list[TokenList]) -> list[TokenList]:
        return self._annotate(sentences, None)

    def fill_gaps(self, sentences: list[TokenList]) -> list[TokenList] | None:
        # A model of an earlier release does not know which values agree.
        return self._annotate(sentences, self.agreement) if "agreeing" in self.symbols else None

    def probabilities(self, sentences: list[TokenList]) -> list[list[float]]:
        with self.predicting(), self._readable(sentences):
            for batch in prediction_batches(sentences):
                set_probabilities(self.network, batch)
        return [[word.pop("probability") for word in words(sentence)] for sentence in sentences]

    @cached_property
    def agreement(self) -> Agreement:
        return Agreement(self.symbols)

    def _annotate(self, sentences: list[TokenList], agreement: Agreement | None) -> list[TokenList]:
        for some, evidence in self.decode(sentences, agreement):
            for name, features in evidence.items():
                for word, confidence in zip(some, self.calibration(name, features), strict=True):
                    word[name] = confidence
        return sentences

    def decode(
        self, sentences: list[TokenList], agreement: Agreement | None = None
    ) -> list[tuple[list[Token], dict[str, Tensor]]]:
        """Annotate the words, and give each batch of them with the evidence for its confidences."""
        with self.predicting(), self._readable(sentences):
            batches = prediction_batches(sentences)
            decoders = (Decoder(self.network, batch, agreement) for batch in batches)
            return [(decoder.words, decoder.run()) for decoder in decoders]

    def _readable(self, sentences: list[TokenList]) -> AbstractContextManager[None]:
        return forms_from_tokens(sentences if self.stage.read_tokens else [])

    @cached_property
    def optimizer(self) -> torch.optim.Optimizer:
        encoders = [m for m in self.network.modules() if isinstance(m, TunedEncoder)]
        tuned = [parameter for encoder in encoders for parameter in encoder.parameters()]
        pretrained = set(tuned)
        own = [parameter for parameter in self.parameters if parameter not in pretrained]
        groups = [{"params": own}, {"params": tuned}]
        betas, decay = (0.9, self.stage.beta2), self.stage.weight_decay
        return torch.optim.AdamW(groups, betas=betas, weight_decay=decay, fused=True)

    def train_epoch(self, train: list[TokenList], epoch: int) -> float:
        self.decayed = self.stage.decay ** (epoch - 1)
        with self._readable(train), treebanks_on_words(train):
            return super().train_epoch(train, epoch)

    def training_batches(self, train: list[TokenList], rng: random.Random) -> list[Batch]:
        batches: list[Batch] = []
        room = 0
        for sentence in self.roughly_by_length(train, rng):
            if len(sentence) > room or len(batches[-1]) == self.stage.batch_size:
                batches.append([])
                room = self.stage.batch_words
            batches[-1].append(sentence)
            room -= len(sentence)
        rng.shuffle(batches)
        return batches

    def update(self) -> None:
        share = self.decayed * min(1, (self.steps + 1) / (self.stage.warm_up + 1))
        own, tuned = self.optimizer.param_groups
        own["lr"] = share * self.stage.learning_rate
        tuned["lr"] = share * self.stage.encoder_learning_rate
        super().update()


def calibrate(held_out: Iterable[tuple[Learner, list[TokenList]]]) -> Calibration:
    rows: dict[str, list[Tensor]] = defaultdict(list)
    right: dict[str, list[bool]] = defaultdict(list)
    for learner, gold in held_out:
        assert isinstance(learner, BiaffineLearner)
        predicted = [blank(sentence) for sentence in gold]
        answers = {
            id(word): answer
            for pair in zip(predicted, gold, strict=True)
            for word, answer in zip(*map(words, pair), strict=True)
        }
        for some, evidence in learner.decode(predicted):
            for row, word in enumerate(some):
                for name, outcome in _outcomes(word, answers[id(word)]).items():
                    rows[name].append(evidence[name][row])
                    right[name].append(outcome)
    calibration = Calibration({})
    for name in rows:
        calibration.fit(name, torch.stack(rows[name]), right[name])
    return calibration


def _outcomes(word: Token, gold: Token) -> dict[str, bool]:
    """Whether what each confidence is about is right, where that is annotated."""
    outcomes = {}
    if gold["head"] is not None and gold["deprel"] is not None:
        same_relation = universal(word["deprel"]) == universal(gold["deprel"])
        outcomes["confidence"] = same_relation and word["head"] == gold["head"]
    if gold["upos"] is not None:
        outcomes["tag_confidence"] = word["upos"] == gold["upos"]
    return outcomes
