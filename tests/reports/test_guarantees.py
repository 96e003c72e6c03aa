"""No report passes over an option, claims more than its runs show, or replaces a person's file."""

import json
import shlex
from pathlib import Path

import pytest

import harness as api
from harness.cli.report import command as report_command
from harness.errors import HarnessError
from ud_reports import papers
from ud_treebanks import conllu, demo
from ud_treebanks.errors import DataError
from ud_treebanks.sentences import words

LUCK = """
from harness.contract import FitStage, Model, words

class Chain(Model):
    def __init__(self, label):
        self.label = label

    def predict(self, sentences):
        for word in (word for sentence in sentences for word in words(sentence)):
            word["head"] = word["id"] - 1
            word["deprel"] = self.label if word["head"] else "root"
        return sentences

class Parser(FitStage):
    label: str = "obj"

    def fit(self, train, dev, folder, context):
        (folder / "model").touch()

    def load(self, folder, context):
        return Chain(self.label)

class Steady(Parser):
    uses_seed = False
"""


def chains(path, count=40, label="obj"):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    arcs = [(0, "root"), (1, label), (2, label)]
    with path.open("w") as file:
        for number in range(count):
            for id, (head, deprel) in enumerate(arcs, start=1):
                form = f"{path.stem if path.stem in ('train', 'dev') else 'w'}{number}x{id}"
                file.write(f"{id}\t{form}\t_\tX\t_\t_\t{head}\t{deprel}\t{head}:{deprel}\t_\n")
            file.write("\n")


def tables(harness, *arguments):
    return json.loads(harness(*arguments, "--format", "json").stdout)


@pytest.fixture
def train(harness, inline):
    """Train a system that is always right and one that is mostly wrong, on a treebank `mine`."""

    def run(stage="Parser", sentences=40, metric="LAS"):
        Path("recipes").mkdir()
        Path("recipes/luck.py").write_text(LUCK)
        for split in ("train", "dev", "test"):
            chains(f"my data/mine/{split}.conllu", sentences)
        Path("task.toml").write_text(
            'name = "ours"\nrelease = "demo"\ntreebanks = ["my data/mine"]\n'
            f'input = "gold-tokens"\nmetrics = ["{metric}"]\n'
        )
        for name, label in [("good", "obj"), ("poor", "dep")]:
            recipe = f'[stages.parser]\nstage = "luck.py:{stage}"\nlabel = "{label}"\n'
            Path(f"recipes/{name}.toml").write_text(recipe)
        systems = ["--system", "recipes/good.toml", "--system", "recipes/poor.toml"]
        harness("run-all", *systems, "--task", "task.toml")

    return run


def claims(harness):
    """Whether the table, the leaderboard, `compare` and the page each claim significance."""
    [table] = tables(harness, "report", "table", "--baseline", "poor")
    [board] = tables(harness, "report", "leaderboard", "--metric", "LAS")
    [compared] = tables(harness, "compare", "good", "poor")
    page = harness("report", "--format", "html").stdout
    return [
        "significant" in table["rows"][0]["good marks"],
        "significant" in board["rows"][0]["all (1) marks"],
        compared["rows"][0]["test better"] == "A",
        "The difference is significant" in page,
    ]


def test_one_seed_gives_no_verdict_until_the_printed_commands_add_another(harness, train):
    train()
    assert claims(harness) == [False] * 4
    [table] = tables(harness, "report", "table", "--baseline", "poor")
    assert "No verdict is given where a system has one seed" in table["notes"][0]
    for command in table["commands"]:
        harness(*shlex.split(command)[1:])
    assert len(json.loads(harness("results", "--format", "json").stdout)) == 4
    assert claims(harness) == [True] * 4


@pytest.mark.parametrize(("sentences", "verdict"), [(30, "A"), (29, "undecided")])
def test_a_system_that_ignores_its_seed_needs_only_enough_sentences(
    harness, train, sentences, verdict
):
    train("Steady", sentences=sentences)
    [compared] = tables(harness, "compare", "good", "poor")
    assert (compared["rows"][0]["test better"], compared["commands"]) == (verdict, [])


def test_a_sweep_is_ranked_by_the_tasks_elas(harness, train):
    train(metric="ELAS")
    options = ["--system", "recipes/good.toml", "--task", "task.toml"]
    ranking, tested = tables(harness, "sweep", *options, "--grid", "parser.label=dep,obj")
    # No stage writes DEPS, so LAS must break the tie.
    rows = [(row["parser.label"], row["ELAS mine"]) for row in ranking["rows"]]
    assert rows == [("obj", 0), ("dep", 0)]
    assert tested["rows"][0]["metric"] == "ELAS"


def test_an_edited_comparison_is_kept(harness, train):
    train()
    path = Path("harness-work/comparison.md")
    again = ["run-all", "--system", "recipes/good.toml", "--task", "task.toml"]
    harness(*again)
    assert "poor" not in path.read_text(encoding="utf-8")
    path.write_text("My notes")
    harness(*again)
    assert path.read_text() == "My notes"
    harness(*again, "--overwrite")
    assert "good" in path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "path"),
    [
        ("table -o table.tex", "table.tex"),
        ("heat-map --format svg -o figures", "figures/heat-map.svg"),
        ("heat-map", "harness-work/reports/heat-map.pdf"),
    ],
)
def test_a_report_replaces_only_its_own_untouched_output(harness, arguments, path):
    Path("harness-work").mkdir()
    report = ["report", *arguments.split(), "--bundled", "--input", "raw", "--treebank"]
    harness(*report, "hu_szeged")
    first = Path(path).read_bytes()
    harness(*report, "ga_idt")
    assert Path(path).read_bytes() != first
    Path(path).write_bytes(first + b"% mine")
    assert "--overwrite" in harness(*report, "hu_szeged", status=1).stderr
    assert Path(path).read_bytes() == first + b"% mine"
    harness(*report, "hu_szeged", "--overwrite")
    assert Path(path).read_bytes() == first


def test_another_test_file_has_no_rank_among_the_teams(harness):
    chains("source/UD_Hungarian-Szeged/hu_szeged-ud-test.conllu")
    chains("outputs/hu_szeged.conllu")
    harness("import-runs", "outputs", "--name", "mine", "--source", "source", "--input", "raw")
    teams, apart = tables(harness, "report", "leaderboard", "--metric", "LAS")
    assert {row["source"] for row in teams["rows"]} == {"published"}
    assert [row["system"] for row in apart["rows"]] == ["mine"]
    assert "other-test-file" in apart["rows"][0]["all (1) marks"]
    [comparison] = tables(harness, "report", "comparison")
    assert not any(column.startswith("published") for column in comparison["rows"][0])


def test_stanzas_swapped_kyrgyz_split_joins_no_ranking(harness):
    options = ["--release", "2.12", "--input", "raw", "--metric", "LAS"]
    treebanks = ["--treebank", "ky_ktmu", "--treebank", "wo_wtb"]
    [board] = tables(harness, "report", "leaderboard", *options, *treebanks)
    assert all("ky_ktmu" not in row for row in board["rows"])
    assert "Every row is averaged over the same treebanks: wo_wtb." in board["notes"]


#: A value for each option, unlike its default and unlike what the results below have.
UNUSUAL = {
    "systems": "nobody",
    "treebanks": "nowhere",
    "task": "conll18",
    "release": "9.9",
    "split": "dev",
    "input": "official-tags",
    "scoring": "attachment",
    "seeds": 7,
    "quick": True,
    "bundled": True,
    "metrics": "UPOS",
    "baseline": "nobody",
    "by": "upos",
    "train": "other.conllu",
    "rows": "groups",
    "rename": {"mine": "Ours"},
    "label": "tab:mine",
    "resamples": 200,
    "examples": True,
    "sentence": "2",
    "file": "other.conllu",
    "jobs": 3,
    "device": "mps",
    "scheduler": "unused",
}
#: Options that cannot show here: they say where files are, or start training.
UNSEEN = {"sources", "workdir", "run"}


def test_the_grid_has_every_option_of_the_command():
    of_output = {"name", "listing", "format", "output", "overwrite"}
    assert {option.name for option in report_command.params} == {*UNUSUAL, *UNSEEN, *of_output}


def test_every_option_changes_every_report_or_is_refused(harness):
    gold = demo.gold("demo_big", "test")
    for word in words(gold[0]):
        word["deprel"] = "dep"
    Path("outputs").mkdir()
    conllu.write(Path("outputs/demo_big.conllu"), gold)
    conllu.write(Path("other.conllu"), gold[5:])
    harness("import-runs", "outputs", "--name", "mine", "--release", "demo", "--input", "raw")

    def made(name, format, **options):
        try:
            return api.report(name, format=format, **{"release": "demo"} | options)
        except (HarnessError, DataError):
            return None

    [listing] = tables(harness, "report", "--list")
    reports = [(None, "json"), (None, "html")]
    for row in listing["rows"]:
        reports += [(row["name"], "json")] if "table" in row["kind"] else []
        reports += [(row["name"], "svg")] if "figure" in row["kind"] else []
    passed_over = []
    for name, format in reports:
        if (usual := made(name, format)) is None:
            continue
        for option, value in UNUSUAL.items():
            # Every run on the demo release is quick, and the page has examples by default.
            already_so = option == "quick" or (option, format) == ("examples", "html")
            # A paper's table has none of its runs here, and none on the demo release is bundled.
            already_so |= option == "bundled" and name in papers.TABLES
            if not already_so and made(name, format, **{option: value}) == usual:
                passed_over.append((name, format, option))
    assert passed_over == []
