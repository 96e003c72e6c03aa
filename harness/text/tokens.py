"""Finding a tokenizer's tokens in the user's text, with no token end inside a character."""

from collections.abc import Iterator
from dataclasses import dataclass

from conllu import Token, TokenList

from harness.annotation import tokenize
from harness.contract import Model, Stage
from harness.text.spelling import ShownText, Spelling, is_invisible
from ud_treebanks.sentences import surface_tokens, words


@dataclass
class TextToken:
    """A surface token, and where it lies in the user's text."""

    #: The start and end of each of its parts. A token with spaces has several.
    parts: list[tuple[int, int]]
    row: Token
    #: Its syntactic words: `row` itself, unless it is a multiword token.
    words: list[Token]

    @property
    def start(self) -> int:
        return self.parts[0][0]

    @property
    def end(self) -> int:
        return self.parts[-1][1]

    def extend(self, parts: list[tuple[int, int]]) -> None:
        for start, end in parts:
            if self.parts and start <= self.end:
                start, _ = self.parts.pop()
            self.parts.append((start, end))


def find_tokens(stage: Stage, model: Model, text: str, spelling: Spelling) -> list[list[TextToken]]:
    """The tokens of each sentence that the model finds.

    A token that begins inside a grapheme cluster is joined to the one before it. An invisible
    one is joined to a neighbour that it touches, and one of white space is left out.
    """
    shown = spelling.show(text)
    if not shown.starts:
        return []
    sentences: list[list[TextToken]] = []
    last = None
    for sentence, tokens in _locate(tokenize(stage, model, shown.text), shown):
        sentences.append([])
        for token in tokens:
            if token.parts and not (last and _belong_together(last, token, text)):
                sentences[-1].append(token)
                last = token
                continue
            if last:
                last.extend(token.parts)
            for word in token.words:
                _take_out_of_tree(word, sentence)
    return [tokens for tokens in sentences if tokens]


def _locate(
    sentences: list[TokenList], shown: ShownText
) -> Iterator[tuple[list[Token], list[TextToken]]]:
    """The words and the tokens of each sentence."""
    count = 0
    for sentence in sentences:
        sentence_words, tokens = words(sentence), []
        for row in surface_tokens(sentence):
            number = row["id"]
            is_word = isinstance(number, int)
            token = TextToken(
                [], row, [row] if is_word else sentence_words[number[0] - 1 : number[2]]
            )
            for part in row["form"].split():
                token.extend([(shown.starts[count], shown.ends[count + len(part) - 1])])
                count += len(part)
            tokens.append(token)
        yield sentence_words, tokens


def _belong_together(left: TextToken, right: TextToken, text: str) -> bool:
    if right.start != left.end:
        return right.start < left.end
    return bool(
        is_invisible(text, left.start, left.end) or is_invisible(text, right.start, right.end)
    )


def _take_out_of_tree(word: Token, sentence: list[Token]) -> None:
    """Give a word's dependents to its head, in case the tokenizer also parses."""
    head, word["head"] = word["head"], None
    if head is None:
        return
    dependents = [other for other in sentence if other["head"] == word["id"]]
    if head == 0 and dependents:
        root = dependents.pop(0)
        root["head"], root["deprel"], head = 0, word["deprel"], root["id"]
    for dependent in dependents:
        dependent["head"] = head
