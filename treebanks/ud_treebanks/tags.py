"""White space in the columns where CoNLL-U forbids it, which a model must never learn."""

import re

from conllu.models import TokenList

from ud_treebanks.conllu import FileSentence, line_of
from ud_treebanks.errors import DataError
from ud_treebanks.sentences import copy

_SPACE = re.compile(r"\s")
#: In these columns, a space at an end or beside a separator is plainly a slip.
_STRAY_SPACE = {
    "lemma": re.compile(r"^\s+|\s+$"),
    "upos": re.compile(r"^\s+|\s+$"),
    "xpos": re.compile(r"^\s+|\s+$"),
    "feats": re.compile(r"^\s+|\s+$|\s+(?=[|=,])|(?<=[|=,])\s+"),
    "deprel": re.compile(r"^\s+|\s+$|\s+(?=:)|(?<=:)\s+"),
}


def without_stray_spaces(sentence: TokenList) -> TokenList:
    """The sentence, or a corrected copy. A space in the middle of a tag is refused."""
    if not _SPACE.search("".join(token[column] for token in sentence for column in _STRAY_SPACE)):
        return sentence
    corrected = copy(sentence)
    for token in corrected:
        for column, stray in _STRAY_SPACE.items():
            token[column] = stray.sub("", token[column]) or "_"
            if column != "lemma" and _SPACE.search(token[column]):
                file = sentence.file if isinstance(sentence, FileSentence) else "text"
                raise DataError(
                    f"{file} line {line_of(corrected, token)}: {column.upper()} is "
                    f"{token[column]!r}, but CoNLL-U allows no space there; remove or replace it"
                )
    return corrected
