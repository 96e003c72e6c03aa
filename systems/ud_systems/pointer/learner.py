"""The paper's optimiser, and the head probabilities that its Figure 3 shows."""

import math
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from conllu import TokenList
from numpy.typing import NDArray
from pydantic import BaseModel

from harness.contract import Context
from ud_systems.neural import Symbols
from ud_systems.neural.learner import NeuralLearner
from ud_systems.pointer import Pointer
from ud_systems.pointer.network import PointerNetwork, Rows
from ud_treebanks.sentences import words

CLIPPING_FILE = "clipping.json"
FIRST_LIMIT, HIGHEST_LIMIT, MEMORY, WARM_UP = 1000, 5000, 0.998, 500


class AdaptiveClipping(BaseModel):
    """Allows one standard deviation above the running mean of the gradient's log norm."""

    updates: int = 0
    mean: float = 0
    mean_square: float = 0

    @property
    def limit(self) -> float:
        deviation = math.sqrt(max(0, self.mean_square - self.mean**2))
        trust = min(1, self.updates / WARM_UP)
        usual = math.exp(self.mean + deviation)
        return min(HIGHEST_LIMIT, trust * usual + (1 - trust) * FIRST_LIMIT)

    def observe(self, norm: float) -> None:
        self.updates += 1
        self.mean = MEMORY * self.mean + (1 - MEMORY) * math.log(norm)
        self.mean_square = MEMORY * self.mean_square + (1 - MEMORY) * math.log(norm) ** 2


class PointerLearner(NeuralLearner):
    stage: Pointer
    network: PointerNetwork

    def __init__(self, stage: Pointer, symbols: Symbols, context: Context) -> None:
        super().__init__(stage, symbols, context)
        self.clipping = AdaptiveClipping()

    @cached_property
    def optimizer(self) -> torch.optim.Optimizer:
        if self.stage.optimizer == "adadelta":
            return torch.optim.Adadelta(self.parameters, rho=0.95, eps=1e-8)
        return super().optimizer

    def update(self) -> None:
        if self.stage.adaptive_clipping:
            norm = torch.nn.utils.clip_grad_norm_(self.parameters, self.clipping.limit).item()
            if not 0 < norm < math.inf:
                return
            self.clipping.observe(norm)
        super().update()

    def save(self, folder: Path) -> None:
        super().save(folder)
        (folder / CLIPPING_FILE).write_text(self.clipping.model_dump_json(), encoding="utf-8")

    def restore(self, folder: Path) -> None:
        super().restore(folder)
        if (path := folder / CLIPPING_FILE).exists():
            self.clipping = AdaptiveClipping.model_validate_json(path.read_bytes())

    def head_probabilities(self, sentence: TokenList) -> NDArray[np.float32]:
        """(n words, n + 1 heads), with the root in column 0. Each row sums to 1."""
        batch = [words(sentence)]
        rows = Rows(batch)
        with self.predicting():
            [scores] = self.network.scorer(self.network.encode(batch, rows)[1], rows)
        return np.asarray(scores.exp().cpu().numpy(), dtype=np.float32)
