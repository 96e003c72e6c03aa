"""One side of a comparison, laid out as columns over all its words."""

import re
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from itertools import pairwise
from operator import itemgetter
from typing import Any

import numpy as np
from conllu import Token, TokenList
from numpy.typing import NDArray

from harness.errors import HarnessError
from harness.scoring.counts import Ints
from harness.scoring.trees import head_fault, shape_fault
from ud_treebanks.sentences import place, sentence_name

ROOT = -1
#: Unicode's category Zs, which the comparison of texts ignores.
SPACES = re.compile("[ \u00a0\u1680\u2000-\u200a\u202f\u205f\u3000]")


class Corpus:
    """Sentences with every head filled. Words and surface tokens are numbered through, from 0."""

    def __init__(self, sentences: Sequence[TokenList], name: str) -> None:
        if not sentences:
            raise HarnessError(f"{name}: the file is empty; it has no sentences to score")
        self.sentences = sentences
        self.name = name
        self.words: list[Token] = []
        self.tokens: list[Token] = []
        self.multiword_tokens: set[int] = set()
        self._columns: dict[str, list[str]] = {}
        token_of_word: list[int] = []
        first_words = [0]
        for index, sentence in enumerate(sentences):
            self._add(index, sentence, token_of_word)
            first_words.append(len(self.words))
        self.token_of_word: Ints = np.array(token_of_word)
        #: [sentences + 1]: each sentence's first word, then the number of words.
        self.first_words: Ints = np.array(first_words)
        self.sentence_of_word: Ints = np.repeat(np.arange(len(sentences)), np.diff(first_words))

        heads = list(map(itemgetter("head"), self.words))
        #: A message for each sentence that is not a tree.
        self.tree_faults: list[str] = []
        for start, end in pairwise(first_words):
            if fault := head_fault(heads[start:end]):
                raise HarnessError(f"{self.word_place(start + fault.word)}: {fault.cause}")
            if fault := shape_fault(heads[start:end]):
                self.tree_faults.append(f"{self.word_place(start + fault.word)}: {fault.cause}")
        local = np.array(heads, dtype=np.int64)
        #: The number of each word's head, or ROOT.
        self.heads: Ints = np.where(
            local == 0, ROOT, local - 1 + self.first_words[self.sentence_of_word]
        )

    def _add(self, index: int, sentence: TokenList, token_of_word: list[int]) -> None:
        words, tokens = self.words, self.tokens
        numbers = list(map(itemgetter("id"), sentence))
        if numbers and numbers == list(range(1, len(numbers) + 1)):  # The usual case, at once.
            token_of_word += range(len(tokens), len(tokens) + len(numbers))
            words += sentence
            tokens += sentence
            return
        count = covered = 0  # `covered` is the last word of the latest multiword token.
        for number, token in zip(numbers, sentence, strict=True):
            if not isinstance(number, tuple):
                count += 1
                if number != count:
                    place = self.place(index, token)
                    raise HarnessError(f"{place}: ID {number!r}, expected {count}")
                if count > covered:
                    tokens.append(token)
                words.append(token)
                token_of_word.append(len(tokens) - 1)
            elif number[1] == "-":
                if not covered < number[0] == count + 1 <= number[2]:
                    raise HarnessError(
                        f"{self.place(index, token)}: the multiword token "
                        f"{number[0]}-{number[2]} does not stand just before its own words"
                    )
                covered = number[2]
                self.multiword_tokens.add(len(tokens))
                tokens.append(token)
        if count < max(covered, 1):
            cause = f"a multiword token needs word {covered}" if count else "it has no words"
            raise HarnessError(f"{self.place(index)}: the sentence ends early; {cause}")

    def column(self, name: str, reduce: Callable[[str], object] | None = None) -> NDArray[Any]:
        """[words]: a column's values, or what `reduce` makes of them."""
        if name not in self._columns:
            self._columns[name] = list(map(itemgetter(name), self.words))
        values = self._columns[name]
        return np.fromiter(map(cache(reduce), values) if reduce else values, object, len(values))

    @cached_property
    def spellings(self) -> list[str]:
        """Each surface token's form, without spaces."""
        spellings = list(map(itemgetter("form"), self.tokens))
        if SPACES.search("".join(spellings)):
            spellings = [SPACES.sub("", form) for form in spellings]
        if not all(spellings):
            token = spellings.index("")
            form = self.tokens[token]["form"]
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
        return sentence_name(index + 1, self.sentences[index])

    def place(self, index: int, token: Token | None = None) -> str:
        return place(self.name, index + 1, self.sentences[index], token)

    def word_place(self, word: int) -> str:
        return self.place(int(self.sentence_of_word[word]), self.words[word])

    def token_place(self, token: int) -> str:
        word = np.searchsorted(self.token_of_word, token)
        return self.place(int(self.sentence_of_word[word]), self.tokens[token])
