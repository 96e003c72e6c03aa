"""From words to an encoder's pieces and windows, and from the pieces' vectors back to words."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ud_systems.neural.network import indices

#: No more of a word is read. Some tokenizers take time cubic in its length.
MAX_CHARACTERS, MAX_PIECES = 100, 32

#: Attention is kept between words that are at most this far apart.
REACH = 24

Forms = tuple[str, ...]


class Window(NamedTuple):
    """Pieces to read together, special ones included, and those whose vectors are wanted."""

    pieces: list[int]
    wanted: slice


class Split(NamedTuple):
    """A sentence as the encoder reads it, with the number of pieces in each word."""

    windows: list[Window]
    sizes: list[int]


class Reading(NamedTuple):
    """What an encoder makes of a window or a sentence."""

    #: (wanted pieces, size), or (words, size).
    vectors: Tensor
    #: (heads of all attention layers, pieces, pieces), or (`nearby` pairs of words, those heads).
    attention: Tensor | None = None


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
    def read(self, windows: Sequence[Window], length: int) -> list[Reading]:
        """Each window's reading, from one batch that is padded to `length`."""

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

    def word_attention(self, split: Split, parts: list[Reading]) -> Tensor:
        """(`nearby` pairs, heads): how much of a word's pieces' attention goes to the other's."""
        sizes = indices(split.sizes, parts[0].vectors)
        owners, near = torch.repeat_interleave(sizes), nearby(len(sizes), sizes.device)
        numbers = near.flatten().cumsum(0).view(near.shape) - 1
        total, start = None, 0
        for window, (vectors, attention) in zip(split.windows, parts, strict=True):
            assert attention is not None
            text = slice(len(self.opening), len(window.pieces) - len(self.closing))
            shift = start - window.wanted.start
            keys = owners[text.start + shift : text.stop + shift]
            within = slice(int(keys[0]), int(keys[-1]) + 1)
            words = torch.arange(within.start, within.stop, device=sizes.device)[:, None]
            queries = (words == owners[start : start + len(vectors)]) / sizes[words]
            pooled = queries @ attention[:, window.wanted, text].float() @ (words == keys).T.float()
            if total is None:
                total = torch.zeros(int(near.sum()), len(attention), device=sizes.device)
            kept = near[within, within]
            total[numbers[within, within][kept]] += pooled[:, kept].T
            start += len(vectors)
        assert total is not None
        return total


def nearby(length: int, device: torch.device) -> Tensor:
    """(words, words): the pairs of a sentence that have attention. They are listed row by row."""
    places = torch.arange(length, device=device)
    return (places - places[:, None]).abs() <= REACH


def pool(split: Split, parts: list[Reading], pooling: str) -> Tensor:
    """Each word's vector, from the `parts` that its sentence's windows gave."""
    pieces = torch.cat([part.vectors for part in parts])
    sizes = indices(split.sizes, pieces)
    starts, total = sizes.cumsum(0) - sizes, pieces.new_zeros(len(sizes), pieces.shape[1])
    last = pieces.index_select(0, starts + sizes - 1)
    if pooling == "ends":
        return torch.cat([pieces.index_select(0, starts), last], 1)
    # `segment_reduce` is missing on some devices, and `index_add` adds in any order on a GPU.
    for rank in range(max(split.sizes)):
        piece = pieces.index_select(0, starts + (sizes - 1).clamp(max=rank))
        total = total + piece * (rank < sizes)[:, None]
    mean = total / sizes[:, None]
    return mean if pooling == "mean" else torch.cat([mean, last], 1)
