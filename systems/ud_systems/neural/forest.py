"""An LSTM whose steps form a forest: each step may continue from any earlier state.

Sequences without padding, a trie of spellings and the history of a parser's stack are all such
forests. All steps at one depth take one matrix product, and the recurrent weights get their
gradient from a single product at the end, which matters at the small batches that we train on.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ud_systems.neural.network import indices

#: Hidden and cell states, each (states, size).
State = tuple[Tensor, Tensor]


class Forest:
    """A plan of steps. States are numbered with the `roots` initial ones first."""

    def __init__(self, roots: int = 1) -> None:
        self.roots = roots
        self.inputs: list[int] = []
        self.parents: list[int] = []
        self.depths = [0] * roots

    def add(self, row: int, parent: int) -> int:
        """Plan a step on input `row` from state `parent`, and return the state that it reaches."""
        self.inputs.append(row)
        self.parents.append(parent)
        self.depths.append(self.depths[parent] + 1)
        return len(self.depths) - 1

    def chain(self, rows: Iterable[int], parent: int = 0) -> list[int]:
        """Plan a sequence, and return the state after each of its steps."""
        return [parent := self.add(row, parent) for row in rows]

    def levels(self) -> tuple[list[int], list[int], list[int]]:
        """The steps by depth, each state's rank in that order, and where each depth starts."""
        order = np.argsort(self.depths, kind="stable")
        starts = [0, *accumulate(np.bincount(self.depths)[1:].tolist())]
        return (order[self.roots :] - self.roots).tolist(), np.argsort(order).tolist(), starts


def trie(sequences: Iterable[Sequence[int]]) -> tuple[Forest, list[int]]:
    """A forest that reads each shared prefix once, and the last state of each sequence."""
    forest, ends = Forest(), []
    children: dict[tuple[int, int], int] = {}
    for sequence in sequences:
        state = 0
        for symbol in sequence:
            if (state, symbol) not in children:
                children[state, symbol] = forest.add(symbol, state)
            state = children[state, symbol]
        ends.append(state)
    return forest, ends


class ForestLSTM(nn.Module):
    """Callers apply `input` themselves, so that a table of symbols is projected only once."""

    def __init__(self, input_size: int, size: int, forget_bias: float = 0) -> None:
        super().__init__()
        self.size = size
        # Gates in the order input, forget, output, candidate: the three sigmoids are adjacent.
        self.input = nn.Linear(input_size, 4 * size)
        self.recurrent = nn.Parameter(nn.init.xavier_uniform_(torch.empty(4 * size, size)))
        nn.init.zeros_(self.input.bias)
        nn.init.constant_(self.input.bias[size : 2 * size], forget_bias)

    def forward(
        self,
        projected: Tensor,
        forest: Forest,
        initial: State | None = None,
        rows: Sequence[int] | None = None,
    ) -> State:
        """Every state of the forest. `initial` gives its roots, which are otherwise zero.

        `projected` is (rows, 4 size). Step i reads row `rows[i]`, by default `forest.inputs[i]`.
        """
        order, ranks, starts = forest.levels()
        rows = forest.inputs if rows is None else rows
        gates = projected.index_select(0, indices([rows[i] for i in order], projected))
        parents = indices([ranks[forest.parents[i]] for i in order], projected)
        zeros = self.recurrent.new_zeros(forest.roots, self.size)
        roots = (state.to(zeros.dtype) for state in initial or (zeros, zeros))
        # Under autocast the products take the type of `projected`; states keep full precision.
        weight = self.recurrent.to(projected.dtype)
        h, c = _Levels.apply(gates.to(zeros.dtype), weight, *roots, parents, starts)  # type: ignore[no-untyped-call]
        back = indices(ranks, projected)
        return h.index_select(0, back), c.index_select(0, back)

    def sequences(self, inputs: Tensor) -> Tensor:
        """The hidden states of plain sequences, from `inputs` (steps, sequences, input size)."""
        # Torch has the candidate before the output gate, and a second bias.
        order = torch.arange(4 * self.size, device=inputs.device).view(4, -1)[[0, 1, 3, 2]]
        own = self.input.weight, self.recurrent, self.input.bias
        weights = [weight.index_select(0, order.flatten()) for weight in own]
        zeros = inputs.new_zeros(1, inputs.size(1), self.size)
        return torch.lstm(
            inputs,
            (zeros, zeros),
            [*weights, torch.zeros_like(self.input.bias)],
            has_biases=True,
            num_layers=1,
            dropout=0.0,
            train=torch.is_grad_enabled(),
            bidirectional=False,
            batch_first=False,
        )[0]

    def step(self, projected: Tensor, state: State) -> State:
        h, c = state
        gates = (projected + nn.functional.linear(h, self.recurrent)).to(c.dtype)
        i, f, o = gates[:, : 3 * self.size].sigmoid().chunk(3, dim=1)
        c = torch.addcmul(f * c, i, gates[:, 3 * self.size :].tanh())
        return o * c.tanh(), c


class _Levels(torch.autograd.Function):
    """The recurrence over steps that are sorted by depth."""

    @staticmethod
    def forward(
        ctx: Any,
        projected: Tensor,  # (steps, 4 size)
        weight: Tensor,  # (4 size, size)
        root_h: Tensor,
        root_c: Tensor,
        parents: Tensor,  # (steps,)
        starts: list[int],
    ) -> State:
        roots, size = root_h.shape
        gates = projected.clone()
        h = torch.cat([root_h, root_h.new_empty(len(gates), size)])
        c = torch.cat([root_c, root_c.new_empty(len(gates), size)])
        for start, end in pairwise(starts):
            level, above = gates[start:end], parents[start:end]
            level += h.index_select(0, above).to(weight.dtype) @ weight.T
            level[:, : 3 * size].sigmoid_()
            i, f, o, g = level.chunk(4, dim=1)
            new = slice(roots + start, roots + end)
            cell = torch.addcmul(f * c.index_select(0, above), i, g.tanh_(), out=c[new])
            torch.mul(o, cell.tanh(), out=h[new])
        ctx.save_for_backward(gates, weight, h, c, parents)
        ctx.starts = starts
        return h, c

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        gates, weight, h, c, parents = ctx.saved_tensors
        dh, dc = (gradient.clone() for gradient in gradients)
        roots = len(h) - len(gates)
        i, f, o, g = gates.chunk(4, dim=1)
        squashed = c[roots:].tanh()
        h_by_c = o * (1 - squashed.square())
        # Local derivatives for all steps at once; the loop scales them by dh and dc in place.
        dgates = torch.addcmul(gates, gates, gates, value=-1)
        di, df, do, dg = dgates.chunk(4, dim=1)
        di *= g
        df *= c.index_select(0, parents)
        do *= squashed
        torch.mul(i, 1 - g.square(), out=dg)
        for start, end in reversed(list(pairwise(ctx.starts))):
            new, above = slice(roots + start, roots + end), parents[start:end]
            hidden = dh[new]
            cell = torch.addcmul(dc[new], hidden, h_by_c[start:end])
            level = dgates[start:end].mul_(torch.cat([cell, cell, hidden, cell], dim=1))
            dh.index_add_(0, above, (level.to(weight.dtype) @ weight).to(dh.dtype))
            dc.index_add_(0, above, cell.mul_(f[start:end]))
        previous = h.index_select(0, parents).to(weight.dtype)
        return dgates, dgates.to(weight.dtype).T @ previous, dh[:roots], dc[:roots], None, None
