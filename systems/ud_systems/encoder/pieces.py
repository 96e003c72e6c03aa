"""Vectors for raw text, whose words and sentences are not yet known."""

import re
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from harness.contract import HarnessError
from ud_systems.encoder.splitting import MAX_CHARACTERS, PieceEncoder
from ud_systems.encoder.vectors import FrozenEncoder

#: Windows are cut by counting pieces, so they tell nothing of where sentences end.
WINDOW = 192
WINDOWS_AT_ONCE = 2

_STRETCH = re.compile(rf"\S{{1,{MAX_CHARACTERS}}}")


class Pieces(NamedTuple):
    #: (pieces, size), in half precision.
    vectors: Tensor
    #: (characters,): the piece that holds each, or else the last one before it.
    owners: Tensor


class PieceReader:
    """Reads text with one layer of an encoder, and runs none above it."""

    def __init__(self, frozen: FrozenEncoder, layer: int) -> None:
        stage = frozen.stage
        lower = {"layers": (min(layer, max(stage.layers)),), "window": min(stage.window, WINDOW)}
        plain = stage.model_copy(update=lower | {"attention_layers": ()})
        self.frozen = FrozenEncoder(plain, frozen.context)
        # The dev text comes again after every epoch.
        self.read = lru_cache(maxsize=1)(self._read)

    def __call__(self, text: str) -> Pieces:
        return self.read(text)

    @cached_property
    def transformer(self) -> PieceEncoder:
        if not self.frozen.transformer.gives_offsets:
            raise HarnessError(
                f"{self.frozen.stage.model} cannot read raw text, as its tokenizer does not say "
                'where its pieces lie. Set the tokenizer\'s `vectors` to "".'
            )
        return self.frozen.transformer

    def _read(self, text: str) -> Pieces:
        transformer = self.transformer
        stretches = list(_STRETCH.finditer(text))
        encoded = transformer.tokenize([each[0] for each in stretches], return_offsets_mapping=True)
        pieces: list[int] = []
        starts: list[int] = []
        for stretch, numbers, offsets in zip(
            stretches, encoded["input_ids"], encoded["offset_mapping"], strict=True
        ):
            pieces += [transformer.unknown if n in transformer.marks else n for n in numbers]
            starts += [stretch.start() + max(0, at - len(transformer.prefix)) for at, _ in offsets]
        windows = transformer.windows(pieces or [transformer.unknown], margin_share=1 / 12)
        parts = []
        with self.frozen.inference():
            for start in range(0, len(windows), WINDOWS_AT_ONCE):
                batch = windows[start : start + WINDOWS_AT_ONCE]
                read = transformer.read(batch, max(len(window.pieces) for window in batch))
                parts.append(torch.cat([reading.vectors for reading in read]).half().cpu())
        owners = np.searchsorted(starts, np.arange(len(text)), "right") - 1
        return Pieces(torch.cat(parts), torch.from_numpy(owners.clip(0)))
