"""XLM-R on a CPU, without the seconds that it takes to import the transformers library.

The weights are mapped from their file, and the stages of one process share them.
"""

import json
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from harness.contract import HarnessError
from ud_systems.encoder import Encoder
from ud_systems.encoder.hub import fetch
from ud_systems.encoder.int8 import Int8Linear
from ud_systems.encoder.splitting import PieceEncoder, Reading, Window

#: The special pieces, and the position of a window's first piece.
OPENING, PADDING, CLOSING, UNKNOWN = range(4)
FIRST_POSITION = 2
#: The scales for int8 come from two windows of this many pieces, spread over the vocabulary.
SAMPLE_PIECES = 62

Linear = Callable[[Tensor], Tensor]


class Layer:
    """One layer, over windows that lie end to end."""

    def __init__(self, weights: dict[str, Tensor], prefix: str, config: dict[str, Any]) -> None:
        def part(name: str) -> tuple[Tensor, Tensor]:
            return weights[f"{prefix}{name}.weight"], weights[f"{prefix}{name}.bias"]

        roles = [part(f"attention.self.{role}") for role in ("query", "key", "value")]
        self.weights = {
            "roles": (torch.cat([w for w, _ in roles]), torch.cat([b for _, b in roles])),
            "attended": part("attention.output.dense"),
            "up": part("intermediate.dense"),
            "down": part("output.dense"),
        }
        self.linear: dict[str, Linear] = {
            name: partial(functional.linear, weight=weight, bias=bias)
            for name, (weight, bias) in self.weights.items()
        }
        self.norms = part("attention.output.LayerNorm"), part("output.LayerNorm")
        self.heads, self.epsilon = config["num_attention_heads"], config["layer_norm_eps"]

    def __call__(
        self, states: Tensor, sizes: list[int], attention: list[Tensor] | None = None
    ) -> Tensor:
        """`states` is (pieces, size). Rows after the windows' `sizes` are padding.

        Each window's weights (heads, pieces, pieces) are added to `attention`, if it is given.
        """
        # (pieces, 3 roles, heads, a head's size)
        roles = self.linear["roles"](states).view(len(states), 3, self.heads, -1)
        attended, start = torch.zeros_like(states).view(len(states), self.heads, -1), 0
        for size in sizes:
            queries, keys, values = roles[start : start + size].permute(1, 2, 0, 3)
            weights = (queries @ keys.mT).mul_(keys.size(2) ** -0.5).softmax(2)
            if attention is not None:
                attention.append(weights)
            attended[start : start + size] = (weights @ values).transpose(0, 1)
            start += size
        states = self._norm(0, states + self.linear["attended"](attended.flatten(1)))
        inner = torch.ops.aten.gelu_(self.linear["up"](states))
        return self._norm(1, states + self.linear["down"](inner))

    def _norm(self, number: int, states: Tensor) -> Tensor:
        return functional.layer_norm(states, states.shape[1:], *self.norms[number], self.epsilon)

    def round_to_int8(self, sample: Tensor, sizes: list[int]) -> Tensor:
        """Take the scales from a pass over the `sample`, and give its output."""

        def first_call(name: str, inputs: Tensor) -> Tensor:
            weight, bias = self.weights.pop(name)
            # What follows the activation is sparse, so no sample tells its scales.
            self.linear[name] = Int8Linear(weight, bias, None if name == "down" else inputs)
            return self.linear[name](inputs)

        self.linear = {name: partial(first_call, name) for name in self.linear}
        return self(sample, sizes)


class Weights:
    """The embeddings, and as many layers as have been asked for."""

    def __init__(self, config: Path, tokenizer: Path, weights: Path, int8: bool) -> None:
        from tokenizers import Tokenizer

        self.config = json.loads(config.read_bytes())
        if self.config["model_type"] != "xlm-roberta":
            raise ValueError("int8 is for XLM-R alone, so leave its dtype at auto")
        self.tensors = {k.removeprefix("roberta."): v for k, v in load_file(weights).items()}
        self.tokenizer = Tokenizer.from_file(str(tokenizer))
        self.tokenizer.encode_special_tokens = True
        self.int8 = int8
        self._layers: list[Layer] = []
        spread = torch.linspace(UNKNOWN + 1, self.config["vocab_size"] - 2, 2 * SAMPLE_PIECES)
        pieces = spread.long().tolist()
        self._sample = self.embed([[OPENING, *pieces[i::2], CLOSING] for i in (0, 1)])

    def embed(self, windows: list[list[int]]) -> Tensor:
        def table(name: str) -> Tensor:
            return self.tensors[f"embeddings.{name}"]

        pieces = [piece for window in windows for piece in window]
        places = [FIRST_POSITION + place for window in windows for place in range(len(window))]
        summed = table("word_embeddings.weight")[pieces] + table("token_type_embeddings.weight")[0]
        summed += table("position_embeddings.weight")[places]
        norm = table("LayerNorm.weight"), table("LayerNorm.bias"), self.config["layer_norm_eps"]
        return functional.layer_norm(summed, summed.shape[1:], *norm)

    def layers(self, depth: int) -> list[Layer]:
        while len(self._layers) < depth:
            layer = Layer(self.tensors, f"encoder.layer.{len(self._layers)}.", self.config)
            if self.int8:
                self._sample = layer.round_to_int8(self._sample, [SAMPLE_PIECES + 2] * 2)
            self._layers.append(layer)
        return self._layers[:depth]


@lru_cache(maxsize=1)
def _shared_weights(paths: tuple[Path, Path, Path], int8: bool, fingerprint: str) -> Weights:
    """The `fingerprint` tells a local folder from what it held before."""
    return Weights(*paths, int8)


class Xlmr(PieceEncoder):
    def __init__(self, stage: Encoder, int8: bool) -> None:
        paths = tuple(
            fetch(stage, name) for name in ("config.json", "tokenizer.json", "model.safetensors")
        )
        try:
            self.weights = _shared_weights(paths, int8, stage.fingerprint())
        except (OSError, ValueError, SafetensorError) as error:
            raise HarnessError(f"Cannot load the encoder {stage.model}: {error}") from error
        config = self.weights.config
        stage.check_depth(config["num_hidden_layers"])
        self.stage = stage
        self.window = min(stage.window, config["max_position_embeddings"] - FIRST_POSITION)
        self.opening, self.closing, self.unknown = [OPENING], [CLOSING], UNKNOWN
        self.marks = set(self.weights.tokenizer.get_added_tokens_decoder()) - {UNKNOWN}

    def tokenize(self, words: Sequence[str], return_offsets_mapping: bool = False) -> Any:
        encoded = self.weights.tokenizer.encode_batch(list(words), add_special_tokens=False)
        offsets = [word.offsets for word in encoded] if return_offsets_mapping else None
        return {"input_ids": [word.ids for word in encoded], "offset_mapping": offsets}

    def read(self, windows: Sequence[Window], length: int) -> list[Reading]:
        sizes = [len(window.pieces) for window in windows]
        states = self.weights.embed([window.pieces for window in windows])
        # Each new shape of a product takes time to prepare, so int8 is padded a little too.
        padding = -len(states) % 32 if self.weights.int8 else len(windows) * length - len(states)
        states = functional.pad(states, (0, 0, 0, padding))
        wanted = self.stage.layers
        total = states * wanted.count(0)
        attention: list[Tensor] = []
        for number, layer in enumerate(self.weights.layers(self.stage.depth), 1):
            states = layer(
                states, sizes, attention if number in self.stage.attention_layers else None
            )
            if number in wanted:
                total.add_(states, alpha=wanted.count(number))
        means = (total[: sum(sizes)] / len(wanted)).split_with_sizes(sizes)
        return [
            Reading(
                mean[window.wanted], torch.cat(attention[i :: len(sizes)]) if attention else None
            )
            for i, (mean, window) in enumerate(zip(means, windows, strict=True))
        ]
