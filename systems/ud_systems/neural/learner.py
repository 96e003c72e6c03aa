"""The training step, batching, weight averaging and storage of any `Network`."""

import json
import math
import random
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import torch
from conllu import TokenList
from safetensors.torch import load_file, save_file
from torch import Tensor

from harness.contract import Context, HarnessError, Learner
from ud_systems.neural import NeuralStage, Symbols
from ud_systems.neural.network import Batch, Network
from ud_treebanks.sentences import words

SYMBOLS_FILE = "symbols.json"
WEIGHTS_FILE = "weights.safetensors"
TRAINING_FILE = "training.safetensors"

PREDICTION_BATCH_WORDS = 4000
# Polynomial-decay averaging (Shamir and Zhang 2013): step t weighs about t ** AVERAGING_POWER.
# The window then grows with the run, so one setting suits every size of treebank.
AVERAGING_POWER = 6
AVERAGING_INTERVAL = 4


def read_symbols(folder: Path) -> Symbols:
    symbols: Symbols = json.loads((folder / SYMBOLS_FILE).read_bytes())
    return symbols


def prediction_batches(sentences: list[TokenList]) -> Iterator[Batch]:
    """Large batches of sentences of similar length."""
    batch: Batch = []
    for sentence in sorted(map(words, sentences), key=len):
        if batch and (len(batch) + 1) * len(sentence) > PREDICTION_BATCH_WORDS:
            yield batch
            batch = []
        batch.append(sentence)
    if batch:
        yield batch


class NeuralLearner(Learner):
    def __init__(self, stage: NeuralStage, symbols: Symbols, context: Context) -> None:
        self.stage, self.symbols, self.context = stage, symbols, context
        torch.manual_seed(context.seed)
        self.network = self.build().to(context.device).eval()
        self.parameters = [p for p in self.network.parameters() if p.requires_grad]
        self.average: list[Tensor] = []
        self.steps = 0

    def build(self) -> Network:
        return self.stage.network(self.symbols, self.context)

    @cached_property
    def optimizer(self) -> torch.optim.Optimizer:
        if self.stage.optimizer == "sgd":
            return torch.optim.SGD(self.parameters)
        return torch.optim.Adam(self.parameters, betas=(0.9, self.stage.beta2), fused=True)

    def train_epoch(self, train: list[TokenList], epoch: int) -> float:
        rng = random.Random(f"{self.context.seed} {epoch}")
        torch.manual_seed(rng.getrandbits(63))
        for group in self.optimizer.param_groups:
            group["lr"] = self.stage.learning_rate * self.stage.decay ** (epoch - 1)
        examples = self.stage.examples(train, self.context)
        if not examples:
            raise HarnessError("no training sentence has a length that this stage trains on")
        batches: list[Batch] = []
        while len(batches) < self.stage.min_batches:
            batches += self.training_batches(examples, rng)
        self.network.train()
        total = 0.0
        for done, batch in enumerate(batches, 1):
            with self.autocast():
                loss = self.network.loss(batch)
            self.optimizer.zero_grad()
            torch.autograd.backward(loss)
            self.update()
            self.steps += 1
            if self.stage.averaging and self.steps % AVERAGING_INTERVAL == 0:
                self._update_average()
            total += loss.item()
            self.context.progress(done / len(batches))
        self.optimizer.zero_grad()
        self.network.eval()
        return total / len(batches)

    def roughly_by_length(self, train: list[TokenList], rng: random.Random) -> Batch:
        noise = self.stage.length_noise
        return sorted(map(words, train), key=lambda s: math.log(len(s)) + rng.gauss(0, noise))

    def training_batches(self, train: list[TokenList], rng: random.Random) -> list[Batch]:
        ordered, size = self.roughly_by_length(train, rng), self.stage.batch_size
        batches = [ordered[start : start + size] for start in range(0, len(ordered), size)]
        rng.shuffle(batches)
        return batches

    def update(self) -> None:
        """Change the weights, given their gradients."""
        if self.stage.clip:
            for parameter in self.parameters:
                torch.nn.utils.clip_grad_norm_(parameter, self.stage.clip)
        self.optimizer.step()

    def predict(self, sentences: list[TokenList]) -> list[TokenList]:
        with self.predicting():
            for batch in prediction_batches(sentences):
                self.network.annotate(batch)
        return sentences

    def loss(self, sentences: list[TokenList]) -> float:
        total = count = 0.0
        with self.predicting():
            for batch in prediction_batches(sentences):
                size = sum(map(len, batch))
                total += self.network.loss(batch).item() * size
                count += size
        return total / count

    def autocast(self) -> torch.autocast:
        device = self.context.device
        enabled = self.stage.precision(device) == "bfloat16"
        return torch.autocast(torch.device(device).type, torch.bfloat16, enabled)

    @contextmanager
    def predicting(self) -> Iterator[None]:
        """Put the averaged weights in place, and take no gradients."""
        self._swap_average()
        try:
            with torch.no_grad(), self.autocast():
                yield
        finally:
            self._swap_average()

    def _swap_average(self) -> None:
        for i, averaged in enumerate(self.average):
            self.parameters[i].data, self.average[i] = averaged, self.parameters[i].data

    def _update_average(self) -> None:
        self.average = self.average or [p.detach().clone() for p in self.parameters]
        weight = (AVERAGING_POWER + 1) / (self.steps / AVERAGING_INTERVAL + AVERAGING_POWER)
        for averaged, parameter in zip(self.average, self.parameters, strict=True):
            averaged.lerp_(parameter.detach(), weight)

    def export(self, folder: Path) -> None:
        with self.predicting():
            self._write_model(folder)

    def save(self, folder: Path) -> None:
        self._write_model(folder)
        tensors = {f"average.{i}": tensor for i, tensor in enumerate(self.average)}
        for i, state in self.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer.{i}.{name}": tensor for name, tensor in state.items()}
        save_file(tensors | {"steps": torch.tensor(self.steps)}, folder / TRAINING_FILE)

    def _write_model(self, folder: Path) -> None:
        (folder / SYMBOLS_FILE).write_text(json.dumps(self.symbols), encoding="utf-8")
        save_file(self.network.state_dict(), folder / WEIGHTS_FILE)

    def restore(self, folder: Path) -> None:
        self.network.load_state_dict(load_file(folder / WEIGHTS_FILE))
        if not (folder / TRAINING_FILE).exists():
            return
        # Cloned, because loaded tensors may be views of the file, which the next epoch replaces.
        stored = load_file(folder / TRAINING_FILE, device=self.context.device)
        tensors = {key: tensor.clone() for key, tensor in stored.items()}
        self.steps = int(tensors["steps"])
        if "average.0" in tensors:
            self.average = [tensors[f"average.{i}"] for i in range(len(self.parameters))]
        state = self.optimizer.state_dict()
        for key, tensor in tensors.items():
            if key.startswith("optimizer."):
                _, i, name = key.split(".")
                state["state"].setdefault(int(i), {})[name] = tensor
        self.optimizer.load_state_dict(state)
