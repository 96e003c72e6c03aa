"""Lemmas as a choice among the edit rules seen in training."""

from collections import defaultdict
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from conllu import Token
from torch import Tensor, nn

from ud_systems.neural.network import cross_entropy, gather


class Rule(NamedTuple):
    """Set the case, then replace a prefix and a suffix. Case "blank" gives the new prefix alone."""

    case: str
    old_prefix: str = ""
    new_prefix: str = ""
    old_suffix: str = ""
    new_suffix: str = ""

    def __str__(self) -> str:
        return "\t".join(self)

    def apply(self, form: str) -> str | None:
        """The lemma, or None if the rule does not fit the form."""
        if self.case == "blank":
            return self.new_prefix or "_"
        form = form.lower() if self.case == "lower" else form
        start, end = len(self.old_prefix), len(form) - len(self.old_suffix)
        if start > end or not (form.startswith(self.old_prefix) and form.endswith(self.old_suffix)):
            return None
        return self.new_prefix + form[start:end] + self.new_suffix or None


@lru_cache(maxsize=2**18)
def edit_rule(form: str, lemma: str) -> str:
    """The rule that keeps the longest stretch common to form and lemma, as a symbol."""
    if lemma == "_":
        return str(Rule("blank"))
    case, form = ("lower", form.lower()) if lemma == lemma.lower() else ("keep", form)
    i, j, size = SequenceMatcher(None, form, lemma, autojunk=False).find_longest_match()
    return str(Rule(case, form[:i], lemma[:j], form[i + size :], lemma[j + size :]))


class EditRules:
    """Knows rules by their numbers, and finds the `candidates` that fit a form."""

    def __init__(self, rules: list[str]) -> None:
        # Copying the form always fits, so every word has a candidate.
        self.numbers = {
            rule: i for i, rule in enumerate(dict.fromkeys([str(Rule("keep")), *rules]))
        }
        self.rules = [Rule(*rule.split("\t")) for rule in self.numbers]
        #: The rules' numbers by their case and the suffix that they replace, then by the prefix.
        self.by_ends: dict[tuple[str, str], dict[str, list[int]]] = defaultdict(dict)
        for number, rule in enumerate(self.rules):
            self.by_ends[rule.case, rule.old_suffix].setdefault(rule.old_prefix, []).append(number)
        self.prefixes = {r.old_prefix[:n] for r in self.rules for n in range(len(r.old_prefix) + 1)}
        self.suffixes = {r.old_suffix[n:] for r in self.rules for n in range(len(r.old_suffix) + 1)}
        self.candidates = lru_cache(maxsize=2**16)(self._candidates)

    def _candidates(self, form: str) -> list[int]:
        found: list[int] = []
        for case, text in (("keep", form), ("lower", form.lower()), ("blank", "")):
            # Each end is followed inwards only as far as some rule goes.
            prefixes = [""]
            while len(prefixes) <= len(text) and text[: len(prefixes)] in self.prefixes:
                prefixes.append(text[: len(prefixes)])
            end = len(text)
            while end >= 0 and (suffix := text[end:]) in self.suffixes:
                if by_prefix := self.by_ends.get((case, suffix)):
                    for prefix in prefixes[:end]:
                        found += by_prefix.get(prefix, ())
                    # A rule that replaces the whole form might leave no lemma.
                    if whole := by_prefix.get(text[:end]):
                        found += (number for number in whole if self.rules[number].apply(form))
                end -= 1
        return sorted(found)


class Lemmatizer(nn.Module, EditRules):
    """A softmax over the rules that fit a word's form."""

    def __init__(self, input_size: int, rules: list[str]) -> None:
        nn.Module.__init__(self)
        EditRules.__init__(self, rules)
        self.output = nn.Linear(input_size, len(self.rules))

    def forward(self, states: Tensor, words: list[Token]) -> tuple[Tensor, list[int]]:
        """Logits (words, rules that fit any of them), and the numbers of those rules, sorted."""
        fitting = [self.candidates(word["form"]) for word in words]
        cells = np.fromiter(chain.from_iterable(fitting), np.int64)
        used = np.bincount(cells) > 0
        numbers = np.flatnonzero(used).tolist()
        mask = np.full((len(words), len(numbers)), -np.inf, np.float32)
        mask[np.arange(len(words)).repeat(list(map(len, fitting))), used.cumsum()[cells] - 1] = 0
        weight, bias = (gather(p, numbers) for p in (self.output.weight, self.output.bias))
        logits = nn.functional.linear(states, weight, bias)
        return logits + torch.from_numpy(mask).to(logits), numbers

    def loss(self, states: Tensor, words: list[Token]) -> Tensor:
        """Summed over the words that have a lemma. They must come from the training set."""
        logits, numbers = self(states, words)
        columns = {number: column for column, number in enumerate(numbers)}
        rules = (None if w["lemma"] is None else edit_rule(w["form"], w["lemma"]) for w in words)
        return cross_entropy(logits, [columns[self.numbers[r]] if r else None for r in rules])

    def choices(self, state: Tensor, word: Token) -> dict[str, float]:
        """The logit of each lemma that one word may have."""
        logits, numbers = self(state[None], [word])
        ranked = sorted(zip(logits[0].tolist(), numbers, strict=True))
        return {self.rules[number].apply(word["form"]) or "_": logit for logit, number in ranked}

    def annotate(self, states: Tensor, words: list[Token]) -> None:
        logits, numbers = self(states, words)
        for word, column in zip(words, logits.argmax(1).tolist(), strict=True):
            word["lemma"] = self.rules[numbers[column]].apply(word["form"])
