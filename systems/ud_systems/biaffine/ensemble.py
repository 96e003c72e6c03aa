"""Several biaffine networks over the same vectors, so that the encoder runs only once."""

import torch
from torch import Tensor, nn

from harness.contract import Context
from ud_systems.biaffine import Biaffine
from ud_systems.biaffine.network import BatchScores, BiaffineNetwork
from ud_systems.neural import Symbols
from ud_systems.neural.network import Batch, Network


class Ensemble(Network):
    """Each member learns from its own loss, and predictions come from the mean of their logits.

    They share the output layer of tags and lemmas. It is linear, so it can take their mean state.
    """

    def __init__(self, stage: Biaffine, symbols: Symbols, context: Context) -> None:
        super().__init__()
        # Networks that read different inputs make different errors, so their mean gains more.
        kinds = stage, stage.model_copy(update={"pair_size": 0})
        self.members = [kinds[i % 2].network(symbols, context) for i in range(stage.members)]
        self.symbols, self.relations = symbols, self.members[0].relations
        self.relation_numbers = self.members[0].relation_numbers
        self.tagger = self.members[0].tagger
        for member in self.members:
            del member.tagger
        self.networks = nn.ModuleList(self.members)  # A plain list would not be trained or stored.

    def score(self, batch: Batch) -> BatchScores:
        each = [member.score(batch) for member in self.members]
        tagging, arcs = _mean([s.tagging for s in each]), _mean([s.arcs for s in each])
        return each[0]._replace(tagging=tagging, arcs=arcs, members=each)

    def label(self, scores: BatchScores, rows: list[int], heads: list[int]) -> Tensor:
        pairs = zip(self.members, scores.members, strict=True)
        return _mean([member.label(own, rows, heads) for member, own in pairs])

    def loss(self, batch: Batch) -> Tensor:
        words, total = [word for sentence in batch for word in sentence], []
        for member in self.members:
            scores = member.score(batch)
            total.append(self.tagger.loss(scores.tagging, words) + member.tree_loss(scores, words))
        return _mean(total) / len(words)


def _mean(values: list[Tensor]) -> Tensor:
    return torch.stack(values).float().mean(0)


#: What decoding takes.
Scorer = BiaffineNetwork | Ensemble
