"""The three ways in which the pointer parser reads a word."""

from collections import Counter, defaultdict
from itertools import accumulate

import torch
from conllu import Token
from torch import Tensor, nn

from ud_systems.neural import Symbols
from ud_systems.neural.network import gather, indices
from ud_systems.neural.spelling import CharacterFilters, character_symbols
from ud_systems.neural.vocabulary import UNKNOWN, Vocabulary, frequent
from ud_systems.pointer import Pointer
from ud_treebanks.sentences import features

WIDTHS = range(1, 7)
#: The chance that a form or lemma seen once is read as unknown in training.
RARE_DROPOUT = 0.5
#: Starts the keys of the symbols that list an attribute's values.
ATTRIBUTE = "attribute "


def attributes(word: Token) -> dict[str, str]:
    """UPOS and each feature, by name."""
    return {tag.partition("=")[0]: tag for tag in features(word)} | {"UPOS": word["upos"]}


def entry(stage: Pointer, word: Token) -> str:
    return str(word["lemma"] if stage.reader == "tags" else word["form"].lower())


def reader_symbols(stage: Pointer, words: list[Token]) -> Symbols:
    values = defaultdict(list)
    for word in words:
        for name, value in attributes(word).items():
            values[name].append(value)
    symbols = {ATTRIBUTE + name: frequent(values[name]) for name in sorted(values)}
    entries = [entry(stage, word) for word in words]
    if stage.reader == "characters":
        return symbols | {"characters": character_symbols(entries)}
    rare = [symbol for symbol, count in Counter(entries).items() if count == 1]
    return symbols | {"common": frequent(entries, min_count=2), "rare": rare}


class Attributes:
    """A word's tags as one number for each attribute. An absent or unseen value is UNKNOWN."""

    def __init__(self, symbols: Symbols) -> None:
        self.values = {
            key.removeprefix(ATTRIBUTE): Vocabulary(values)
            for key, values in symbols.items()
            if key.startswith(ATTRIBUTE)
        }
        self.sizes = [len(values) for values in self.values.values()]

    def encode(self, words: list[Token]) -> list[list[int]]:
        return [
            [
                values[tags[name]] if name in tags else UNKNOWN
                for name, values in self.values.items()
            ]
            for tags in map(attributes, words)
        ]


class Highway(nn.Module):
    def __init__(self, size: int, gated: bool) -> None:
        super().__init__()
        self.transform = nn.Linear(size, size)
        self.gate = nn.Linear(size, size) if gated else None

    def forward(self, x: Tensor) -> Tensor:
        transformed = torch.relu(self.transform(x))
        if self.gate is None:
            return transformed
        # The 2 is the gate's initial bias: at first a layer mostly carries its input.
        return torch.lerp(x, transformed, torch.sigmoid(self.gate(x) - 2))


class CharacterReader(nn.Module):
    def __init__(self, stage: Pointer, symbols: Symbols) -> None:
        super().__init__()
        self.stage, self.size = stage, stage.reader_size
        filters = {width: stage.filters * width for width in WIDTHS}
        self.spelling = CharacterFilters(
            symbols["characters"], stage.character_size, filters, margin=max(WIDTHS) - 1
        )
        self.layers = nn.Sequential(
            nn.Linear(self.spelling.size, self.size),
            *(Highway(self.size, stage.highway_gate) for _ in range(stage.highway_layers)),
        )

    def forward(self, words: list[Token]) -> Tensor:
        types, rows = self.spelling([entry(self.stage, word) for word in words])
        return gather(self.layers(types), rows)


class WordReader(nn.Module):
    """A table of forms, or of lemmas for `TagReader`."""

    def __init__(self, stage: Pointer, symbols: Symbols) -> None:
        super().__init__()
        self.stage, self.common = stage, len(symbols["common"])
        self.size = stage.tag_size if stage.reader == "tags" else stage.word_size
        self.entries = Vocabulary(symbols["common"] + symbols["rare"])
        self.embedding = nn.Embedding(len(self.entries), self.size)

    def forward(self, words: list[Token]) -> Tensor:
        table = self.embedding.weight
        numbers = indices(self.entries.encode(entry(self.stage, word) for word in words), table)
        if self.training:
            dropped = torch.rand(len(words), device=table.device) < RARE_DROPOUT
            numbers = numbers.masked_fill(dropped & (numbers > self.common), UNKNOWN)
        return table.index_select(0, numbers)


class TagReader(nn.Module):
    """The embeddings of the lemma and of every attribute, side by side."""

    def __init__(self, stage: Pointer, symbols: Symbols) -> None:
        super().__init__()
        self.lemmas = WordReader(stage, symbols)
        self.attributes = Attributes(symbols)
        *self.offsets, total = 0, *accumulate(self.attributes.sizes)
        self.embedding = nn.Embedding(total, stage.tag_size)
        self.size = (1 + len(self.offsets)) * stage.tag_size

    def forward(self, words: list[Token]) -> Tensor:
        table = self.embedding.weight
        rows = indices(self.attributes.encode(words), table) + indices(self.offsets, table)
        tags = table.index_select(0, rows.flatten()).view(len(words), -1)
        return torch.cat([self.lemmas(words), tags], dim=1)


READERS: dict[str, type[CharacterReader | WordReader | TagReader]] = {
    "characters": CharacterReader,
    "words": WordReader,
    "tags": TagReader,
}
