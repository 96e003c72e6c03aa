"""Batches by the word, a warm-up, and a rate of its own for a fine-tuned encoder."""

import random
from functools import cached_property

import torch
from conllu import TokenList

from ud_systems.biaffine import Biaffine
from ud_systems.biaffine.network import BiaffineNetwork
from ud_systems.neural.learner import NeuralLearner
from ud_systems.neural.network import Batch


class BiaffineLearner(NeuralLearner):
    stage: Biaffine
    network: BiaffineNetwork

    @cached_property
    def optimizer(self) -> torch.optim.Optimizer:
        encoder = self.network.reader.encoder
        tuned = list(encoder.parameters()) if encoder else []
        pretrained = set(tuned)
        own = [parameter for parameter in self.parameters if parameter not in pretrained]
        groups = [{"params": own}, {"params": tuned}]
        betas, decay = (0.9, self.stage.beta2), self.stage.weight_decay
        return torch.optim.AdamW(groups, betas=betas, weight_decay=decay, fused=True)

    def train_epoch(self, train: list[TokenList], epoch: int) -> float:
        self.decayed = self.stage.decay ** (epoch - 1)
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
