"""The 2017 parser's features. s0 and s1 top the stack; b0 and b1 front the buffer."""

from collections.abc import Sequence
from itertools import accumulate

import torch
from conllu import Token
from torch import Tensor, nn

from harness.contract import Context
from ud_systems.kirnap17 import FeatureParser
from ud_systems.neural import Symbols
from ud_systems.neural.network import gather, indices
from ud_systems.transition.arc_hybrid import LEFT, SHIFT, kind_of, relation_of
from ud_systems.transition.network import Parses, TransitionNetwork

MISSING = -1
#: Counts 0 to 9 and distances 1 to 10 have embeddings; larger ones are capped.
COUNTS = 10
SLOTS = 4
#: A view, by kind of feature: words, sets of relations, left counts, right counts, outermost
#: relations and the distance.
WIDTHS = (SLOTS, 5, 3, 2, 3, 1)


class FeatureNetwork(TransitionNetwork):
    def __init__(self, stage: FeatureParser, symbols: Symbols, context: Context) -> None:
        super().__init__(stage, symbols, context)
        self.relation = nn.Embedding(len(self.relations), stage.relation_size)
        self.left_count = nn.Embedding(COUNTS, stage.count_size)
        self.right_count = nn.Embedding(COUNTS, stage.count_size)
        self.distance = nn.Embedding(COUNTS, stage.count_size)
        size = SLOTS * (self.lexicon.size + stage.upos_size)
        size += 8 * stage.relation_size + 6 * stage.count_size
        self.add_classifier(size, [self.relation, self.left_count, self.right_count, self.distance])

    def start(self, vectors: Tensor, words: list[Token], lengths: list[int]) -> Parses:
        tags = gather(self.upos_embedding.weight, self.upos.encode(w["upos"] for w in words))
        return FeatureParses(self, torch.cat([vectors, tags], dim=1), lengths)


class FeatureParses(Parses):
    def __init__(self, network: FeatureNetwork, words: Tensor, lengths: list[int]) -> None:
        super().__init__(lengths)
        self.network = network
        self.dropout, first = network.classifier[0], network.classifier[1]
        assert isinstance(first, nn.Linear)
        ends = [words.size(1) * (1 + slot) for slot in range(SLOTS)]
        *by_slot, self.weight = first.weight.tensor_split(ends, dim=1)
        self.bias = first.bias
        # A word is seen in about two decisions for each slot, but passes the first layer once.
        self.slots = [_with_missing(nn.functional.linear(self.dropout(words), w)) for w in by_slot]
        self.starts = [0, *accumulate(lengths)]
        # Each word's left and right dependents so far, as a position in `sets`. A set lists
        # relations in the order of attachment, so the outermost dependent comes last.
        self.sets: list[tuple[int, ...]] = [()]
        self.left, self.right = [0] * (len(words) + 1), [0] * (len(words) + 1)

    def apply(self, sentence: int, move: int) -> None:
        super().apply(sentence, move)
        if move == SHIFT:
            return
        parse = self.configurations[sentence]
        left = kind_of(move) == LEFT
        side = self.left if left else self.right
        head = self.starts[sentence] + (parse.front if left else parse.stack[-1])
        self.sets.append((*self.sets[side[head]], relation_of(move)))
        side[head] = len(self.sets) - 1

    def view(self, sentence: int) -> Sequence[int]:
        parse, start = self.configurations[sentence], self.starts[sentence]
        stack = [start + word for word in parse.stack[-2:]]
        buffer = [start + word for word in range(parse.front, parse.length)[:2]]
        s1, s0 = [MISSING, MISSING, *stack][-2:]
        b0, b1 = [*buffer, MISSING, MISSING][:2]
        sides = [(self.left, word) for word in (s1, s0, b0)] + [(self.right, s1), (self.right, s0)]
        sets = [side[word] for side, word in sides]
        counts = [
            MISSING if word == MISSING else min(len(self.sets[side[word]]), COUNTS - 1)
            for side, word in sides
        ]
        outermost = [(MISSING, *self.sets[position])[-1] for position in sets[2:]]
        distance = MISSING if MISSING in (s0, b0) else min(b0 - s0, COUNTS) - 1
        return [s1, s0, b0, b1, *sets, *counts, *outermost, distance]

    def logits(self, views: list[Sequence[int]]) -> Tensor:
        network = self.network
        words, sets, *rest = torch.split(indices(views, self.weight), list(WIDTHS), dim=1)
        bags = [self.sets[position] for position in sets.flatten().tolist()]
        summed = nn.functional.embedding_bag(
            indices([relation for bag in bags for relation in bag], words),
            network.relation.weight,
            indices([0, *accumulate(map(len, bags[:-1]))], words),
            mode="sum",
        )
        tables = (network.left_count, network.right_count, network.relation, network.distance)
        parts = [summed]
        parts += map(_look_up, (_with_missing(table.weight) for table in tables), rest)
        others = torch.cat([part.view(len(views), -1) for part in parts], dim=1)
        hidden = nn.functional.linear(self.dropout(others), self.weight, self.bias)
        hidden = sum(map(_look_up, self.slots, words.unbind(1)), hidden)
        logits: Tensor = network.classifier[2:](hidden)
        return logits


def _with_missing(table: Tensor) -> Tensor:
    """The table and a last row of zeros, which MISSING indexes."""
    return nn.functional.pad(table, (0, 0, 0, 1))


def _look_up(table: Tensor, positions: Tensor) -> Tensor:
    return table.index_select(0, positions.flatten() % len(table))
