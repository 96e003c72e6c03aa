"""Tiny pure-Python stages. The tests copy this file beside their recipes, as a plug-in."""

import json
import os
import random
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

from harness.contract import EpochStage, FitStage, Learner, Model, Stage, from_forms, words


def spy(event, **details):
    """Note what a stage was given, for the test to read."""
    with Path(__file__).with_name("spy.jsonl").open("a") as file:
        file.write(json.dumps({"event": event, "pid": os.getpid(), **details}) + "\n")


def rows(sentences):
    return [[dict(token) for token in sentence] for sentence in sentences]


class Splitter(Model):
    def tokenize(self, text):
        spy("tokenize", text=text)
        parts = re.findall(r"[^.!?]+[.!?]*", text)
        return [from_forms(forms) for part in parts if (forms := re.findall(r"\w+|\S", part))]


class Tokenizer(Stage):
    reads = ("text",)
    writes = ("form",)

    def load(self, folder, context):
        return Splitter()


class Lexicon(Model):
    def __init__(self, tags, unknown):
        self.tags, self.unknown = tags, unknown

    def predict(self, sentences):
        spy("tag", sentences=rows(sentences))
        for word in (word for sentence in sentences for word in words(sentence)):
            word["upos"] = self.tags.get(word["form"], self.unknown)
            word["lemma"] = word["form"].lower()
        return sentences


class Tagger(FitStage):
    writes = ("lemma", "upos")
    prediction_settings = ("unknown",)

    unknown: str = "NOUN"
    forget: bool = False

    def fit(self, train, dev, folder, context):
        spy("fit", train=len(train), dev=len(dev))
        tags = {} if self.forget else {w["form"]: w["upos"] for s in train for w in words(s)}
        (folder / "tags.json").write_text(json.dumps(tags))

    def load(self, folder, context):
        return Lexicon(json.loads((folder / "tags.json").read_text()), self.unknown)


class Labeller(Learner):
    """Hangs every word on the first verb. Its labels depend on every epoch it has had."""

    def __init__(self, stage, context, counts, epochs):
        self.stage, self.context, self.counts, self.epochs = stage, context, counts, epochs

    def train_epoch(self, train, epoch):
        tags = sorted({word["upos"] for sentence in train for word in words(sentence)})
        ids = [sentence.metadata.get("sent_id") for sentence in train]
        spy("epoch", epoch=epoch, ids=ids, tags=tags, needs=sorted(self.context.needs))
        fault = Path(__file__).with_name("fault.txt")
        scope = {"epoch": epoch, "loss": 1 / epoch, "os": os, "fault": fault}
        fault.touch()  # A file that a stage writes is in no key, so a run resumes when it changes.
        with suppress(FileNotFoundError):
            exec(fault.read_text(), scope)
        for sentence in random.Random(f"{self.context.seed} {epoch}").choices(train, k=3):
            self.counts.update(f"{word['upos']} {word['deprel']}" for word in words(sentence))
        self.epochs.append(epoch)
        self.context.progress(1)
        return scope["loss"]

    def loss(self, sentences):
        """Lowest at the epoch `best`, or else at one that depends on the sentences."""
        ids = [sentence.metadata.get("sent_id") for sentence in sentences]
        best = self.stage.best or 1 + sum(map(len, sentences)) % 4
        spy("loss", ids=ids, best=best)
        return abs(len(self.epochs) - best)

    def predict(self, sentences):
        spy("parse", sentences=rows(sentences))
        labels = dict(pair.split() for pair in sorted(self.counts, key=self.counts.get))
        for sentence in sentences:
            root = next((w["id"] for w in words(sentence) if w["upos"] == "VERB"), 1)
            for word in words(sentence):
                label = labels.get(word["upos"], "dep").replace("root", "dep")
                word["head"], word["deprel"] = (0, "root") if word["id"] == root else (root, label)
        exec(self.stage.sabotage)
        return sentences

    def save(self, folder):
        (folder / "state.json").write_text(json.dumps([self.counts, self.epochs]))


class Parser(EpochStage):
    reads = ("form", "upos")
    prediction_settings = ("sabotage",)

    best: int = 0
    sabotage: str = ""

    def create(self, train, context):
        return Labeller(self, context, Counter(), [])

    def load(self, folder, context):
        counts, epochs = json.loads((folder / "state.json").read_text())
        return Labeller(self, context, Counter(counts), epochs)


class NeedyParser(Parser):
    needs = ("lexicon",)


class Support(Tagger):
    writes = ()
