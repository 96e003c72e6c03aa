"""Parsers that know nothing of the language: each word hangs on its neighbour."""

from pathlib import Path
from typing import Literal

from conllu import TokenList

from harness.contract import Context, Model, Stage, words


class Branching(Stage):
    uses_seed = False
    loads_read_only = True

    #: A right-branching tree has the first word as its root, and each word heads the next.
    direction: Literal["left", "right"]

    def load(self, folder: Path, context: Context) -> Model:
        return Chain(step=-1 if self.direction == "right" else 1)


class Chain(Model):
    def __init__(self, step: int) -> None:
        self.step = step

    def predict(self, sentences: list[TokenList]) -> list[TokenList]:
        for sentence in map(words, sentences):
            for word in sentence:
                word["head"] = (word["id"] + self.step) % (len(sentence) + 1)
                word["deprel"] = "dep" if word["head"] else "root"
        return sentences
