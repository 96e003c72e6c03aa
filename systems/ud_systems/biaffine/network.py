"""The biaffine network: input, BiLSTMs, arcs and labels."""

from collections.abc import Sequence
from itertools import accumulate, compress
from typing import NamedTuple

import torch
from conllu import Token
from torch import Tensor, nn

from harness.contract import Context, HarnessError
from ud_systems.biaffine import Biaffine
from ud_systems.biaffine.affixes import Affixes, affix_symbols
from ud_systems.biaffine.agreement import agreement_symbols
from ud_systems.biaffine.attention import Pairs
from ud_systems.biaffine.lexicon import lexicon_symbols
from ud_systems.biaffine.tagger import TagScorer, tag_symbols
from ud_systems.biaffine.tokens import CONTINUED
from ud_systems.biaffine.treebanks import TreebankEmbedding
from ud_systems.encoder.vectors import EncoderVectors, TunedEncoder
from ud_systems.neural import Symbols
from ud_systems.neural.directions import BiLSTM, Directions
from ud_systems.neural.dropout import Dropout
from ud_systems.neural.network import Batch, Network, cross_entropy, gather, indices
from ud_systems.neural.spanning import relation_symbols
from ud_systems.neural.spelling import CharacterFilters, character_symbols
from ud_systems.neural.vectors import WordVectors

FILTER_WIDTH = 4
#: Heads further from a word than this count as equally far.
MAX_DISTANCE = 10


def collect_symbols(stage: Biaffine, sentences: Batch) -> Symbols:
    words = [word for sentence in sentences for word in sentence]
    forms = [word["form"] for word in words]
    symbols = {"characters": character_symbols(forms)} | relation_symbols(words)
    symbols |= tag_symbols(words) | agreement_symbols(words)
    if stage.affix_size:
        symbols["affixes"] = affix_symbols(forms)
    if stage.lemma_size:
        symbols["lexicon"] = lexicon_symbols(sentences)
    return symbols


class BatchScores(NamedTuple):
    """What the network makes of a batch, whose words lie end to end."""

    #: Each word's state for tagging, and its state for parsing.
    tagging: Tensor
    states: Tensor
    #: (words, longest + 1 heads), root first.
    arcs: Tensor
    #: The row of the first word of each word's sentence.
    starts: list[int]
    #: The vectors and rows that `Pairs` gives, if the network has it.
    pairs: Sequence[Tensor] = ()
    #: Of an ensemble, each member's own.
    members: Sequence["BatchScores"] = ()


class InputLayer(nn.Module):
    """The sum of a word's projected spelling and, if asked for, its affixes and its vector."""

    def __init__(self, stage: Biaffine, symbols: Symbols, context: Context) -> None:
        super().__init__()
        filters = {FILTER_WIDTH: stage.filters}
        self.spelling = CharacterFilters(
            symbols["characters"], stage.character_size, filters, margin=1
        )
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
        self.reads_attention = stage.pair_size > 0

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor | None]:
        """The words' vectors, and the encoder's attention between them if the network reads it."""
        forms = [word["form"] for sentence in batch for word in sentence]
        types, rows = self.spelling(forms)
        read = gather(self.from_spelling(types), rows)
        read = self.word_dropout(read + self.affixes(forms) if self.affixes else read)
        attention = None
        if self.source:
            vectors, attention = self._encode(self.source, batch)
            read = read + self.whole_dropout(self.from_source(self.dropout(vectors)))
        return self.norm(read.to(self.norm.weight.dtype)), attention

    def _encode(self, source: WordVectors, batch: Batch) -> tuple[Tensor, Tensor | None]:
        if self.encoder:
            return self.encoder(batch), None
        if not (self.reads_attention and isinstance(source, EncoderVectors)):
            return source.vectors(batch, self.training), None
        # The words of one token share its vector and its attention.
        is_new = [[not word["form"].startswith(CONTINUED) for word in s] for s in batch]
        tokens = [list(compress(*pair)) for pair in zip(batch, is_new, strict=True)]
        return source.with_attention(tokens, [[*accumulate(new, initial=-1)][1:] for new in is_new])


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
        self.reader = InputLayer(stage, symbols, context)
        self.treebank: TreebankEmbedding | None = None
        if treebanks := symbols.get("treebanks"):
            self.treebank = TreebankEmbedding(treebanks, stage.word_size, stage.treebank_dropout)
        self.lower = BiLSTM(stage.word_size, stage.hidden_size)
        self.upper = BiLSTM(size, stage.hidden_size)
        self.dropout = Dropout(stage.dropout)
        self.to_tags = nn.Sequential(nn.Linear(stage.word_size + size, stage.tag_size), nn.ReLU())
        self.tagger = TagScorer(stage.tag_size, symbols, stage.lemma_size)
        self.arcs = ArcScorer(size, stage.arc_size, stage.dropout)
        self.labeller = nn.Sequential(
            nn.Linear(2 * size, stage.label_size),
            nn.ReLU(),
            self.dropout,
            nn.Linear(stage.label_size, len(self.relations)),
        )
        self.pairs: Pairs | None = None
        self.pair_dropout = stage.pair_dropout
        if stage.pair_size:
            source = self.reader.source
            if stage.tune_encoder or not (isinstance(source, EncoderVectors) and source.heads):
                raise HarnessError(
                    "pair_size needs a frozen encoder with `attention_layers`. Else set it to 0."
                )
            self.pairs = Pairs(source.heads, stage.pair_size, size, stage.label_size)

    def score(self, batch: Batch) -> BatchScores:
        lengths = list(map(len, batch))
        plan = Directions(lengths)
        read, attention = self.reader(batch)
        read = self.dropout(read + self.treebank(batch) if self.treebank else read)
        lower = self.dropout(self.lower(read, plan))
        states = lower + self.dropout(self.upper(lower, plan))
        tagging, arcs = self.to_tags(torch.cat([read, lower], dim=1)), self.arcs(states, lengths)
        firsts = accumulate(lengths, initial=0)
        starts = [start for start, size in zip(firsts, lengths, strict=False) for _ in range(size)]
        # A network that always has the attention learns less from the vectors.
        if not self.pairs or (self.training and torch.rand(()) < self.pair_dropout):
            return BatchScores(tagging, states, arcs, starts)
        attended, *pairs = self.pairs(attention, states, lengths)
        return BatchScores(tagging, states, arcs + attended, starts, pairs)

    def label(self, scores: BatchScores, rows: list[int], heads: list[int]) -> Tensor:
        """The logits of the relation of each word in `rows` to its head. The root's vector is 0."""
        above = [head and scores.starts[row] + head for row, head in zip(rows, heads, strict=True)]
        with_root = nn.functional.pad(scores.states, (0, 0, 1, 0))
        hidden = self.labeller[0](
            torch.cat([gather(scores.states, rows), gather(with_root, above)], dim=1)
        )
        if self.pairs and scores.pairs:
            vectors, numbers = scores.pairs
            hidden = hidden + self.pairs.to_label(vectors.index_select(0, numbers[rows, heads]))
        logits: Tensor = self.labeller[1:](hidden)
        return logits

    def loss(self, batch: Batch) -> Tensor:
        words, scores = [word for sentence in batch for word in sentence], self.score(batch)
        loss = self.tagger.loss(scores.tagging, words) + self.tree_loss(scores, words)
        return loss / len(words)

    def tree_loss(self, scores: BatchScores, words: list[Token]) -> Tensor:
        """Summed over what is annotated of the heads and relations."""
        heads = [word["head"] for word in words]
        labels = self.label(scores, list(range(len(words))), [head or 0 for head in heads])
        # A relation is learnt only where its head is annotated too.
        numbers = self.relation_numbers
        relations = [None if w["head"] is None else numbers.get(w["deprel"]) for w in words]
        return cross_entropy(scores.arcs, heads) + cross_entropy(labels, relations)
