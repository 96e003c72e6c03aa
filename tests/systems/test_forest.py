import random

import torch

from ud_systems.neural.forest import Forest, ForestLSTM, trie


def as_torch(lstm):
    """PyTorch's own cell with the same weights. It orders the gates i, f, g, o."""
    cell = torch.nn.LSTMCell(lstm.input.in_features, lstm.size).double()
    order = torch.arange(4 * lstm.size).view(4, -1)[[0, 1, 3, 2]].flatten()
    weights = {
        "weight_ih": lstm.input.weight[order],
        "bias_ih": lstm.input.bias[order],
        "weight_hh": lstm.recurrent[order],
        "bias_hh": torch.zeros(4 * lstm.size).double(),
    }
    return lambda x, state: torch.func.functional_call(cell, weights, (x, state))


def test_a_forest_equals_pytorchs_cell_in_states_and_gradients():
    torch.manual_seed(0)
    rng, lstm, forest = random.Random(0), ForestLSTM(5, 7, forget_bias=1).double(), Forest(roots=3)
    x, h0, c0 = (torch.randn(*s).double().requires_grad_() for s in [(9, 5), (3, 7), (3, 7)])
    cell, states = as_torch(lstm), list(zip(h0, c0, strict=True))
    for _ in range(40):
        row, parent = rng.randrange(9), rng.randrange(len(states))
        forest.add(row, parent)
        states.append(cell(x[row], states[parent]))
    plain = torch.stack([torch.cat(state) for state in states])
    fast = torch.cat(lstm(lstm.input(x), forest, (h0, c0)), dim=1)
    torch.testing.assert_close(fast, plain)

    weights, leaves = torch.randn_like(plain), [x, h0, c0, *lstm.parameters()]
    gradients = [torch.autograd.grad((y * weights).sum(), leaves) for y in (fast, plain)]
    torch.testing.assert_close(*gradients)
    torch.testing.assert_close(lstm.step(lstm.input(x[:3]), (h0, c0)), cell(x[:3], (h0, c0)))


def test_a_trie_reads_shared_prefixes_once():
    forest, ends = trie([[1, 2, 3], [1, 2], [1, 4], [1, 2, 3]])
    assert (forest.inputs, forest.parents, ends) == ([1, 2, 3, 4], [0, 1, 2, 1], [3, 2, 4, 3])
