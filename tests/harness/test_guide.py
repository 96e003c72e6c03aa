"""The files and commands of docs/plugins.md, taken from the page and run in an empty folder."""

import os
import re
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

import harness
from harness.cli import main
from harness.recipes.reading import load_recipe

ROOT = Path(__file__).parents[2]
SPACY = str(ROOT / "examples" / "spacy" / "spacy.toml")
GUIDE = (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"`([^`\n]+)`:\n\n```\w+\n(.*?)```", GUIDE, re.DOTALL))
COMMANDS = "".join(re.findall(r"```sh\n(.*?)```", GUIDE, re.DOTALL)).splitlines()


def install(project, site):
    """What pip does with the guide's project, without its build tools or its seconds."""
    file = tomllib.loads((project / "pyproject.toml").read_text())
    [(group, points)] = file["project"]["entry-points"].items()
    [(name, package)] = points.items()
    shutil.copytree(project / package, site / package)
    info = site / f"{package}-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Name: {file['project']['name']}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[{group}]\n{name} = {package}\n")


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    """What each command prints. The tests that use this run in the guide's folder."""
    folder, printed = tmp_path_factory.mktemp("guide"), {}
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        # UDPipe's tagger stands in for MorphNet, to spare each job the import of PyTorch.
        (folder / name).write_text(text.replace('from = "treestack"', 'from = "udpipe"'))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.delenv("HARNESS_WORKDIR", raising=False)
        for line in COMMANDS:
            program, *arguments = shlex.split(line)
            if program == "pip":
                install(Path(arguments[-1]), folder / "site")
                patch.syspath_prepend(folder / "site")
            elif program == "harness":
                result = CliRunner().invoke(main, arguments)
                assert result.exit_code == 0, result.output
                printed[line] = result
            else:
                subprocess.run([program, *arguments], check=True)
        yield printed


def output_of(outputs, words):
    [result] = [result for line, result in outputs.items() if words in line]
    return result


def test_the_parser_is_short_and_its_recipe_borrows_from_treestack(tmp_path):
    assert len(FILES["perceptron.py"].splitlines()) < 60
    (tmp_path / "recipe.toml").write_text(FILES["perceptron.toml"])
    stages, ours = load_recipe(tmp_path / "recipe.toml").stages, load_recipe("treestack").stages
    assert (stages["tokenizer"], stages["tagger"]) == (ours["tokenizer"], ours["tagger"])


def test_it_passes_the_check_with_no_warning(outputs):
    assert output_of(outputs, "check-system").stdout.endswith("perceptron.toml passed.\n")


@pytest.mark.parametrize("system", ["perceptron", "patient", "chain"])
def test_each_way_in_gives_a_row_in_the_comparison(outputs, system):
    run = harness.load_results().set_index(["system", "treebank"]).loc[system, "demo_big"]
    table = output_of(outputs, f"--system {system}").stdout
    assert system in table
    assert re.search(rf"demo_big +LAS +{run['LAS']:.2f}", table)
    assert run["LAS"] > (0 if system == "chain" else 50)


def test_it_gets_the_whole_protocol(outputs):
    runs = harness.load_results().query("system == 'perceptron'").set_index("treebank")
    assert runs.loc["demo_big", "fold_epochs"] is None
    assert len(runs.loc["demo_small", "fold_epochs"]) == 5
    assert runs.loc["demo_none", "model_treebank"] == "demo_big"


@pytest.mark.parametrize(
    ("system", "file"),
    [
        ("perceptron.toml", "perceptron.py"),
        ("patient", "site/my_parsers/perceptron.py"),
        ("chain.toml", "train.awk"),
    ],
)
def test_an_edit_retrains_that_stage_alone(outputs, system, file):
    def trained():
        before = set(Path("harness-work/models").iterdir())
        runs = harness.run(system, "demo_big", release="demo", quiet=True)
        assert list(runs["status"]) == ["ok"]
        return len(set(Path("harness-work/models").iterdir()) - before)

    assert trained() == 0
    Path(file).write_text(Path(file).read_text() + "# edited\n")
    assert trained() == 1


def test_the_output_of_a_program_is_in_the_log(outputs):
    [log] = Path("harness-work/logs").glob("chain--demo_big*")
    assert "$ awk -v model=" in log.read_text()


def test_the_spacy_recipe_is_sound(tmp_path):
    arguments = ["run-all", "--dry-run", "--release", "demo", "--workdir", tmp_path, "--system"]
    result = CliRunner().invoke(main, [*map(str, arguments), SPACY])
    assert result.exit_code == 0, result.output
    assert "spacy" in result.stdout


@pytest.mark.skipif(
    not os.environ.get("HARNESS_TEST_SPACY"),
    reason="set HARNESS_TEST_SPACY to the bin folder of an environment that has spaCy",
)
def test_spacy_passes_the_check(monkeypatch):
    monkeypatch.setenv("PATH", os.environ["HARNESS_TEST_SPACY"], prepend=os.pathsep)
    result = CliRunner().invoke(main, ["check-system", SPACY, "--timeout", "200"])
    assert result.exit_code == 0, result.output
