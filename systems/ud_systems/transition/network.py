"""Training and greedy decoding for any network that scores arc-hybrid moves."""

import random
from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from conllu import Token
from torch import Tensor, nn

from harness.contract import Context
from ud_systems.neural import Symbols
from ud_systems.neural.dropout import Dropout
from ud_systems.neural.network import Batch, Network, indices, initialise
from ud_systems.neural.vocabulary import Vocabulary
from ud_systems.transition import TransitionParser
from ud_systems.transition.arc_hybrid import NO_HEAD, Configuration, Oracle, kind_of
from ud_systems.transition.lexicon import LexicalInput, TagLoss
from ud_systems.transition.noise import swap_tags
from ud_treebanks.relations import universal


class Parses(ABC):
    """The parses of a batch in progress, and what a network sees of them.

    Training makes all its moves first, and then asks for the logits of every view at once.
    Decoding asks after each move.
    """

    def __init__(self, lengths: list[int]) -> None:
        self.configurations = [Configuration(length) for length in lengths]

    def apply(self, sentence: int, move: int) -> None:
        self.configurations[sentence].apply(move)

    @abstractmethod
    def view(self, sentence: int) -> Sequence[int]:
        """The positions from which the classifier's input for the next decision is gathered."""

    @abstractmethod
    def logits(self, views: list[Sequence[int]]) -> Tensor:
        """The classifier's output (views, moves), for any views taken so far."""


class TransitionNetwork(Network):
    def __init__(self, stage: TransitionParser, symbols: Symbols, context: Context) -> None:
        super().__init__()
        self.stage = stage
        self.upos = Vocabulary(symbols["upos"])
        self.relations = symbols["relations"]
        # A model stored without this list follows UD.
        [self.root] = symbols.get("root relations", ["root"])
        self.relation_numbers = {relation: j for j, relation in enumerate(self.relations)}
        self.moves = 1 + 2 * len(self.relations)
        self.lexicon = LexicalInput(stage, context.needs["lm"])
        self.tag_loss = TagLoss(self.lexicon.size, symbols) if stage.tag_loss else None
        self.upos_embedding = nn.Embedding(len(self.upos), stage.upos_size)

    def add_classifier(self, input_size: int, narrow: list[nn.Embedding]) -> None:
        """Finish building: add the MLP, and draw every weight but the language model's.

        In the authors' code the UPOS and the `narrow` embeddings start from N(0, 0.1²).
        """
        self.classifier = nn.Sequential(
            Dropout(self.stage.mlp_dropout),
            nn.Linear(input_size, self.stage.mlp_size),
            nn.ReLU(),
            Dropout(self.stage.mlp_dropout),
            nn.Linear(self.stage.mlp_size, self.moves),
        )
        for module in self.children():
            if module is not self.lexicon:
                initialise(module, self.stage.initialisation)
        if self.stage.initialisation == "small":
            for embedding in (self.upos_embedding, *narrow):
                nn.init.normal_(embedding.weight, std=0.1)

    def start(self, vectors: Tensor, words: list[Token], lengths: list[int]) -> Parses:
        """Fresh parses of a batch, from its words and their lexical vectors (words, size)."""
        raise NotImplementedError

    def oracle(self, sentence: list[Token]) -> Oracle:
        relations = [self.relation_numbers.get(universal(word["deprel"]), 0) for word in sentence]
        return Oracle([word["head"] - 1 for word in sentence], relations, self.stage.relabel)

    def loss(self, batch: Batch) -> Tensor:
        words, lengths = [word for sentence in batch for word in sentence], list(map(len, batch))
        rng = random.Random(torch.rand(()).item())
        noisy = swap_tags(words, self.stage.tag_noise, rng)
        vectors = self.lexicon(batch)
        paths = None
        if self.stage.oracle == "dynamic":
            with torch.no_grad():
                paths = self.decode(self.start(vectors, noisy, lengths))
            # Weights that autocast converted just now would carry no gradient.
            torch.clear_autocast_cache()
        logits, targets = self.teach(self.start(vectors, noisy, lengths), batch, paths)
        loss = nn.functional.cross_entropy(logits, targets, reduction="sum")
        if self.tag_loss:
            loss = loss + self.stage.tag_loss * self.tag_loss(vectors, words)
        return loss / len(batch)

    def teach(
        self, parses: Parses, batch: Batch, paths: list[list[int]] | None = None
    ) -> tuple[Tensor, Tensor]:
        """The logits and oracle's moves along the given paths, or else along the oracle's own.

        No state depends on the classifier, so all decisions are scored at once at the end.
        """
        views, targets = [], []
        for i, sentence in enumerate(batch):
            oracle, configuration = self.oracle(sentence), parses.configurations[i]
            for step in range(2 * len(sentence) - 2):
                views.append(parses.view(i))
                targets.append(oracle(configuration))
                parses.apply(i, paths[i][step] if paths else targets[-1])
        logits = parses.logits(views)
        return logits, indices(targets, logits)

    def decode(self, parses: Parses) -> list[list[int]]:
        """Take the best legal move in all sentences in lock-step; return each one's moves."""
        configurations = parses.configurations
        paths: list[list[int]] = [[] for _ in configurations]
        kinds = indices([kind_of(move) for move in range(self.moves)], self.upos_embedding.weight)
        active = list(range(len(configurations)))
        while active := [i for i in active if not configurations[i].finished]:
            logits = parses.logits([parses.view(i) for i in active])
            legal = indices([configurations[i].legal() for i in active], kinds).bool()[:, kinds]
            best = logits.masked_fill(~legal, -torch.inf).argmax(1)
            for i, move in zip(active, best.tolist(), strict=True):
                parses.apply(i, move)
                paths[i].append(move)
        return paths

    def annotate(self, batch: Batch) -> None:
        words = [word for sentence in batch for word in sentence]
        parses = self.start(self.lexicon(batch), words, list(map(len, batch)))
        self.decode(parses)
        for sentence, parse in zip(batch, parses.configurations, strict=True):
            for word, head, relation in zip(sentence, parse.heads, parse.relations, strict=True):
                word["head"] = head + 1
                word["deprel"] = self.root if head == NO_HEAD else self.relations[relation]
