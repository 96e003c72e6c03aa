"""The pointer parser's parts, against plain versions."""

import math

import numpy as np
import pytest
import torch
from torch import nn

from harness.contract import Context
from harness.evaluation import check_tree
from harness.recipes.reading import load_recipe
from harness.recipes.system import System
from tests.systems.tiny import TEST, TRAIN
from tests.systems.tiny_graph import fast_pointer, pointer
from ud_systems.neural.directions import Directions
from ud_systems.neural.spelling import WORD_END, WORD_START, CharacterFilters
from ud_systems.pointer import network
from ud_systems.pointer.gru import BiGRU
from ud_systems.pointer.learner import AdaptiveClipping
from ud_systems.pointer.readers import attributes
from ud_treebanks.sentences import blank, words


def assert_same_with_gradients(found, expected, parameters):
    torch.testing.assert_close(found, expected)
    weights = torch.randn_like(found)
    torch.testing.assert_close(
        *(torch.autograd.grad((each * weights).sum(), parameters) for each in (found, expected))
    )


def test_the_bigru_equals_pytorchs():
    lengths, layer = [3, 1, 5, 3], BiGRU(4, 6).double()
    inputs = torch.randn(sum(lengths), 4, dtype=torch.float64, requires_grad=True)
    weights = {
        f"{name}_l0{suffix}": weight
        for gru, suffix in zip(layer.directions, ["", "_reverse"], strict=True)
        for name, weight in [
            ("weight_ih", gru.input.weight),
            ("bias_ih", gru.input.bias),
            ("weight_hh", gru.recurrent),
            ("bias_hh", torch.zeros_like(gru.input.bias)),
        ]
    }
    plain = nn.GRU(4, 6, bidirectional=True).double()
    initial = torch.cat([gru.initial for gru in layer.directions])
    outputs = [
        torch.func.functional_call(plain, weights, (sentence, initial))[0]
        for sentence in inputs.split(lengths)
    ]
    expected = sum(torch.cat(outputs).chunk(2, dim=1))
    found = layer(inputs, Directions(lengths))
    assert_same_with_gradients(found, expected, [inputs, *layer.parameters()])


def test_the_filters_equal_convolutions_over_a_word_padded_by_six():
    spelling = CharacterFilters(list("abc"), 5, {k: 2 * k for k in range(1, 7)}, margin=5).double()
    forms, expected = ["a", "cabxbac", "ab", "a", "ba"], []
    for form in forms:
        numbers = torch.tensor(spelling.characters.encode([WORD_START, *form, WORD_END]))
        padded = nn.functional.pad(spelling.embedding(numbers).T, (6, 6))
        best = [nn.functional.conv1d(padded, bank).amax(1) for bank in spelling.filters]
        expected.append((torch.cat(best) + spelling.bias).tanh())
    types, rows = spelling(forms)
    assert_same_with_gradients(types[rows], torch.stack(expected), list(spelling.parameters()))


@pytest.mark.parametrize("attention", ["hard", "soft"])
def test_the_loss_is_the_papers_taken_a_word_at_a_time(attention, monkeypatch):
    monkeypatch.setattr(network, "BLOCK_PAIRS", 20)
    net = fast_pointer(attention=attention).create(TRAIN, Context()).network.double()
    batch, expected = [words(sentence) for sentence in TRAIN[:2]], 0
    for sentence in batch:
        lower, h = net.encode([sentence], network.Rows([sentence]))
        for i, word in enumerate(sentence, 1):
            others = [j for j in range(len(sentence) + 1) if j != i]
            hidden = (net.scorer.word(h[i]) + net.scorer.head(h[others])).tanh()
            p = net.scorer.output(hidden)[:, 0].softmax(0)
            head = p @ h[others] if attention == "soft" else h[word["head"]]
            maxout = net.labeller[0](torch.cat([h[i], head])).view(-1, 2).amax(1)
            label = net.labeller[-1](maxout).softmax(0)[net.relations.index(word["deprel"])]
            logits = net.tags(lower[i]).split(net.attributes.sizes)
            tags = [
                each.log_softmax(0)[values[attributes(word).get(name, "absent")]]
                for each, (name, values) in zip(logits, net.attributes.values.items(), strict=True)
            ]
            expected -= 0.6 * p[others.index(word["head"])].log() + 0.4 * label.log()
            expected -= sum(tags) / len(tags)
    assert_same_with_gradients(net.loss(batch), expected / 2, list(net.parameters()))


def test_the_papers_optimiser_lowers_the_loss():
    learner = pointer(batch_size=2).create(TRAIN, Context())
    before = learner.loss(TEST)
    learner.train_epoch(TRAIN, 1)
    assert isinstance(learner.optimizer, torch.optim.Adadelta)
    assert learner.loss(TEST) < before


def test_the_clipping_limit_moves_from_1000_to_a_deviation_above_the_mean():
    clipping = AdaptiveClipping()
    assert clipping.limit == 1000
    for step in range(10_000):
        clipping.observe(math.exp(3 + (-1) ** step))
    assert clipping.limit == pytest.approx(math.exp(4), rel=0.01)
    for _ in range(1000):
        clipping.observe(1e6)
    assert clipping.limit == 5000


def test_an_update_that_is_not_finite_is_skipped():
    learner = pointer().create(TRAIN, Context())
    before = [parameter.detach().clone() for parameter in learner.parameters]
    for parameter in learner.parameters:
        parameter.grad = torch.full_like(parameter, math.nan)
    learner.update()
    torch.testing.assert_close(learner.parameters, before, rtol=0, atol=0)
    assert learner.clipping.updates == 0


def test_greedy_decoding_takes_the_most_probable_heads(tmp_path):
    stage = fast_pointer(decoding="greedy", attention="soft")
    learner = fast_pointer(attention="soft").create(TRAIN, Context())
    learner.train_epoch(TRAIN[:4], 1)
    assert not any(map(check_tree, learner.predict([blank(sentence) for sentence in TEST])))

    learner.export(tmp_path)
    model = stage.load(tmp_path, Context())
    parsed = model.predict([blank(sentence) for sentence in TEST])
    assert any(map(check_tree, parsed))
    for sentence in parsed:
        heads, p = [word["head"] for word in words(sentence)], model.head_probabilities(sentence)
        assert p.shape == (len(heads), len(heads) + 1)
        assert p.argmax(1).tolist() == heads
        assert not p.diagonal(1).any()
        np.testing.assert_allclose(p.sum(1), 1, rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "variant"),
    [
        ("pointer-gold-tags", ("tags", 0, "hard")),
        ("pointer-words", ("words", 0, "soft")),
        ("pointer-chars", ("characters", 0, "soft")),
        ("pointer-soft", ("characters", 1, "soft")),
        ("pointer", ("characters", 1, "hard")),
    ],
)
def test_one_setting_makes_any_variant_fast(name, variant):
    paper = System(load_recipe(name)).stages["parser"]
    fast = System(load_recipe(name), {"parser.training": "fast"}).stages["parser"]
    assert (paper.reader, paper.tag_loss, paper.attention) == variant
    assert (paper.optimizer, fast.optimizer) == ("adadelta", "adam")
    changes = dict(zip(["reader", "tag_loss", "attention"], variant, strict=True))
    assert fast == System(load_recipe("pointer-fast")).stages["parser"].model_copy(update=changes)
