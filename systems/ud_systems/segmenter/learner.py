"""Training on random windows of the text, and segmenting new text."""

import random
from typing import Any

import numpy as np
import torch
from conllu import TokenList
from numpy.typing import NDArray

from ud_systems.neural.learner import NeuralLearner
from ud_systems.segmenter import Segmenter, addresses, icu
from ud_systems.segmenter.examples import GoldText
from ud_systems.segmenter.network import Lesson, SegmenterNetwork, Windows
from ud_systems.segmenter.tagger import Row
from ud_systems.segmenter.text import (
    PARAGRAPH,
    Span,
    find_all,
    sentence,
    sentence_ranges,
    tidy,
    token_spans,
)

#: The lengths of training windows.
CHARACTERS, TOKENS = 80, 40
#: The chance at which a sentence is ended. At a half, text without punctuation gets too few ends.
THRESHOLD = 0.4


class SegmenterLearner(NeuralLearner):
    stage: Segmenter
    network: SegmenterNetwork
    #: The training set, and what was made of it for the first epoch.
    prepared: tuple[list[TokenList], Lesson] | None = None

    def training_batches(self, train: list[TokenList], rng: random.Random) -> list[Any]:
        if not self.prepared or self.prepared[0] is not train:
            self.prepared = train, self.network.lesson(GoldText(train, self.stage.blank_words))
        stage, lesson = self.stage, self.prepared[1]
        count = len(lesson.forms) // (stage.batch_size * TOKENS)
        count = max(stage.min_batches, min(stage.max_batches, count))
        characters = _windows(lesson.characters, count, stage.batch_size, CHARACTERS)
        tokens = _windows(lesson.tokens, count, stage.batch_size, TOKENS)
        return [Windows(lesson, *places) for places in zip(characters, tokens, strict=True)]

    def tokenize(self, text: str) -> list[TokenList]:
        if not (text := tidy(text)):
            return []
        unseen = icu.unseen_runs(text, set(self.symbols["character"])) if self.stage.icu else []
        breaks = PARAGRAPH if self.symbols["forms with spaces"] else PARAGRAPH + " "
        with self.predicting():
            pieces = self.network.pieces(text)
            ends = self.network.find_token_ends(text, pieces)
            icu.mark_tokens(text, unseen, ends)
            whole = self._keep_addresses(text, ends)
            spans = token_spans(text, ends | find_all(text, breaks))
            chances, words = self.network.read_tokens(text, spans, pieces)
        for number, (start, end) in enumerate(spans):
            if (start, end) in whole:
                words[number] = [text[start:end]]
        ends = (chances > THRESHOLD) | np.array([text[end] == PARAGRAPH for _, end in spans])
        icu.mark_sentences(unseen, spans, ends)
        return [
            sentence(text, spans[some.start : some.stop], words[some.start : some.stop])
            for some in sentence_ranges(ends, chances, list(map(len, words)))
        ]

    def _keep_addresses(self, text: str, ends: NDArray[np.bool_]) -> set[Span]:
        # Epochs are chosen on the taggers' own decisions, so that no model depends on this rule.
        if self.prepared:
            return set()
        forms, trigrams = set(self.symbols["form"]), self.symbols["trigram"]
        return set(addresses.keep_whole(text, ends, forms, trigrams))


def _windows(row: Row, batches: int, size: int, length: int) -> torch.Tensor:
    """(batches, size, length) places. Half the windows lie in what the encoder has read."""
    count = len(row.symbols)
    length = min(length, count)
    encoded = int(row.pieces[:, 0].count_nonzero()) or count
    within = torch.tensor([encoded, count]).repeat(size)[:size]
    # A window may be drawn past either end and moved back, or the ends would hardly be seen.
    starts = (torch.rand(batches, size) * (within + length)).long() - length
    places = starts.clamp(0, count - length)[..., None] + torch.arange(length)
    return places.to(row.symbols.device)
