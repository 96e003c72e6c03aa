import pytest

from ud_treebanks.errors import DataError
from ud_treebanks.task_definitions import resolve, task_name

TURKIC = """
name = "turkic"
treebanks = ["tr_imst", "ug_*", "./data/xx_mine", "data/xx_other"]
metrics = ["mlas", "LAS"]

[groups]
surprise = ["xx_mine", "ug_udt"]

[languages]
xx_mine = "Kazakh"
"""


@pytest.fixture
def task(tmp_path, folder):
    folder("data/xx_mine", "test.conllu")
    folder("data/xx_other", "train.conllu", "test.conllu")

    def read(text=TURKIC, encoding="utf-8"):
        (tmp_path / "task.toml").write_text(text, encoding=encoding)
        return resolve(str(tmp_path / "task.toml"), None)

    return read


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ((None, None), ("conll18", "2.2", "conll18", "conll18", 82)),
        (("conll18", "2.2"), ("conll18", "2.2", "conll18", "conll18", 82)),
        # Of 122 treebanks two have no words, and of 129 five.
        (("ud2.2", None), ("ud2.2", "2.2", "conll18", "", 120)),
        ((None, "2.3"), ("ud2.3", "2.3", "conll18", "later-systems", 124)),
        (("ud1.3", None), ("ud1.3", "1.3", "attachment", "", 7)),
        (("demo", None), ("demo", "demo", "conll18", "", 3)),
    ],
)
def test_built_in_tasks(given, expected):
    task = resolve(*given)
    assert (task.name, task.release, task.scoring, task.published, len(task.select())) == expected
    assert resolve(task.name, None) == task


def test_names():
    assert [task_name(release) for release in ("2.2", "2.20", "demo")] == [
        "conll18",
        "ud2.20",
        "demo",
    ]


@pytest.mark.parametrize(
    ("given", "message"),
    [(("conll18", "2.17"), "on release 2.2, not 2.17"), (("conl18", None), "mean conll18")],
)
def test_options_that_name_no_task(given, message):
    with pytest.raises(DataError, match=message):
        resolve(*given)


def test_a_task_file(task, folder):
    turkic = task()
    assert (turkic.metrics, turkic.input, turkic.published) == (("MLAS", "LAS"), None, "")
    assert turkic == task(TURKIC.replace("\n", "\r\n"), "utf-8-sig")
    assert [
        (treebank.code, treebank.group, treebank.iso, bool(treebank.path))
        for treebank in turkic.select()
    ] == [
        ("tr_imst", "big", "tr", False),
        ("ug_udt", "surprise", "ug", False),
        ("xx_mine", "surprise", "kk", True),
        ("xx_other", "small", "", True),
    ]
    patterns = [str(turkic.own.parent / "data/xx_mine"), str(folder("else", "test.conllu"))]
    assert [treebank.group for treebank in turkic.select(patterns)] == ["surprise", "own"]
    assert [treebank.code for treebank in turkic.select(["surprise"])] == ["ug_udt", "xx_mine"]


def test_only_a_parent_or_source_treebank_may_be_outside_the_task(task):
    with pytest.raises(DataError, match="kk_ktb is not in the task turkic"):
        task().select(["kk_ktb"])
    assert [treebank.code for treebank in task().select(["kk_ktb"], outside=True)] == ["kk_ktb"]
    assert len(task().select(["all"], outside=True)) == 4
    assert len(task().select(["panel"], outside=True)) == 31
    with pytest.raises(DataError, match=r"use --task ud2\.2"):
        resolve(None, None).select(["mr_ufal"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("metrics", "metric", "unknown key 'metric'"),
        ('"turkic"', '"ud2.17"', "built-in task"),
        ('"turkic"', '"../up"', "name must be"),
        ("name", "release = 2.10\nname", "release in quotes"),
        ("name", 'input = "text"\nname', "unknown input 'text'"),
        ("name", 'input = "raw"\nscoring = "attachment"\nname', "gold words"),
        ('"mlas"', '"LA"', "unknown metric 'LA'"),
        ("treebanks =", "# ", "treebanks must be a list"),
        ('"tr_imst"', '"tr_imts"', "did you mean tr_imst"),
        ('"ug_udt"', '"kk_ktb"', "'kk_ktb' names no treebank of the task"),
        ("surprise", "own", "a meaning of its own"),
        ("surprise", 'other = ["ug_udt"]\nsurprise', "ug_udt is in two groups"),
        ("surprise", 'input = "raw"\nsurprise', "move it above"),
        ('"turkic"', "turkic", "line 2"),
        ('"xx_mine", "ug_udt"', "1", "groups.surprise must be a list"),
        ("treebanks", "treebank", "unknown key 'treebank'"),
    ],
)
def test_a_faulty_task_file(task, old, new, message):
    with pytest.raises(DataError, match=rf"task\.toml: .*{message}"):
        task(TURKIC.replace(old, new)).select()
