"""`--limit`: the start of a test set, and of the organisers' input for it."""

from conllu import TokenList

from harness.recipes.system import TAGS
from ud_treebanks.sentences import blank, surface_tokens


def same_text(given: list[TokenList], gold: list[TokenList]) -> list[TokenList]:
    """The start of `given` that spells the text of `gold`, though it is segmented otherwise."""
    left, kept = sum(map(_characters, gold)), []
    for sentence in given:
        if left <= 0:
            break
        size = _characters(sentence)
        kept.append(sentence if size <= left else _start(sentence, left))
        left -= size
    return kept


def _characters(sentence: TokenList) -> int:
    return sum(len(_squeezed(token["form"])) for token in surface_tokens(sentence))


def _squeezed(form: str) -> str:
    return "".join(form.split())


def _start(sentence: TokenList, characters: int) -> TokenList:
    """So many characters of a sentence, with their tags and no tree."""
    start = blank(sentence, TAGS)
    start.metadata.pop("text", None)
    for token in list(surface_tokens(start)):
        form, number = _squeezed(token["form"]), token["id"]
        first, last = (number, number) if isinstance(number, int) else (number[0], number[2])
        if len(form) >= characters:
            end = start.index(token) + 1
            if len(form) > characters:  # What is left of the token is one word.
                token.update(id=first, form=form[:characters])
            elif last > first:
                end += last - first + 1
            del start[end:]
            break
        characters -= len(form)
    return start
