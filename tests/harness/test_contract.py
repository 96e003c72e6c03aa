"""Giving up on a sentence, writing DEPS, and the baselines."""

import json
from pathlib import Path

import pytest

import harness
from ud_treebanks import conllu

pytestmark = pytest.mark.usefixtures("inline")

PLUG_IN = """
from harness.contract import Model, Stage, give_up, words


class Chain(Model):
    def __init__(self, stage):
        self.stage = stage

    def predict(self, sentences):
        for sentence in sentences:
            for word in words(sentence):
                head, label = word["id"] - 1, "obj" if word["id"] > 1 else "root"
                edges = [f"{head}:{label}"] * self.stage.copies
                word.update(upos="X", head=head, deprel=label, deps="|".join(edges) or "_")
            if len(sentence) > self.stage.longest:
                give_up(sentence, "too\\nlong")
        return sentences


class Parser(Stage):
    writes = ("upos", "head", "deprel", "deps")
    longest: int = 99
    copies: int = 1

    def load(self, folder, context):
        return Chain(self)


class Tagger(Parser):
    writes = ("upos",)
"""


def chain(forms):
    rows = (
        f"{n + 1}\t{form}\t_\tX\t_\t_\t{n}\t{label}\t{n}:{label}\t_\n"
        for n, form in enumerate(forms)
        for label in ["obj" if n else "root"]
    )
    return "".join(rows) + "\n"


@pytest.fixture
def treebank(lab):
    """Each split has sentences of 1, 3 and 6 words, each of which hangs on the one before."""
    (folder := lab.folder / "mine").mkdir()
    for split, letters in {"train": "abcdef", "dev": "ghijkl", "test": "mnopqr"}.items():
        (folder / f"{split}.conllu").write_text("".join(chain(letters[:n]) for n in (1, 3, 6)))
    return folder


@pytest.fixture
def recipe(lab):
    (lab.folder / "chain.py").write_text(PLUG_IN)
    return lab.recipe("chain", '[stages.parser]\nstage = "chain.py:Parser"\n')


@pytest.fixture
def task(lab, treebank):
    path = lab.folder / "enhanced.toml"
    path.write_text(
        f'release = "demo"\ninput = "gold-tokens"\nmetrics = ["ELAS", "LAS"]\n'
        f"treebanks = [{json.dumps(str(treebank))}]\n"
    )
    return path


def run(lab, task, system, **settings):
    settings = {f"parser.{key}": value for key, value in settings.items()}
    runs = harness.run(system, task=task, workdir=lab.workdir, settings=settings, quiet=True)
    return runs.to_dict("records")


def test_a_sentence_that_is_given_up_on_is_wrong_in_every_metric(lab, treebank, task, recipe):
    [result] = run(lab, task, recipe, longest=3)
    assert (result["status"], result["broken_sentences"], result["requests"]) == ("ok", 1, None)
    gold = treebank / "test.conllu"
    scores = harness.score(gold, result["prediction"], enhanced=True)
    for metric, counts in scores.items():
        expected = (2, 3, 3) if metric == "Sentences" else (4, 10, 10)
        assert (counts.correct, counts.gold, counts.system) == expected, metric
        assert result[metric] == counts.f1
    # Lenient scoring comes to the same by another way.
    invalid = lab.folder / "invalid.conllu"
    invalid.write_text(gold.read_text().replace("\t5\tobj", "\t_\tobj"))
    assert dict(harness.score(gold, invalid, enhanced=True, lenient=True)) == dict(scores)


def test_the_mark_cannot_raise_the_score_of_a_file(lab, treebank):
    gold, marked = treebank / "test.conllu", lab.folder / "marked.conllu"
    marked.write_text("# gave_up\n" + gold.read_text())
    for metric, counts in harness.score(gold, marked, enhanced=True).items():
        assert (counts.correct, counts.system) == (counts.gold - 1, counts.gold), metric


def test_it_stands_beside_the_baselines_with_its_share(lab, task, recipe):
    systems = [f"{recipe}[parser.longest=3]", "left-branching", "right-branching"]
    scores = {result["system"]: result["UAS"] for result in run(lab, task, systems)}
    assert scores == pytest.approx({"chain": 40, "left-branching": 10, "right-branching": 100})
    printed = " ".join(lab.cli("report", "comparison", "--task", task).stdout.split())
    assert printed.count("gold-tokens input") == 1
    assert (
        "gave up on 1 of 3 sentences (33.3%), which count as wholly wrong (too long: 1)" in printed
    )
    assert lab.cli("rescore").exit_code == 0
    [result] = harness.load_results(lab.workdir, systems="chain").to_dict("records")
    assert (result["UAS"], result["broken_sentences"]) == (40, 1)


def test_later_stages_pass_over_the_sentence(lab, task, recipe):
    stages = '[stages.tagger]\nstage = "chain.py:Tagger"\nlongest = 1\n' + Path(recipe).read_text()
    [result] = run(lab, task, lab.recipe("two", stages))
    assert (result["LAS"], result["broken_sentences"]) == (10, 2)


def test_parse_leaves_the_sentence_unparsed_and_says_why(lab, treebank, task, recipe):
    def parse(text, longest, *options):
        run(lab, task, recipe, longest=longest)
        model = ["--system", recipe, "--task", task, "--treebank", treebank]
        model += ["--set", f"parser.longest={longest}", "--from", "conllu"]
        return lab.cli("parse", *model, *options, input=text).stdout

    gold = (treebank / "test.conllu").read_text()
    parsed = parse(gold, 3)
    *_, whole, left = conllu.loads(parsed)
    assert [word["deps"] for word in whole] == ["0:root", "1:obj", "2:obj"]
    assert left.metadata["gave_up"] == "too long"
    assert {(w["upos"], w["head"], w["deprel"], w["deps"]) for w in left} == {("_", None, "_", "_")}

    *_, kept = conllu.loads(parse(gold.replace("\t5\tobj", "\t_\t_"), 3, "--fill"))
    assert [word["head"] for word in kept] == [0, 1, 2, 3, 4, None]
    *_, filled = conllu.loads(parse(parsed, 6, "--fill"))
    assert "gave_up" not in filled.metadata
    assert [word["head"] for word in filled] == [0, 1, 2, 3, 4, 5]


def test_a_sweep_ranks_by_elas_and_repeated_edges_cannot_inflate_it(lab, treebank, task, recipe):
    grid = {"parser.copies": [0, 1, 2]}
    sweep = harness.sweep(recipe, treebank, grid, task=task, workdir=lab.workdir, quiet=True)
    assert list(sweep.dev["ELAS"])[:2] == [0, 100]
    assert "twice" in sweep.dev["error"].iloc[2]
    assert (sweep.best, sweep.test["ELAS"].item()) == ({"parser.copies": 1}, 100)
