import pytest
import torch

from harness.contract import Context
from tests.systems import tiny
from tests.systems.test_forest import as_torch
from ud_systems.transition.arc_hybrid import LEFT, SHIFT, Configuration, kind_of
from ud_systems.treestack import TreeStack
from ud_treebanks.sentences import features, from_forms, words


def plain_logits(network, sentence, vectors, moves):
    """The paper's model, move by move: every decision reads the stack and buffer afresh."""
    w = list(network.projection(vectors))
    zero = (torch.zeros(network.stage.hidden_size).double(),) * 2
    cells = {lstm: as_torch(lstm) for lstm in (network.stack, network.buffer, network.history)}

    def x(i):
        parts = [w[i], network.upos_embedding.weight[network.upos[sentence[i]["upos"]]]]
        if network.stage.features == "always":
            rows = [network.features[f] for f in features(sentence[i]) if f in network.features]
            parts.append(network.feature_embedding.weight[rows].sum(0))
        return torch.cat(parts)

    def read(lstm, inputs):
        state = zero
        for vector in inputs:
            state = cells[lstm](vector, state)
        return state[0]

    parse, logits, earlier = Configuration(len(sentence)), [], []
    for step, move in enumerate(moves):
        waiting = [x(i) for i in range(parse.front, len(sentence))][::-1]
        if network.stage.buffer_update == "chain":
            waiting[-1:-1] = earlier
        state = [
            read(network.stack, map(x, parse.stack)),
            read(network.buffer, waiting),
            read(network.history, network.action_embedding.weight[[SHIFT, *moves[:step]]]),
        ]
        logits.append(network.classifier(torch.cat(state)))
        if move == SHIFT:
            earlier = []
        else:
            head = parse.front if kind_of(move) == LEFT else parse.stack[-2]
            if kind_of(move) == LEFT:
                earlier.append(x(head))
            arc = [w[head], w[parse.stack[-1]], network.relation_embedding.weight[move - 1]]
            w[head] = torch.tanh(network.t_rnn(torch.cat(arc)))
        parse.apply(move)
    return torch.stack(logits)


@pytest.mark.parametrize("buffer_update", ["replace", "chain"])
@pytest.mark.parametrize("use_features", ["always", "never"])
@pytest.mark.parametrize("path", ["oracle", "own"])
def test_the_fast_paths_equal_the_plain_model(buffer_update, use_features, path):
    stage = tiny.treestack(buffer_update=buffer_update, features=use_features, tune_lm=True)
    learner = stage.create(tiny.TRAIN, tiny.context())
    learner.train_epoch(tiny.TRAIN, 1)  # Untrained, it would make one move over and over.
    network = learner.network.double()
    batch = [words(sentence) for sentence in tiny.TEST[:3]]
    tokens, lengths = [word for sentence in batch for word in sentence], list(map(len, batch))
    vectors = network.lexicon(batch)

    steps = []
    hook = network.classifier.register_forward_hook(lambda *call: steps.append(call[-1]))
    with torch.no_grad():
        paths = network.decode(network.start(vectors, tokens, lengths))
    hook.remove()
    parses = network.start(vectors, tokens, lengths)
    fast, targets = network.teach(parses, batch, paths if path == "own" else None)
    if path == "oracle":
        paths = [part.tolist() for part in targets.split([2 * n - 2 for n in lengths])]
    each = [
        plain_logits(network, *sentence)
        for sentence in zip(batch, vectors.split(lengths), paths, strict=True)
    ]
    plain = torch.cat(each)
    torch.testing.assert_close(fast, plain)

    losses = [torch.nn.functional.cross_entropy(logits, targets) for logits in (fast, plain)]
    parameters = list(network.parameters())
    gradients = [torch.autograd.grad(loss, parameters, retain_graph=True) for loss in losses]
    torch.testing.assert_close(*gradients)
    assert all(gradient.abs().sum() > 0 for gradient in gradients[0])

    if path == "own":
        for step, logits in enumerate(steps):
            expected = [sentence[step] for sentence in each if step < len(sentence)]
            torch.testing.assert_close(logits, torch.stack(expected))


def test_the_published_sizes():
    context = tiny.context(word_size=350, context_size=300)
    network = TreeStack(features="always").create(tiny.TRAIN, context).network
    layers = [network.projection, network.stack.input, network.t_rnn, *network.classifier[1::3]]
    shapes = [(layer.in_features, layer.out_features) for layer in layers]
    assert shapes == [(950, 512), (768, 1024), (1152, 512), (768, 2048), (2048, 73)]


@pytest.mark.parametrize(("extra_words", "used"), [(0, False), (1, True)])
def test_features_are_input_above_50000_words(extra_words, used):
    sentence = from_forms(["a"])
    sentence[0].update(feats="Case=Nom", head=0)
    symbols = TreeStack().symbols([sentence] * (50_000 + extra_words), Context())
    assert symbols["input features"] == ["Case=Nom"] * used
