"""From a graph-based parser's scores to a tree: its heads, and relations that agree with them."""

from collections.abc import Iterable

import torch
from conllu import Token
from torch import Tensor


def relation_symbols(words: Iterable[Token]) -> list[str]:
    """Full relations, "root" first. With "dep" there is always one for the other words too."""
    return ["root", *sorted({"dep", *(word["deprel"] for word in words)} - {"root"})]


def tree_relations(logits: Tensor, heads: Tensor) -> Tensor:
    """Each word's best relation of `relation_symbols`, with "root" for the root and no other."""
    return torch.where(heads == 0, 0, logits[:, 1:].argmax(1) + 1)
