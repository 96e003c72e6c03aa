"""ELAS and EULAS, against the organisers' scorer."""

import json
import random
import re

import pytest
from click.testing import CliRunner

from harness.cli import main
from harness.errors import HarnessError
from harness.evaluation import Counts, score
from tests.harness.evaluation.parses import collapsed, parse, random_pair, with_deps
from tests.harness.evaluation.test_oracle import oracle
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


def test_random_graphs_score_as_in_udtools_once_collapsed():
    rng = random.Random(0)
    apart = paths = 0
    for _ in range(200):
        gold, system = (with_deps(text, rng) for text in random_pair(rng))
        for output in (system, gold):
            ours = enhanced(gold, output)
            theirs = oracle(collapsed(gold), collapsed(output), ENHANCED)
            assert ours["ELAS"] == theirs["ELAS"], f"{gold}=====\n{output}"
            if not has_edges_that_differ_by_subtype(collapsed(gold) + collapsed(output)):
                assert ours["EULAS"] == theirs["EULAS"], f"{gold}=====\n{output}"
            apart += 0 < ours["ELAS"].correct < ours["EULAS"].correct
        assert ours["ELAS"].f1 == ours["EULAS"].f1 == (100 if ours["ELAS"].gold else 0)
        paths += ">" in collapsed(gold)
    assert apart > 5 and paths > 20


def has_edges_that_differ_by_subtype(text):
    cells = (word["deps"].split("|") for sentence in loads(text) for word in sentence)
    bare = ([re.sub(r"(?<=[a-z]):[a-z]+", "", edge) for edge in cell] for cell in cells)
    return any(len(set(edges)) < len(edges) for edges in bare)


def gapped(*deps):
    """Two words, and then as many empty nodes as there are further DEPS."""
    rows = [f"{word}\tw\t_\t_\t_\t_\t{word - 1}\tdep" for word in (1, 2)]
    rows += [f"2.{node}\tw" + "\t_" * 6 for node in range(1, len(deps) - 1)]
    return "".join(f"{row}\t{cell}\t_\n" for row, cell in zip(rows, deps, strict=True)) + "\n"


@pytest.mark.parametrize(
    ("system", "counts"),
    [
        (("0:root", "_"), Counts(1, 2, 1)),
        (("0:root", "1:conj>obj"), Counts(2, 2, 2)),
        (("0:root", "2.2:obj", "_", "1:conj"), Counts(2, 2, 2)),
        # The same path by way of other empty nodes, or written out, is still one edge.
        (("0:root", "1:conj>obj|2.1:obj|2.2:obj", "1:conj", "1:conj"), Counts(2, 2, 2)),
        (("0:root", "2.1:obj", "1:conj|2.2:dep", "2.1:dep"), Counts(2, 2, 2)),
    ],
)
def test_a_path_through_empty_nodes_is_one_edge(system, counts):
    gold = gapped("0:root", "2.1:obj", "1:conj")
    assert enhanced(gold, gapped(*system)) == {"ELAS": counts, "EULAS": counts}


def test_many_subtypes_of_one_edge_earn_eulas_once():
    one, many = gapped("0:root", "1:nmod"), gapped("0:root", "1:nmod:a|1:nmod:b|1:nmod:c")
    assert enhanced(one, many)["EULAS"] == Counts(2, 2, 4)
    assert enhanced(many, one)["EULAS"] == Counts(2, 4, 2)


@pytest.mark.parametrize(
    "system",
    [("0:root", "1:obj|1:obj"), ("0:root", "1:obj|01:obj"), ("0:root", "2.1:obj", "1:a|1:a")],
)
def test_a_repeated_edge_is_refused_or_breaks_its_sentence(system, tmp_path):
    paths = tmp_path / "gold", tmp_path / "system"
    for path, deps in zip(paths, [("0:root", "1:obj"), system], strict=True):
        path.write_text(gapped(*deps))
    command = ["score", *map(str, paths), "--enhanced", "--format", "json"]
    refused = CliRunner().invoke(main, command)
    assert refused.exit_code == 1 and "twice, which CoNLL-U forbids" in refused.stderr
    lenient = CliRunner().invoke(main, [*command, "--lenient"])
    assert json.loads(lenient.stdout)["ELAS"]["correct"] == 0


def test_an_explosion_of_paths_is_refused():
    ladder = [f"2.{node + 1}:a|2.{node + 1}:b" for node in range(1, 40)]
    with pytest.raises(HarnessError, match="over 10,000 paths"):
        enhanced(gapped("0:root", "_"), gapped("0:root", "2.1:obj", *ladder, "1:conj"))


def test_damaged_tamil_graphs_score_as_in_udtools(real_data):
    paths = list(real_data.glob("ud-treebanks-v2.17/*/ta_ttb-ud-test.conllu"))
    if not paths:
        pytest.skip("the data has no UD 2.17")
    gold = paths[0].read_text(encoding="utf-8")
    system = with_deps(gold, random.Random(0), share=0.3)
    ours = enhanced(gold, system)
    assert ours == oracle(collapsed(gold), collapsed(system), ENHANCED)
    assert 50 < ours["ELAS"].f1 < ours["EULAS"].f1 < 90


@pytest.mark.parametrize("deps", ["nsubj", "x:nsubj", "-1:nsubj", "3:nsubj", "2:nsubj|", "1.1:obj"])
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
