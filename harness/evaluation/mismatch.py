"""Check that gold and system hold the same text, and explain where and why they do not."""

from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from harness.errors import HarnessError
from harness.evaluation.columns import Columns

CONTEXT = 20  # Characters that must agree for the two texts to count as back in step.
KEEP_FORMS = "keep each FORM as the input has it"


def require_same_text(gold: Columns, system: Columns) -> None:
    """Both sides must spell the same characters, however they split them."""
    gold_text, system_text = gold.text, system.text
    if gold_text == system_text:
        return
    at = _first_difference(gold_text, system_text)
    if at == len(system_text):
        raise HarnessError(
            f"{system.token_place(len(system.token_rows) - 1)}: the system ends early; "
            f"the first missing gold text is at {gold.token_place(_token_at(gold, at))}"
        )
    system_token = _token_at(system, at)
    if at == len(gold_text):
        raise HarnessError(
            f"{system.token_place(system_token)}: the system goes on after the end of {gold.name}"
        )
    gold_token = _token_at(gold, at)
    raise HarnessError(
        f"{system.token_place(system_token)}: the texts differ"
        f"{_cause(gold, system, gold_text, system_text, at)}\n"
        f"  gold:   {_excerpt(gold, gold_token)}  ({gold.token_place(gold_token)})\n"
        f"  system: {_excerpt(system, system_token)}"
    )


def require_same_words(gold: Columns, system: Columns) -> None:
    """Both sides must have the same words in the same sentences."""
    forms = gold.column("form")
    same_forms = np.array_equal(forms.codes, system.column("form").codes_in(forms))
    if same_forms and np.array_equal(gold.first_words, system.first_words):
        return
    gold_words, system_words = _numbered_forms(gold), _numbered_forms(system)
    at = _first_difference(gold_words, system_words)
    if at == len(system_words):
        place = system.word_place(at - 1)
        cause = f"the system ends early; the first missing gold word is at {gold.word_place(at)}"
    elif at == len(gold_words):
        place, cause = system.word_place(at), f"the system goes on after the end of {gold.name}"
    else:
        place = system.word_place(at)
        cause = "the system has word {} {!r} where gold has word {} {!r} ({})".format(
            *system_words[at], *gold_words[at], gold.word_place(at)
        )
    raise HarnessError(
        f"{place}: {cause}. Attachment scoring needs the gold words and sentences; "
        "conll18 scoring accepts any segmentation of the text"
    )


def _first_difference(gold: Sequence[object], system: Sequence[object]) -> int:
    shared = min(len(gold), len(system))
    return next((i for i in range(shared) if gold[i] != system[i]), shared)


def _numbered_forms(side: Columns) -> list[tuple[int, str]]:
    return list(zip(side.ids.tolist(), side.column("form").strings(), strict=True))


def _token_at(side: Columns, character: int) -> int:
    return int(np.searchsorted(side.token_bounds, character, side="right")) - 1


def _excerpt(side: Columns, token: int) -> str:
    return repr(" ".join(side.spellings.strings()[max(token - 3, 0) : token + 4]))


def _cause(gold: Columns, system: Columns, gold_text: str, system_text: str, at: int) -> str:
    """The likeliest reason for a first difference at character `at`, as the end of a sentence."""
    if normalize("NFC", gold_text) == normalize("NFC", system_text):
        return f" only by Unicode normalisation (NFC/NFD); {KEEP_FORMS}"
    if gold_text.lower() == system_text.lower():
        return f" only by letter case; {KEEP_FORMS}"

    token = _token_at(gold, at)
    if gold.is_multiword[token] and not system.is_multiword[_token_at(system, at)]:
        form = gold.rows["form"][gold.token_rows[token]]
        return f"; the gold multiword token {form!r} has no range line in the system"

    # A skipped sentence may begin as the next one does, so compare from the sentence's start.
    sentence = int(gold.sentence_at(np.array([at]))[0])
    start, end = gold.sentence_bounds[sentence : sentence + 2].tolist()
    if _in_step(gold_text, end, system_text, start):
        return f"; the system skips the gold sentence ({gold.sentence_name(sentence)})"
    if _in_step(gold_text, at, system_text, at + 1):
        return f"; the system has an extra {_character(system_text[at])}"
    if _in_step(gold_text, at + 1, system_text, at):
        return f"; the system lacks {_character(gold_text[at])}"
    return (
        f"; the system has {_character(system_text[at])} where gold has {_character(gold_text[at])}"
    )


def _in_step(gold_text: str, gold_at: int, system_text: str, system_at: int) -> bool:
    return gold_text[gold_at : gold_at + CONTEXT] == system_text[system_at : system_at + CONTEXT]


def _character(character: str) -> str:
    return f"U+{ord(character):04X} {character!r}"
