"""From a graph-based parser's scores to a tree: its heads, and relations that agree with them."""

from collections.abc import Iterable

import torch
from conllu import Token
from torch import Tensor

from harness.contract import best_tree
from ud_systems.neural import Symbols
from ud_systems.neural.network import indices


def best_trees(scores: Tensor, lengths: list[int]) -> list[list[int]]:
    """Each sentence's heads, from (words of all sentences, longest + 1 heads)."""
    sentences = scores.float().cpu().split(lengths)  # type: ignore[no-untyped-call]
    return best_tree(torch.nn.utils.rnn.pad_sequence(sentences, batch_first=True).numpy(), lengths)


def relation_symbols(words: Iterable[Token]) -> Symbols:
    """Full relations, and which of them a root and which any other word may have."""
    seen = {(word["deprel"], word["head"]) for word in words if word["deprel"] is not None}
    on_roots = {relation for relation, head in seen if head == 0} or {"root"}
    # With "dep" there is one for the other words even if the training set has none.
    on_others = {"dep", *(relation for relation, head in seen if head)} - {"root"}
    return {
        "relations": ["root", *sorted((on_roots | on_others) - {"root"})],
        "root relations": sorted(on_roots),
        "dependent relations": sorted(on_others),
    }


def tree_relations(logits: Tensor, heads: list[int], symbols: Symbols) -> Tensor:
    """Each word's best relation among those that its head allows, as a position in "relations"."""
    return fitting_relations(logits, heads, symbols).argmax(1)


def fitting_relations(logits: Tensor, heads: list[int], symbols: Symbols) -> Tensor:
    """The logits, with -inf for a root's relation under a word, and for any other at the root."""
    relations = symbols["relations"]
    # A model stored without these two lists follows UD.
    kinds = (
        symbols.get("dependent relations", relations[1:]),
        symbols.get("root relations", ["root"]),
    )
    allowed = indices([[relation in kind for relation in relations] for kind in kinds], logits)
    fitting = allowed.bool()[indices([head == 0 for head in heads], logits)]
    return logits.masked_fill(~fitting, -torch.inf)
