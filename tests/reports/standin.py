"""Instant stages that stand in for the papers' systems."""

import re
from typing import Literal

import numpy as np

from harness.contract import FitStage, Model, Stage
from ud_treebanks.sentences import from_forms, words


class Chain(Model):
    def tokenize(self, text):
        parts = (re.findall(r"\w+|\S", part) for part in re.findall(r"[^.!?]+[.!?]*", text))
        return [from_forms(forms) for forms in parts if forms]

    def predict(self, sentences):
        for word in (word for sentence in sentences for word in words(sentence)):
            word["head"], word["deprel"] = word["id"] - 1, "obj" if word["id"] > 1 else "root"
        return sentences

    def head_probabilities(self, sentence):
        return np.eye(len(words(sentence)), len(words(sentence)) + 1)


class Tokenizer(Stage):
    reads = ("text",)
    writes = ("form",)

    def load(self, folder, context):
        return Chain()


class Parser(FitStage):
    features: Literal["auto", "always", "never"] = "auto"
    decoding: Literal["tree", "greedy"] = "tree"

    def fit(self, train, dev, folder, context):
        (folder / "model").touch()

    def load(self, folder, context):
        return Chain()
