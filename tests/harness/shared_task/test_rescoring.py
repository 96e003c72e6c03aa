"""A task's teams are imported, and scored again after its gold file has changed."""

import shutil

import pytest

from harness.workdir.evaluations import evaluation_of
from harness.workdir.query import Query
from ud_treebanks import conllu
from ud_treebanks.sentences import words


def one_wrong(contest):
    return pytest.approx(
        100 - 100 / sum(len(words(sentence)) for sentence in conllu.read(contest.gold))
    )


def snapshot(contest):
    """All that is stored, apart from whether each result is outdated."""
    results = [result.model_dump(exclude={"outdated"}) for result in contest.store.results()]
    return results, {path: path.read_bytes() for path in contest.store.folder.glob("predictions/*")}


def test_a_whole_task_from_export_to_the_rescored_leaderboard(contest):
    right = contest.texts["xx_mine"]
    contest.gold.write_text(contest.edited("deprel", "dep"))
    contest.run("task", "export", contest.file, "-o", contest.export)
    sound = contest.submit("sound")
    invalid = contest.submit("invalid", xx_mine=contest.edited("head", 1))
    partial = contest.submit("partial", demo_small=None, xx_mine=contest.gold.read_text())
    contest.run("task", "validate", contest.export, sound)
    done = contest.run("task", "validate", contest.export, invalid, status=1)
    assert f"xx_mine.conllu line {conllu.loads(right)[0].line}," in done.stdout
    done = contest.run("task", "validate", contest.export, partial, status=1)
    assert "demo_small.conllu: there is no such file" in done.stdout

    contest.import_teams(status=1)
    shutil.rmtree(contest.teams)
    assert contest.las() == {"sound": one_wrong(contest), "invalid": 0, "partial": 100}

    contest.gold.write_text(right)
    (moved,) = contest.tables("rescore")
    las = {row["system"]: row["after"] for row in moved["rows"] if row["metric"] == "LAS"}
    assert las == {"sound": 100, "partial": one_wrong(contest)}
    assert contest.las() == las | {"invalid": 0}
    assert len(contest.store.select(Query())) == 6
    assert "up to date: 0" in contest.run("rescore", "--task", contest.file).stdout

    rows = contest.tables("report", "leaderboard", "--task", contest.file)[0]["rows"]
    assert [(row["system"], row["all (2)"]) for row in rows] == [
        ("sound", 100),
        ("invalid", 50),
        ("partial", pytest.approx(las["partial"] / 2)),
    ]
    assert rows[0]["p against next"] < 0.05 < rows[1]["p against next"]


def test_an_idle_team_and_one_with_two_files_count_zero(contest):
    contest.submit("sound")
    contest.submit("idle", demo_small=None, xx_mine=None)
    contest.submit("twice"), contest.submit("twice/old", demo_small=None)
    contest.import_teams(status=1)
    assert contest.las() == {"sound": 100, "idle": 0, "twice": 0}
    assert sum(result.status == "ok" for result in contest.store.select(Query())) == 3


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [("head", 1, "its own head"), ("head", "x", "HEAD"), ("form", "Zzz", "--new-text")],
)
def test_a_bad_correction_hides_the_scores_only_until_it_is_undone(contest, column, value, message):
    contest.submit("sound")
    contest.import_teams()
    before = snapshot(contest)
    contest.gold.write_text(contest.edited(column, value))
    assert message in contest.run("rescore", status=1).stderr
    assert snapshot(contest) == before
    assert [result.treebank for result in contest.store.select(Query())] == ["demo_small"]
    contest.gold.write_text(contest.texts["xx_mine"])
    contest.run("rescore")
    assert contest.las() == {"sound": 100}


def test_an_invalid_gold_file_stops_the_whole_import(contest):
    contest.submit("sound")
    contest.gold.write_text(contest.edited("head", 1))
    assert "test.conllu line" in contest.import_teams(status=1).stderr
    assert contest.store.select(Query()) == []


def test_a_new_text_fails_the_old_outputs_only_until_it_is_undone(contest):
    contest.submit("sound")
    contest.import_teams()
    contest.gold.write_text(contest.edited("form", "Zzz"))
    assert "now fails" in contest.run("rescore", "--new-text").stdout
    assert contest.las() == {"sound": 0}
    contest.gold.write_text(contest.texts["xx_mine"])
    assert "is now valid" in contest.run("rescore").stdout
    assert contest.las() == {"sound": 100}


@pytest.mark.parametrize("lenient", [[], ["--lenient"]])
def test_an_output_that_only_the_faulty_gold_failed_gets_a_second_chance(contest, lenient):
    contest.submit("sound")
    contest.gold.write_text(contest.edited("form", "Zzz"))
    contest.import_teams(*lenient, status=0 if lenient else 1)
    assert contest.las()["sound"] < 100
    shutil.rmtree(contest.teams)
    contest.gold.write_text(contest.texts["xx_mine"])
    contest.run("rescore")
    assert contest.las() == {"sound": 100}
    assert not any(
        result.notes or result.error or result.broken_sentences
        for result in contest.store.select(Query())
    )


def test_a_later_batch_does_not_cost_a_failed_output_its_second_chance(contest):
    contest.submit("sound")
    contest.gold.write_text(contest.edited("form", "Zzz"))
    contest.import_teams(status=1)
    contest.gold.write_text(contest.texts["xx_mine"])
    (contest.teams / "sound" / "xx_mine.conllu").unlink()
    contest.import_teams()
    assert contest.las() == {"sound": 100}


def test_a_lenient_import_is_marked_and_its_evaluation_gives_its_counts(contest):
    contest.submit("model", xx_mine="Here you are:\n" + contest.edited("head", 1, (0, 0), (3, 0)))
    contest.import_teams("--lenient")
    result = next(
        result for result in contest.store.select(Query()) if result.treebank == "xx_mine"
    )
    assert (result.lenient, result.broken_sentences) == (True, 2)
    assert "not official" in result.notes[0]
    for _ in ("from the cache", "made again"):
        assert dict(evaluation_of(contest.store, result).scores) == result.counts
        for path in contest.store.cache.glob("evaluations/*"):
            path.write_bytes(b"damaged")


def test_a_resubmission_after_the_correction_outranks_the_old_output(contest):
    contest.submit("early"), contest.submit("late", xx_mine=contest.edited("deprel", "dep"))
    contest.gold.write_text(contest.edited("lemma", "typo"))
    contest.import_teams()
    contest.gold.write_text(contest.texts["xx_mine"])
    shutil.rmtree(contest.teams)
    contest.submit("early", xx_mine=None), contest.submit("late")
    contest.import_teams(status=1)
    contest.run("rescore")
    assert contest.las() == {"early": 100, "late": 100}


def test_a_baseline_is_rescored_unless_its_training_data_changed(contest):
    def train():
        return contest.lab.run("xx_mine", task=contest.file, input="gold-tokens")

    first = train()
    contest.lab.forget()
    contest.gold.write_text(contest.edited("lemma", "new", (0, 0), (1, 0), (2, 0)))
    assert "Give it as --task" in contest.run("rescore", status=1).stderr
    contest.run("rescore", "--task", contest.file)
    assert not contest.lab.seen()
    (rescored,) = contest.store.select(Query())
    assert (rescored.stages.keys(), rescored.finished) == (first.stages.keys(), first.finished)
    again = train()
    assert rescored.data != first.data
    assert (again.identity, again.counts) == (rescored.identity, rescored.counts)

    before = snapshot(contest)
    contest.gold.write_text(contest.texts["xx_mine"])
    conllu.write(contest.gold.with_stem("dev"), conllu.read(contest.gold.with_stem("dev"))[1:])
    assert "training or dev file has changed" in contest.run("rescore", status=1).stderr
    assert snapshot(contest) == before


def test_a_folder_outside_any_task_file_is_found_again_after_a_move(contest, tmp_path):
    folder = contest.submit("mine", demo_small=None)
    contest.run(
        "import-runs",
        folder,
        "--release",
        "demo",
        "--input",
        "raw",
        "--treebank",
        contest.gold.parent,
    )
    contest.gold.write_text(contest.edited("deprel", "dep"))
    moved = contest.lab.folder.rename(tmp_path / "moved")
    done = contest.lab.command("rescore", "--workdir", moved / "work")
    moved.rename(contest.lab.folder)
    assert done.exit_code == 0, done.output
    assert contest.las() == {"mine": one_wrong(contest)}


def test_metrics_that_a_task_gains_are_scored(contest):
    contest.gold.write_text(contest.edited("deps", "0:root", (0, 0), (1, 0)))
    contest.submit("sound", xx_mine=contest.edited("deps", "0:root"))
    contest.import_teams()
    contest.file.write_text(contest.file.read_text().replace('"LAS", "UAS"', '"ELAS"'))
    contest.run("rescore")
    result = next(
        result for result in contest.store.select(Query()) if result.treebank == "xx_mine"
    )
    assert (result.task_metrics, result.counts["ELAS"].recall) == (["ELAS"], 50)


def test_a_submission_with_repeated_edges_is_invalid_and_counts_zero(contest):
    contest.file.write_text(contest.file.read_text().replace('"LAS", "UAS"', '"ELAS"'))
    contest.gold.write_text(contest.edited("deps", "0:root"))
    folder = contest.submit("greedy", xx_mine=contest.edited("deps", "0:root|0:root"))
    contest.run("task", "export", contest.file, "-o", contest.export)
    assert "twice" in contest.run("task", "validate", contest.export, folder, status=1).output
    contest.import_teams(status=1)
    assert contest.las() == {"greedy": 0}
