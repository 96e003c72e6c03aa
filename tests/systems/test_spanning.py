from functools import cache
from itertools import product

import numpy as np
import pytest
import torch

from harness.contract import best_tree
from harness.scoring.trees import shape_fault
from ud_systems.neural.spanning import relation_symbols, tree_relations


@cache
def all_trees(n):
    return np.array([heads for heads in product(range(n + 1), repeat=n) if not shape_fault(heads)])


@pytest.mark.parametrize("n", range(1, 6))
@pytest.mark.parametrize("root_bonus", [-20, 0, 3])
@pytest.mark.parametrize("ties", [False, True])
def test_the_tree_is_the_best_of_all_trees_with_one_root(n, root_bonus, ties):
    trees, rng = all_trees(n), np.random.default_rng(n)
    assert len(trees) == n ** (n - 1)  # Cayley's formula
    for _ in range(30):
        scores = rng.normal(size=(n, n + 1)).round(0 if ties else 6)
        scores[:, 0] += root_bonus
        heads = best_tree(scores)
        assert heads in trees.tolist()
        assert scores[range(n), heads].sum() == pytest.approx(scores[range(n), trees].sum(1).max())


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 0])
def test_useless_scores_still_give_a_tree(value):
    assert best_tree(np.full((4, 5), value, np.float32)) in all_trees(4).tolist()


def test_only_the_root_is_labelled_root():
    relations = relation_symbols([{"deprel": "acl"}, {"deprel": "root"}])
    logits = torch.tensor([[0.0, 9, 1], [9, 1, 0], [9, 0, 1]])
    chosen = tree_relations(logits, torch.tensor([0, 1, 1]))
    assert [relations[i] for i in chosen] == ["root", "acl", "dep"]
