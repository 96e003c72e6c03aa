"""A work directory and exported models that 9ed43b9 wrote, from sentences of the demo's grammar.

Beside them in the archive are their recipes, treebanks and imported outputs, and in expected.json
the options of each run, with what that release printed for `results` and `parse`. Never remake it.
"""

import json
import re
import shutil
import tarfile
from pathlib import Path

import pytest

from harness.evaluation import Counts
from ud_treebanks.files import blob_id

EXPORTED = ["biaffine-chars", "treestack", "pointer", "udpipe", "chain", "outside"]
RUNS = [*EXPORTED, "chain-2"]


@pytest.fixture
def old(lab, monkeypatch):
    with tarfile.open(Path(__file__).with_name("9ed43b9.tar.xz")) as archive:
        archive.extractall(lab.folder, filter="data")
    monkeypatch.chdir(lab.folder)
    expected = json.loads(Path("expected.json").read_text())
    return expected | {run["name"]: run for run in expected["runs"]}


def results(lab):
    return json.loads(lab.cli("results", "--split", "all", "--format", "json").stdout)


def annotation(parsed):
    """The columns from ID to DEPREL, with a blank row after each sentence."""
    return [line.split("\t")[:8] for line in parsed.splitlines() if not line.startswith("#")]


def model_files(lab):
    return {path: path.stat().st_mtime_ns for path in lab.workdir.glob("models/*/model/*")}


def test_it_opens_whole(lab, old):
    found = results(lab)
    assert len(found) == len(old["results"])
    for now, then in zip(found, old["results"], strict=True):
        now["prediction"] = now["prediction"] and Path(now["prediction"]).name
        assert {field: now[field] for field in then} == then
    assert lab.cli("clean").stdout == "Freed 0 bytes.\n"
    assert lab.cli("report", "comparison", "--release", "demo").exit_code == 0


@pytest.mark.parametrize("name", RUNS)
def test_its_models_parse_the_same(lab, old, name):
    run = old[name]
    parsed = lab.cli("parse", *run["options"], *run["given"])
    assert annotation(parsed.stdout) == annotation(run["parse"]), parsed.stderr


@pytest.mark.parametrize("name", EXPORTED)
def test_its_exported_models_parse_the_same(lab, old, name):
    run = old[name]
    parsed = lab.command("parse", *run["model"], *run["given"])
    assert annotation(parsed.stdout) == annotation(run["parse"]), parsed.stderr


def test_repeating_its_runs_trains_nothing(lab, old, inline):
    before = model_files(lab)
    runs = [[*run["options"], "--input", run["input"]] for run in old["runs"]]
    for options in [*runs, *old["other_runs"]]:
        done = lab.cli("run-all", *options)
        assert done.exit_code == 0, done.stderr
        assert model_files(lab) == before, options
    scores = [(run["system"], run["seed"], run["LAS"]) for run in results(lab)]
    assert all((run["system"], run["seed"], run["LAS"]) in scores for run in old["results"])


def test_its_interrupted_training_goes_on(lab, old, inline):
    done = lab.cli("run-all", *old["interrupted"])
    assert done.exit_code == 0
    assert "epoch 3/3" in done.stderr and "epoch 1/3" not in done.stderr


def test_a_checkpoint_that_is_altered_at_the_same_size_starts_afresh(lab, inline):
    lab.fault("if epoch == 3: raise RuntimeError")
    assert lab.run_all("--treebank", "demo_big").exit_code == 1
    [state] = lab.workdir.glob("training/*/main/latest-2/*.json")
    state.write_bytes(state.read_bytes()[::-1])
    lab.fault("")
    done = lab.run_all("--treebank", "demo_big")
    assert done.exit_code == 0 and "parser: epoch 1/3" in done.stderr


def test_new_predictions_of_a_stored_model_stand_beside_the_old_ones(lab, old, inline):
    """The segmenter's `prediction_version` has been raised since."""
    before = model_files(lab)
    assert lab.cli("run-all", *old["biaffine-chars"]["options"]).exit_code == 0
    stored = [json.loads(path.read_text()) for path in lab.workdir.glob("results/biaffine*")]
    assert len({run["system_id"] for run in stored}) == 2 and model_files(lab) == before


@pytest.mark.parametrize("source", ["options", "model"])
def test_its_models_run_with_a_changed_recipe_but_not_with_other_code(lab, old, source):
    run = old["chain"]
    Path("chain.toml").write_text(Path("chain.toml").read_text() + "rate = 0.9\n")
    parsed = lab.cli("parse", *run[source], *run["given"])
    assert annotation(parsed.stdout) == annotation(run["parse"])
    Path("steps.py").write_text("STEP = 3\n")
    refused = lab.cli("parse", *run[source], *run["given"])
    assert not refused.stdout and "was trained with other code" in refused.stderr


def stored(lab, system):
    """A result's file and its content, read without opening the work directory."""
    path = min(
        path
        for path in lab.workdir.glob(f"results/{system}--*.json")
        if json.loads(path.read_text())["counts"]
    )
    return path, json.loads(path.read_text())


def prediction(lab, system):
    return lab.workdir / "predictions" / f"{stored(lab, system)[0].stem}.conllu"


@pytest.mark.parametrize(("system", "metric"), [("owls", "ELAS"), ("wrens", "LAS")])
def test_a_figure_that_it_may_have_inflated_is_scored_again(lab, old, system, metric):
    path, record = stored(lab, system)
    right = dict(record["counts"][metric])
    record["counts"][metric]["correct"] *= 2
    path.write_text(json.dumps(record))
    shown = next(run for run in results(lab) if path.stem in str(run["prediction"]))
    assert shown[metric] == Counts(**right).f1
    assert json.loads(path.read_text())["counts"][metric] == right


def test_its_output_with_repeated_edges_fails_and_is_kept(lab, old):
    path = prediction(lab, "owls")
    path.write_text(repeated := re.sub(r"\t(\d+:\w+)\t", r"\t\1|\1\t", path.read_text()))
    (failure,) = (run for run in results(lab) if run["system"] == "owls" and run["error"])
    assert "twice" in failure["error"] and not failure.get("ELAS")
    assert repeated in [kept.read_text() for kept in lab.workdir.glob("outputs/*")]


def test_its_figure_that_cannot_be_checked_is_not_shown(lab, old):
    path = prediction(lab, "owls")
    path.unlink()
    assert not any(path.stem in str(run["prediction"]) for run in results(lab))


def test_only_its_intact_predictions_get_a_hash(lab, old):
    edited = prediction(lab, "udpipe")
    edited.write_text(edited.read_text().replace("\tNOUN\t", "\tVERB\t"))
    store = lab.store
    for result in [result for result in store.results() if result.status == "ok"]:
        path = store.prediction(result)
        assert result.prediction_hash == (None if path == edited else blob_id(path))


@pytest.mark.parametrize("has_copies", [False, True])
def test_its_cross_validation_stands_only_if_the_folds_shared_no_sentence(lab, old, has_copies):
    records = [json.loads(path.read_text()) for path in lab.workdir.glob("results/*.json")]
    crossed = next(record for record in records if record["folds"])
    gold = lab.workdir / "gold" / f"{crossed['data']['test']}.conllu"
    if has_copies:
        gold.write_text(2 * gold.read_text())
    assert any(run["folds"] for run in results(lab)) != has_copies
    assert ("trained on copies" in lab.cli("rescore").stderr) == has_copies
    assert any(run["folds"] for run in results(lab)) != has_copies


def test_an_upgrade_that_was_cut_short_is_finished(lab, old):
    before = {path: path.read_bytes() for path in sorted(lab.workdir.glob("results/*"))[::2]}
    before[lab.workdir / "format.json"] = (lab.workdir / "format.json").read_bytes()
    upgraded = results(lab)
    for path, content in before.items():
        path.write_bytes(content)
    assert results(lab) == upgraded


def test_it_is_converted_in_memory_if_it_cannot_be_written(lab, old):
    shutil.rmtree(lab.workdir / "locks", ignore_errors=True)
    (lab.workdir / "locks").touch()  # Permissions would not stop root.
    before = {path: path.read_bytes() for path in lab.workdir.glob("**/*.json")}
    in_memory = results(lab)
    parsed = lab.cli("parse", *old["chain"]["options"], *old["chain"]["given"])
    assert annotation(parsed.stdout) == annotation(old["chain"]["parse"])
    assert {path: path.read_bytes() for path in lab.workdir.glob("**/*.json")} == before
    (lab.workdir / "locks").unlink()
    assert results(lab) == in_memory
