"""From raw text to places in it, and from those to sentences."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np
from conllu import Token, TokenList
from numpy.typing import NDArray

from ud_treebanks.sentences import MAX_SENTENCE_WORDS, MAX_WORD_CHARACTERS, from_forms

#: Where a token starts and ends in a tidy text.
Span = tuple[int, int]
PARAGRAPH = "\n"

_LINE_END = re.compile(r"\r\n?")
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n|\u2029")
_CJK = r"[\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff\uff01-\uff9f\U00020000-\U0003ffff]"
_WRAP = re.compile(rf"(?<={_CJK})\n|\n(?={_CJK})")


def tidy(raw: str) -> str:
    """The text with one space for any white space, and PARAGRAPH after each paragraph.

    Chinese and Japanese lines break anywhere, even in a word, so such a break is no space.
    """
    paragraphs = _BLANK_LINE.split(_LINE_END.sub("\n", raw))
    joined = (" ".join(_WRAP.sub("", paragraph).split()) for paragraph in paragraphs)
    return "".join(paragraph + PARAGRAPH for paragraph in joined if paragraph)


def find_all(text: str, characters: str) -> NDArray[np.bool_]:
    """Whether each character of the text is one of these."""
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    return np.isin(codes, list(map(ord, characters)))


def token_spans(text: str, ends: NDArray[np.bool_]) -> list[Span]:
    """The tokens that end at the marked characters, less white space, and cut if too long."""
    spans = []
    start = 0
    for end in (np.flatnonzero(ends) + 1).tolist():
        while start < end:
            if text[start].isspace():
                start += 1
                continue
            cut = min(end, start + MAX_WORD_CHARACTERS)
            spans.append((start, cut - text[cut - 1].isspace()))
            start = cut
    return spans


def sentence_ranges(
    ends: NDArray[np.bool_], scores: NDArray[np.float32], sizes: Sequence[int]
) -> Iterator[range]:
    """Each sentence's tokens, which have `sizes` words. Too long a one is cut at a likely place."""
    before = [0, *accumulate(sizes)]
    start = 0
    for end in (np.flatnonzero(ends) + 1).tolist():
        while before[end] - before[start] > MAX_SENTENCE_WORDS:
            room = int(np.searchsorted(before, before[start] + MAX_SENTENCE_WORDS, "right")) - 1
            # Not in the first half, lest a row of likely ends give a row of one-word sentences.
            half = (start + room) // 2
            cut = half + int(scores[half:room].argmax()) + 1
            yield range(start, cut)
            start = cut
        yield range(start, end)
        start = end


def sentence(text: str, spans: Sequence[Span], words: Sequence[Sequence[str]]) -> TokenList:
    """The sentence of these tokens, each with its words."""
    plain = from_forms(form for forms in words for form in forms)
    lines: list[Token] = []
    done = 0
    for (start, end), forms in zip(spans, words, strict=True):
        token = plain[done]
        if len(forms) > 1:
            token = Token(token, id=(done + 1, "-", done + len(forms)), form=text[start:end])
            lines.append(token)
        if not text[end].isspace():
            token["misc"] = "SpaceAfter=No"
        lines += (plain[done + i] for i in range(len(forms)))
        done += len(forms)
    result, first = TokenList(lines), spans[0][0]
    if first == 0:
        result.metadata["newdoc"] = None
    if first == 0 or text[first - 1] == PARAGRAPH:
        result.metadata["newpar"] = None
    return result
