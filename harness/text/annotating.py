"""Annotating a user's text or sentences with one model."""

from collections.abc import Collection, Sequence

from conllu import TokenList

from harness import annotation
from harness.contract import Model, Stage
from harness.text.layout import running_text
from harness.text.spelling import Spelling
from harness.text.tokens import find_tokens
from ud_treebanks.sentences import check_limits


def annotate(
    stage: Stage,
    model: Model,
    given: str | list[TokenList],
    supplied: Collection[str],
    spelling: Spelling,
    confidences: Sequence[str] = (),
) -> list[TokenList]:
    """As `annotation.annotate`, but keeping the user's characters, as any output must."""
    if isinstance(given, str):
        sentences = running_text(given, find_tokens(stage, model, given, spelling))
        check_limits(sentences, "the tokenizer's output")
        return sentences
    with spelling.applied(given, "lemma" in stage.writes and "lemma" not in supplied):
        return annotation.annotate(stage, model, given, supplied, confidences)
