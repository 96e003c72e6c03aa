"""Scripts without spaces that training never saw, split by ICU's dictionaries."""

import re
from collections.abc import Container, Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from ud_systems.segmenter.text import Span

# Thai and Lao, Myanmar, Khmer, and Chinese with Japanese.
_RUN = re.compile(
    r"[\u0e01-\u0eff]+|[\u1000-\u109f]+|[\u1780-\u17ff]+|[\u3005\u3041-\u30ff\u3400-\u9fff]+"
)
#: Thai has a space after a sentence, but also after a phrase. So short a stretch is taken for one.
PHRASE_TOKENS = 10


def unseen_runs(text: str, known: Container[str]) -> list[Span]:
    """The runs of such a script in which most characters are new."""
    runs = _RUN.finditer(text)
    return [run.span() for run in runs if 2 * sum(c in known for c in run[0]) < len(run[0])]


def mark_tokens(text: str, runs: Sequence[Span], ends: NDArray[np.bool_]) -> None:
    """Put ICU's token ends in and round the runs in place of the tagger's."""
    for start, end in runs:
        ends[start:end] = False
        ends[[start + offset - 1 for offset in _breaks(text[start:end])]] = True


def mark_sentences(runs: Sequence[Span], tokens: Sequence[Span], ends: NDArray[np.bool_]) -> None:
    """End a sentence at a space between two runs, unless it would be short."""
    gaps = {(left[1], right[0]) for left, right in pairwise(runs) if right[0] == left[1] + 1}
    last = -1
    for i, (token, following) in enumerate(pairwise(tokens) if gaps else ()):
        if ends[i] or (i - last > PHRASE_TOKENS and (token[1], following[0]) in gaps):
            ends[i], last = True, i


def _breaks(run: str) -> Iterator[int]:
    from icu4py.breakers import WordBreaker

    return accumulate(map(len, WordBreaker(run, "und")), initial=0)
