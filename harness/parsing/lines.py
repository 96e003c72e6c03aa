"""Making one sentence of each line of a text."""

import re
from collections.abc import Callable, Iterator, Sequence

from conllu import Token, TokenList

from harness.parsing.reading import add_mark
from ud_treebanks.sentences import from_forms

# A no-break space joins, as in "10 000".
_TOKEN = re.compile(r"\S+(?:[\xa0\u202f]\S+)*")


def split_at_spaces(line: str) -> TokenList:
    return from_forms(_TOKEN.findall(line))


def tokenize_lines(
    lines: Sequence[str], tokenize: Callable[[str], list[TokenList]]
) -> list[TokenList]:
    """The tokenizer's tokens and words, whatever sentences it would have made of them."""
    lines = [re.sub(r"[^\S\xa0\u202f]+", " ", line) for line in lines]
    tokens = _tokens(tokenize("\n\n".join(lines) + "\n"))
    sentences = [_sentence(line, tokens) for line in lines]
    if all(sentences) or not lines[1:]:
        return sentences
    # A token ran from one line into the next, which it cannot if they are given one by one.
    return [_sentence(line, _tokens(tokenize(line + "\n"))) for line in lines]


def _tokens(sentences: list[TokenList]) -> Iterator[tuple[str, list[str]]]:
    """Each surface token's form, with its words if it is a multiword token."""
    for sentence in sentences:
        rows = iter(sentence)
        for row in rows:
            size = 0 if isinstance(row["id"], int) else row["id"][2] - row["id"][0] + 1
            yield row["form"], [next(rows)["form"] for _ in range(size)]


def _sentence(line: str, tokens: Iterator[tuple[str, list[str]]]) -> TokenList:
    """The next tokens, as far as they spell this line; none if they overrun it."""
    places = [found.start() for found in re.finditer(r"\S", line)]
    rows: list[Token] = []
    spelled = count = 0
    for form, parts in tokens:
        token, *own = from_forms([form, *parts])
        token["id"] = (count + 1, "-", count + len(own)) if own else count + 1
        for number, word in enumerate(own, count + 1):
            word["id"] = number
        rows += [token, *own]
        count += len(own) or 1
        spelled += len("".join(form.split()))
        if spelled >= len(places):
            break
        if places[spelled] == places[spelled - 1] + 1:
            add_mark(token, "SpaceAfter=No")
    return TokenList(rows if spelled == len(places) else [])
