"""From words to an encoder's pieces and windows, and from the pieces' vectors back to words."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ud_systems.neural.network import indices

#: No more of a word is read. Some tokenizers take time cubic in its length.
MAX_CHARACTERS, MAX_PIECES = 100, 32

Forms = tuple[str, ...]


class Window(NamedTuple):
    """Pieces to read together, special ones included, and those whose vectors are wanted."""

    pieces: list[int]
    wanted: slice


class Split(NamedTuple):
    """A sentence as the encoder reads it, with the number of pieces in each word."""

    windows: list[Window]
    sizes: list[int]


class PieceEncoder(ABC):
    """A tokenizer, and a network that gives vectors of its pieces."""

    #: The most pieces in a window, and those that open and close each.
    window: int
    opening: list[int]
    closing: list[int]
    unknown: int
    #: The other special pieces. A word such as "</s>" is text, not the encoder's own mark.
    marks: set[int]
    #: What a word needs before it to be tokenized as in running text.
    prefix = ""
    #: Whether `tokenize` can say where its pieces lie.
    gives_offsets = True

    @abstractmethod
    def tokenize(self, words: Sequence[str], return_offsets_mapping: bool = False) -> Any:
        """Each word's "input_ids", as it would have them in running text, and "offset_mapping"."""

    @abstractmethod
    def read(self, windows: Sequence[Window], length: int) -> list[Tensor]:
        """The wanted pieces' vectors in each window, from one batch that is padded to `length`."""

    def split(self, forms: Forms) -> Split:
        encoded = self.tokenize([form[:MAX_CHARACTERS] for form in forms])["input_ids"]
        words = [
            [piece for piece in some[:MAX_PIECES] if piece not in self.marks] or [self.unknown]
            for some in encoded
        ]
        pieces = [piece for word in words for piece in word]
        return Split(self.windows(pieces, margin_share=1 / 4), list(map(len, words)))

    def windows(self, pieces: list[int], margin_share: float) -> list[Window]:
        room = self.window - len(self.opening) - len(self.closing)
        # Several windows overlap, so that each wanted piece has context on both sides.
        margin = 0 if len(pieces) <= room else int(room * margin_share)
        windows = []
        for start in range(0, len(pieces), room - 2 * margin):
            first, end = max(0, start - margin), min(len(pieces), start + room - 2 * margin)
            read = self.opening + pieces[first : end + margin] + self.closing
            shift = len(self.opening) - first
            windows.append(Window(read, slice(start + shift, end + shift)))
        return windows


def pool(split: Split, parts: list[Tensor]) -> Tensor:
    """Each word's mean over its pieces, from the `parts` that its sentence's windows gave."""
    pieces = torch.cat(parts)
    sizes = indices(split.sizes, pieces)
    starts, total = sizes.cumsum(0) - sizes, pieces.new_zeros(len(sizes), pieces.shape[1])
    # `segment_reduce` is missing on some devices, and `index_add` adds in any order on a GPU.
    for rank in range(max(split.sizes)):
        piece = pieces.index_select(0, starts + (sizes - 1).clamp(max=rank))
        total = total + piece * (rank < sizes)[:, None]
    return total / sizes[:, None]
