"""The biaffine network: input, BiLSTMs, arcs and labels."""

from itertools import accumulate

import torch
from conllu import Token
from torch import Tensor, nn

from harness.contract import Context, HarnessError
from ud_systems.biaffine import Biaffine
from ud_systems.biaffine.affixes import Affixes, affix_symbols
from ud_systems.biaffine.tagger import Tagger, tag_symbols
from ud_systems.encoder.vectors import EncoderVectors, TunedEncoder
from ud_systems.neural import Symbols
from ud_systems.neural.directions import BiLSTM, Directions
from ud_systems.neural.dropout import Dropout
from ud_systems.neural.network import Batch, Network, cross_entropy, gather, indices
from ud_systems.neural.spanning import best_trees, relation_symbols, tree_relations
from ud_systems.neural.spelling import Spelling, character_symbols
from ud_systems.neural.vectors import WordVectors

FILTER_WIDTH = 4
#: Heads further from a word than this count as equally far.
MAX_DISTANCE = 10


def collect_symbols(stage: Biaffine, words: list[Token]) -> Symbols:
    forms = [word["form"] for word in words]
    symbols = (
        {"characters": character_symbols(forms)} | relation_symbols(words) | tag_symbols(words)
    )
    return symbols | {"affixes": affix_symbols(forms)} if stage.affix_size else symbols


class Reader(nn.Module):
    """The sum of a word's projected spelling and, if asked for, its affixes and its vector."""

    def __init__(self, stage: Biaffine, symbols: Symbols, context: Context) -> None:
        super().__init__()
        filters = {FILTER_WIDTH: stage.filters}
        self.spelling = Spelling(symbols["characters"], stage.character_size, filters, margin=1)
        self.from_spelling = nn.Linear(stage.filters, stage.word_size)
        self.word_dropout = nn.Dropout1d(stage.word_dropout)
        self.affixes: Affixes | None = None
        if stage.affix_size:
            self.affixes = Affixes(symbols["affixes"], stage.affix_size, stage.word_size)
        rate = stage.dropout if stage.vector_dropout is None else stage.vector_dropout
        self.dropout, self.whole_dropout = Dropout(rate), nn.Dropout1d(stage.whole_vector_dropout)
        self.norm = nn.LayerNorm(stage.word_size)
        self.source: WordVectors | None = None
        self.encoder: TunedEncoder | None = None
        if stage.vectors:
            source = context.needs[stage.vectors]
            if not isinstance(source, WordVectors):
                raise HarnessError(f'"{stage.vectors}" must be an encoder or a language model')
            self.source, self.from_source = source, nn.Linear(source.size, stage.word_size)
        if stage.tune_encoder:
            if not isinstance(self.source, EncoderVectors):
                raise HarnessError("tune_encoder needs `vectors` to name an encoder stage")
            self.encoder = TunedEncoder(self.source)

    def forward(self, batch: Batch) -> Tensor:
        forms = [word["form"] for sentence in batch for word in sentence]
        types, rows = self.spelling(forms)
        read = gather(self.from_spelling(types), rows)
        read = self.word_dropout(read + self.affixes(forms) if self.affixes else read)
        if self.source:
            encoder = self.encoder
            vectors = encoder(batch) if encoder else self.source.vectors(batch, self.training)
            read = read + self.whole_dropout(self.from_source(self.dropout(vectors)))
        normal: Tensor = self.norm(read.to(self.norm.weight.dtype))
        return normal


class ArcScorer(nn.Module):
    """s(word, head) = (U word + u)ᵀ head, plus the word's liking for a head at that distance."""

    def __init__(self, input_size: int, size: int, dropout: float) -> None:
        super().__init__()
        self.roles = nn.Sequential(nn.Linear(input_size, 2 * size), nn.ReLU(), Dropout(dropout))
        # The root has no state of its own, so it is scored as one more distance.
        self.sizes = [size, 1, 2 * MAX_DISTANCE + 1]
        self.query = nn.Linear(size, sum(self.sizes))
        nn.init.zeros_(self.query.weight)
        nn.init.zeros_(self.query.bias)

    def forward(self, states: Tensor, lengths: list[int]) -> Tensor:
        """(words, longest + 1 heads), root first; -inf for the word itself and for padding."""
        as_word, as_head = self.roles(states).chunk(2, dim=1)
        places = torch.arange(max(lengths), device=states.device)
        real = places < indices(lengths, states)[:, None]  # (sentences, longest)
        # Padding repeats the last real word before it, and is masked.
        rows = real.flatten().cumsum(0) - 1
        queries, heads = (
            vectors.index_select(0, rows).unflatten(0, real.shape)
            for vectors in (self.query(as_word), as_head)
        )
        queries, root, by_distance = queries.split(self.sizes, dim=2)
        distances = places - places[:, None]  # (words, heads)
        columns = distances.clamp(-MAX_DISTANCE, MAX_DISTANCE) + MAX_DISTANCE
        # Scaled as attention is, so that one learning rate suits any size.
        arcs = (queries @ heads.mT).to(states.dtype) * heads.size(2) ** -0.5
        arcs = arcs + by_distance.gather(2, columns.expand(len(lengths), -1, -1))
        arcs = arcs.masked_fill(~real[:, None] | (distances == 0), -torch.inf)
        scores = torch.cat([root, arcs], dim=2).flatten(0, 1)
        return scores.index_select(0, real.flatten().nonzero()[:, 0])


class BiaffineNetwork(Network):
    def __init__(self, stage: Biaffine, symbols: Symbols, context: Context) -> None:
        super().__init__()
        self.symbols, self.relations = symbols, symbols["relations"]
        self.relation_numbers = {relation: i for i, relation in enumerate(self.relations)}
        size = 2 * stage.hidden_size
        self.reader = Reader(stage, symbols, context)
        self.lower = BiLSTM(stage.word_size, stage.hidden_size)
        self.upper = BiLSTM(size, stage.hidden_size)
        self.dropout = Dropout(stage.dropout)
        self.to_tags = nn.Sequential(nn.Linear(stage.word_size + size, stage.tag_size), nn.ReLU())
        self.tagger = Tagger(stage.tag_size, symbols)
        self.arcs = ArcScorer(size, stage.arc_size, stage.dropout)
        self.labeller = nn.Sequential(
            nn.Linear(2 * size, stage.label_size),
            nn.ReLU(),
            self.dropout,
            nn.Linear(stage.label_size, len(self.relations)),
        )

    def encode(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Each word's state for tagging, and its state for parsing."""
        plan = Directions(list(map(len, batch)))
        read = self.dropout(self.reader(batch))
        lower = self.dropout(self.lower(read, plan))
        upper = lower + self.dropout(self.upper(lower, plan))
        return self.to_tags(torch.cat([read, lower], dim=1)), upper

    def label(self, states: Tensor, heads: list[list[int]]) -> Tensor:
        """The logits of each word's relation to its head. The root's vector is zero."""
        starts = accumulate(map(len, heads), initial=0)
        rows = [h and start + h for some, start in zip(heads, starts, strict=False) for h in some]
        with_root = nn.functional.pad(states, (0, 0, 1, 0))
        logits: Tensor = self.labeller(torch.cat([states, gather(with_root, rows)], dim=1))
        return logits

    def loss(self, batch: Batch) -> Tensor:
        words = [word for sentence in batch for word in sentence]
        tagging, states = self.encode(batch)
        arcs = self.arcs(states, list(map(len, batch)))
        labels = self.label(states, [[word["head"] or 0 for word in s] for s in batch])
        heads = [word["head"] for word in words]
        # A relation is learnt only where its head is annotated too.
        numbers = self.relation_numbers
        relations = [None if w["head"] is None else numbers.get(w["deprel"]) for w in words]
        loss = self.tagger.loss(tagging, words) + cross_entropy(arcs, heads)
        return (loss + cross_entropy(labels, relations)) / len(words)

    def annotate(self, batch: Batch) -> None:
        words, lengths = [word for sentence in batch for word in sentence], list(map(len, batch))
        tagging, states = self.encode(batch)
        self.tagger.annotate(tagging, words)
        trees = best_trees(self.arcs(states, lengths), lengths)
        heads = [head for tree in trees for head in tree]
        relations = tree_relations(self.label(states, trees), heads, self.symbols)
        for word, head, relation in zip(words, heads, relations.tolist(), strict=True):
            word["head"], word["deprel"] = head, self.relations[relation]
