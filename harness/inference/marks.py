"""What MISC says of a prediction: which columns it filled, and how sure the model is."""

from statistics import fmean

from conllu import TokenList

from harness.contract import CONFIDENCES, GAVE_UP
from harness.inference.filling import COLUMNS
from harness.recipes.system import TAGS
from harness.text.layout import remove_comment, set_comment
from harness.text.misc import get_mark, set_mark
from ud_treebanks.sentences import words

PREDICTED = "Predicted"
SENTENCE_CONFIDENCE = "confidence"


def mark_predicted(sentence: TokenList, given: TokenList) -> None:
    """Name the gaps of `given` that now have a value, beside those that an earlier run named."""
    for word, known in zip(words(sentence), words(given), strict=True):
        earlier = get_mark(word, PREDICTED).split(",")
        names = [
            column.upper()
            for column in COLUMNS
            if column.upper() in earlier
            or (known[column] is None and word[column] not in ("_", None))
        ]
        set_mark(word, PREDICTED, ",".join(names))


def mark_confidence(sentence: TokenList) -> None:
    """Move the confidences that stages gave into MISC, and note the sentence's mean."""
    known = [word["confidence"] for word in words(sentence) if word.get("confidence") is not None]
    if known:
        set_comment(sentence, SENTENCE_CONFIDENCE, f"{fmean(known):.2f}")
    for word in words(sentence):
        for key, name in CONFIDENCES.items():
            if (value := word.pop(key, None)) is not None:
                set_mark(word, name, f"{value:.2f}")


def remove_marks(sentence: TokenList, keep_tags: bool) -> None:
    """The marks of an earlier prediction go when that is replaced."""
    for word in words(sentence):
        tags = [name for name in get_mark(word, PREDICTED).split(",") if name.lower() in TAGS]
        set_mark(word, PREDICTED, ",".join(tags) if keep_tags else "")
        set_mark(word, CONFIDENCES["confidence"], "")
        if not keep_tags:
            set_mark(word, CONFIDENCES["tag_confidence"], "")
    remove_comment(sentence, SENTENCE_CONFIDENCE)


def mark_given_up(sentence: TokenList, given: TokenList | None) -> None:
    """Put blanks, or what the user gave, in place of a tree that no model predicted."""
    set_comment(sentence, GAVE_UP, sentence.metadata.pop(GAVE_UP))
    for place, word in enumerate(words(sentence)):
        known = words(given)[place] if given else {"head": None, "deprel": None}
        word.update(head=known["head"], deprel=known["deprel"] or "_")
        if "confidence" in word:
            word["confidence"] = None
