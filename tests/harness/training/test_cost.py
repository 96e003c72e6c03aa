"""What a run records of its cost, from stages whose costs are known."""

import json

import pytest

from harness import hardware
from ud_treebanks import conllu, demo

STAGES = """
import time

import numpy as np
from safetensors.numpy import save_file

from harness.contract import FitStage, Model, words


def work(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass


class Chain(Model):
    def __init__(self, cache):
        self.cache = cache

    def predict(self, sentences):
        try:
            (self.cache / "vectors").read_bytes()
        except FileNotFoundError:
            work(0.1)
            (self.cache / "vectors").write_bytes(b"")
        for word in (word for sentence in sentences for word in words(sentence)):
            word.update(head=word["id"] - 1, deprel="dep" if word["id"] > 1 else "root")
        return sentences


class Parser(FitStage):
    def fit(self, train, dev, folder, context):
        work(0.1)
        save_file({"a": np.zeros((30, 4)), "b": np.zeros(3)}, folder / "weights.safetensors")

    def load(self, folder, context):
        work(0.3)
        return Chain(context.cache)
"""


@pytest.fixture
def run(lab):
    (lab.folder / "costly.py").write_text(STAGES)
    recipe = lab.recipe("costly", '[stages.parser]\nstage = "costly.py:Parser"\n')

    def run(**asked):
        result = lab.run(system=recipe, input="gold-tokens", **asked)
        records = json.loads(lab.cli("results", "--seed", result.seed, "--format", "json").stdout)
        return result, records[0]

    return run


def test_a_speed_leaves_out_loading_and_never_comes_from_the_cache(run, lab):
    result, record = run()
    assert 0.1 <= result.counts["Words"].gold / record["words_per_second"] < 0.3
    assert 0.1 <= record["training_seconds"] < record["cpu_seconds"] - 0.39
    assert record["parameters"] == 123
    files = lab.store.model(result.stages["parser"].key).iterdir()
    assert record["model_bytes"] == sum(path.stat().st_size for path in files)
    assert 10e6 < record["peak_memory"] <= hardware.peak_memory()
    assert result.stages["parser"].processors == [record["processor"] or ""]
    assert run(seeds=[2])[1]["words_per_second"] is None


def test_cross_validation_has_the_time_of_all_folds_and_the_size_of_one(run, lab):
    conllu.write(path := lab.folder / "mine.conllu", demo.gold("demo_big", "test"))
    _, record = run(treebank=str(path), folds=2)
    assert record["training_seconds"] >= 0.2
    assert record["parameters"] == 123


def test_what_cannot_be_counted_is_null(lab):
    assert lab.run().flat()["parameters"] is None
