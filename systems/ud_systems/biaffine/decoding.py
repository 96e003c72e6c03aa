"""From the network's scores to annotation, under whatever is given of it."""

import torch
from torch import Tensor

from ud_systems.biaffine.agreement import PENALTY, Agreement, values_of
from ud_systems.biaffine.confidence import TEMPERATURE, arc_marginals, evidence
from ud_systems.biaffine.ensemble import Scorer
from ud_systems.biaffine.tagger import COLUMNS
from ud_systems.neural.network import Batch, indices
from ud_systems.neural.spanning import best_trees, fitting_relations
from ud_treebanks.relations import universal

#: The lemmatizer scores all words for any rule that fits one of them, so it takes few at a time.
LEMMA_WORDS = 256


class Decoder:
    """Predicts each None of a batch. Without an `agreement`, it predicts everything."""

    def __init__(self, network: Scorer, batch: Batch, agreement: Agreement | None) -> None:
        self.network, self.agreement, self.lengths = network, agreement, list(map(len, batch))
        self.words = [word for sentence in batch for word in sentence]
        for word in () if agreement else self.words:
            word.update(dict.fromkeys(("lemma", *COLUMNS, "head", "deprel")))
        self.given = [values_of(word) if agreement else {} for word in self.words]
        self.scores = network.score(batch)
        self.kinds = [universal(relation) for relation in network.relations]

    def run(self) -> dict[str, Tensor]:
        """Write the predictions into the words, and give the evidence for their confidences."""
        upos = self._tag()
        arc = self._attach()
        relation = self._label()
        heads = [
            start + word["head"] - 1 if word["head"] else row
            for row, (word, start) in enumerate(zip(self.words, self.scores.starts, strict=True))
        ]
        return evidence(self.words, heads, arc, relation, upos)

    def _tag(self) -> Tensor:
        """UPOS first, since the rest follows from it. Gives its probabilities."""
        tagger, words = self.network.tagger, self.words
        logits: list[Tensor] = [scores.float().cpu() for scores in tagger(self.scores.tagging)]
        free = [tagger.values[0][number] for number in logits[0].argmax(1).tolist()]
        for column, values, scores in zip(COLUMNS, tagger.values, logits, strict=True):
            for row, word in enumerate(words):
                if self.agreement and self.given[row] and word[column] is None:
                    scores[row] -= self.agreement.penalties(column, values_of(word))
            for word, number in zip(words, scores.argmax(1).tolist(), strict=True):
                word[column] = values[number] if word[column] is None else word[column]
        self._lemmatise(free)
        is_given = torch.tensor(["upos" in given for given in self.given])
        return (logits[0].double() / TEMPERATURE).softmax(1).amax(1).masked_fill(is_given, 1)

    def _lemmatise(self, free_upos: list[str]) -> None:
        lemmatizer, states = self.network.tagger.lemmatizer, self.scores.tagging
        gaps = [row for row, word in enumerate(self.words) if word["lemma"] is None]
        for start in range(0, len(gaps), LEMMA_WORDS):
            rows = gaps[start : start + LEMMA_WORDS]
            lemmatizer.annotate(states[rows], [self.words[row] for row in rows])
        for row in gaps:
            word = self.words[row]
            # The network's lemma is that of the UPOS that it would have chosen.
            if self.agreement and word["upos"] != free_upos[row]:
                choices = lemmatizer.choices(states[row], word)
                allowed = [lemma for lemma in choices if self.agreement.allows_lemma(word, lemma)]
                word["lemma"] = max(allowed or choices, key=choices.__getitem__)

    def _attach(self) -> Tensor:
        """The best tree with the given heads. Gives the probabilities of its arcs."""
        arcs = self.scores.arcs.float().cpu()
        for row, word in enumerate(self.words):
            if word["head"] is not None:
                arcs[row] = -torch.inf
                arcs[row, word["head"]] = 0
            elif self.given[row].keys() & {"upos", "deprel"}:
                heads = arcs[row].isfinite().nonzero()[:, 0].tolist()
                arcs[row, heads] += self._fit_of_heads(row, heads)
        heads = [head for tree in best_trees(arcs, self.lengths) for head in tree]
        for word, head in zip(self.words, heads, strict=True):
            word["head"] = head
        marginals = arc_marginals(arcs / TEMPERATURE, self.lengths)
        return marginals[torch.arange(len(heads)), heads]

    def _fit_of_heads(self, row: int, heads: list[int]) -> Tensor:
        """For each head, the log probability of a relation that the word may have."""
        logits = self._relation_logits([row] * len(heads), heads).log_softmax(1)
        relation = self.given[row].get("deprel")
        if relation is None:
            return (logits - self._relation_penalties(row)).logsumexp(1)
        allowed = torch.tensor([kind == universal(relation) for kind in self.kinds])
        if not allowed.any():  # Of a new relation, it is known only that it is not the root's.
            return torch.tensor([0 if head else -PENALTY for head in heads])
        return logits[:, allowed].logsumexp(1).clamp(min=-PENALTY)

    def _label(self) -> Tensor:
        """Gives the probabilities of the relations, whose subtypes do not count."""
        words, relations = self.words, self.network.relations
        logits = self._relation_logits(list(range(len(words))), [word["head"] for word in words])
        for row, given in enumerate(self.given):
            if "upos" in given:
                logits[row] -= self._relation_penalties(row)
        best = logits.argmax(1)
        for word, number in zip(words, best.tolist(), strict=True):
            word["deprel"] = word["deprel"] or relations[number]
        kinds = indices([self.kinds.index(kind) for kind in self.kinds], logits)
        chances = (logits.double() / TEMPERATURE).softmax(1) * (kinds == kinds[best, None])
        return chances.sum(1).masked_fill(torch.tensor(["deprel" in g for g in self.given]), 1)

    def _relation_logits(self, rows: list[int], heads: list[int]) -> Tensor:
        logits = self.network.label(self.scores, rows, heads).float().cpu()
        return fitting_relations(logits, heads, self.network.symbols)

    def _relation_penalties(self, row: int) -> Tensor:
        assert self.agreement
        return self.agreement.penalties("deprel", self.given[row])
