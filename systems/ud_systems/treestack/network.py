"""The tree-stack's weights, and the two ways of evaluating its graph."""

from collections.abc import Sequence
from itertools import groupby

import torch
from conllu import Token
from torch import Tensor, nn

from harness.contract import Context
from ud_systems.neural import Symbols
from ud_systems.neural.dropout import Dropout
from ud_systems.neural.forest import Forest, ForestLSTM
from ud_systems.neural.network import gather
from ud_systems.neural.vocabulary import Vocabulary
from ud_systems.transition.lexicon import feature_matrix
from ud_systems.transition.network import Parses, TransitionNetwork
from ud_systems.treestack import TreeStack
from ud_systems.treestack.graph import Composition, ComputationGraph


class TreeStackNetwork(TransitionNetwork):
    stage: TreeStack

    def __init__(self, stage: TreeStack, symbols: Symbols, context: Context) -> None:
        super().__init__(stage, symbols, context)
        self.features = Vocabulary(symbols["input features"])
        self.feature_embedding = None
        size = stage.word_size + stage.upos_size
        if symbols["input features"]:
            self.feature_embedding = nn.Embedding(len(self.features), stage.feature_size)
            size += stage.feature_size
        self.projection = nn.Linear(self.lexicon.size, stage.word_size, bias=False)
        self.relation_embedding = nn.Embedding(self.moves - 1, stage.relation_size)
        self.action_embedding = nn.Embedding(self.moves, stage.action_size)
        self.t_rnn = nn.Linear(2 * stage.word_size + stage.relation_size, stage.word_size)
        nn.init.zeros_(self.t_rnn.bias)
        self.stack = ForestLSTM(size, stage.hidden_size)
        self.buffer = ForestLSTM(size, stage.hidden_size)
        self.history = ForestLSTM(stage.action_size, stage.hidden_size)
        self.dropout = Dropout(stage.dropout)
        self.add_classifier(3 * stage.hidden_size, narrow=[self.relation_embedding])

    def tags(self, words: list[Token]) -> Tensor:
        """(words, size): the part of a word's input that composition never changes."""
        tags = gather(self.upos_embedding.weight, self.upos.encode(w["upos"] for w in words))
        if self.feature_embedding is None:
            return tags
        summed = feature_matrix(words, self.features, tags) @ self.feature_embedding.weight
        return torch.cat([tags, summed], dim=1)

    def compose(self, versions: Tensor, compositions: list[Composition]) -> Tensor:
        """The t-RNN: each head's new vector, from its dependent and their directed relation."""
        heads, dependents, moves = zip(*compositions, strict=True)
        relations = gather(self.relation_embedding.weight, [move - 1 for move in moves])
        arcs = self.dropout(torch.cat([gather(versions, dependents), relations], dim=1))
        return torch.tanh(self.t_rnn(torch.cat([gather(versions, heads), arcs], dim=1)))

    def start(self, vectors: Tensor, words: list[Token], lengths: list[int]) -> Parses:
        kind = LevelParses if torch.is_grad_enabled() else LockStepParses
        return kind(self, self.projection(vectors), self.tags(words), lengths)


class GraphParses(Parses):
    def __init__(
        self, network: TreeStackNetwork, vectors: Tensor, tags: Tensor, lengths: list[int]
    ) -> None:
        super().__init__(lengths)
        self.network, self.versions, self.tags = network, vectors, tags
        self.graph = ComputationGraph(lengths, chain=network.stage.buffer_update == "chain")
        self.actions = network.history.input(network.action_embedding.weight)
        self.lstms = [
            (network.stack, self.graph.stack),
            (network.buffer, self.graph.buffer),
            (network.history, self.graph.history),
        ]

    def apply(self, sentence: int, move: int) -> None:
        super().apply(sentence, move)
        self.graph.apply(sentence, move)

    def view(self, sentence: int) -> Sequence[int]:
        return self.graph.view(sentence)

    def project(self, lstm: ForestLSTM, inputs: list[int], rows: Sequence[int]) -> Tensor:
        """The input side of some steps of `lstm`. Version v is row `rows[v]` of `versions`."""
        if lstm is self.network.history:
            return gather(self.actions, inputs)
        vectors = gather(self.versions, [rows[version] for version in inputs])
        tags = gather(self.tags, [self.graph.words[version] for version in inputs])
        projected: Tensor = lstm.input(self.network.dropout(torch.cat([vectors, tags], dim=1)))
        return projected

    def run(self, lstm: ForestLSTM, forest: Forest, rows: Sequence[int]) -> tuple[Tensor, Tensor]:
        """Every state that `forest` has planned so far."""
        projected = self.project(lstm, forest.inputs, rows)
        return lstm.forward(projected, forest, rows=range(len(projected)))

    def classify(self, states: list[Tensor], views: list[Sequence[int]]) -> Tensor:
        """The logits, from the stack's, the buffer's and the history's state in each view."""
        seen = torch.cat(list(map(gather, states, zip(*views, strict=True))), dim=1)
        logits: Tensor = self.network.classifier(seen)
        return logits


class LevelParses(GraphParses):
    """For training: evaluates the finished graph once, a level at a time."""

    def logits(self, views: list[Sequence[int]]) -> Tensor:
        graph, originals = self.graph, len(self.versions)
        rows = list(range(len(graph.words)))
        by_depth = sorted(rows[originals:], key=graph.depths.__getitem__)
        for row, version in enumerate(by_depth, originals):
            rows[version] = row
        for _, level in groupby(by_depth, key=graph.depths.__getitem__):
            planned = (graph.compositions[version - originals] for version in level)
            ready = [Composition(rows[head], rows[word], move) for head, word, move in planned]
            self.versions = torch.cat([self.versions, self.network.compose(self.versions, ready)])
        return self.classify(
            [self.run(lstm, forest, rows)[0] for lstm, forest in self.lstms], views
        )


class LockStepParses(GraphParses):
    """For decoding: evaluates what the latest moves added, at most one move per sentence."""

    def __init__(
        self, network: TreeStackNetwork, vectors: Tensor, tags: Tensor, lengths: list[int]
    ) -> None:
        super().__init__(network, vectors, tags, lengths)
        # A sentence of n words makes fewer than 2n versions, and as many steps of each LSTM.
        room = 2 * len(vectors)
        self.rows = range(room)
        self.versions = _with_room(vectors, room)
        self.composed = 0
        self.states = [
            [_with_room(state, room + 1) for state in self.run(lstm, forest, self.rows)]
            for lstm, forest in self.lstms
        ]
        self.done = [len(forest.inputs) for _, forest in self.lstms]

    def logits(self, views: list[Sequence[int]]) -> Tensor:
        if ready := self.graph.compositions[self.composed :]:
            end = len(self.graph.words)
            self.versions[end - len(ready) : end] = self.network.compose(self.versions, ready)
            self.composed += len(ready)
        for i, (lstm, forest) in enumerate(self.lstms):
            start, end = self.done[i], len(forest.inputs)
            if start < end:
                (h, c), parents = self.states[i], forest.parents[start:]
                projected = self.project(lstm, forest.inputs[start:], self.rows)
                new = slice(start + 1, end + 1)  # state 0 is the zero state
                h[new], c[new] = lstm.step(projected, (gather(h, parents), gather(c, parents)))
                self.done[i] = end
        return self.classify([h for h, _ in self.states], views)


def _with_room(rows: Tensor, size: int) -> Tensor:
    return torch.cat([rows, rows.new_empty(size - len(rows), rows.shape[1])])
