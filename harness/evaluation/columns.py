"""A CoNLL-U file as arrays."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from harness.errors import HarnessError
from harness.evaluation.coding import Column
from harness.evaluation.counts import Flags, Ints
from harness.evaluation.enhanced import EdgeError, collapsed_edges
from harness.evaluation.trees import shape_fault
from ud_treebanks.conllu import COLUMNS
from ud_treebanks.sentences import GAVE_UP

ROOT = -1
#: Unicode's category Zs, which the comparison of texts ignores.
SPACES = re.compile("[ \u00a0\u1680\u2000-\u200a\u202f\u205f\u3000]")


class Graph(NamedTuple):
    """The enhanced edges, with the paths through empty nodes collapsed. Each field is [edges]."""

    words: Ints
    heads: Ints
    labels: Column


class Columns:
    """Sentences whose IDs are in order and whose heads are in range. They need not be trees.

    Rows, words, surface tokens and sentences are each numbered through the file, from 0. A row is
    a word, the range line of a multiword token, or an empty node.
    """

    def __init__(
        self, name: str, rows: dict[str, Column], first_rows: Ints, lines: Ints, comments: list[str]
    ) -> None:
        #: What messages call the file.
        self.name = name
        #: The ten columns, over all rows.
        self.rows = rows
        #: [sentences + 1]: each sentence's first row, then the number of rows.
        self.first_rows = first_rows
        #: [sentences]: the line of that row, or 0 if the sentence is from no file.
        self.lines = lines
        #: [sentences]: the comment lines, each with its line end.
        self.comments = comments
        self.sentences = len(lines)
        #: Whether they were read from a file that is already just what `serialised` gives.
        self.is_verbatim = False

        #: [words]: the row of each.
        self.word_rows: Ints = np.flatnonzero(rows["id"].flags(str.isdigit))
        self.words = len(self.word_rows)
        #: [sentences + 1]: each sentence's first word, then the number of words.
        self.first_words: Ints = np.searchsorted(self.word_rows, first_rows)
        self.sentence_of_word: Ints = np.repeat(np.arange(self.sentences), self.lengths)
        self._reduced: dict[tuple[str, object], Column] = {}

    @property
    def lengths(self) -> Ints:
        """[sentences]: the number of words in each."""
        return np.diff(self.first_words)

    @property
    def ids(self) -> Ints:
        """[words]: each one's place in its sentence, from 1."""
        return np.arange(self.words) - self.first_words[self.sentence_of_word] + 1

    def column(self, name: str, reduce: Callable[[str], str] | None = None) -> Column:
        """[words]: a column, or what `reduce` makes of it, which gold keeps for many outputs."""
        if reduce is None:
            column = self.rows[name]
            return column if self.words == len(column.codes) else column.take(self.word_rows)
        if (name, reduce) not in self._reduced:
            self._reduced[name, reduce] = self.column(name).map(reduce)
        return self._reduced[name, reduce]

    @cached_property
    def heads(self) -> Ints:
        """[words]: the number of each one's head, or ROOT. A word with no head has ROOT too."""
        ids = self.column("head").numbers(lambda head: int(head) if head.isdigit() else 0)
        return np.where(ids == 0, ROOT, ids - 1 + self.first_words[self.sentence_of_word])

    @cached_property
    def non_trees(self) -> Ints:
        """The sentences that have several roots or a cycle."""
        # Each step doubles the distance climbed. The appended entry makes ROOT its own head.
        ancestors = np.append(self.heads, ROOT)
        for _ in range(int(self.lengths.max()).bit_length()):
            ancestors = ancestors[ancestors]
        faulty = (
            np.bincount(self.sentence_of_word[self.heads == ROOT], minlength=self.sentences) > 1
        )
        faulty[self.sentence_of_word[ancestors[:-1] != ROOT]] = True
        return np.flatnonzero(faulty)

    @cached_property
    def given_up(self) -> dict[int, str]:
        """The sentences that a system marked as given up on, each with its reason."""
        marked = [number for number, text in enumerate(self.comments) if GAVE_UP in text]
        found = {number: self.metadata(number) for number in marked}
        return {number: keys[GAVE_UP] for number, keys in found.items() if GAVE_UP in keys}

    @cached_property
    def is_given_up(self) -> Flags:
        """[words]: whether each is in such a sentence."""
        return np.isin(self.sentence_of_word, list(self.given_up))

    def check_trees(self) -> None:
        for sentence in self.non_trees[:1]:
            first, end = self.first_words[sentence : sentence + 2].tolist()
            heads = self.column("head")
            if fault := shape_fault([int(heads[word]) for word in range(first, end)]):
                total = len(self.non_trees)
                others = f" ({total} sentences in all are not trees)" if total > 1 else ""
                raise HarnessError(f"{self.word_place(first + fault.word)}: {fault.cause}{others}")

    @cached_property
    def _tokens(self) -> tuple[Ints, Ints]:
        """`token_rows` and `token_words`."""
        sizes = self.rows["id"].numbers(_words_spanned)
        ranges = np.flatnonzero(self.rows["id"].flags(lambda text: "-" in text))
        first_words = np.searchsorted(self.word_rows, ranges)
        opened = np.bincount(first_words, minlength=self.words + 1)
        closed = np.bincount(first_words + sizes[ranges], minlength=self.words + 1)
        is_part = np.cumsum(opened - closed)[:-1] > 0
        sizes[self.word_rows[is_part]] = 0
        rows = np.flatnonzero(sizes)
        return rows, np.append(0, np.cumsum(sizes[rows]))

    @property
    def token_rows(self) -> Ints:
        """[tokens]: the row of each surface token."""
        return self._tokens[0]

    @property
    def token_words(self) -> Ints:
        """[tokens + 1]: each surface token's first word, then the number of words."""
        return self._tokens[1]

    @property
    def token_of_word(self) -> Ints:
        return np.repeat(np.arange(len(self.token_rows)), np.diff(self.token_words))

    @cached_property
    def is_multiword(self) -> Flags:
        """[tokens]: whether each has a range line."""
        return np.not_equal(self.token_rows, self.word_rows[self.token_words[:-1]])

    @cached_property
    def spellings(self) -> Column:
        """[tokens]: each one's form, without spaces."""
        spellings = forms = self.rows["form"].take(self.token_rows)
        if SPACES.search("".join(forms.values)):
            spellings = forms.map(lambda form: SPACES.sub("", form))
        if "" in spellings.values and "" in spellings.distinct():
            token = spellings.strings().tolist().index("")
            form = forms[token]
            cause = f"holds only whitespace (U+{ord(form[0]):04X})" if form else "is empty"
            raise HarnessError(f"{self.token_place(token)}: FORM {cause}")
        return spellings

    @cached_property
    def text(self) -> str:
        """All the spellings, as one string."""
        return "".join(self.spellings.strings().tolist())

    @cached_property
    def token_bounds(self) -> Ints:
        """[tokens + 1]: token i spans the characters of `text` from bound i up to bound i + 1."""
        return np.append(0, np.cumsum(self.spellings.numbers(len)))

    @cached_property
    def sentence_bounds(self) -> Ints:
        """[sentences + 1], likewise."""
        return self.token_bounds[np.searchsorted(self.token_words, self.first_words)]

    def sentence_at(self, characters: Ints) -> Ints:
        """The sentence in which each of these character positions lies."""
        return np.searchsorted(self.sentence_bounds, characters, side="right") - 1

    @cached_property
    def graph(self) -> Graph:
        ids, deps = (self.rows[name].strings().tolist() for name in ("id", "deps"))
        words, heads, labels = [], [], []
        for sentence, (start, end) in enumerate(pairwise(self.first_rows.tolist())):
            try:
                edges = collapsed_edges(ids[start:end], deps[start:end])
            except EdgeError as error:
                raise HarnessError(f"{self.row_place(start + error.row)}: {error}") from None
            before = int(self.first_words[sentence]) - 1
            for word, head, label in edges:
                words.append(before + word)
                heads.append(before + head if head else ROOT)
                labels.append(label)
        return Graph(np.array(words, np.int64), np.array(heads, np.int64), Column.of(labels))

    def serialised(self) -> Iterator[str]:
        """Each sentence as CoNLL-U."""
        cells = (self.rows[name].strings().tolist() for name in COLUMNS)
        lines = list(map("\t".join, zip(*cells, strict=True)))
        bounds = pairwise(self.first_rows.tolist())
        for comments, (start, end) in zip(self.comments, bounds, strict=True):
            yield comments + "\n".join(lines[start:end]) + "\n\n"

    def metadata(self, sentence: int) -> dict[str, str]:
        """A sentence's comments by their keys. One with no "=" has an empty value."""
        comments = (line[1:].partition("=") for line in self.comments[sentence].split("\n")[:-1])
        return {key.strip(): value.strip() for key, _, value in comments}

    def sentence_name(self, sentence: int) -> str:
        sent_id = self.metadata(sentence).get("sent_id")
        return f"sent_id {sent_id}" if sent_id else f"sentence {sentence + 1}"

    def row_place(self, row: int) -> str:
        """The file, line and sentence of a row, for a message."""
        sentence = int(np.searchsorted(self.first_rows, row, side="right")) - 1
        line = self.lines[sentence] + row - self.first_rows[sentence]
        where = f"{self.name} line {line}" if self.lines[sentence] else self.name
        return f"{where}, {self.sentence_name(sentence)}"

    def word_place(self, word: int) -> str:
        return self.row_place(int(self.word_rows[word]))

    def token_place(self, token: int) -> str:
        return self.row_place(int(self.token_rows[token]))


def _words_spanned(row_id: str) -> int:
    first, dash, last = row_id.partition("-")
    return int(last) - int(first) + 1 if dash else int(row_id.isdigit())
