"""Models that 35f6abf learnt wrongly, in a work directory that it wrote. Never remake it.

It ran `chain` with two seeds on `tiny` and on `gaps`, where one relation is blank, and `narrow`, a
small biaffine parser, on `top`, whose roots have the relation ROOT.
"""

import json
import tarfile
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def old(lab, monkeypatch, inline):
    with tarfile.open(Path(__file__).with_name("35f6abf-mislearnt.tar.xz")) as archive:
        archive.extractall(lab.folder, filter="data")
    monkeypatch.chdir(lab.folder)


def run(lab, system, treebank, seed=1):
    """Whether it trained, and the labels that its model then gives."""
    options = ["--system", system, "--treebank", treebank, "--release", "demo", "--seed", seed]
    done = lab.cli("run-all", *options, "--input", "gold-tokens")
    assert done.exit_code == 0, done.stderr
    parsed = lab.cli("parse", *options, "tiny/dev.conllu").stdout
    labels = {line.split("\t")[7] for line in parsed.splitlines() if line[:1].isdigit()}
    return "parser: " in done.stderr, labels


def seeds(lab, treebank):
    shown = lab.cli("results", "--treebank", treebank, "--format", "json").stdout
    return [result["seed"] for result in json.loads(shown)]


def test_a_model_that_learnt_gaps_as_labels_is_not_reused_and_a_right_one_is(lab):
    assert run(lab, "chain.toml", "./tiny") == (False, {"root", "det"})
    trained, labels = run(lab, "chain.toml", "./gaps")
    assert trained and "_" not in labels
    assert run(lab, "chain.toml", "./gaps") == (False, labels)
    assert (seeds(lab, "./gaps"), seeds(lab, "./tiny")) == ([1], [1, 2])


def test_wrong_results_never_stand_beside_a_new_seed(lab):
    run(lab, "chain.toml", "./gaps", seed=3)
    assert seeds(lab, "./gaps") == [3]
    assert "wrongly" in lab.cli("rescore").stderr
    assert seeds(lab, "./gaps") == [3]
    assert len(list(lab.workdir.glob("retired/*/model/label"))) == 2


def test_a_parser_that_mislearnt_the_root_relation_is_not_reused(lab):
    trained, labels = run(lab, "narrow.toml", "./top")
    assert trained and "ROOT" in labels


@pytest.mark.parametrize(("treebank", "is_wrong"), [("./gaps", True), ("./tiny", False)])
@pytest.mark.parametrize("command", ["parse", "run-all"])
def test_parse_and_a_dry_run_do_not_count_on_a_wrong_model(lab, command, treebank, is_wrong):
    options = ["--system", "chain.toml", "--treebank", treebank, "--release", "demo"]
    if command == "parse":
        assert (lab.cli("parse", *options, "tiny/dev.conllu").stdout == "") == is_wrong
    else:
        plan = lab.cli("run-all", *options, "--input=gold-tokens", "--dry-run", "--format=json")
        [row] = json.loads(plan.stdout)[0]["rows"]
        assert ("parser" in row["to train"]) == is_wrong


def test_a_co_authors_wrong_results_never_stand_beside_a_new_seed(lab):
    theirs = lab.workdir.rename(lab.folder / "theirs")
    assert lab.cli("import-runs", theirs).exit_code == 0
    for treebank in ("./gaps", "./tiny"):
        run(lab, "chain.toml", treebank, seed=3)
    assert (seeds(lab, "./gaps"), sorted(seeds(lab, "./tiny"))) == ([3], [1, 2, 3])
