"""What MISC says of a prediction: which columns it filled, and how sure the model is."""

from statistics import fmean

from conllu import Token, TokenList

from harness.contract import CONFIDENCES, GAVE_UP
from harness.inference.filling import COLUMNS
from harness.recipes.system import TAGS
from harness.text.layout import set_comment
from ud_treebanks.conllu import FileSentence
from ud_treebanks.sentences import words

PREDICTED = "Predicted"
SENTENCE_CONFIDENCE = "confidence"


def mark_predicted(sentence: TokenList, given: TokenList) -> None:
    """Name the gaps of `given` that now have a value, beside those that an earlier run named."""
    for word, known in zip(words(sentence), words(given), strict=True):
        earlier = _mark(word, PREDICTED).split(",")
        names = [
            column.upper()
            for column in COLUMNS
            if column.upper() in earlier
            or (known[column] is None and word[column] not in ("_", None))
        ]
        _set_mark(word, PREDICTED, ",".join(names))


def mark_confidence(sentence: TokenList) -> None:
    """Move the confidences that stages gave into MISC, and note the sentence's mean."""
    known = [word["confidence"] for word in words(sentence) if word.get("confidence") is not None]
    if known:
        set_comment(sentence, SENTENCE_CONFIDENCE, f"{fmean(known):.2f}")
    for word in words(sentence):
        for key, name in CONFIDENCES.items():
            if (value := word.pop(key, None)) is not None:
                _set_mark(word, name, f"{value:.2f}")


def remove_marks(sentence: TokenList, keep_tags: bool) -> None:
    """The marks of an earlier prediction go when that is replaced."""
    for word in words(sentence):
        tags = [name for name in _mark(word, PREDICTED).split(",") if name.lower() in TAGS]
        _set_mark(word, PREDICTED, ",".join(tags) if keep_tags else "")
        _set_mark(word, CONFIDENCES["confidence"], "")
        if not keep_tags:
            _set_mark(word, CONFIDENCES["tag_confidence"], "")
    remove_comment(sentence, SENTENCE_CONFIDENCE)


def mark_given_up(sentence: TokenList, given: TokenList | None) -> None:
    """Put blanks, or what the user gave, in place of a tree that no model predicted."""
    set_comment(sentence, GAVE_UP, sentence.metadata.pop(GAVE_UP))
    for place, word in enumerate(words(sentence)):
        known = words(given)[place] if given else {"head": None, "deprel": None}
        word.update(head=known["head"], deprel=known["deprel"] or "_")
        if "confidence" in word:
            word["confidence"] = None


def remove_comment(sentence: TokenList, key: str) -> None:
    if key in sentence.metadata and isinstance(sentence, FileSentence):
        sentence.comments = [
            comment for comment in sentence.comments if comment[1:].partition("=")[0].strip() != key
        ]
    sentence.metadata.pop(key, None)


def _mark(word: Token, name: str) -> str:
    marks = (mark.partition("=") for mark in word["misc"].split("|"))
    return next((value for key, _, value in marks if key == name), "")


def _set_mark(word: Token, name: str, value: str) -> None:
    """An empty `value` removes the mark."""
    if value == _mark(word, name):
        return
    marks = [m for m in word["misc"].split("|") if m != "_" and not m.startswith(f"{name}=")]
    word["misc"] = "|".join([*marks, f"{name}={value}"] if value else marks) or "_"
