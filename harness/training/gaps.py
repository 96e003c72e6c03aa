"""Which blanks of a partly annotated treebank mean "not annotated", and which are values."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from conllu import Token, TokenList

from ud_treebanks.sentences import words

#: Every word has a value in these columns.
REQUIRED = ("upos", "head", "deprel")
#: Complete treebanks too have blanks in these.
OPTIONAL = ("lemma", "xpos", "feats")


class MissingValue(NamedTuple):
    #: The position of the word's sentence.
    sentence: int
    word: Token


def find_gaps(
    sentences: list[TokenList], columns: Collection[str]
) -> dict[str, list[MissingValue]]:
    """The gaps of those `columns` that have any. A column that no word fills has none."""
    bare = list(map(words, sentences))
    untagged = {id(gap.word) for gap in _blanks(bare, "upos")}
    gaps = {}
    for column in (column for column in (*REQUIRED, *OPTIONAL) if column in columns):
        found = list(_blanks(bare, column))
        if found and column in OPTIONAL:
            # A whole sentence can be without features, so FEATS is judged by UPOS alone.
            skipped = set() if column == "feats" else _skipped(bare, column)
            found = [gap for gap in found if gap.sentence in skipped or id(gap.word) in untagged]
        if found:
            gaps[column] = found
    return gaps


def _is_blank(word: Token, column: str) -> bool:
    return word[column] in ("_", "", None)


def _blanks(sentences: list[list[Token]], column: str) -> Iterator[MissingValue]:
    if not all(_is_blank(word, column) for sentence in sentences for word in sentence):
        for number, sentence in enumerate(sentences):
            yield from (MissingValue(number, word) for word in sentence if _is_blank(word, column))


def _skipped(sentences: list[list[Token]], column: str) -> set[int]:
    """The sentences with no value in a column, if the others have one for most of their words.

    Where they have not, the column is one that marks only some words, as XPOS is in fr_spoken.
    """
    filled = [sum(not _is_blank(word, column) for word in sentence) for sentence in sentences]
    annotated = sum(len(s) for s, count in zip(sentences, filled, strict=True) if count)
    usual = 2 * sum(filled) > annotated
    return {number for number, count in enumerate(filled) if usual and not count}
