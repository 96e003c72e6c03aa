"""Some treebanks give the words of a multiword token no forms. They are then read as that token."""

from collections.abc import Iterator
from contextlib import contextmanager

from conllu import TokenList

from ud_treebanks.sentences import words

#: Stands before the token's form in each of its words but the first. No real form holds it.
CONTINUED = "\r"


@contextmanager
def forms_from_tokens(sentences: list[TokenList]) -> Iterator[None]:
    """A block in which such words have their token's form."""
    changed = []
    for sentence in sentences:
        every = words(sentence)
        for token in sentence:
            match token["id"]:
                case (first, "-", last) if all(w["form"] == "_" for w in every[first - 1 : last]):
                    for word in every[first - 1 : last]:
                        word["form"] = ("" if word["id"] == first else CONTINUED) + token["form"]
                        changed.append(word)
    try:
        yield
    finally:
        for word in changed:
            word["form"] = "_"
