"""MorphNet's encoders and decoder."""

import torch
from conllu import Token
from torch import Tensor, nn

from ud_systems.morphnet import MorphNet
from ud_systems.neural import Symbols
from ud_systems.neural.directions import Directions
from ud_systems.neural.dropout import Dropout
from ud_systems.neural.forest import Forest, ForestLSTM, State, trie
from ud_systems.neural.lemmas import Lemmatizer, edit_rule
from ud_systems.neural.network import Batch, Network, gather, indices, initialise
from ud_systems.neural.vocabulary import UNKNOWN, Vocabulary, frequent
from ud_treebanks.sentences import features

# Outputs never include an unknown symbol, so its number serves to start and to end an analysis.
BOUNDARY = UNKNOWN
# Marks a tag among the outputs, as the UPOS X is not the letter X. No column can hold a tab.
TAG = "\t"
# Follows the tag that ends an analysis, if no BOUNDARY does.
LAST = "\n"
#: An analysis is cut off when it is this much longer than its word.
EXTRA_STEPS = 40


def cased(stage: MorphNet, words: list[Token]) -> list[Token]:
    if not stage.lowercase:
        return words
    return [Token(word, form=word["form"].lower(), lemma=word["lemma"].lower()) for word in words]


def analysis(stage: MorphNet, word: Token) -> list[str]:
    lemma = word["lemma"] if stage.lemmas == "characters" else ""
    *tags, last = (TAG + tag for tag in [word["upos"], *features(word)])
    return [*lemma, *tags, last + LAST if stage.ending == "mark" else last]


def write_analysis(word: Token, outputs: list[str]) -> None:
    """Make valid columns of whatever the decoder emitted."""
    tags = [output.strip(TAG + LAST) for output in outputs if output.startswith(TAG)]
    values = {tag.partition("=")[0]: tag for tag in reversed(tags) if "=" in tag}
    word["lemma"] = "".join(o for o in outputs if not o.startswith(TAG)).strip() or word["form"]
    word["upos"] = tags[0] if tags and "=" not in tags[0] else "X"
    word["feats"] = "|".join(values[name] for name in sorted(values, key=str.lower)) or "_"


def collect_symbols(stage: MorphNet, words: list[Token]) -> Symbols:
    words = cased(stage, words)
    rules = (edit_rule(word["form"], word["lemma"]) for word in words)
    return {
        "characters": frequent(character for word in words for character in word["form"]),
        "outputs": frequent(output for word in words for output in analysis(stage, word)),
        "rules": frequent(rules) if stage.lemmas == "rules" else [],
    }


class MorphNetwork(Network):
    def __init__(self, stage: MorphNet, symbols: Symbols) -> None:
        super().__init__()
        self.stage = stage
        self.characters = Vocabulary(symbols["characters"])
        self.outputs = Vocabulary(symbols["outputs"])
        size = stage.hidden_size
        self.character_embedding = nn.Embedding(len(self.characters), stage.character_size)
        self.speller = ForestLSTM(stage.character_size, size, forget_bias=1)
        self.forwards = ForestLSTM(size, size, forget_bias=1)
        self.backwards = ForestLSTM(size, size, forget_bias=1)
        self.bridge = nn.Linear(2 * size, size)
        self.output_embedding = nn.Embedding(len(self.outputs), stage.output_size)
        self.lower = ForestLSTM(stage.output_size, size, forget_bias=1)
        self.upper = ForestLSTM(size, size, forget_bias=1)
        self.output = nn.Linear(size, len(self.outputs))
        self.lemmatizer = Lemmatizer(size, symbols["rules"]) if stage.lemmas == "rules" else None
        self.dropout = Dropout(stage.dropout)
        initialise(self, stage.initialisation)

    def encode(self, words: list[Token], lengths: list[int]) -> tuple[State, State]:
        """The initial states of the decoder's lower and upper layer, each (words, size)."""
        letters, ends = trie(self.characters.encode(word["form"]) for word in words)
        embedded = self.dropout(gather(self.character_embedding.weight, letters.inputs))
        h, c = self.speller(self.speller.input(embedded), letters, rows=range(len(embedded)))
        h, c = gather(h, ends), gather(c, ends)

        both = Directions(lengths)
        sides = [
            gather(lstm(lstm.input(self.dropout(h)), forest)[0], states)
            for lstm, forest, states in zip(
                (self.forwards, self.backwards), both.forests, both.states, strict=True
            )
        ]
        context = self.bridge(torch.cat(sides, dim=1)).relu().to(c.dtype)
        return (context, context if self.stage.context_in_cell else torch.zeros_like(c)), (h, c)

    def loss(self, batch: Batch) -> Tensor:
        words = cased(self.stage, [word for sentence in batch for word in sentence])
        lower, upper = self.encode(words, list(map(len, batch)))
        steps, targets, last = Forest(roots=len(words)), [], []
        for root, word in enumerate(words):
            outputs = self.outputs.encode(analysis(self.stage, word))
            if self.stage.ending == "symbol":
                outputs.append(BOUNDARY)
            last.append(steps.chain([BOUNDARY, *outputs[:-1]], root)[-1] - len(words))
            targets += outputs

        # Far fewer symbols than steps: each is dropped out and projected once.
        rows = {symbol: row for row, symbol in enumerate(dict.fromkeys(steps.inputs))}
        table = self.lower.input(self.dropout(gather(self.output_embedding.weight, list(rows))))
        h, _ = self.lower(table, steps, lower, [rows[symbol] for symbol in steps.inputs])
        projected = self.upper.input(self.dropout(h[len(words) :]))
        h, _ = self.upper(projected, steps, upper, range(len(targets)))
        states = self.dropout(h[len(words) :])  # (steps, size)
        logits = self.output(states)
        loss = nn.functional.cross_entropy(logits, indices(targets, logits), reduction="sum")
        if self.lemmatizer:
            loss = loss + self.lemmatizer.loss(gather(states, last), words)
        return loss / len(targets)

    def annotate(self, batch: Batch) -> None:
        originals = [word for sentence in batch for word in sentence]
        words = cased(self.stage, originals)
        lower, upper = self.encode(words, list(map(len, batch)))
        table = self.lower.input(self.output_embedding.weight)
        limits = indices([len(word["form"]) + EXTRA_STEPS for word in words], table)
        continues = indices([not s.endswith(LAST) for s in self.outputs.symbols], table).bool()
        continues[BOUNDARY] = False
        emitted: list[list[str]] = [[] for _ in words]
        last = torch.empty_like(upper[0])
        active = torch.arange(len(words), device=table.device)
        previous = torch.full_like(active, BOUNDARY)
        while len(active):
            lower = self.lower.step(table[previous], lower)
            upper = self.upper.step(self.upper.input(lower[0]), upper)
            last[active] = upper[0]
            previous = self.output(upper[0]).argmax(1)
            limits -= 1
            for row, output in zip(active.tolist(), previous.tolist(), strict=True):
                if output != BOUNDARY:
                    emitted[row].append(self.outputs.symbols[output])
            going = continues[previous] & (limits[active] > 0)
            active, previous = active[going], previous[going]
            lower, upper = (lower[0][going], lower[1][going]), (upper[0][going], upper[1][going])

        for word, outputs in zip(words, emitted, strict=True):
            write_analysis(word, outputs)
        if self.lemmatizer:
            self.lemmatizer.annotate(last, words)
        for original, word in zip(originals, words, strict=True):
            original.update({column: word[column] for column in self.stage.writes})
