"""The pointer parser's tagger, scorer and labeller."""

from functools import partial
from itertools import accumulate

import torch
from conllu import Token
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from ud_systems.neural import Symbols
from ud_systems.neural.directions import Directions
from ud_systems.neural.network import Batch, Network, cross_entropy, gather, indices
from ud_systems.neural.spanning import best_trees, relation_symbols, tree_relations
from ud_systems.pointer import Pointer
from ud_systems.pointer.gru import GRU, BiGRU
from ud_systems.pointer.readers import READERS, Attributes, reader_symbols

# The pseudo-words round a sentence, spelled with characters that no column can hold.
START, END = (Token(form=mark, lemma=mark, upos=mark, feats="_") for mark in "\t\n")
HEAD_LOSS, LABEL_LOSS = 0.6, 0.4
#: The scorer holds a vector for each pair of words, so it takes at most this many pairs at a time.
BLOCK_PAIRS = 2**13


def framed(batch: Batch) -> list[Token]:
    return [word for sentence in batch for word in (START, *sentence, END)]


def collect_symbols(stage: Pointer, train: Batch) -> Symbols:
    relations = relation_symbols(word for sentence in train for word in sentence)
    return reader_symbols(stage, framed(train)) | relations


class Rows:
    """Where the words of a batch lie among the framed ones. START stands for the root."""

    def __init__(self, batch: Batch) -> None:
        self.lengths = [len(sentence) for sentence in batch]
        self.framed_lengths = [length + 2 for length in self.lengths]
        self.roots = [0, *accumulate(self.framed_lengths[:-1])]
        self.words = self.of([list(range(1, length + 1)) for length in self.lengths])

    def of(self, numbers: list[list[int]]) -> list[int]:
        """The rows of these word numbers of each sentence."""
        return [root + i for root, some in zip(self.roots, numbers, strict=True) for i in some]


class Scorer(nn.Module):
    """s(word, head) = uᵀ tanh(A word + B head + b)."""

    def __init__(self, input_size: int, size: int) -> None:
        super().__init__()
        self.word = nn.Linear(input_size, size)
        self.head = nn.Linear(input_size, size, bias=False)
        self.output = nn.Linear(size, 1, bias=False)

    def forward(self, states: Tensor, rows: Rows) -> list[Tensor]:
        """Each sentence's log-probabilities (n words, n + 1 heads). No word is its own head."""
        as_word, as_head = (f(states).split(rows.framed_lengths) for f in (self.word, self.head))
        return [self._sentence(w[1:-1], h[:-1]) for w, h in zip(as_word, as_head, strict=True)]

    def _sentence(self, words: Tensor, heads: Tensor) -> Tensor:
        step, score = max(1, BLOCK_PAIRS // len(heads)), self._block
        if step < len(words) and torch.is_grad_enabled():
            score = partial(checkpoint, score, use_reentrant=False)
        # Filled in place: small results kept between the blocks would stop their memory's reuse.
        scores = self.output.weight.new_empty(len(words), len(heads))
        for start in range(0, len(words), step):
            scores[start : start + step] = score(words[start : start + step], heads)
        scores.diagonal(1).fill_(-torch.inf)
        return scores.log_softmax(1)

    def _block(self, words: Tensor, heads: Tensor) -> Tensor:
        return (words[:, None] + heads).tanh_() @ self.output.weight[0]


class PointerNetwork(Network):
    def __init__(self, stage: Pointer, symbols: Symbols) -> None:
        super().__init__()
        self.stage = stage
        self.symbols, self.relations = symbols, symbols["relations"]
        self.relation_numbers = {relation: i for i, relation in enumerate(self.relations)}
        self.attributes = Attributes(symbols)
        size = stage.hidden_size
        self.reader = READERS[stage.reader](stage, symbols)
        self.lower, self.upper = BiGRU(self.reader.size, size), BiGRU(size, size)
        self.reader_dropout = nn.Dropout(stage.reader_dropout)
        self.tagger_dropout = nn.Dropout(stage.tagger_dropout)
        self.tags = nn.Linear(size, sum(self.attributes.sizes)) if stage.tag_loss else None
        self.scorer = Scorer(size, stage.scorer_size)
        self.labeller = nn.Sequential(
            nn.Linear(2 * size, 2 * stage.labeller_size),
            nn.MaxPool1d(2),  # maxout
            nn.Dropout(stage.labeller_dropout),
            nn.Linear(stage.labeller_size, len(self.relations)),
        )
        self._initialise()

    def _initialise(self) -> None:
        for module in self.modules():
            for parameter in () if isinstance(module, GRU) else module.parameters(recurse=False):
                if self.stage.initialisation == "paper":
                    nn.init.normal_(parameter, std=0.01 if parameter.dim() > 1 else 0)
                elif isinstance(module, nn.Linear):
                    (nn.init.xavier_uniform_ if parameter.dim() > 1 else nn.init.zeros_)(parameter)

    def encode(self, batch: Batch, rows: Rows) -> tuple[Tensor, Tensor]:
        """The states of the lower and the upper layer, each (framed words, size)."""
        plan = Directions(rows.framed_lengths)
        read = self.reader_dropout(self.reader(framed(batch)))
        lower = self.tagger_dropout(self.lower(read, plan))
        return lower, self.tagger_dropout(self.upper(lower, plan))

    def label(self, states: Tensor, rows: Rows, heads: Tensor) -> Tensor:
        """The logits of each word's relation, given the vector of its head."""
        logits: Tensor = self.labeller(torch.cat([gather(states, rows.words), heads], dim=1))
        return logits

    def loss(self, batch: Batch) -> Tensor:
        words, rows = [word for sentence in batch for word in sentence], Rows(batch)
        lower, upper = self.encode(batch, rows)
        scores = self.scorer(upper, rows)
        gold = [[word["head"] for word in sentence] for sentence in batch]
        pointing = [
            nn.functional.nll_loss(sentence, indices(heads, upper), reduction="sum")
            for sentence, heads in zip(scores, gold, strict=True)
        ]
        soft = self.stage.attention == "soft"
        heads = _expected_heads(upper, rows, scores) if soft else gather(upper, rows.of(gold))
        # A held-out word's relation may be unseen.
        relations = [self.relation_numbers.get(word["deprel"]) for word in words]
        labelling = cross_entropy(self.label(upper, rows, heads), relations)
        loss = HEAD_LOSS * torch.stack(pointing).sum() + LABEL_LOSS * labelling
        if self.tags:
            logits = self.tags(gather(lower, rows.words)).split(self.attributes.sizes, dim=1)
            tags = zip(*self.attributes.encode(words), strict=True)
            tagging = torch.stack(list(map(cross_entropy, logits, tags))).mean()
            loss = loss + self.stage.tag_loss * tagging
        return loss / len(batch)

    def annotate(self, batch: Batch) -> None:
        rows = Rows(batch)
        _, states = self.encode(batch, rows)
        scores = self.scorer(states, rows)
        tree = self.stage.decoding == "tree"
        if tree:
            padded = [nn.functional.pad(s, (0, max(rows.lengths) - len(s))) for s in scores]
            chosen = best_trees(torch.cat(padded), rows.lengths)
        else:
            chosen = [sentence.argmax(1).tolist() for sentence in scores]
        if self.stage.attention == "soft" and not tree:
            logits = self.label(states, rows, _expected_heads(states, rows, scores))
        else:
            logits = self.label(states, rows, gather(states, rows.of(chosen)))
        heads = [head for sentence in chosen for head in sentence]
        relations = tree_relations(logits, heads, self.symbols) if tree else logits.argmax(1)
        words = (word for sentence in batch for word in sentence)
        for word, head, relation in zip(words, heads, relations.tolist(), strict=True):
            word["head"], word["deprel"] = head, self.relations[relation]


def _expected_heads(states: Tensor, rows: Rows, scores: list[Tensor]) -> Tensor:
    """Soft attention: for each word, the heads' states weighted by their probabilities."""
    sentences = zip(scores, torch.split(states, rows.framed_lengths), strict=True)
    return torch.cat([sentence.exp() @ heads[:-1] for sentence, heads in sentences])
