"""Bidirectional recurrent layers over sentences that lie end to end."""

from itertools import accumulate, pairwise

import torch
from torch import Tensor, nn

from ud_systems.neural.forest import Forest, ForestLSTM
from ud_systems.neural.network import gather


class Directions:
    """A forest for each direction, and the state that each word has in it."""

    def __init__(self, lengths: list[int]) -> None:
        self.lengths = lengths
        self.forests = Forest(), Forest()
        self.states: tuple[list[int], list[int]] = [], []
        for start, end in pairwise([0, *accumulate(lengths)]):
            self.states[0].extend(self.forests[0].chain(range(start, end)))
            self.states[1].extend(self.forests[1].chain(reversed(range(start, end)))[::-1])


class BiLSTM(nn.Module):
    def __init__(self, input_size: int, size: int) -> None:
        super().__init__()
        self.directions = nn.ModuleList(ForestLSTM(input_size, size, 1) for _ in range(2))

    def forward(self, inputs: Tensor, plan: Directions) -> Tensor:
        """(words, 2 size)."""
        # Torch's own kernel is up to twice as fast, but not every CPU has it in bfloat16.
        if inputs.is_cpu and not torch.is_autocast_enabled("cpu"):
            return self._padded(inputs, torch.tensor(plan.lengths))
        both = zip(self.directions, plan.forests, plan.states, strict=True)
        return torch.cat(
            [gather(lstm(lstm.input(inputs), forest)[0], states) for lstm, forest, states in both],  # type: ignore[operator]
            dim=1,
        )

    def _padded(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """Each direction reads its padding last, so that no word's state depends on it."""
        sentence, starts = torch.repeat_interleave(lengths), lengths.cumsum(0) - lengths
        place = torch.arange(len(inputs)) - starts[sentence]
        outputs = []
        for lstm, step in zip(self.directions, (place, lengths[sentence] - 1 - place), strict=True):
            assert isinstance(lstm, ForestLSTM)
            cells = step * len(lengths) + sentence
            rows = torch.zeros(int(lengths.max()) * len(lengths), dtype=torch.int64)
            rows[cells] = torch.arange(len(inputs))
            padded = inputs.index_select(0, rows).view(-1, len(lengths), inputs.size(1))
            outputs.append(lstm.sequences(padded).flatten(0, 1).index_select(0, cells))
        return torch.cat(outputs, dim=1)
