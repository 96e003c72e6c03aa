import json
import pkgutil
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import harness
from harness.cli import main

TESTS = Path(__file__).parents[2]
TEXT = "El dora va kimu. Sul tesam!"


def cli(*arguments, **options):
    result = CliRunner().invoke(main, list(map(str, arguments)), **options)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    """A recipe, its options, and the rows of its one run."""
    folder = tmp_path_factory.mktemp("api")
    shutil.copy(TESTS / "harness" / "toys.py", folder)
    recipe = folder / "toy.toml"
    kinds = ("Tokenizer", "Tagger", "Parser")
    recipe.write_text("".join(f'[stages.{k.lower()}]\nstage = "toys.py:{k}"\n' for k in kinds))
    options = {"release": "demo", "workdir": folder / "work", "settings": {"tagger.forget": False}}
    return recipe, options, harness.run(recipe, "demo_big", quiet=True, **options)


def test_importing_is_light_and_every_name_loads():
    code = (
        "import sys, harness, harness.cli\n"
        "assert not {'harness.api', 'pandas', 'torch'} & set(sys.modules)\n"
        "harness.score\n"
        "assert not {'pandas', 'psutil', 'pydantic', 'requests'} & set(sys.modules)\n"
        "import harness.contract\n"
        "assert not {'pandas', 'torch'} & set(sys.modules)\n"
        "from harness import *\n"
        "assert not {'matplotlib', 'torch'} & set(sys.modules)\n"
    )
    subprocess.run([sys.executable, "-c", code], cwd=TESTS.parent, check=True)
    assert not hasattr(harness, "missing")


def test_no_module_can_hide_a_public_name():
    assert not {module.name for module in pkgutil.iter_modules(harness.__path__)} & {*dir(harness)}


def test_score_counts_a_known_fault(tmp_path):
    gold, system = tmp_path / "gold.conllu", tmp_path / "system.conllu"
    rows = "1\ta\t_\tX\t_\t_\t0\troot\t_\t_\n2\tb\t_\tX\t_\t_\t1\t{}\t_\t_\n\n"
    gold.write_text(rows.format("nmod:poss"))
    system.write_text(rows.format("nmod"))
    assert harness.score(gold, str(system))["LAS"] == harness.Counts(2, 2, 2)
    assert harness.score(gold, system, scoring="attachment")["LAS"].f1 == 50
    with pytest.raises(harness.HarnessError, match="Did you mean conll18"):
        harness.score(gold, system, scoring="conll2018")


def test_rows_are_those_of_the_command_line(toy):
    recipe, options, runs = toy
    where = "--workdir", options["workdir"]
    which = "--system", recipe, "--release", "demo", "--treebank", "demo_big"
    cli("run-all", *which, *where, "--set", "tagger.forget=false")
    records = json.loads(cli("results", "--format", "json", *where))
    assert [record["status"] for record in records] == ["ok"]
    assert runs.to_dict("records") == records
    assert harness.load_results(options["workdir"]).equals(runs)


def test_an_empty_work_directory_still_has_columns(tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_WORKDIR", str(tmp_path))
    assert harness.load_results().query("status == 'ok'").empty
    with pytest.raises(harness.HarnessError, match="no work directory"):
        harness.load_results(tmp_path / "mistyped")


def test_bundled_results_are_those_of_the_command_line():
    records = json.loads(cli("results", "--bundled", "--format", "json"))
    assert list(harness.load_results(bundled=True)["treebank"]) == [r["treebank"] for r in records]


def test_parsing_equals_the_command_line(toy):
    recipe, options, _ = toy
    system = harness.load_system(recipe, "demo_big", **options)
    sentences = system.parse("\ufeff" + TEXT + "\r\n")
    which = "--system", recipe, "--release", "demo", "--treebank", "demo_big"
    printed = cli("parse", *which, "--workdir", options["workdir"], input=TEXT)
    assert "".join(sentence.serialize() for sentence in sentences) == printed
    forms = [[word["form"] for word in sentence] for sentence in sentences]
    assert forms == [["El", "dora", "va", "kimu", "."], ["Sul", "tesam", "!"]]
    for from_words, from_text in zip(system.parse_words(forms), sentences, strict=True):
        # Only a text says where its spaces are.
        assert list(from_words) == [word | {"misc": "_"} for word in from_text]
    assert system.parse(" \n") == []
    for wrong in (["not split"], [[]], [["a", " "]]):
        with pytest.raises(harness.HarnessError, match="Sentence 1 is"):
            system.parse_words(wrong)
    with pytest.raises(harness.HarnessError, match="no finished model of toy for demo_small"):
        harness.load_system(recipe, "demo_small", **options).parse(TEXT)


def test_the_example_in_the_docs_runs(tmp_path, monkeypatch, capsys):
    page = (TESTS.parent / "docs" / "api.md").read_text(encoding="utf-8")
    [example] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    monkeypatch.setenv("HARNESS_WORKDIR", str(tmp_path))
    exec(example, {})
    assert re.search(r"(?s)demo_big +\d.*'root'.*agree at LAS \d", capsys.readouterr().out)


def test_a_wrong_device_stores_nothing_and_numpy_settings_are_numbers(lab):
    where = {"release": "demo", "workdir": lab.workdir, "quiet": True}
    with pytest.raises(harness.HarnessError, match="not cpu, cuda"):
        harness.run(lab.toy, "demo_big", device="gpu", **where)
    assert lab.store.results() == []
    runs = harness.run(lab.toy, "demo_big", settings={"parser.patience": np.int64(5)}, **where)
    assert runs["overrides"].tolist() == ["parser.patience=5"]


def test_the_functions_take_one_value_for_a_list_and_share_a_work_directory(
    lab, monkeypatch, inline
):
    monkeypatch.setenv("HARNESS_WORKDIR", str(lab.workdir))
    monkeypatch.chdir(lab.folder)
    options = {"release": "demo", "input": "gold-tokens"}
    assert harness.run(lab.toy, "demo_big", dry_run=True, **options)["state"].tolist() == ["to do"]
    [ours] = harness.run(lab.toy, "demo_big", **options).itertuples()
    Path("team").mkdir()
    shutil.copy(ours.prediction, "team/demo_big.conllu")
    assert harness.import_runs("team", treebanks="demo_big", **options)["LAS"].tolist() == [
        ours.LAS
    ]
    assert harness.compare("toy", "team", metrics="UAS")["difference F1"].tolist() == [0]
    assert f"{ours.LAS:.2f}" in harness.report("table", systems="team", format="markdown")
    assert harness.load_results(systems="team", treebanks="big")["system"].tolist() == ["team"]
    assert not harness.rescore().changes and not harness.clean()
    assert harness.list_treebanks("demo_big", release="demo")[0]["code"] == "demo_big"
    [system] = harness.list_systems(lab.toy, settings={"parser.best": 2})
    assert system["stages"]["parser"]["best"] == 2
    harness.export_task("demo", "export")
    faults = harness.validate_submission("export", "team")
    assert not faults["demo_big"] and faults["demo_small"]
    assert "error" not in {finding.level for finding in harness.check_system(lab.toy)}
