"""Parsers that misbehave as real ones do. The tests copy this file beside their recipes."""

import json
import os
import random
import re
import signal

from harness.contract import EpochStage, FitStage, Learner, Model, Stage
from ud_treebanks.demo import gold
from ud_treebanks.sentences import from_forms, words

SEEN_TAGS = {word["upos"]: "dep" for s in gold("demo_big", "train") for word in words(s)}
MEMORY = {}


def chain(sentences, label="dep"):
    for word in (word for sentence in sentences for word in words(sentence)):
        word["head"], word["deprel"] = word["id"] - 1, label if word["id"] > 1 else "root"
    return sentences


def change(sentences, index, **columns):
    for sentence in sentences:
        words(sentence)[index].update(columns)
    return sentences


def unseen_tag(sentences):
    for word in (word for sentence in sentences for word in words(sentence)):
        SEEN_TAGS[word["upos"]]
    return sentences


def hang(sentences):
    re.match("(a+)+b", "a" * 99)  # It holds the GIL, as native code may.


FAULTS = {
    "none": lambda sentences: sentences,
    "drops_multiword_lines": lambda ss: [s.filter(id=lambda i: isinstance(i, int)) for s in ss],
    "skips_long_sentences": lambda sentences: [s for s in sentences if len(s) < 100],
    "several_roots": lambda sentences: change(sentences, -1, head=0, deprel="root"),
    "cycles": lambda sentences: change(sentences, 1, head=3),
    "head_out_of_range": lambda sentences: change(sentences, 1, head=99),
    "pad_label": lambda sentences: change(sentences, 1, deprel="<PAD>"),
    "root_in_capitals": lambda sentences: change(sentences, 0, deprel="ROOT"),
    "root_label_elsewhere": lambda sentences: chain(sentences, "root"),
    "changes_the_text": lambda sentences: change(sentences, 0, form="<UNK>"),
    "crashes_on_unseen_tag": unseen_tag,
    "returns_nothing": lambda sentences: None,
    "uses_hash": lambda sentences: chain(sentences, f"dep:{hash('word')}"),
    "hangs": hang,
    "segfaults": lambda sentences: os.kill(os.getpid(), signal.SIGSEGV),
}


class Chain(Model):
    def __init__(self, fault):
        self.fault = fault

    def predict(self, sentences):
        return FAULTS[self.fault](chain(sentences))


class Parser(Stage):
    reads = ("form", "upos")

    fault: str = "none"

    def load(self, folder, context):
        return Chain(self.fault)


class Padder(Model):
    def predict(self, sentences):
        return change(sentences, 0, upos="<PAD>", lemma="<unk>")


class PaddingTagger(Stage):
    writes = ("lemma", "upos")

    def load(self, folder, context):
        return Padder()


class Lowercaser(Model):
    def tokenize(self, text):
        return [from_forms(text.lower().split())]


class LowercasingTokenizer(Stage):
    reads = ("text",)
    writes = ("form",)

    def load(self, folder, context):
        return Lowercaser()


class Remembered(Model):
    def predict(self, sentences):
        return chain(sentences, MEMORY.get("label", "dep"))


class KeepsStateInAGlobal(FitStage):
    def fit(self, train, dev, folder, context):
        MEMORY["label"] = "obj"

    def load(self, folder, context):
        return Remembered()


class Labeller(Learner):
    def __init__(self, fault, label):
        self.fault, self.label = fault, label

    def train_epoch(self, train, epoch):
        self.label = "obj"
        if self.fault == "crashes":
            return json.loads("")
        if self.fault == "shuffles_in_place":
            train.reverse()
        return random.random() if self.fault == "unseeded" else 1 / epoch

    def predict(self, sentences):
        return chain(sentences, self.label)

    def save(self, folder):
        (folder / "label").write_text("dep" if self.fault == "forgets" else self.label)


class Learning(EpochStage):
    fault: str = "none"

    def create(self, train, context):
        return Labeller(self.fault, "dep")

    def load(self, folder, context):
        return Labeller(self.fault, (folder / "label").read_text())
