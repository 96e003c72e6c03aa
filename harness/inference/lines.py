"""Making one sentence of each line of a text."""

import re
from collections import deque
from collections.abc import Callable, Sequence

from conllu import TokenList

from harness.text.layout import make_sentence
from harness.text.spelling import Spelling
from harness.text.tokens import TextToken
from ud_treebanks.sentences import blank, from_forms

# A no-break space joins, as in "10 000".
_TOKEN = re.compile(r"\S+(?:[\xa0\u202f]\S+)*")
_OTHER_SPACE = re.compile(r"[^\S\xa0\u202f]")


def split_at_spaces(line: str) -> TokenList:
    """The line's tokens, less any invisible characters at their edges. It may have none."""
    tokens: list[TextToken] = []
    for found in _TOKEN.finditer(line):
        shown = Spelling().show(found[0])
        if shown.starts:
            start, end = found.start() + shown.starts[0], found.start() + shown.ends[-1]
            parts = [part.span() for part in re.compile(r"\S+").finditer(line, start, end)]
            [word] = from_forms([line[start:end]])
            tokens.append(TextToken(parts, word, [word]))
    return make_sentence(line, tokens, 0, None) if tokens else TokenList()


def tokenize_lines(
    lines: Sequence[str], find_tokens: Callable[[str], list[list[TextToken]]]
) -> list[TokenList]:
    """The tokenizer's tokens and words, whatever sentences it would have made of them."""
    text = "\n\n".join(_OTHER_SPACE.sub(" ", line) for line in lines) + "\n"
    left = deque(token for tokens in find_tokens(text) for token in tokens)
    sentences, offset = [], 0
    for line in lines:
        tokens = []
        while left and left[0].start < offset + len(line):
            token = left.popleft()
            token.parts = [(start - offset, end - offset) for start, end in token.parts]
            tokens.append(token)
        if tokens and tokens[-1].end > len(line):
            # A token ran from one line into the next, which it cannot if they are given one by one.
            return [sentence for line in lines for sentence in tokenize_lines([line], find_tokens)]
        if tokens:
            sentences.append(blank(make_sentence(line, tokens, 0, None)))
        offset += len(line) + 2
    return sentences
