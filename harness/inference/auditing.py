"""Ranking a treebank's annotations by how improbable models that never saw them find them."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from conllu import Token, TokenList

from harness.contract import Model, Stage
from harness.errors import HarnessError
from harness.evaluation import check_tree
from harness.hardware import limited_threads
from harness.inference.filling import moved_heads, with_gaps
from harness.recipes.system import SUPPLIED
from harness.text.annotating import annotate
from harness.text.spelling import Spelling, training_spellings
from harness.training.job import Job
from harness.workdir.model_specs import ModelSpec
from ud_treebanks.conllu import FileSentence, line_of
from ud_treebanks.sentences import blank, copy, words

log = logging.getLogger(__name__)

#: No probability counts as lower, so that every score is finite.
FLOOR = 1e-12
#: Arcs of this length or more are counted together.
LONG_ARC = 4
ARC = ("head", "deprel")
FIELDS = (
    *("file", "line", "sent_id"),
    *("id", "form", "head", "deprel"),
    *("suggested_head", "suggested_deprel", "score"),
)


@dataclass(frozen=True)
class Finding:
    """A word that the models would annotate otherwise."""

    sentence: FileSentence
    word: Token
    suggested_head: int
    suggested_deprel: str
    #: The natural logarithm of how many times more probable the suggestion is than the annotation.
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


def find_errors(job: Job, sentences: Sequence[FileSentence], device: str) -> list[Finding]:
    """The words on which the job's fold models disagree with the annotation, worst first."""
    findings: list[Finding] = []
    for number, part in enumerate(job.parts):
        held_out = [sentences[position] for position in part.sentences]
        predicted, odds = _predict(job, job.annotators(number), held_out, device)
        if odds is None and not number:
            log.warning(
                "%s gives no probabilities, so words are ranked by how often its predictions of "
                "the same kind agree with the treebank. A biaffine system finds errors better.",
                job.run_spec.system,
            )
        located = [(sentence, word) for sentence in held_out for word in words(sentence)]
        guesses = _words(predicted)
        odds = odds or _odds_of_agreeing(_words(held_out), guesses)
        findings += (
            Finding(sentence, word, guess["head"], guess["deprel"], math.log(ratio))
            for (sentence, word), guess, ratio in zip(located, guesses, odds, strict=True)
            if not _agrees(word, guess)
        )
    return sorted(findings, key=lambda finding: -finding.score)


def _predict(
    job: Job, specs: Sequence[ModelSpec], held_out: Sequence[TokenList], device: str
) -> tuple[list[TokenList], list[float] | None]:
    """The prediction and, if the parser can tell, its odds against each word's annotation."""
    supplied = SUPPLIED[job.run_spec.input]
    predicted, odds = [blank(sentence, supplied) for sentence in held_out], None
    for spec in specs:
        learnt = training_spellings(spec.data.train if spec.data else [])
        spelling = Spelling(learnt, hides_invisible=False)
        with spec.at_work(f"predicting with {spec.name}"), limited_threads():
            model = spec.load(job.store, device)
            annotate(spec.stage, model, predicted, supplied, spelling, spec.stage.confidences)
            if not set(ARC).isdisjoint(spec.stage.writes):
                with spelling.applied(predicted, writes_lemmas=False):
                    odds = _odds(spec.stage, model, held_out, predicted)
    return predicted, odds


def _odds(
    stage: Stage, model: Model, annotated: Sequence[TokenList], predicted: list[TokenList]
) -> list[float] | None:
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

    of_annotation = probabilities(annotated)
    of_prediction = of_annotation and probabilities(predicted)
    if not (of_annotation and of_prediction):
        of_prediction = [word.get("confidence") or 0 for word in _words(predicted)]
        if not any(of_prediction):
            return None
        # An annotation that differs from the prediction has at most the rest of the probability.
        of_annotation = [1 - confidence for confidence in of_prediction]
    pairs = zip(of_prediction, of_annotation, strict=True)
    return [max(ours, FLOOR) / max(theirs, FLOOR) for ours, theirs in pairs]


def _odds_of_agreeing(annotated: list[Token], predicted: list[Token]) -> list[float]:
    """For each prediction, the odds that one of its relation, direction and length is annotated."""
    kinds = [
        (word["deprel"], word["head"] and max(-LONG_ARC, min(word["head"] - word["id"], LONG_ARC)))
        for word in predicted
    ]
    counts = Counter(
        (kind, _agrees(word, guess))
        for kind, word, guess in zip(kinds, annotated, predicted, strict=True)
        if word["head"] is not None
    )
    return [(counts[kind, True] + 1) / (counts[kind, False] + 1) for kind in kinds]


def _words(sentences: Sequence[TokenList]) -> list[Token]:
    return [word for sentence in sentences for word in words(sentence)]


def _arc(word: Token) -> dict[str, object]:
    """The head and the relation, each None if it is not annotated."""
    return {column: None if word[column] in ("_", "") else word[column] for column in ARC}


def _agrees(word: Token, guess: Token) -> bool:
    return all(value in (None, guess[column]) for column, value in _arc(word).items())
