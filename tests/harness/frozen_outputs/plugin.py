"""The instant stages that `test_frozen_outputs.py` trains. An edit here changes their keys."""

import json
import random
import re

import numpy as np

from harness.contract import EpochStage, FitStage, Learner, Model, Stage, from_forms, words


class Splitter(Model):
    def tokenize(self, text):
        parts = (re.findall(r"\w+|\S", part) for part in re.findall(r"[^.!?]+[.!?]*", text))
        return [from_forms(forms) for forms in parts if forms]


class Tokenizer(Stage):
    reads = ("text",)
    writes = ("form",)

    def load(self, folder, context):
        return Splitter()


class Lexicon(Model):
    """Tags a word by its last letter."""

    def __init__(self, tags):
        self.tags = tags

    def predict(self, sentences):
        for word in (word for sentence in sentences for word in words(sentence)):
            word["upos"] = self.tags.get(word["form"][-1], "NOUN")
            word["lemma"] = word["form"].lower()
        return sentences


class Tagger(FitStage):
    writes = ("lemma", "upos")
    uses_seed = False

    def fit(self, train, dev, folder, context):
        tags = {word["form"][-1]: word["upos"] for sentence in train for word in words(sentence)}
        (folder / "tags.json").write_text(json.dumps(tags))

    def load(self, folder, context):
        return Lexicon(json.loads((folder / "tags.json").read_text()))


class Labeller(Learner):
    """Hangs every word on the first verb, with the label that its tag last had."""

    def __init__(self, sentences, seed, labels):
        self.sentences, self.seed, self.labels = sentences, seed, labels

    def train_epoch(self, train, epoch):
        draws = random.Random(100 * self.seed + epoch)
        for _ in range(self.sentences):
            sentence = train[int(draws.random() * len(train))]
            self.labels |= {word["upos"]: word["deprel"] for word in words(sentence)}
        return 1 / epoch

    def predict(self, sentences):
        for sentence in sentences:
            root = next((word["id"] for word in words(sentence) if word["upos"] == "VERB"), 1)
            for word in words(sentence):
                label = self.labels.get(word["upos"], "dep").replace("root", "dep")
                word["head"], word["deprel"] = (0, "root") if word["id"] == root else (root, label)
        return sentences

    def head_probabilities(self, sentence):
        return np.eye(len(words(sentence)), len(words(sentence)) + 1)

    def save(self, folder):
        (folder / "labels.json").write_text(json.dumps(self.labels))


class Parser(EpochStage):
    reads = ("form", "upos")

    #: How many it learns from in an epoch.
    sentences: int = 1

    def create(self, train, context):
        return Labeller(self.sentences, context.seed, {})

    def load(self, folder, context):
        labels = json.loads((folder / "labels.json").read_text())
        return Labeller(self.sentences, context.seed, labels)
