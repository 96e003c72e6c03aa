"""Dropout with cheaper random numbers."""

import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    """Takes four masks from each random number: on a CPU, drawing them is most of the cost."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and self.p):
            return input
        if input.is_mps:  # Before torch 2.13, it cannot draw all 64 bits.
            return super().forward(input)
        drawn = input.new_empty(input.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
        uniform = drawn.view(torch.int16)[: input.numel()].view(input.shape)
        kept = uniform >= int(self.p * 2**16) - 2**15
        return input * kept.to(input.dtype).div_(1 - self.p)
