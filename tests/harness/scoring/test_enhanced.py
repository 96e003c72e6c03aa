"""ELAS and EULAS, against the organisers' scorer."""

import json
import random

import pytest
from click.testing import CliRunner

from harness.cli import main
from harness.errors import HarnessError
from harness.scoring import Counts, score
from tests.harness.scoring.parses import parse, random_pair, with_deps
from tests.harness.scoring.test_oracle import oracle
from ud_treebanks.conllu import loads, write

ENHANCED = ("ELAS", "EULAS")


def enhanced(gold, system):
    scores = score(loads(gold), loads(system), enhanced=True)
    return {metric: scores[metric] for metric in ENHANCED}


def graph(*deps):
    sentences = parse("Owls/2/nsubj hoot/0/root")
    for word, value in zip(sentences[0], deps, strict=True):
        word["deps"] = value
    return sentences


def test_random_graphs_with_empty_nodes_score_as_in_udtools():
    rng = random.Random(0)
    apart = 0
    for _ in range(200):
        gold, system = (with_deps(text, rng) for text in random_pair(rng))
        ours = enhanced(gold, system)
        assert ours == oracle(gold, system, ENHANCED), f"{gold}=====\n{system}"
        apart += 0 < ours["ELAS"].correct < ours["EULAS"].correct
    assert apart > 20


def test_damaged_tamil_graphs_score_as_in_udtools(real_data):
    paths = list(real_data.glob("ud-treebanks-v2.17/*/ta_ttb-ud-test.conllu"))
    if not paths:
        pytest.skip("the data has no UD 2.17")
    gold = paths[0].read_text(encoding="utf-8")
    system = with_deps(gold, random.Random(0), share=0.3)
    ours = enhanced(gold, system)
    assert ours == oracle(gold, system, ENHANCED)
    assert 50 < ours["ELAS"].f1 < ours["EULAS"].f1 < 90


@pytest.mark.parametrize("deps", ["nsubj", "x:nsubj", "-1:nsubj", "3:nsubj", "2:nsubj|"])
def test_malformed_deps_matters_only_when_it_is_scored(deps):
    gold, system = graph("2:nsubj", "0:root"), graph(deps, "0:root")
    assert score(gold, system)["LAS"].f1 == 100
    with pytest.raises(HarnessError, match="system line 1, sentence 1: DEPS has"):
        score(gold, system, enhanced=True)


def test_a_gold_file_without_a_graph_gets_a_note():
    scores = score(graph("_", "_"), graph("2:nsubj", "0:root"), enhanced=True)
    assert scores["ELAS"] == Counts(0, 0, 2)
    assert "no DEPS" in scores.notes[0]


def test_the_command_adds_both_metrics(tmp_path):
    write(tmp_path / "gold", graph("2:nsubj:pass", "0:root"))
    write(tmp_path / "system", graph("2:nsubj", "0:root"))
    files = [str(tmp_path / "gold"), str(tmp_path / "system")]
    done = CliRunner().invoke(main, ["score", *files, "--enhanced", "--format", "json"])
    assert [json.loads(done.stdout)[metric]["f1"] for metric in ENHANCED] == [50, 100]
