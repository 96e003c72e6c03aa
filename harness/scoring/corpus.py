"""One side of a comparison, laid out as columns over all its words."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from conllu import TokenList
from numpy.typing import NDArray

from harness.errors import HarnessError
from harness.scoring.counts import Ints
from harness.scoring.trees import head_fault, shape_fault
from ud_treebanks.conllu import line_of
from ud_treebanks.sentences import sentence_name

ROOT = -1
#: Unicode's category Zs, which the comparison of texts ignores.
SPACES = re.compile("[ \u00a0\u1680\u2000-\u200a\u202f\u205f\u3000]")
#: The comment in which lenient scoring records what it has counted as wrong.
PENALTY_COMMENT = "lenient_penalty"

_COLUMNS = ("form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps")
_cells = itemgetter(*_COLUMNS)


class Heading(NamedTuple):
    """What is kept of a sentence beside its words."""

    name: str
    #: The line of its first row, if it was read from a file.
    line: int | None
    penalty: str | None


class Corpus:
    """Sentences with every head filled. Words and surface tokens are numbered through, from 0.

    It holds on to none of the sentences, so that a large file can be streamed into it.
    """

    def __init__(self, sentences: Iterable[TokenList], name: str) -> None:
        self.name = name
        self.sentences: list[Heading] = []
        #: Each surface token's form.
        self.tokens: list[str] = []
        self.multiword_tokens: set[int] = set()
        #: A message for each sentence that is not a tree.
        self.tree_faults: list[str] = []
        # Each word's and each token's row in its sentence, for messages.
        self._word_rows: list[int] = []
        self._token_rows: list[int] = []

        columns: dict[str, list[Any]] = {column: [] for column in _COLUMNS}
        shared: dict[str, str] = {}  # One copy of each form and lemma.
        sizes: list[int] = []  # The number of words in each token.
        first_words = [0]
        for sentence in sentences:
            rows = self._add(sentence, sizes, shared)
            cells = zip(*map(_cells, map(list(sentence).__getitem__, rows)), strict=True)
            for column, own in zip(_COLUMNS, cells, strict=True):
                repeats = column in ("form", "lemma")
                columns[column] += map(shared.setdefault, own, own) if repeats else own
            self._check_tree(columns["head"][first_words[-1] :], rows)
            first_words.append(len(self._word_rows))
        if not sizes:
            raise HarnessError(f"{name}: the file is empty; it has no sentences to score")

        self.token_of_word: Ints = np.repeat(np.arange(len(sizes)), sizes)
        #: [sentences + 1]: each sentence's first word, then the number of words.
        self.first_words: Ints = np.array(first_words)
        lengths = np.diff(first_words)
        self.sentence_of_word: Ints = np.repeat(np.arange(len(lengths)), lengths)
        local = np.array(columns.pop("head"), dtype=np.int64)
        #: The number of each word's head, or ROOT.
        self.heads: Ints = np.where(
            local == 0, ROOT, local - 1 + self.first_words[self.sentence_of_word]
        )
        #: [words]: a record of each one's columns of text.
        self.words: NDArray[Any] = np.zeros(len(local), [(column, object) for column in columns])
        for column, values in columns.items():
            self.words[column] = np.fromiter(values, object, len(values))

    def _add(self, sentence: TokenList, sizes: list[int], shared: dict[str, str]) -> Sequence[int]:
        """Take in a sentence's surface tokens, and give the rows of its words."""
        name = sentence_name(len(self.sentences) + 1, sentence)
        line = line_of(sentence, sentence[0]) if sentence else None
        self.sentences.append(Heading(name, line, sentence.metadata.get(PENALTY_COMMENT)))
        numbers = list(map(itemgetter("id"), sentence))
        forms = list(map(itemgetter("form"), sentence))
        words: Sequence[int]
        if numbers and numbers == list(range(1, len(numbers) + 1)):  # The usual case, at once.
            words = range(len(numbers))
            self._token_rows += words
            sizes += [1] * len(numbers)
        else:
            words, tokens = self._rows(numbers, sizes)
            self._token_rows += tokens
            forms = [forms[row] for row in tokens]
        self.tokens += map(shared.setdefault, forms, forms)
        self._word_rows += words
        return words

    def _rows(self, numbers: list[Any], sizes: list[int]) -> tuple[list[int], list[int]]:
        """The rows of the latest sentence's words and of its surface tokens, by their IDs."""
        words: list[int] = []
        tokens: list[int] = []
        covered = 0  # The last word of the latest multiword token.
        for row, number in enumerate(numbers):
            if not isinstance(number, tuple):
                words.append(row)
                if number != len(words):
                    place = self.place(-1, row)
                    raise HarnessError(f"{place}: ID {number!r}, expected {len(words)}")
                if len(words) > covered:
                    tokens.append(row)
                    sizes.append(1)
            elif number[1] == "-":
                if not covered < number[0] == len(words) + 1 <= number[2]:
                    raise HarnessError(
                        f"{self.place(-1, row)}: the multiword token "
                        f"{number[0]}-{number[2]} does not stand just before its own words"
                    )
                covered = number[2]
                self.multiword_tokens.add(len(sizes))
                tokens.append(row)
                sizes.append(covered - len(words))
        if len(words) < max(covered, 1):
            cause = f"a multiword token needs word {covered}" if words else "it has no words"
            raise HarnessError(f"{self.place(-1)}: the sentence ends early; {cause}")
        return words, tokens

    def _check_tree(self, heads: list[Any], rows: Sequence[int]) -> None:
        if fault := head_fault(heads):
            raise HarnessError(f"{self.place(-1, rows[fault.word])}: {fault.cause}")
        if fault := shape_fault(heads):
            self.tree_faults.append(f"{self.place(-1, rows[fault.word])}: {fault.cause}")

    def column(self, name: str, reduce: Callable[[str], object] | None = None) -> NDArray[Any]:
        """[words]: a column's values, or what `reduce` makes of them."""
        values: NDArray[Any] = self.words[name]
        return np.fromiter(map(cache(reduce), values), object, len(values)) if reduce else values

    @cached_property
    def spellings(self) -> list[str]:
        """Each surface token's form, without spaces."""
        spellings = self.tokens
        if SPACES.search("".join(spellings)):
            spellings = [SPACES.sub("", form) for form in spellings]
        if not all(spellings):
            token = spellings.index("")
            form = self.tokens[token]
            cause = f"holds only whitespace (U+{ord(form[0]):04X})" if form else "is empty"
            raise HarnessError(f"{self.token_place(token)}: FORM {cause}")
        return spellings

    @cached_property
    def token_bounds(self) -> Ints:
        """[tokens + 1]: token i spans the characters from bound i up to bound i + 1."""
        return np.cumsum([0, *map(len, self.spellings)])

    @cached_property
    def sentence_bounds(self) -> Ints:
        """[sentences + 1], likewise."""
        starts = self.token_bounds[self.token_of_word[self.first_words[:-1]]]
        return np.append(starts, self.token_bounds[-1])

    def sentence_at(self, characters: Ints) -> Ints:
        """The sentence in which each of these character positions lies."""
        return np.searchsorted(self.sentence_bounds, characters, side="right") - 1

    def sentence_name(self, index: int) -> str:
        return self.sentences[index].name

    def place(self, index: int, row: int = 0) -> str:
        """The file, line and name of a sentence, or of a row in it, for a message."""
        name, line, _ = self.sentences[index]
        return f"{self.name}{f' line {line + row}' if line else ''}, {name}"

    def word_place(self, word: int) -> str:
        return self.place(int(self.sentence_of_word[word]), self._word_rows[word])

    def token_place(self, token: int) -> str:
        word = np.searchsorted(self.token_of_word, token)
        return self.place(int(self.sentence_of_word[word]), self._token_rows[token])
