"""Ranking a treebank's annotations by how improbable models that never saw them find them."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from conllu import Token, TokenList

from harness.contract import GAVE_UP, Model, Stage
from harness.errors import HarnessError
from harness.evaluation import check_tree
from harness.hardware import limited_threads
from harness.inference.arc_counts import ArcCounts
from harness.inference.filling import moved_heads, with_gaps
from harness.recipes.system import SUPPLIED
from harness.text.annotating import annotate
from harness.training.job import Job
from harness.training.prediction import spelling_for
from harness.workdir.model_specs import ModelSpec
from ud_treebanks.conllu import FileSentence, line_of
from ud_treebanks.sentences import blank, copy, words

log = logging.getLogger(__name__)

#: No probability counts as lower, so that every score is finite.
FLOOR = 1e-12
ARC = ("head", "deprel")
FIELDS = (
    *("file", "line", "sent_id"),
    *("id", "form", "head", "deprel"),
    *("suggested_head", "suggested_deprel", "score"),
)


@dataclass(frozen=True)
class Disagreement:
    """A word that the models would annotate otherwise."""

    sentence: FileSentence
    word: Token
    suggested_head: int
    suggested_deprel: str
    #: The log odds for the suggestion against the annotation, by the parser and by `ArcCounts`.
    score: float

    def record(self) -> dict[str, object]:
        sentence, word = self.sentence, self.word
        place = (sentence.file, line_of(sentence, word), sentence.metadata.get("sent_id"))
        annotated = (word["id"], word["form"], *_arc(word).values())
        suggested = (self.suggested_head, self.suggested_deprel, round(self.score, 4))
        return dict(zip(FIELDS, (*place, *annotated, *suggested), strict=True))


def learnable(sentences: Sequence[FileSentence]) -> list[TokenList]:
    """The sentences less the heads that allow no tree, since a parser would refuse to train."""
    if all(word["head"] is None for sentence in sentences for word in words(sentence)):
        raise HarnessError(f"{sentences[0].file} has no heads, so there is nothing to audit.")
    result = []
    for sentence in sentences:
        kept: TokenList = sentence
        if check_tree(sentence) and (numbers := moved_heads(sentence, with_gaps(sentence))):
            line = line_of(sentence, words(sentence)[numbers[0] - 1])
            log.warning(
                "%s line %s: this head makes a cycle or a second root.", sentence.file, line
            )
            kept = copy(sentence)
            for number in numbers:
                words(kept)[number - 1]["head"] = None
        result.append(kept)
    return result


def find_errors(job: Job, sentences: Sequence[FileSentence], device: str) -> list[Disagreement]:
    """The words on which the job's fold models disagree with the annotation, worst first."""
    findings: list[Disagreement] = []
    skipped = 0
    for number, part in enumerate(job.parts):
        held_out = [sentences[position] for position in part.sentences]
        others = set(range(len(sentences))).difference(part.sentences)
        counts = ArcCounts(sentences[position] for position in others)
        predicted = _predict(job, job.annotators(number), held_out, device)
        for sentence, prediction in zip(held_out, predicted, strict=True):
            if GAVE_UP in prediction.metadata:
                skipped += 1
            else:
                findings += _disagreements(sentence, prediction, counts)
    if skipped:
        log.warning("The system gave up on %d of the sentences, which are not audited.", skipped)
    return sorted(findings, key=lambda finding: -finding.score)


def _disagreements(
    sentence: FileSentence, prediction: TokenList, counts: ArcCounts
) -> Iterator[Disagreement]:
    sentence_words = words(sentence)
    for word, guess in zip(sentence_words, words(prediction), strict=True):
        suggested = {column: guess[column] for column in ARC}
        # A gap is no error, so it is taken to agree.
        annotated = suggested | {
            column: value for column, value in _arc(word).items() if value is not None
        }
        if annotated != suggested:
            odds = guess["odds"] * counts.weight(sentence_words, word, **suggested)
            odds /= counts.weight(sentence_words, word, **annotated)
            yield Disagreement(sentence, word, guess["head"], guess["deprel"], math.log(odds))


def _predict(
    job: Job, specs: Sequence[ModelSpec], held_out: Sequence[TokenList], device: str
) -> list[TokenList]:
    """The prediction. Each word also has the parser's "odds" for it against the annotation."""
    supplied = SUPPLIED[job.run_spec.input]
    predicted = [blank(sentence, supplied) for sentence in held_out]
    for spec in specs:
        spelling = spelling_for(spec, job.store)
        with spec.at_work(f"predicting with {spec.name}"), limited_threads():
            model = spec.load(job.store, device)
            annotate(spec.stage, model, predicted, supplied, spelling, spec.stage.confidences)
            if not set(ARC).isdisjoint(spec.stage.writes):
                with spelling.applied(predicted, writes_lemmas=False):
                    _set_odds(spec.stage, model, held_out, predicted)
    return predicted


def _set_odds(
    stage: Stage, model: Model, annotated: Sequence[TokenList], predicted: list[TokenList]
) -> None:
    def probabilities(trees: Sequence[TokenList]) -> list[float] | None:
        sentences = [blank(sentence, stage.reads) for sentence in predicted]
        for word, source in zip(_words(sentences), _words(trees), strict=True):
            word.update(_arc(source))
        # A plug-in's model need not derive from `Model`.
        given = model.probabilities(sentences) if hasattr(model, "probabilities") else None
        if given is None:
            return None
        lengths = [len(words(sentence)) for sentence in trees]
        values = [float(value) for sentence in given for value in sentence]
        if list(map(len, given)) != lengths or not all(0 <= value <= 1 for value in values):
            raise HarnessError("probabilities must give a number from 0 to 1 for each word.")
        return values

    guesses = _words(predicted)
    of_prediction, of_annotation = probabilities(predicted), probabilities(annotated)
    if of_prediction is None or of_annotation is None:
        # Another annotation has at most the rest of the probability. Unknown odds are even.
        confidences = [guess.get("confidence") for guess in guesses]
        of_prediction = [0.5 if confidence is None else confidence for confidence in confidences]
        of_annotation = [1 - confidence for confidence in of_prediction]
    for guess, predicts, annotates in zip(guesses, of_prediction, of_annotation, strict=True):
        guess["odds"] = max(predicts, FLOOR) / max(annotates, FLOOR)


def _words(sentences: Sequence[TokenList]) -> list[Token]:
    return [word for sentence in sentences for word in words(sentence)]


def _arc(word: Token) -> dict[str, Any]:
    """The head and the relation, each None if it is not annotated."""
    return {column: None if word[column] in ("_", "") else word[column] for column in ARC}
