from functools import cache
from itertools import product

import numpy as np
import pytest

from harness.contract import best_tree
from harness.evaluation.trees import shape_fault


@cache
def all_trees(n):
    return np.array([heads for heads in product(range(n + 1), repeat=n) if not shape_fault(heads)])


@pytest.mark.parametrize("n", range(1, 6))
@pytest.mark.parametrize("root_bonus", [-20, 0, 3])
@pytest.mark.parametrize("ties", [False, True])
def test_the_tree_is_the_best_of_all_trees_with_one_root(n, root_bonus, ties):
    trees, rng = all_trees(n), np.random.default_rng(n)
    assert len(trees) == n ** (n - 1)  # Cayley's formula
    batch = rng.normal(size=(30, n, n + 1)).round(0 if ties else 6)
    batch[:, :, 0] += root_bonus
    for scores, heads in zip(batch, best_tree(batch, [n] * 30), strict=True):
        assert heads in trees.tolist()
        assert scores[range(n), heads].sum() == pytest.approx(scores[range(n), trees].sum(1).max())


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 0])
def test_useless_scores_still_give_a_tree(value):
    assert best_tree(np.full((4, 5), value, np.float32)) in all_trees(4).tolist()


def test_forbidden_arcs_are_as_few_as_can_be_however_low_the_other_scores():
    trees, rng = all_trees(4), np.random.default_rng(0)
    batch = np.where(rng.random((200, 4, 5)) < 0.5, np.nan, rng.normal(-1e7, 1e7, (200, 4, 5)))
    for scores, heads in zip(batch, best_tree(batch, [4] * 200), strict=True):
        merits = [(np.isfinite(arcs).sum(), np.nansum(arcs)) for arcs in scores[range(4), trees]]
        assert merits[trees.tolist().index(heads)] == max(merits)


def test_a_padded_batch_and_a_square_matrix_give_the_same_trees():
    lengths = [7, 0, 1, 12, 2, 12, 5]
    square = np.random.default_rng(0).normal(size=(len(lengths), 13, 13)).round()
    alone = [best_tree(s[1 : n + 1, : n + 1]) for s, n in zip(square, lengths, strict=True)]
    assert list(map(len, alone)) == lengths
    assert best_tree(square, lengths) == best_tree(square[:, 1:], lengths) == alone
    assert best_tree(square[3].tolist()) == alone[3]


def test_long_sentences_get_the_trees_of_another_implementation():
    oracle = pytest.importorskip("ufal.chu_liu_edmonds").chu_liu_edmonds
    rng, lengths = np.random.default_rng(0), [*range(6, 60), 150]
    batch = rng.normal(size=(len(lengths), 151, 151))
    batch -= abs(np.arange(151) - np.arange(151)[:, None]) * rng.random((len(lengths), 1, 1))
    for scores, n, heads in zip(batch, lengths, best_tree(batch, lengths), strict=True):
        one_root = scores[: n + 1, : n + 1] - 1e4 * (np.arange(n + 1) == 0)
        assert heads == oracle(one_root)[0][1:]


@pytest.mark.parametrize(
    ("shape", "lengths"),
    [((3, 5), None), ((2, 3, 4), None), ((3, 4), [3]), ((2, 3, 4), [3]), ((1, 3, 4), [4])],
)
def test_a_wrong_shape_is_named(shape, lengths):
    with pytest.raises(ValueError, match="shape"):
        best_tree(np.zeros(shape), lengths)
