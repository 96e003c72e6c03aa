"""Lemmas as a ranking of candidates, by how each is cut from the form and what is known of it.

Edit rules alone cannot strip a string of suffixes that training never saw, and cannot tell that a
stem is a known lemma.
"""

from collections import Counter, defaultdict
from functools import lru_cache
from zlib import crc32

import numpy as np
import torch
from conllu import Token
from numpy.typing import NDArray
from torch import Tensor, nn

from ud_systems.biaffine.tokens import CONTINUED
from ud_systems.neural.lemmas import EditRules, Rule, edit_rule
from ud_systems.neural.network import cross_entropy, indices

#: Features are hashed to this many rows.
ROWS = 2**15
#: The most characters that are cut off a form, unless a rule says so.
MAX_CUT = 20


def lexicon_symbols(sentences: list[list[Token]]) -> list[str]:
    """Each analysis with its count. A sentence that an epoch repeats counts once."""
    distinct = {tuple(word["form"] for word in sentence): sentence for sentence in sentences}
    counts = Counter(
        f"{word['form']}\n{word['lemma']}\n{word['upos']}"
        for sentence in distinct.values()
        for word in sentence
        if word["lemma"] is not None
    )
    return [f"{entry}\n{count}" for entry, count in counts.items()]


class LemmaLexicon:
    """What training says of a form's candidate lemmas."""

    def __init__(self, entries: list[str], rules: list[str]) -> None:
        self.rules = EditRules(rules)
        self.by_form: dict[str, Counter[str]] = defaultdict(Counter)
        self.by_stem: dict[str, dict[str, None]] = defaultdict(dict)
        self.tags: dict[str, Counter[str]] = defaultdict(Counter)
        self.rule_counts: Counter[str] = Counter()
        for form, lemma, upos, count in (entry.split("\n") for entry in entries):
            self.by_form[form.lower()][lemma] += int(count)
            self.tags[lemma][upos] += int(count)
            self.rule_counts[edit_rule(form, lemma)] += int(count)
            if form.startswith(CONTINUED):
                self.by_stem[CONTINUED][lemma] = None
            elif (kept := _shared(form, lemma)) > 1:
                self.by_stem[form.lower()[:kept]][lemma] = None
        self.candidates = lru_cache(maxsize=2**16)(self._candidates)

    def _candidates(self, form: str, own: str | None) -> tuple[list[str], NDArray[np.int32]]:
        """The lemmas, and the rows of their features (lemmas, features).

        A training word's `own` lemma is among them, but that word is taken out of the counts,
        so that they are as they would be for a new one.
        """
        lower = form.lower()
        found: dict[str, Rule | None] = {}
        for number in self.rules.candidates(form):
            rule = self.rules.rules[number]
            found.setdefault(rule.apply(form) or form, rule)
        others = [*self.by_form.get(lower, ()), *([own] if own else [])]
        for end in range(max(1, len(form) - MAX_CUT), len(form) + 1):
            others += [form[:end], lower[:end], *self.by_stem.get(lower[:end], ())]
        if form.startswith(CONTINUED):
            others += self.by_stem.get(CONTINUED, ())
        lemmas = [lemma for lemma in dict.fromkeys([*found, *others]) if CONTINUED not in lemma]
        lemmas = [lemma for lemma in lemmas if lemma == lemma.strip()] or [own or "_"]
        if own and own not in lemmas:
            lemmas.append(own)
        rows = [
            [
                crc32(f"{number} {feature}".encode(errors="replace")) % ROWS
                for number, feature in enumerate(self._features(form, lemma, found.get(lemma), own))
            ]
            for lemma in lemmas
        ]
        return lemmas, np.array(rows, dtype=np.int32)

    def _features(self, form: str, lemma: str, rule: Rule | None, own: str | None) -> list[object]:
        lower, is_own = form.lower(), lemma == own
        kept = _shared(form, lemma)
        cut, added = lower[kept:], lemma[kept:]
        of_form, tags = self.by_form.get(lower, Counter()), self.tags.get(lemma, Counter())
        known = tags.total() - is_own
        uses = self.rule_counts[str(rule)] - is_own if rule else 0
        return [
            *((cut[:size], added) for size in (0, 1, 2, 3, MAX_CUT)),
            *((lower[-size:], added) for size in (2, 4)),
            *((lemma[-size:], cut[:1]) for size in (1, 2)),
            (min(len(lemma), 10), bool(cut), bool(known)),
            min(len(cut), 8),
            (form.istitle(), form.isupper(), lemma.istitle(), lemma.isupper(), lemma == form),
            (_scale(of_form[lemma] - is_own), _scale(of_form.total() - bool(own))),
            (_scale(known), min(len(lemma), 5)),
            (tags.most_common(1)[0][0], bool(cut)) if known > 0 else None,
            lemma if known > 1 else None,
            _scale(uses),
            (rule.old_prefix, rule.new_prefix) if rule and uses > 0 else None,
        ]


def _shared(form: str, lemma: str) -> int:
    """How many characters both start with, in any case."""
    pairs = zip(form.lower(), lemma.lower(), strict=False)
    return next((i for i, (a, b) in enumerate(pairs) if a != b), min(len(form), len(lemma)))


def _scale(count: int) -> int:
    return min(max(count, 0).bit_length(), 5)


class LemmaRanker(nn.Module):
    """A softmax over the candidates, each the sum of its features' embeddings."""

    def __init__(self, input_size: int, size: int, lexicon: LemmaLexicon) -> None:
        super().__init__()
        self.lexicon = lexicon
        self.features = nn.Parameter(torch.zeros(ROWS, size))
        self.query = nn.Linear(input_size, size)

    def forward(self, states: Tensor, rows: list[NDArray[np.int32]]) -> Tensor:
        """Logits (words, the most candidates), with -inf for padding."""
        counts = indices(list(map(len, rows)), states)
        features = torch.from_numpy(np.concatenate(rows)).to(states.device)
        candidates = nn.functional.embedding_bag(features, self.features, mode="sum")
        queries = self.query(states).index_select(0, torch.repeat_interleave(counts))
        scores = (candidates * queries).sum(1)
        real = torch.arange(max(map(len, rows)), device=states.device) < counts[:, None]
        logits: Tensor = scores.new_full(real.shape, -torch.inf).masked_scatter(real, scores)
        return logits

    def loss(self, states: Tensor, words: list[Token]) -> Tensor:
        """Summed over the words that have a lemma. They must come from the training set."""
        found = [self.lexicon.candidates(word["form"], word["lemma"]) for word in words]
        gold = [
            lemmas.index(word["lemma"]) if word["lemma"] else None
            for word, (lemmas, _) in zip(words, found, strict=True)
        ]
        return cross_entropy(self(states, [rows for _, rows in found]), gold)

    def choices(self, state: Tensor, word: Token) -> dict[str, float]:
        """The logit of each candidate of one word."""
        lemmas, rows = self.lexicon.candidates(word["form"], None)
        return dict(zip(lemmas, self(state[None], [rows])[0].tolist(), strict=True))

    def annotate(self, states: Tensor, words: list[Token]) -> None:
        found = [self.lexicon.candidates(word["form"], None) for word in words]
        best = self(states, [rows for _, rows in found]).argmax(1).tolist()
        for word, (lemmas, _), number in zip(words, found, best, strict=True):
            word["lemma"] = lemmas[number]
