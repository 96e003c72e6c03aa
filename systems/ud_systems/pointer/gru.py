"""The bidirectional GRU, with the recurrence written out as in `systems.neural.forest`.

On a CPU, PyTorch's own GRU takes the recurrent weights' gradient step by step, a few rows at a
time. Here it is one product at the end.
"""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from ud_systems.neural.directions import Directions
from ud_systems.neural.forest import Forest
from ud_systems.neural.network import gather, indices


class GRU(nn.Module):
    """One direction. Gates are in PyTorch's order: reset, update, candidate."""

    def __init__(self, input_size: int, size: int) -> None:
        super().__init__()
        self.input = nn.Linear(input_size, 3 * size)
        blocks = [nn.init.orthogonal_(torch.empty(size, size)) for _ in range(3)]
        self.recurrent = nn.Parameter(torch.cat(blocks))
        self.initial = nn.Parameter(0.001 * torch.randn(1, size))

    def forward(self, inputs: Tensor, forest: Forest, states: list[int]) -> Tensor:
        """The requested `states` of a forest whose steps read the rows of `inputs`."""
        order, ranks, starts = forest.levels()
        projected = self.input(gather(inputs, [forest.inputs[i] for i in order]))
        parents = indices([ranks[forest.parents[i]] for i in order], inputs)
        # Under autocast the products take the type of `projected`; states keep full precision.
        weight = self.recurrent.to(projected.dtype)
        h = _Steps.apply(projected, weight, self.initial, parents, starts)  # type: ignore[no-untyped-call]
        return gather(h, [ranks[state] for state in states])


class BiGRU(nn.Module):
    """The two directions are added."""

    def __init__(self, input_size: int, size: int) -> None:
        super().__init__()
        self.directions = nn.ModuleList(GRU(input_size, size) for _ in range(2))

    def forward(self, inputs: Tensor, plan: Directions) -> Tensor:
        both = zip(self.directions, plan.forests, plan.states, strict=True)
        before, after = (gru(inputs, forest, states) for gru, forest, states in both)
        return torch.add(before, after)


class _Steps(torch.autograd.Function):
    """The recurrence over steps that are sorted by depth."""

    @staticmethod
    def forward(
        ctx: Any,
        projected: Tensor,  # (steps, 3 size)
        weight: Tensor,  # (3 size, size)
        initial: Tensor,  # (1, size)
        parents: Tensor,  # (steps,)
        starts: list[int],
    ) -> Tensor:
        size = initial.size(1)
        gates = projected.to(initial.dtype, copy=True)
        h = torch.cat([initial, initial.new_empty(len(gates), size)])
        recalled = weight.new_empty(gates.shape)
        for start, end in pairwise(starts):
            level, previous = gates[start:end], h.index_select(0, parents[start:end])
            product = torch.mm(previous.to(weight.dtype), weight.T, out=recalled[start:end])
            level[:, : 2 * size].add_(product[:, : 2 * size]).sigmoid_()
            reset, update, candidate = level.chunk(3, dim=1)
            candidate.addcmul_(reset, product[:, 2 * size :]).tanh_()
            torch.lerp(candidate, previous, update, out=h[1 + start : 1 + end])
        ctx.save_for_backward(gates, recalled[:, 2 * size :], weight, h, parents)
        ctx.starts = starts
        return h

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        gates, recalled, weight, h, parents = ctx.saved_tensors
        dh = gradients[0].clone()
        reset, update, candidate = gates.chunk(3, dim=1)
        previous = h.index_select(0, parents)
        # Derivatives of each state by its three recurrent products; the loop scales them by dh.
        by_candidate = (1 - update) * (1 - candidate.square())
        by_recalled = by_candidate * reset
        by_reset = by_recalled * recalled * (1 - reset)
        by_update = (previous - candidate) * update * (1 - update)
        dgates = torch.stack([by_reset, by_update, by_recalled], dim=1)  # (steps, 3, size)
        for start, end in reversed(list(pairwise(ctx.starts))):
            state = dh[1 + start : 1 + end]
            level = dgates[start:end].mul_(state[:, None]).flatten(1).to(weight.dtype)
            back = torch.addcmul(level @ weight, state, update[start:end])
            dh.index_add_(0, parents[start:end], back)
        dweight = dgates.flatten(1).to(weight.dtype).T @ previous.to(weight.dtype)
        # The candidate's input, unlike its recurrent product, does not pass the reset gate.
        torch.mul(by_candidate, dh[1:], out=dgates[:, 2])
        return dgates.flatten(1), dweight, dh[:1], None, None
