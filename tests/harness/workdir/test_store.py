"""The work directory's format, and the commands that read and prune it."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from harness.errors import HarnessError
from harness.evaluation import METRICS
from harness.events import Listener
from harness.workdir.query import Query
from harness.workdir.results import Result

FORMAT_1 = Path(__file__).with_name("format1")


def is_on(result, treebank):
    return Query(treebanks=[treebank]).admits(result)


def test_a_work_directory_of_format_1_still_opens(lab):
    """Seed 1 is finished, and seed 2 was stopped after two epochs. Never remake this fixture."""
    shutil.copytree(FORMAT_1, lab.folder, dirs_exist_ok=True)
    system, treebank = str(lab.folder / "frozen.toml"), str(lab.folder / "tiny")
    [record] = json.loads(lab.cli("results", "--format", "json").stdout)
    assert (record["UAS"], record["LAS"], record["epochs"]) == (100, 50, 1)
    assert lab.cli("clean").stdout == "Freed 0 bytes.\n"
    plan = lab.plan(treebank, system, release="2.2", input="gold-tokens", seeds=[1, 2])
    finished, stopped = plan.runs
    assert finished.stored()
    lab.store.create()
    listener, notes = Listener(), []
    listener.note = notes.append
    assert len(stopped.run("cpu", listener).stages["parser"].curve) == 3
    assert [note.partition("/")[0] for note in notes] == ["parser: epoch 3"]
    parsed = lab.cli("parse", "--system", system, "--treebank", treebank, f"{treebank}/dev.conllu")
    assert "\t1\tdep\t" in parsed.stdout


def test_a_later_format_is_refused(lab):
    lab.workdir.mkdir()
    (lab.workdir / "format.json").write_text('{"format": 99}')
    with pytest.raises(HarnessError, match="is in format 99"):
        lab.plan()


def test_results_are_flat_records_that_can_ship(lab):
    lab.run()
    lab.run("demo_none", seeds=[2])
    big, _ = json.loads(lab.cli("results", "--format", "json").stdout)
    assert list(big.items())[:10] == [
        *{"system": "toy", "overrides": "", "release": "demo", "treebank": "demo_big"}.items(),
        *{"input": "raw", "scoring": "conll18", "seed": 1, "quick": True, "status": "ok"}.items(),
        ("model_treebank", "demo_big"),
    ]
    gold = lab.store.gold(lab.store.results()[0])
    scored = json.loads(lab.command("score", gold, big["prediction"], "--format", "json").stdout)
    assert [big[metric] for metric in METRICS] == [scored[metric]["f1"] for metric in METRICS]
    rows = csv.DictReader(
        lab.cli("results", "--format=csv", "--treebank=*none").stdout.splitlines()
    )
    assert [(row["treebank"], row["seed"]) for row in rows] == [("demo_none", "2")]
    assert f"{big['LAS']:.2f}" in lab.cli("results", "--system", lab.toy).stdout

    assert not any(str(lab.folder) in path.read_text() for path in lab.workdir.glob("results/*"))
    bundled = json.loads(lab.cli("results", "--bundled", "--format", "json").stdout)
    assert all(list(record) == list(big) for record in bundled if record["scoring"] == "conll18")
    assert {record["prediction"] for record in bundled} == {None}


def test_systems_lists_recipes_and_shows_settings(lab):
    assert "udpipe" in lab.command("systems").stdout
    shown = lab.command("systems", lab.toy, "--quick", "--set", "parser.best=4", "--format", "json")
    parser = json.loads(shown.stdout)[0]["stages"]["parser"]
    assert (parser["stage"], parser["best"], parser["max_epochs"]) == ("toys.py:Parser", 4, 3)
    assert "parser.patience" in lab.command("systems", lab.toy).stdout


def test_clean_removes_only_what_nothing_needs(lab):
    def models():
        return {path.name for path in lab.workdir.glob("models/*")}

    text = (lab.folder / "toy.toml").read_text()
    stale = lab.run().stages["parser"].key
    lab.recipe("toy", text + "patience = 5")
    result = lab.run()
    lab.fault("if epoch == 2: raise RuntimeError")
    assert lab.run_all("--treebank", "demo_big", "--seed", "2").exit_code == 1
    (lab.workdir / "models" / "my-own").mkdir()
    (lab.store.cache / "vectors").write_text("1 2 3")
    before = models()

    assert lab.cli("clean", "--dry-run").stdout == "Would free 0 bytes.\n"
    assert f"models/{stale}\nWould free" in lab.cli("clean", "--older", "--dry-run").stdout
    with lab.store.in_use():
        assert "A run is using" in lab.cli("clean").stderr
    assert models() == before
    lab.cli("clean", "--older")
    assert models() == before - {stale} and len(list(lab.workdir.glob("predictions/*"))) == 1
    assert any(lab.workdir.glob("training/*")) and any(lab.store.cache.iterdir())
    lab.cli("clean", "--unfinished", "--cache")
    assert models() == {"my-own", *(record.key for record in result.stages.values())}
    assert not any(lab.workdir.glob("training/*")) and not any(lab.store.cache.iterdir())
    assert lab.plan().runs[0].stored() == result


def test_clean_refuses_other_folders_and_damaged_results(lab):
    assert "is not a work directory" in lab.cli("clean").stderr
    lab.run()
    next(lab.workdir.glob("results/*")).write_text("{")
    assert "A damaged result" in lab.cli("clean").stderr
    assert len(list(lab.workdir.glob("models/*"))) == 3


def test_a_failed_run_has_every_field(lab):
    done = lab.run()
    lab.store.add_result(Result.failure(lab.plan(seeds=[2]).runs[0].run_spec, "no memory"))
    _, failed = json.loads(lab.cli("results", "--format", "json").stdout)
    assert list(failed) == list(done.flat())
    assert {failed[metric] for metric in METRICS} == {None}
    assert "failed" in lab.cli("results").stdout


def test_a_system_goes_by_its_recipes_path_or_by_a_name_with_a_slash(lab):
    lab.store.add_result(lab.run().model_copy(update={"system": "lab/toy-2"}))
    assert "A, toy, and B, toy" in lab.cli("compare", lab.toy, lab.toy).stdout
    for command in (["results"], ["report", "comparison"]):
        assert "lab/toy-2" in lab.cli(*command, "--system", "lab/toy-2").stdout


def test_a_code_does_not_select_a_folder_of_that_name():
    own = Result(system="mine", release="2.2", treebank="hu_szeged-own", group="own")
    assert is_on(own, "./hu_szeged") and is_on(own, "hu_szeged-own")
    assert not is_on(own, "hu_szeged")


def test_the_panel_selects_stored_results_of_its_release_alone():
    def on_panel(release, treebank):
        return is_on(Result(system="mine", release=release, treebank=treebank), "panel")

    assert on_panel("2.2", "hu_szeged")
    assert not on_panel("2.2", "sv_pud") and not on_panel("2.14", "hu_szeged")
