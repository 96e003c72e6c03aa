"""`harness import-runs`."""

import json
import random
import shutil

import pytest

from harness.shared_task.official import by_team
from harness.workdir.workdir import Workdir
from ud_reports import published
from ud_treebanks import conllu, demo
from ud_treebanks.sentences import words

CODES = ("demo_big", "demo_small")


@pytest.fixture
def store(tmp_path):
    return Workdir(tmp_path / "work")


@pytest.fixture
def outputs(tmp_path):
    """Write a folder of demo outputs in which a share of the labels is wrong."""

    def write(name, wrong, codes=CODES, seed=0):
        rng, folder = random.Random(seed), tmp_path / name
        folder.mkdir(exist_ok=True)
        for code in codes:
            sentences = demo.gold(code, "test")
            for word in (word for sentence in sentences for word in words(sentence)):
                if rng.random() < wrong:
                    word["deprel"] = "dep"
            conllu.write(folder / f"{code}.conllu", sentences)
        return folder

    return write


@pytest.fixture
def add(harness):
    options = ["--release", "demo", "--input", "raw"]
    return lambda *more, status=0: harness("import-runs", *options, *more, status=status)


@pytest.fixture
def compare(harness):
    def run(*arguments):
        (table,) = json.loads(harness("compare", *arguments, "--format", "json").stdout)
        return table | {"rows": {row["treebank"]: row for row in table["rows"]}}

    return run


def stored(store):
    return {(result.system, result.treebank): result for result in store.results()}


def test_a_folder_becomes_a_system_that_outlives_it(add, outputs, store, caplog):
    folder = outputs("mine", 0.2)
    shutil.copy(folder / "demo_big.conllu", folder / "notes.conllu")
    assert "mine" in add(folder, "--input", "gold-tokens").stdout
    assert caplog.messages == ["notes.conllu is left out: release demo has no such treebank."]
    original = (folder / "demo_big.conllu").read_bytes()
    shutil.rmtree(folder)

    assert set(stored(store)) == {("mine", code) for code in CODES}
    result = stored(store)["mine", "demo_big"]
    las = result.counts["LAS"]
    assert las.gold - las.correct == original.count(b"\tdep\t") > 0
    assert (result.imported, result.input) == (True, "gold-tokens")
    assert store.prediction(result).read_bytes() == original


def test_an_archive_is_imported_like_a_folder(add, outputs, store, tmp_path):
    add(shutil.make_archive(tmp_path / "packed", "gztar", outputs("mine", 0)))
    assert stored(store)["packed", "demo_small"].counts["LAS"].f1 == 100


def test_gold_segmentation_that_claims_to_be_raw_draws_a_warning(add, outputs, caplog):
    add(outputs("mine", 0.2))
    assert "Every output has exactly the gold words and sentences" in caplog.text


def test_invalid_and_missing_outputs_fail_and_count_zero(add, outputs, store, compare):
    add(outputs("whole", 0, demo.SIZES))
    folder = outputs("broken", 0)
    (folder / "demo_small.conllu").write_text("1\tword\n\n")
    add(folder, "--treebank", "all", status=1)
    errors = {code: stored(store)["broken", code].error for code in demo.SIZES}
    assert errors == {
        "demo_big": None,
        "demo_small": "broken/demo_small.conllu line 1: 2 columns, expected 10 tab-separated",
        "demo_none": "there is no output file",
    }
    average = compare("whole", "broken")["rows"]["average of 3"]
    assert (average["A F1"], average["B F1"]) == pytest.approx((100, 100 / 3))
    assert "failed" in average["B F1 marks"]


def test_a_second_batch_keeps_the_first(add, outputs, store):
    add(outputs("first", 0, CODES[:1]), "--name", "mine")
    add(outputs("second", 0, CODES[1:]), "--name", "mine", "--treebank", "demo_[bs]*")
    assert [result.status for result in store.results()] == ["ok", "ok"]


def test_an_import_never_replaces_a_trained_result(add, outputs, store):
    add(outputs("mine", 0))
    trained = stored(store)["mine", "demo_small"].model_copy(update={"imported": False})
    store.add_result(trained)
    before = store.results()
    assert "Choose another --name" in add(outputs("mine", 0.5), status=1).stderr
    assert "Choose another --name" in add(outputs("mine", 0.5), "--seed", 2, status=1).stderr
    assert store.results() == before


def test_folders_that_cannot_be_imported(add, outputs, tmp_path, store):
    outputs("one", 0)
    assert (
        "Name each file by its treebank's code"
        in add(outputs("two", 0), "--treebank", "demo_none", status=1).stderr
    )
    assert "are both outputs for demo_big" in add(tmp_path, status=1).stderr
    assert "PATH is one file" in add(tmp_path / "one" / "demo_big.conllu", status=2).stderr
    assert "either PATH or --official-runs" in add(status=2).stderr
    assert store.results() == []


def test_folder_names_map_to_the_official_team_names(tmp_path):
    names = {
        "conll18-baseline": "BASELINE UDPipe 1.2",
        "HIT-SCIR-18": "HIT-SCIR",
        "Stanford-18": "Stanford",
        "CUNI-x-ling": "CUNI x-ling",
        "UDPipe-Future": "UDPipe Future",
        "iParse": "iParse",
        "SParse": "SParse",
    }
    paths = [tmp_path / folder / "x.conllu" for folder in [*names, "00-gold-standard", "stray"]]
    found = by_team(paths)
    assert {own["x"][0].parent.name: team for team, own in found.items()} == names


def test_the_official_runs(real_data, harness, compare, store, caplog):
    source = ["--source", real_data / "ud-treebanks-v2.2"]
    harness("import-runs", real_data / "official-submissions", "--treebank", "hu_szeged", *source)
    assert not caplog.text
    las = {result.system: round(result.counts["LAS"].f1, 2) for result in store.results()}
    assert las == published.official("LAS")["hu_szeged"][list(las)].to_dict()
    assert las["KParse"] == 68.18
    row = compare("HIT-SCIR", "KParse")["rows"]["hu_szeged"]
    assert (row["test better"], row["test p"] < 0.01) == ("A", True)


def test_an_archive_that_differs_from_the_official_tables(
    real_data, harness, store, tmp_path, caplog
):
    runs = tmp_path / "runs"
    for folder, name in (("01-blind-input", "kk_ktb-udpipe"), ("KParse", "kk_ktb")):
        (runs / folder).mkdir(parents=True)
        swapped = real_data / "official-submissions" / "HIT-SCIR-18" / "kk_ktb.conllu"
        shutil.copy(swapped, runs / folder / f"{name}.conllu")
    sources = ["--source", runs, "--source", real_data / "ud-treebanks-v2.2"]
    harness("import-runs", "--official-runs", "--team", "KParse", *sources, status=1)
    assert "This is not the file that the organisers scored" in caplog.text
    assert store.results() == []


def test_a_run_never_replaces_an_import(add, outputs, harness, store):
    add(outputs("udpipe", 0.1))
    imported = store.results()
    refusal = harness("run-all", "--release", "demo", "--system", "udpipe", status=1)
    assert "has an imported result" in refusal.output
    assert store.results() == imported
