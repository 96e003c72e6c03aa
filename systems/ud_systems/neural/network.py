"""The base of every network."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from conllu import Token
from torch import Tensor, nn

#: Sentences as their words alone, without range lines or empty nodes.
Batch = list[list[Token]]


class Network(nn.Module):
    """A network supplies a loss and a prediction; `NeuralLearner` does the rest.

    It draws its random numbers from torch, which the learner seeds at every epoch.
    """

    def loss(self, batch: Batch) -> Tensor:
        raise NotImplementedError

    def annotate(self, batch: Batch) -> None:
        """Write the predictions into the words."""
        raise NotImplementedError


def indices(values: Sequence[Any], like: Tensor) -> Tensor:
    """An integer tensor on the device of `like`."""
    return torch.from_numpy(np.array(values, dtype=np.int64)).to(like.device)


def gather(rows: Tensor, positions: Sequence[int]) -> Tensor:
    """`rows[positions]`, with a backward pass that is faster and deterministic on a CPU."""
    return rows.index_select(0, indices(positions, rows))


def cross_entropy(logits: Tensor, gold: Sequence[int | None]) -> Tensor:
    """Summed over the rows whose gold class is known."""
    classes = indices([-1 if number is None else number for number in gold], logits)
    return nn.functional.cross_entropy(logits, classes, ignore_index=-1, reduction="sum")


def initialise(network: nn.Module, scheme: str) -> None:
    """Draw every matrix, by the "small" scheme of Kırnap et al., by "xavier" or by "he".

    "small" is √3 times narrower than Xavier's uniform. It makes embeddings so small that little
    signal reaches the output in the first epochs, so the others draw those from N(0, 1). Xavier's
    scale still weakens the signal at each LSTM, as it counts all four gates as outputs. "he" scales
    linear layers by their inputs alone (He et al. 2015).
    """
    for module in network.modules():
        embeds = isinstance(module, nn.Embedding | nn.EmbeddingBag)
        for parameter in module.parameters(recurse=False):
            if parameter.dim() < 2:
                continue
            if scheme != "small" and embeds:
                nn.init.normal_(parameter)
            elif scheme == "he" and isinstance(module, nn.Linear):
                nn.init.kaiming_normal_(parameter)
            else:
                nn.init.xavier_uniform_(parameter, gain=3**-0.5 if scheme == "small" else 1)


def choose_precision(dtype: str, device: str, *, small_products: bool = False) -> str:
    """Resolve "auto" to bfloat16 only where it is native. Emulated, it is slower than float32.

    Intel's AMX repays only large products: the tree-stack trains twice as fast without it.
    """
    if dtype != "auto":
        return dtype
    if device.startswith("cuda"):
        with torch.cuda.device(torch.device(device)):
            native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        flags = torch.cpu.get_capabilities()
        repays = not small_products if flags.get("amx_bf16") else flags.get("avx512_bf16")
        native = device == "cpu" and bool(repays)
    return "bfloat16" if native else "float32"
