"""`import-runs WORKDIR`, as docs/shared-task.md describes it, between two users of one plug-in."""

import json
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

import harness
from ud_treebanks import conllu, demo
from ud_treebanks.files import blob_id

MANUAL = (Path(__file__).parents[3] / "docs" / "shared-task.md").read_text(encoding="utf-8")
ASKED = {"input": "gold-tags", "settings": {"parser.max_epochs": "2"}}


def run(lab, seed, treebank="demo_big", **more):
    return lab.run(treebank, seeds=[seed], **ASKED | more)


def contents(folder):
    paths = filter(Path.is_file, folder.rglob("*"))
    return {path: path.read_bytes() for path in paths if path.parent.name != "locks"}


def edit(lab, result, **changes):
    path = lab.store.result_file(result.stem)
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def las(lab):
    runs = harness.load_results(workdir=lab.workdir)
    return dict(zip(runs["seed"], runs["LAS"], strict=True))


def send(lab):
    """Pack the work directory with the manual's own command."""
    [command] = re.findall(r"(?m)^tar -czf runs.tgz .*", MANUAL)
    command = command.replace("harness-work", "work")
    subprocess.run(["sh", "-c", command], cwd=lab.folder, check=True)
    return lab.folder / "runs.tgz"


def with_wrong_label(path):
    path.write_text(path.read_text().replace("\tpunct\t", "\tdep\t", 1))


@pytest.fixture
def them(make_lab):
    return make_lab()


@pytest.mark.parametrize("form", ["folder", "manual", "zip"])
def test_their_seed_joins_yours_and_a_second_import_changes_nothing(lab, them, form, tmp_path):
    mine, theirs = run(lab, 1), run(them, 4)
    packed = {
        "folder": lambda: them.workdir,
        "manual": lambda: send(them),
        "zip": lambda: shutil.make_archive(tmp_path / "all", "zip", them.folder, "work"),
    }
    path = packed[form]()
    before, sent = contents(lab.workdir), contents(them.folder)
    lab.forget()
    assert lab.cli("import-runs", path).exit_code == 0
    after = contents(lab.workdir)
    assert after.items() >= before.items()
    assert not any("models" in path.parts for path in after.keys() - before.keys())
    assert las(lab) == {1: mine.counts["LAS"].f1, 4: theirs.counts["LAS"].f1}
    [row] = json.loads(lab.cli("report", "table", "--format", "json").stdout)[0]["rows"]
    assert [value for name, value in row.items() if name.endswith(" sd")]
    assert lab.cli("import-runs", path).exit_code == 0
    assert (contents(lab.workdir), contents(them.folder), lab.seen()) == (after, sent, [])


def test_another_version_stands_apart_and_never_displaces_yours(lab, them):
    with (them.folder / "toys.py").open("a") as code:
        code.write("EDITED = True\n")
    mine, _, theirs = run(lab, 1), run(them, 1), run(them, 4)
    lab.run(input="gold-tags", system=lab.recipe("rival", Path(lab.toy).read_text()))
    assert lab.cli("import-runs", them.workdir).exit_code == 0
    table = lab.cli("report", "table").stdout
    assert f"toy#{mine.system_id[:6]}" in table
    assert f"toy#{theirs.system_id[:6]}" in table
    compared = lab.cli("compare", "toy[parser.max_epochs=2]", "rival").stdout
    assert "seeds:1|" in compared
    # Even when the code of neither is on disk.
    (lab.folder / "toys.py").unlink()
    assert lab.cli("clean", "--older").exit_code == 0
    assert len(lab.store.results(["toy"])) == 3
    assert lab.store.model_record(mine.stages["parser"].key)


def test_afterwards_a_run_is_reused_until_its_models_are_trained_here(lab, them):
    theirs = run(them, 4)
    lab.cli("import-runs", them.workdir)
    options = ["--treebank", "demo_big", "--seed", 4, "--set", "parser.max_epochs=2"]
    assert lab.run_all(*options, "--input", "gold-tags").exit_code == 0
    assert lab.seen() == []
    parsed = lab.cli("parse", "--system", lab.toy, "--release", "demo", *options, input="Hi.")
    assert parsed.exit_code == 1
    assert "harness train" in parsed.stderr
    assert "moved: 0" in lab.cli("rescore").stdout
    assert lab.cli("clean").exit_code == 0
    assert las(lab) == {4: theirs.counts["LAS"].f1}
    assert not run(lab, 4).merged_from
    assert [result.merged_from for result in lab.store.results()] == [""]


def test_a_run_that_both_have_is_reported_and_yours_stays(lab, them, make_lab, caplog):
    mine, theirs = run(lab, 1), run(them, 1)
    reader = make_lab()
    reader.cli("import-runs", them.workdir)
    with_wrong_label(output := them.store.prediction(theirs))
    edit(them, theirs, prediction_hash=blob_id(output))
    for options in ([], ["--overwrite"]):
        caplog.clear()
        assert lab.cli("import-runs", them.workdir, *options).exit_code == 0
        assert "different outputs" in caplog.text
        assert lab.store.results() == [mine]
    reader.cli("import-runs", them.workdir, "--overwrite")
    kept = {bool(run.outdated): run.prediction_hash for run in reader.store.results()}
    assert kept == {True: theirs.prediction_hash, False: blob_id(output)}


def test_a_reviewer_finds_counts_that_were_raised(lab, them, caplog):
    theirs = run(them, 4)
    raised = {name: {"correct": 9, "gold": 9, "system": 9} for name in theirs.counts}
    edit(them, theirs, counts=raised)
    archive = send(them)
    assert lab.cli("import-runs", archive).exit_code == 0
    assert "does not give the scores recorded" in caplog.text
    assert las(lab) == {4: theirs.counts["LAS"].f1}

    with tarfile.open(archive) as tar:
        tar.extractall(sent := lab.folder / "sent", filter="data")
    rescored = lab.command("rescore", "--workdir", sent, "--format", "json")
    [row] = [row for row in json.loads(rescored.stdout)[0]["rows"] if row["metric"] == "LAS"]
    assert (row["before"], row["after"]) == (100, theirs.counts["LAS"].f1)
    assert "moved: 0" in lab.command("rescore", "--workdir", sent).stdout


@pytest.mark.parametrize("have_run", [False, True])
def test_a_gold_file_that_is_not_the_releases_is_refused(lab, them, have_run):
    theirs, _ = run(them, 4), run(them, 5)
    sha1 = blob_id(output := them.store.prediction(theirs))
    shutil.copy(output, them.workdir / "gold" / f"{sha1}.conllu")
    edit(them, theirs, data={"test": sha1})
    if have_run:
        run(lab, 1)
    done = lab.cli("import-runs", them.workdir)
    assert done.exit_code == 1
    assert re.search("seed 4.*gold file", done.stderr)
    assert las(lab).keys() - {1} == {5}


def test_their_own_treebank_and_their_folds_come_with_their_gold(lab, them):
    conllu.write(file := them.folder / "field.conllu", demo.gold("demo_big", "test"))
    folds = run(them, 4, str(file), folds=2, input="raw")
    dev = run(them, 5, "demo_small", split="dev", input="raw")
    archive = send(them)
    file.unlink()
    assert lab.cli("import-runs", archive).exit_code == 0
    rescored = lab.cli("rescore")
    assert (rescored.exit_code, "moved: 0" in rescored.stdout) == (0, True)
    assert [run.counts for run in lab.store.results()] == [dev.counts, folds.counts]


@pytest.mark.parametrize("fault", ["link", "hash", "system", "changed", "damaged", "later"])
def test_a_faulty_run_is_named_and_the_others_are_taken(lab, them, fault):
    bad, _ = run(them, 4), run(them, 5)
    output = them.store.prediction(bad)
    if fault == "link":
        output.symlink_to(output.rename(them.folder / "outside.conllu"))
    elif fault == "changed":
        with_wrong_label(output)
    elif fault == "damaged":
        them.store.result_file(bad.stem).write_text("[1")
    else:
        changes = {
            "hash": {"data": bad.data | {"output": "../../outside"}},
            "system": {"system": them.toy},
            "later": {"format": 99},
        }
        edit(them, bad, **changes[fault])
    done = lab.cli("import-runs", them.workdir)
    assert (done.exit_code, las(lab).keys()) == (1, {5})
    assert bad.stem in done.stderr or "seed 4" in done.stderr


@pytest.mark.parametrize("release", ["35f6abf", "9ed43b9"])
def test_the_work_directory_of_an_earlier_release_is_taken_whole(lab, release, tmp_path):
    archive = Path(__file__).parents[1] / "workdir" / f"{release}.tar.xz"
    shutil.unpack_archive(archive, tmp_path / "old", filter="data")
    [folder] = [path.parent for path in (tmp_path / "old").rglob("format.json")]
    before = contents(folder)
    done = lab.cli("import-runs", folder)
    assert contents(folder) == before
    merged, opened = (
        harness.load_results(workdir=each, split="all")[["system", "treebank", "seed", "LAS"]]
        for each in (lab.workdir, folder)
    )
    assert len(merged) > 2
    assert merged.equals(opened), done.stderr


def test_options_that_would_relabel_their_runs_are_refused(lab, them):
    run(them, 4)
    assert lab.cli("import-runs", them.workdir, "--name", "other").exit_code == 2
    assert "itself" in them.cli("import-runs", them.workdir).stderr
