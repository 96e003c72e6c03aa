"""What every stage and the harness do with sentences."""

from collections.abc import Collection, Iterable, Iterator

from conllu.models import Metadata, Token, TokenList

from ud_treebanks.conllu import COLUMNS, FileSentence, line_of
from ud_treebanks.errors import DataError
from ud_treebanks.limits import MAX_SENTENCE_WORDS as MAX_SENTENCE_WORDS
from ud_treebanks.limits import MAX_WORD_CHARACTERS as MAX_WORD_CHARACTERS

#: The comment on a sentence that a stage gave up on. Its value is the reason.
GAVE_UP = "gave_up"

_EMPTY = {**dict.fromkeys(COLUMNS, "_"), "head": None}
_LAYOUT_COMMENTS = {"newdoc", "newdoc id", "newpar", "newpar id", "sent_id", "text"}
_LAYOUT_MARKS = ("SpaceAfter=", "SpacesAfter=", "SpacesBefore=", "SpacesInToken=", "NewPar=")


def words(sentence: TokenList) -> list[Token]:
    """The syntactic words: no multiword tokens and no empty nodes."""
    return [token for token in sentence if isinstance(token["id"], int)]


def surface_tokens(sentence: TokenList) -> Iterator[Token]:
    """The tokens that spell the text: multiword tokens, and the words outside them."""
    range_end = 0
    for token in sentence:
        match token["id"]:
            case int(number) if number > range_end:
                yield token
            case (_, "-", end):
                range_end = end
                yield token


def features(word: Token) -> list[str]:
    """The "Name=Value" items of FEATS."""
    return [] if word["feats"] == "_" else word["feats"].split("|")


def from_forms(forms: Iterable[str]) -> TokenList:
    """A sentence of these words, with every other column blank."""
    return TokenList([Token(_EMPTY, id=i, form=form) for i, form in enumerate(forms, 1)])


def copy(sentence: TokenList) -> TokenList:
    """A copy that shares nothing, unlike `TokenList.copy`."""
    duplicate = type(sentence)([Token(token) for token in sentence], Metadata(sentence.metadata))
    if isinstance(sentence, FileSentence) and isinstance(duplicate, FileSentence):
        duplicate.comments, duplicate.line = sentence.comments, sentence.line
        duplicate.file, duplicate.extra_columns = sentence.file, sentence.extra_columns
    return duplicate


def blank(sentence: TokenList, keep: Collection[str] = ()) -> TokenList:
    """A copy with only the segmentation, the spacing and the `keep` columns.

    Empty nodes, DEPS, the rest of MISC and other comments go too, since any can hold gold.
    """
    kept = [column for column in COLUMNS if column in keep]
    tokens = []
    for token in sentence:
        bare = Token(_EMPTY, id=token["id"], form=token["form"], misc=_layout(token["misc"]))
        if isinstance(token["id"], int):
            for column in kept:
                bare[column] = token[column]
        elif token["id"][1] == ".":
            continue
        tokens.append(bare)
    comments = {key: value for key, value in sentence.metadata.items() if key in _LAYOUT_COMMENTS}
    return TokenList(tokens, Metadata(comments))


def _layout(misc: str) -> str:
    if misc == "_":
        return misc
    return "|".join(mark for mark in misc.split("|") if mark.startswith(_LAYOUT_MARKS)) or "_"


def check_limits(sentences: Iterable[TokenList], name: str, first: int = 1) -> None:
    """Refuse a sentence or word too long for the models, before they run out of memory on it."""
    for number, sentence in enumerate(sentences, first):
        if isinstance(sentence, FileSentence) and sentence.file != name:
            # Its lines are those of another text, such as what a tokenizer wrote.
            sentence = TokenList(sentence, sentence.metadata)
        if len(sentence) > MAX_SENTENCE_WORDS and len(words(sentence)) > MAX_SENTENCE_WORDS:
            raise DataError(
                f"{place(name, number, sentence)}: a sentence of {len(words(sentence)):,} words "
                f"is over the limit of {MAX_SENTENCE_WORDS:,}; split it with a blank line"
            )
        for token in sentence:
            for column in ("form", "lemma"):
                if len(token[column]) > MAX_WORD_CHARACTERS:
                    raise DataError(
                        f"{place(name, number, sentence, token)}: a {column.upper()} of "
                        f"{len(token[column]):,} characters ({token[column][:20]!r}...) is over "
                        f"the limit of {MAX_WORD_CHARACTERS:,}; shorten or split the word"
                    )


def sentence_name(number: int, sentence: TokenList) -> str:
    sent_id = sentence.metadata.get("sent_id")
    return f"sent_id {sent_id}" if sent_id else f"sentence {number}"


def place(file: str, number: int, sentence: TokenList, token: Token | None = None) -> str:
    """The file, line and name of a sentence, or of a token in it, for a message."""
    line = line_of(sentence, token)
    return f"{file}{f' line {line}' if line else ''}, {sentence_name(number, sentence)}"
