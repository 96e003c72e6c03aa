"""Running one model over text or sentences, and checking what it gives back."""

import re
from collections.abc import Collection, Sequence
from itertools import zip_longest
from typing import Any

from conllu import TokenList

from harness.contract import CONFIDENCES, GAVE_UP, Model, Stage
from harness.errors import HarnessError
from ud_treebanks.sentences import blank, check_limits, surface_tokens, words

_FIELD = re.compile(r"[^\t\r\n]+")


def annotate(
    stage: Stage,
    model: Model,
    given: str | list[TokenList],
    supplied: Collection[str],
    confidences: Sequence[str] = (),
) -> list[TokenList]:
    """Split raw text, or fill in place the columns that the stage writes and were not supplied.

    The stage's `confidences` that are asked for are set on the words too. A sentence that it gives
    up on gets a placeholder for a tree, and is passed over by the later stages.
    """
    if isinstance(given, str):
        sentences = tokenize(stage, model, given)
        check_limits(sentences, "the tokenizer's output")
        return sentences
    columns = [*predicted_columns(stage, supplied), *confidences]
    sound = [sentence for sentence in given if GAVE_UP not in sentence.metadata]
    if not sound:
        return given
    predicted = predict(model, [blank(sentence, stage.reads) for sentence in sound], columns)
    for sentence, source in zip(sound, predicted, strict=True):
        if GAVE_UP in source.metadata:
            sentence.metadata[GAVE_UP] = source.metadata[GAVE_UP]
            _set_placeholder(sentence, columns)
            continue
        for word, values in zip(words(sentence), words(source), strict=True):
            for column in columns:
                word[column] = values[column]
    return given


def predicted_columns(stage: Stage, supplied: Collection[str]) -> list[str]:
    return [column for column in stage.writes if column not in supplied and column != "form"]


def tokenize(stage: Stage, model: Model, text: str) -> list[TokenList]:
    """The model's sentences, which must spell the text. They may be of any length."""
    sentences = _sentences(model.tokenize(text), "tokenize")
    _check_text(text, sentences)
    if any(GAVE_UP in sentence.metadata for sentence in sentences):
        raise HarnessError("a stage that reads raw text cannot give up on a sentence.")
    return [blank(sentence, stage.writes) for sentence in sentences]


def predict(model: Model, sentences: list[TokenList], columns: Sequence[str]) -> list[TokenList]:
    """The model's prediction, which must keep every line and give `columns` writable values."""
    expected = [_lines(sentence) for sentence in sentences]
    predicted = _sentences(model.predict(sentences), "predict")
    if len(predicted) != len(expected):
        raise HarnessError(
            f"predict was given {len(expected)} sentences and returned {len(predicted)}. "
            "Return every sentence, however long or short."
        )
    for number, (lines, sentence) in enumerate(zip(expected, predicted, strict=True), 1):
        if GAVE_UP in sentence.metadata:
            reason = " ".join(str(sentence.metadata[GAVE_UP] or "").split())
            sentence.metadata[GAVE_UP] = reason or "no reason given"
            _set_placeholder(sentence, columns)
        if fault := _changed(lines, _lines(sentence)) or _unwritable(sentence, columns):
            raise HarnessError(f"{describe(sentence, number)}: {fault}.")
    return predicted


def describe(sentence: TokenList, number: int) -> str:
    """A sentence's number and first words, for a message."""
    forms = [str(token["form"])[:20] for token in words(sentence)]
    return f'sentence {number} ("{" ".join(forms[:6])}{" ..." if forms[6:] else ""}")'


def _set_placeholder(sentence: TokenList, columns: Sequence[str]) -> None:
    """Blank the columns, and hang every word on the last, which keeps the file valid.

    That word is usually punctuation, so even a scorer that ignores the mark finds few heads right.
    """
    last = len(words(sentence))
    for word in words(sentence):
        word.update({column: None if column in CONFIDENCES else "_" for column in columns})
        word["head"], word["deprel"] = (0, "root") if word["id"] == last else (last, "dep")


def _sentences(returned: object, method: str) -> list[TokenList]:
    if not isinstance(returned, list) or not all(isinstance(s, TokenList) for s in returned):
        raise HarnessError(f"{method} must return a list of TokenLists, not {returned!r:.60}.")
    return returned


def _lines(sentence: TokenList) -> list[tuple[Any, str]]:
    return [(token["id"], token["form"]) for token in sentence]


def _changed(before: list[tuple[Any, str]], after: list[tuple[Any, str]]) -> str | None:
    if before == after:
        return None
    forms = dict(after)
    for number, form in before:
        if number not in forms and isinstance(number, tuple):
            return f"the multiword token line {number[0]}-{number[2]} ({form!r}) was dropped"
        if number not in forms:
            return f"word {number} ({form!r}) was dropped"
        if forms[number] != form:
            return f"the text was changed: {form!r} became {forms[number]!r}"
    return "lines were added or put in another order"


def _unwritable(sentence: TokenList, columns: Sequence[str]) -> str | None:
    for word in words(sentence):
        for column in columns:
            value = word.get(column)
            if column == "head":
                if value is None:
                    return f"word {word['id']} was given no head"
                if isinstance(value, bool) or not hasattr(value, "__index__"):
                    return f"the head of word {word['id']} is {value!r}, not an integer"
                word["head"] = int(value)
            elif column in CONFIDENCES:
                if column not in word or not (value is None or _is_probability(value)):
                    return f"the {column} of word {word['id']} is {value!r}, not from 0 to 1"
                word[column] = None if value is None else float(value)
            elif not isinstance(value, str) or not _FIELD.fullmatch(value):
                return (
                    f"the {column} of word {word['id']} is {value!r}; it must be text with no tab "
                    'or line break, and "_" if blank'
                )
    return None


def _is_probability(value: Any) -> bool:
    return hasattr(value, "__float__") and 0 <= float(value) <= 1


def _check_text(text: str, sentences: list[TokenList]) -> None:
    given = "".join(text.split())
    spelled = "".join("".join(t["form"] for s in sentences for t in surface_tokens(s)).split())
    if given != spelled:
        at = next(i for i, (a, b) in enumerate(zip_longest(given, spelled)) if a != b)
        raise HarnessError(
            f"the text was changed: after {given[max(0, at - 20) : at]!r}, "
            f"{given[at : at + 20]!r} became {spelled[at : at + 20]!r} (spaces left out)."
        )
