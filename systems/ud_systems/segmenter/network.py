"""The two taggers, with their losses and their decisions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from harness.contract import Context, HarnessError
from ud_systems.encoder.pieces import PieceReader, Pieces
from ud_systems.encoder.vectors import EncoderVectors
from ud_systems.neural import Symbols
from ud_systems.neural.network import Network, indices
from ud_systems.neural.vocabulary import Vocabulary
from ud_systems.segmenter import Segmenter, features
from ud_systems.segmenter.examples import GoldText
from ud_systems.segmenter.multiword import WordSplitter
from ud_systems.segmenter.tagger import Row, WindowTagger
from ud_systems.segmenter.text import Span


class Lesson(NamedTuple):
    """The training text as the taggers read it, and the answers."""

    characters: Row
    tokens: Row
    forms: list[str]
    #: (characters,)
    token_ends: Tensor
    #: (tokens, 4): whether a sentence ends there, the rule, the UPOS and the relation.
    answers: Tensor


class Windows(NamedTuple):
    """A training batch: places in a lesson, each (windows, length)."""

    lesson: Lesson
    characters: Tensor
    tokens: Tensor


class SegmenterNetwork(Network):
    def __init__(self, stage: Segmenter, symbols: Symbols, context: Context) -> None:
        super().__init__()
        self.stage, self.splitter = stage, WordSplitter(symbols)
        self.labels = {name: Vocabulary(symbols[name]) for name in ("upos", "relations", "lenders")}
        self.encoder, size = None, 0
        if stage.vectors:
            source = context.needs[stage.vectors]
            if not isinstance(source, EncoderVectors):
                raise HarnessError(f"`vectors` must name an encoder, which {stage.vectors} is not.")
            self.encoder, size = PieceReader(source.frozen, stage.encoder_layer), source.piece_size
        self.mean, self.deviation = nn.Buffer(torch.zeros(size)), nn.Buffer(torch.ones(size))
        self.characters = WindowTagger(
            features.CHARACTER_FEATURES,
            symbols,
            stage.character_size,
            size,
            stage.dropout / 2,
            dilations=(1, 2, 5),
            recurrent=False,
        )
        self.tokens = WindowTagger(
            features.TOKEN_FEATURES,
            symbols,
            stage.token_size,
            size,
            stage.dropout,
            dilations=(1,),
            recurrent=True,
        )
        self.token_end = nn.Linear(self.characters.size, 1)
        self.sentence_end = nn.Linear(self.tokens.size, 1)
        self.rule = nn.Linear(self.tokens.size, len(self.splitter.rules))
        self.upos = nn.Linear(self.tokens.size, len(self.labels["upos"]))
        self.relation = nn.Linear(self.tokens.size, len(self.labels["relations"]))

    def pieces(self, text: str, learning: bool = False) -> Pieces:
        """The encoder's vectors, after a row of zeros for what it has not read.

        They are standardised, by the statistics of the text that the network is `learning`.
        """
        owners = torch.zeros(len(text), dtype=torch.int64, device=self.mean.device)
        if not self.encoder:
            return Pieces(self.mean[None], owners)
        read = self.encoder(text[: self.stage.encoded_characters] if learning else text)
        vectors = read.vectors.to(self.mean)
        if learning:
            self.mean.copy_(vectors.mean(0))
            self.deviation.copy_(vectors.std(0, correction=0).clamp(min=1e-3))
        owners[: len(read.owners)] = read.owners + 1
        vectors = vectors.sub_(self.mean).div_(self.deviation).half()
        return Pieces(nn.functional.pad(vectors, (0, 0, 1, 0)), owners)

    def character_row(self, text: str, pieces: Pieces) -> Row:
        symbols = self.characters.encode(features.character_features(text))
        own = torch.zeros_like(pieces.owners)
        return Row(symbols, own, pieces.owners[:, None].expand(-1, 2), pieces.vectors)

    def token_row(self, text: str, spans: Sequence[Span], pieces: Pieces) -> Row:
        symbols = self.tokens.encode(features.token_features(text, spans))
        outer = pieces.owners[indices(spans, symbols) - indices([0, 1], symbols)]
        return Row(symbols, torch.zeros_like(outer[:, 0]), outer, pieces.vectors)

    def lesson(self, gold: GoldText) -> Lesson:
        pieces, like = self.pieces(gold.text, learning=True), self.mean
        upos, relations, treebanks = self.labels.values()
        answers = [
            (t.ends_sentence, self.splitter.numbers[t.rule], upos[t.upos], relations[t.relation])
            for t in gold.tokens
        ]
        sources = indices(treebanks.encode(token.source for token in gold.tokens), like)
        ends = like.new_zeros(len(gold.text))
        ends[indices([end - 1 for _, end in gold.spans], like)] = 1
        token_of = (ends.cumsum(0, dtype=torch.int64) - ends.long()).clamp(max=len(sources) - 1)
        return Lesson(
            self.character_row(gold.text, pieces)._replace(sources=sources[token_of]),
            self.token_row(gold.text, gold.spans, pieces)._replace(sources=sources),
            [token.form for token in gold.tokens],
            ends,
            indices(answers, like),
        )

    def loss(self, batch: Any) -> Tensor:
        """For `Windows`, where other networks take sentences."""
        lesson, characters, tokens = batch
        logits = self.token_end(self.characters(lesson.characters, characters))[..., 0]
        loss = binary_cross_entropy_with_logits(logits, lesson.token_ends[characters])
        states = self.tokens(lesson.tokens, tokens)
        answers = lesson.answers[tokens]
        # What follows a window's last token is not seen.
        seen = slice(max(1, tokens.shape[1] - 1))
        logits = self.sentence_end(states)[:, seen, 0]
        loss += binary_cross_entropy_with_logits(logits, answers[:, seen, 0].float())
        states, (_, rules, upos, relations) = states.flatten(0, 1), answers.flatten(0, 1).T
        loss += self.stage.syntax_loss * cross_entropy(self.upos(states), upos)
        loss += self.stage.syntax_loss * cross_entropy(self.relation(states), relations)
        if len(self.splitter.rules) > 1:
            forms = [lesson.forms[i] for i in tokens.flatten().tolist()]
            choices = [self.splitter.fitting(form) + self.splitter.choices(form) for form in forms]
            loss += cross_entropy(self._rule_logits(states, choices), rules)
        return loss

    def _rule_logits(self, states: Tensor, choices: Sequence[list[int]]) -> Tensor:
        logits: Tensor = self.rule(states)
        rows = [row for row, numbers in enumerate(choices) for _ in numbers]
        mask = torch.full_like(logits, -torch.inf)
        mask[indices(rows, mask), indices([n for numbers in choices for n in numbers], mask)] = 0
        return logits + mask

    def find_token_ends(self, text: str, pieces: Pieces) -> NDArray[np.bool_]:
        logits = self.characters.scan(self.character_row(text, pieces), self.token_end)
        return (logits[:, 0] > 0).cpu().numpy()

    def read_tokens(
        self, text: str, spans: Sequence[Span], pieces: Pieces
    ) -> tuple[NDArray[np.float32], list[list[str]]]:
        """For each token, the probability that a sentence ends with it, and its words."""
        states = self.tokens.scan(self.token_row(text, spans, pieces), nn.Identity())
        forms = [text[start:end] for start, end in spans]
        rules: list[int] = []
        for start in range(0, len(forms), 4096):
            choices = list(map(self.splitter.choices, forms[start : start + 4096]))
            rules += self._rule_logits(states[start : start + 4096], choices).argmax(1).tolist()
        words = [self.splitter.words(f, rule) or [f] for f, rule in zip(forms, rules, strict=True)]
        return self.sentence_end(states)[:, 0].float().sigmoid().cpu().numpy(), words
