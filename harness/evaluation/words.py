"""`Evaluation`: an output's aligned words, from which every score and analysis is summed."""

from collections import Counter
from functools import cached_property

import numpy as np

from harness.evaluation import metrics
from harness.evaluation.alignment import Alignment
from harness.evaluation.coding import Column
from harness.evaluation.columns import Columns
from harness.evaluation.counts import Flags, Rules, Scores
from harness.evaluation.labels import merged_labels
from harness.evaluation.lenient import Penalties
from ud_treebanks.relations import universal


class Evaluation:
    """One output against gold. `gold` and `system` hold every column of the two files."""

    def __init__(
        self, alignment: Alignment, rules: Rules, penalties: Penalties | None = None
    ) -> None:
        self.alignment, self.rules = alignment, rules
        self.gold, self.system = alignment.gold, alignment.system
        #: What lenient scoring charges, if the official rules refuse the output.
        self.penalties = penalties

    @cached_property
    def correct(self) -> dict[str, Flags]:
        """For each metric that counts words, [gold words]: whether each is correct."""
        correct = metrics.correct_words(self.alignment, self.rules.scoring)
        if self.penalties is None and not self.system.given_up:
            return correct
        sound = np.ones(self.gold.words, bool)
        sound[self.alignment.gold_words] = ~self.system.is_given_up[self.alignment.system_words]
        if self.penalties:
            sound &= self.penalties.broken[self.gold.sentence_of_word] == 0
        return {metric: flags & sound for metric, flags in correct.items()}

    def relations(self, side: Columns) -> Column:
        """The relations of `gold` or `system`, with their subtypes only if the scoring has them."""
        return side.column("deprel", universal if self.rules.scoring == "conll18" else None)

    @cached_property
    def scores(self) -> Scores:
        alignment = self.alignment
        by_sentence = metrics.span_counts(alignment) if self.rules.scoring == "conll18" else {}
        by_sentence |= metrics.word_counts(alignment, self.correct)
        if self.rules.enhanced:
            by_sentence |= metrics.edge_counts(alignment)
        scores = Scores(by_sentence, len(self.system.non_trees))
        scores.notes = self._notes(scores)
        if self.penalties:
            self.penalties.apply(scores)
        if self.system.given_up:
            scores.official = False
            scores.broken_sentences += len(self.system.given_up)
            scores.notes.append(self._given_up_note())
        return scores

    def _given_up_note(self) -> str:
        count, total = len(self.system.given_up), self.system.sentences
        reasons = Counter(reason[:60] for reason in self.system.given_up.values() if reason)
        listed = "; ".join(f"{reason}: {times}" for reason, times in reasons.most_common(4))
        return (
            f"It gave up on {count} of {total} sentences ({count / total:.1%}), which count as "
            f"wholly wrong{f' ({listed})' if listed else ''}."
        )

    def _notes(self, scores: Scores) -> list[str]:
        notes = []
        if self.rules.enhanced and not scores["ELAS"].gold:
            notes.append("The gold file has no DEPS, so ELAS and EULAS mean nothing.")
        elif self.rules.enhanced and not scores["ELAS"].system:
            notes.append("The output has no DEPS, so its ELAS and EULAS are 0.")
        if self.rules.scoring == "conll18":
            notes += merged_labels(self.gold, self.system)
        return notes

    def scored_output(self) -> str:
        """The output as CoNLL-U. Of one that lenient scoring repaired, only the sound sentences."""
        sentences = self.system.serialised()
        if self.penalties is None:
            return "".join(sentences)
        broken = self.penalties.broken[self.alignment.home[self.system.first_words[:-1]]]
        return "".join(text for text, lost in zip(sentences, broken, strict=True) if not lost)
