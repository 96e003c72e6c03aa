"""Evidence for arcs from the encoder's attention, some of whose heads follow syntax.

Clark et al. (2019) found such heads. A small treebank can learn to weigh them long before it can
learn the same from the words' vectors.
"""

import torch
from torch import Tensor, nn

from ud_systems.encoder.splitting import nearby
from ud_systems.neural.dropout import Dropout
from ud_systems.neural.network import indices

ATTENTION_DROPOUT = 0.1


class Pairs(nn.Module):
    """A vector for each word and nearby head, from their attention to each other."""

    def __init__(self, heads: int, size: int, state_size: int, label_size: int) -> None:
        super().__init__()
        self.dropout, self.both_ways = Dropout(ATTENTION_DROPOUT), nn.Linear(heads, 2 * size)
        self.query = nn.Linear(state_size, size)
        nn.init.zeros_(self.query.weight)
        self.to_label = nn.Linear(size, label_size, bias=False)

    def forward(self, attention: Tensor, states: Tensor, lengths: list[int]) -> tuple[Tensor, ...]:
        """From `attention` (pairs, the encoder's heads), in the order of `nearby`:

        - the arcs' scores (words, longest + 1 heads), which are 0 for the root and for far heads;
        - the pairs' vectors (1 + pairs, size), after a row of zeros for those;
        - each arc's row in these (words, longest + 1 heads).
        """
        real = torch.arange(max(lengths), device=states.device) < indices(lengths, states)[:, None]
        # (sentences, words, heads)
        near = nearby(max(lengths), states.device) & real[:, None] & real[:, :, None]
        numbers = near.flatten().cumsum(0).view(near.shape) * near
        outward, inward = self.both_ways(self.dropout(attention)).chunk(2, dim=1)
        pairs = (outward + inward.index_select(0, numbers.mT[near] - 1)).relu()
        queries = self.query(states).index_select(0, torch.repeat_interleave(near[real].sum(1)))
        scores = nn.functional.pad((pairs * queries).sum(1) * pairs.size(1) ** -0.5, (1, 0))
        rows = nn.functional.pad(numbers[real], (1, 0))
        arcs = scores.index_select(0, rows.flatten()).view(rows.shape)
        return arcs, nn.functional.pad(pairs, (0, 0, 1, 0)), rows
