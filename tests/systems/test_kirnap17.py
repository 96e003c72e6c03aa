import torch

from harness.recipes.reading import load_recipe
from harness.recipes.system import System
from tests.systems import tiny
from ud_systems.kirnap17 import FeatureParser
from ud_systems.transition import TransitionParser
from ud_systems.transition.arc_hybrid import Configuration
from ud_treebanks.sentences import words


def plain_input(network, sentence, vectors, parse):
    """The features, read off the arcs built so far."""
    s1, s0 = [None, None, *parse.stack][-2:]
    b0, b1 = [*range(parse.front, len(sentence)), None, None][:2]

    def row(table, index):
        return torch.zeros(table.shape[1]) if index is None else table[index]

    def labels(head, side):
        dependents = [d for d, h in enumerate(parse.heads) if h == head and (d - h) * side > 0]
        return [parse.relations[d] for d in dependents]

    tags = network.upos_embedding.weight[network.upos.encode(w["upos"] for w in sentence)]
    parts = [row(torch.cat([vectors, tags], dim=1), word) for word in (s1, s0, b0, b1)]
    sides = [(s1, -1), (s0, -1), (b0, -1), (s1, 1), (s0, 1)]
    parts += [network.relation.weight[labels(*side)].sum(0) for side in sides]
    for word, side in sides:
        table = network.left_count if side < 0 else network.right_count
        parts.append(row(table.weight, None if word is None else min(9, len(labels(word, side)))))
    outermost = [[*labels(b0, -1), None][0], *([None, *labels(w, 1)][-1] for w in (s1, s0))]
    parts += [row(network.relation.weight, label) for label in outermost]
    parts.append(row(network.distance.weight, None if None in (s0, b0) else min(10, b0 - s0) - 1))
    return torch.cat(parts)


def test_indexed_features_equal_plain_ones():
    network = tiny.kirnap17().create(tiny.TRAIN, tiny.context()).network
    batch = [words(sentence) for sentence in tiny.TEST[:6]]
    vectors, lengths = network.lexicon(batch), list(map(len, batch))
    tokens = [word for sentence in batch for word in sentence]
    fast, _ = network.teach(network.start(vectors, tokens, lengths), batch)
    plain = []
    for sentence, rows in zip(batch, vectors.split(lengths), strict=True):
        parse, oracle = Configuration(len(sentence)), network.oracle(sentence)
        while not parse.finished:
            plain.append(plain_input(network, sentence, rows, parse))
            parse.apply(oracle(parse))
    torch.testing.assert_close(fast, network.classifier(torch.stack(plain)))


def test_the_published_sizes():
    context = tiny.context(word_size=350, context_size=300)
    assert FeatureParser().create(tiny.TRAIN, context).network.classifier[1].in_features == 4664


def test_its_recipe_trains_as_treestack_does():
    ours, theirs = (System(load_recipe(name)).stages for name in ("kirnap17", "treestack"))
    assert ours["lm"] == theirs["lm"]
    for setting in TransitionParser.model_fields:
        assert getattr(ours["parser"], setting) == getattr(theirs["parser"], setting), setting
