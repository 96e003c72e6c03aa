"""A work directory that 35f6abf wrote, with tiny models of sentences from the demo's grammar.

Beside it in the archive are its recipes and treebank, and in expected.json what that release gave
for `results` and `parse`. Never remake it.
"""

import json
import tarfile
from pathlib import Path

import pytest

from harness.events import Listener
from harness.inference.pipeline import Pipeline
from harness.inference.stored import load_run
from harness.training.experiment import Experiment
from harness.training.plan import Plan
from ud_treebanks import conllu

SYSTEMS = ["udpipe", "treestack", "narrow.toml", "pointer", "chain.toml", "outside.toml"]
#: What that release's treestack and kirnap17 had, where today's recipes differ.
SETTINGS_THEN = {
    "tagger.ending": "symbol",
    "tagger.context_in_cell": False,
    "tagger.initialisation": "xavier",
    "tagger.dropout": 0.25,
    "tagger.learning_rate": 0.002,
    "tagger.decay": 0.85,
    "tagger.max_epochs": 6,
    "lm.initialisation": "xavier",
    "lm.learning_rate": 0.002,
    "lm.max_epochs": 3,
    "parser.initialisation": "xavier",
    "parser.learning_rate": 0.003,
    "parser.decay": 0.92,
    "parser.max_epochs": 15,
}


@pytest.fixture
def old(lab, monkeypatch):
    with tarfile.open(Path(__file__).with_name("35f6abf.tar.xz")) as archive:
        archive.extractall(lab.folder, filter="data")
    monkeypatch.chdir(lab.folder)
    expected = json.loads(Path("expected.json").read_text())
    return expected | {run["system"]: run for run in expected["runs"]}


def results(lab):
    records = json.loads(lab.cli("results", "--format", "json").stdout)
    return [record | {"prediction": Path(record["prediction"]).name} for record in records]


def job_of(lab, run, **asked):
    asked = {"input": run["input"], "settings": run["settings"], "seeds": [run["seed"]]} | asked
    plan = lab.plan("./tiny", run["system"], **asked)
    plan.store.create()
    return plan.runs[0]


def test_its_results_are_the_same_and_all_its_models_are_needed(lab, old):
    for now, then in zip(results(lab), old["results"], strict=True):
        assert {field: now[field] for field in then} == then
    assert lab.cli("clean").stdout == "Freed 0 bytes.\n"
    assert lab.cli("report").exit_code == 0


@pytest.mark.parametrize("system", SYSTEMS)
def test_its_models_parse_the_same(lab, old, system, caplog):
    run = old[system]
    options = {"workdir": lab.workdir, "settings": run["settings"], "seed": run["seed"]}
    pipeline = Pipeline(load_run(system, "./tiny", release="demo", **options))
    if run["input"] == "raw":
        parsed = pipeline.parse_text([old["text"]])
    else:
        given = conllu.read("tiny/dev.conllu")
        parsed = pipeline.parse_sentences(given, keep_tags=run["input"] == "gold-tags")
    assert conllu.dumps(parsed) == run["parse"]
    assert ("has changed" in caplog.text) == (system == "treestack")


@pytest.mark.parametrize("system", SYSTEMS)
def test_nothing_is_trained_again_whose_recipe_is_unchanged(lab, old, system):
    quick = {"tagger.learning_rate": 0.01, "lm.max_epochs": 2, "parser.learning_rate": 0.01}
    then = SETTINGS_THEN | quick if system == "treestack" else {}
    job = job_of(lab, old[system], settings=then | old[system]["settings"])
    assert [spec.name for spec in job.missing()] == (["tokenizer"] if system == "treestack" else [])
    job.run("cpu", Listener())
    # treestack has another tokenizer now, so its old result stays beside the new one.
    kept = results(lab)
    assert len(kept) == len(old["results"]) + (system == "treestack")
    same = ("prediction", "LAS", "settings_hash")
    for then in old["results"]:
        assert any(all(now[field] == then[field] for field in same) for now in kept)


def test_an_old_seed_is_averaged_with_a_new_one_only_if_the_code_is_the_same(lab, old):
    job_of(lab, old["chain.toml"], seeds=[2]).run("cpu", Listener())
    Path("predict.awk").write_text(Path("predict.awk").read_text() + "# Edited.\n")
    job_of(lab, old["outside.toml"], seeds=[2]).run("cpu", Listener())
    for system, versions in [("chain", 1), ("outside", 2)]:
        runs = [run for run in results(lab) if run["system"] == system]
        assert len({(run["system_id"], run["treebank_id"]) for run in runs}) == versions


@pytest.mark.parametrize(
    ("system", "name", "keys"),
    [
        ("udpipe", "0d50d67849", "8bc6e605b156cbdf25517993 55e881bfc70431940c7af544"),
        (
            "treestack-paper",
            "3a3123b104",
            "48fd586b5327834bb8f19e2c 882ee1fa6ff495d699701843 da7a97df5aeb11b32867a78d",
        ),
        (
            "treestack",
            "c0baceef80",
            "d54c65102b94c7bf75163473 a466a2a22f1abf057d331752 2daab2f4fae2ac04ec8c6825",
        ),
        (
            "kirnap17",
            "06468961f7",
            "d54c65102b94c7bf75163473 a466a2a22f1abf057d331752 2eb2a69f59e2e0af8407f4fa",
        ),
        ("biaffine-chars", "a1e5c4f305", "b1d7a927218e05bb71df8526"),
    ],
)
def test_real_keys_and_names_are_those_of_the_first_release(tmp_path, system, name, keys):
    def job(settings):
        asked = {"input": "gold-tokens", "settings": settings, "workdir": tmp_path}
        return Plan(Experiment([system], ["hu_szeged"], **asked), False).runs[0]

    assert job({}).run_spec.name == f"{system}--hu_szeged--{name}"
    then = SETTINGS_THEN if system in ("treestack", "kirnap17") else {}
    assert [spec.key for spec in job(then).specs.values()] == keys.split()


def test_a_run_that_it_stored_under_two_spellings_counts_once(lab, old):
    path = next(lab.workdir.glob("results/chain--*"))
    record = json.loads(path.read_text())
    for rate, day in [("0.5", "01"), ("0.50", "02")]:
        changes = {"overrides": f"parser.rate={rate}", "finished": f"2020-01-{day}T00:00:00+00:00"}
        path.with_stem(path.stem + day).write_text(json.dumps(record | changes))
    shown = [run["overrides"] for run in results(lab) if run["finished"].startswith("2020")]
    assert shown == ["parser.rate=0.50"]
