"""Word vectors from filters that slide over the characters."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import torch
from torch import Tensor, nn

from ud_systems.neural.network import gather
from ud_systems.neural.vocabulary import Vocabulary, frequent

WORD_START, WORD_END = "<w>", "</w>"
#: Of a longer word, this many characters are read at each end.
END_CHARACTERS = 32


def character_symbols(forms: Iterable[str]) -> list[str]:
    """Characters seen once are left out, so that the unknown character is trained too."""
    return frequent("".join(forms), min_count=2)


class CharacterFilters(nn.Module):
    """tanh(max(0, best window) + bias) for each filter. `filters` gives their number by width.

    Words have `margin` zero vectors on each side, which must make them as long as the widest
    filter. Words of one length are read together, so a vector never depends on the batch.
    """

    def __init__(
        self, characters: list[str], character_size: int, filters: Mapping[int, int], margin: int
    ) -> None:
        super().__init__()
        self.characters = Vocabulary([WORD_START, WORD_END, *characters])
        self.size, self.width, self.margin = sum(filters.values()), max(filters), margin
        self.embedding = nn.Embedding(len(self.characters), character_size)
        self.filters = nn.ParameterList(
            torch.randn(count, character_size, width) / (character_size * width) ** 0.5
            for width, count in filters.items()
        )
        # The best of about ten unit-normal responses is near 1.5, where tanh would be flat.
        self.bias = nn.Parameter(torch.full([self.size], -1.5))

    def forward(self, forms: list[str]) -> tuple[Tensor, list[int]]:
        """One vector for each distinct form (types, size), and the row of each of `forms`."""
        by_length = defaultdict(list)
        for form in dict.fromkeys(forms):
            by_length[min(len(form), 2 * END_CHARACTERS)].append(form)
        # Narrow filters are filled up with zeros, so that one product applies them all.
        weight = torch.cat(
            [nn.functional.pad(bank, (0, self.width - bank.size(2))) for bank in self.filters]
        ).flatten(1)
        best = []
        for group in by_length.values():
            numbers = [number for form in group for number in self._encode(form)]
            embedded = gather(self.embedding.weight, numbers)
            embedded = embedded.view(len(group), -1, embedded.size(1))
            padded = nn.functional.pad(embedded, (0, 0, self.margin, self.margin))
            windows = padded.unfold(1, self.width, 1).flatten(2)  # (types, positions, inputs)
            best.append(nn.functional.linear(windows, weight).amax(1))
        types = (form for group in by_length.values() for form in group)
        rows = {form: row for row, form in enumerate(types)}
        return (torch.cat(best).relu() + self.bias).tanh(), [rows[form] for form in forms]

    def _encode(self, form: str) -> list[int]:
        if len(form) > 2 * END_CHARACTERS:
            form = form[:END_CHARACTERS] + form[-END_CHARACTERS:]
        return self.characters.encode([WORD_START, *form, WORD_END])
