"""Web and mail addresses, which are too long and too varied for the tagger to see whole."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise

import numpy as np
import regex
from numpy.typing import NDArray

from ud_systems.segmenter.text import Span
from ud_treebanks.sentences import MAX_WORD_CHARACTERS

# In a script without spaces, nothing but the change of script shows where an address ends.
_LETTER = r"[\w--[\p{Han}\p{Hangul}\p{Line_Break=ID}\p{Line_Break=CJ}\p{Line_Break=SA}]]"
_HOST = rf"[{_LETTER}\-]+(?:\.[{_LETTER}\-]+)+"
_PART = rf"[{_LETTER}\-.~:/?#@!$&'*+,;=%|]"
_REST = rf"(?:{_PART}|\({_PART}*\)|\[{_PART}*\])*"
_ADDRESS = regex.compile(
    rf"""(?<!{_LETTER})(?:
        (?:[a-z][a-z0-9+]{{1,15}}://|www\d?\.(?={_LETTER})){_REST}
        | (?:mailto:)?{_LETTER}[{_LETTER}.+%'\-]{{0,63}}@{_HOST}
        # With no scheme, a name is told from two words with no space between by its ending.
        | (?<![.\-])(?:[a-z0-9\-]{{1,63}}\.){{1,5}}(?-i:com|org|net|edu|gov|info|io)\b(?:/{_REST})?
        | (?<![.\-])(?:[a-z0-9\-]{{2,63}}\.){{1,5}}(?-i:[a-z]{{2}})/{_REST}
    )""",
    regex.VERSION1 | regex.VERBOSE | regex.IGNORECASE,
)
#: Punctuation at the end belongs to the sentence.
_CLOSING = ".,;:!?'*|"
#: Tokens that only a treebank which cuts its addresses has.
_WEB_PIECE = re.compile(r"(?:https?|ftp):?/*|:?//|www\.?")
_MAIL_TRIGRAM = re.compile(r"\w@\w")


def addresses(text: str) -> Iterator[Span]:
    for found in _ADDRESS.finditer(text):
        if len(address := found[0].rstrip(_CLOSING)) <= MAX_WORD_CHARACTERS:
            yield found.start(), found.start() + len(address)


def keep_whole(
    text: str, ends: NDArray[np.bool_], forms: Collection[str], trigrams: Collection[str]
) -> list[Span]:
    """Take the token ends out of each address, and list those addresses.

    One is left to the tagger if training, which had these `forms` and `trigrams`, cut its own so.
    """
    whole = []
    cuts_mail = "@" in forms and any(map(_MAIL_TRIGRAM.fullmatch, trigrams))
    for start, end in addresses(text):
        cuts = [start, *(start + 1 + np.flatnonzero(ends[start : end - 1])).tolist(), end]
        pieces = [text[left:right].lower() for left, right in pairwise(cuts)]
        if any(piece in forms and _WEB_PIECE.fullmatch(piece) for piece in pieces):
            continue
        if cuts_mail and "@" in pieces:
            continue
        ends[start : end - 1] = False
        # The tagger lost its way in an address that it cut, so its edges are not trusted either.
        if len(pieces) > 1 or _stands_before_a_space(text, end):
            ends[end - 1] = True
        if start and text[start - 1] in '(<["“«':
            ends[start - 1] = True
        whole.append((start, end))
    return whole


def _stands_before_a_space(text: str, end: int) -> bool:
    """Whether a space follows, at once or after one mark. Three dots may shorten an address."""
    return any(character.isspace() for character in text[end : end + 2])
