"""Find the sentences in a file that is not valid CoNLL-U, such as a language model's answer."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import BytesIO
from typing import cast

from conllu import TokenList

from harness.errors import HarnessError
from harness.scoring.corpus import Corpus
from harness.scoring.counts import Scoring
from harness.scoring.enhanced import Graph
from ud_treebanks.conllu import FileSentence, stream
from ud_treebanks.errors import DataError

_ROW = re.compile(rb" *[0-9][^\t]*\t")
_FIRST_ROW = re.compile(rb"(1|1-[0-9]+|0\.1)\t")
_NOT_A_WORD = re.compile(rb"[0-9]+[-.][0-9]")


@dataclass
class Attempt:
    """The lines that were meant as one sentence."""

    comments: list[bytes]
    rows: list[bytes]
    #: The number of the first row's line.
    line: int = 0

    def sentence(self, scoring: Scoring, enhanced: bool) -> TokenList | None:
        """The sentence, if the rules of `scoring` allow it."""
        try:
            (sentence,) = stream(BytesIO(b"".join([*self.comments, *self.rows, b"\n\n"])), "")
            check_sentences([sentence], "", scoring, enhanced)
        except (DataError, HarnessError):
            return None
        cast(FileSentence, sentence).line = self.line
        return sentence

    @property
    def words(self) -> int:
        return sum(not _NOT_A_WORD.match(row) for row in self.rows if _ROW.match(row))

    @property
    def edges(self) -> int:
        """At least one for each word."""
        return self.words + sum(b"".join(row.split(b"\t")[8:9]).count(b"|") for row in self.rows)


def check_sentences(
    sentences: Iterable[TokenList], name: str, scoring: Scoring, enhanced: bool
) -> Corpus:
    """Refuse whatever scoring would refuse without a look at the other side."""
    corpus = Corpus(sentences, name)
    if scoring == "conll18" and corpus.tree_faults:
        raise HarnessError(corpus.tree_faults[0])
    if enhanced:
        Graph(corpus)
    return corpus


def attempts(lines: Iterable[bytes]) -> list[Attempt]:
    """Each run of numbered rows, up to a blank line or a new word 1. Chatter around it is left."""
    found: list[Attempt] = []
    between: list[bytes] = []
    for number, line in enumerate(_without_bom(lines), 1):
        if not _ROW.match(line):
            between.append(line)
            continue
        if not found or any(map(bytes.isspace, between)) or _restarts(found[-1].rows[-1], line):
            comments = [other for other in between if other.startswith(b"#")]
            found.append(Attempt(comments, [line], number))
        else:
            found[-1].rows += [*between, line]
        between = []
    return found


def _restarts(row: bytes, next_row: bytes) -> bool:
    return bool(_FIRST_ROW.match(next_row)) and not row.startswith((b"1-", b"0."))


def _without_bom(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Answers that were saved one by one and then joined may each begin with one."""
    return (line.removeprefix("\ufeff".encode()) for line in lines)
