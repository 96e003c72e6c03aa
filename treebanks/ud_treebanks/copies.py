"""Finding the copies of a sentence, which a split must keep on one side."""

import unicodedata
from collections.abc import Sequence

from conllu.models import TokenList

from ud_treebanks.sentences import surface_tokens


def copy_key(sentence: TokenList) -> str:
    """What copies share: their text, whatever its case, spacing, tokens and Unicode form."""
    text = "".join(token["form"] for token in surface_tokens(sentence))
    # Going through upper case and dropping the dot makes the Turkish i and its capitals agree.
    text = unicodedata.normalize("NFKD", text).upper().casefold().replace("i\u0307", "i")
    text = "".join(text.split())
    if text.isprintable():
        return text
    return "".join(character for character in text if unicodedata.category(character) != "Cf")


def originals(sentences: Sequence[TokenList]) -> list[int]:
    """For each sentence, the index of its first occurrence."""
    first: dict[str, int] = {}
    return [first.setdefault(copy_key(sentence), i) for i, sentence in enumerate(sentences)]


def has_copies(sentences: Sequence[TokenList]) -> bool:
    return len(set(originals(sentences))) < len(sentences)
