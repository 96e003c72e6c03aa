"""An evaluation in a cache file."""

import random

import numpy as np
import pytest

from harness.evaluation import Rules, evaluate
from harness.evaluation.examples import mistakes
from harness.evaluation.storage import cache_key, from_bytes, to_bytes
from tests.harness.evaluation.parses import parse, random_pair, with_deps
from ud_treebanks.conllu import loads


@pytest.mark.parametrize("lost", [0, 1])
def test_it_comes_back_whole(lost):
    rng, rules = random.Random(0), Rules(enhanced=True, lenient=True)
    for _ in range(15):
        gold, system = (loads(with_deps(text, rng)) for text in random_pair(rng))
        made = evaluate(gold, system[lost:], rules)
        stored = from_bytes(to_bytes(made, "key"), "key", made.gold, rules)
        np.testing.assert_equal(vars(stored.scores), vars(made.scores))
        np.testing.assert_equal(stored.correct, made.correct)
        assert stored.scores.official == (not lost)
        assert stored.scored_output() == made.scored_output()
        assert mistakes(stored, 5) == mistakes(made, 5)


def test_damage_and_another_key_are_noticed():
    made = evaluate(parse("a/0/root"), parse("a/0/root"), Rules())
    content = to_bytes(made, "key")
    for damaged in (b"", content[:-1], content[:50] + bytes([content[50] ^ 1]) + content[51:]):
        assert from_bytes(damaged, "key", made.gold, Rules()) is None
    assert from_bytes(content, "other", made.gold, Rules()) is None


def test_the_key_holds_both_files_and_every_rule():
    every = [Rules(), Rules("attachment"), Rules(enhanced=True), Rules(lenient=True)]
    assert len({cache_key(a, b, rules) for a in "xy" for b in "xy" for rules in every}) == 16
