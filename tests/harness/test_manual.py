"""The manual: its links resolve, its commands are real, and its guides run.

A code block that follows "`NAME`:" is a file, and an `sh` block holds commands. The guides that
need more than that have tests of their own: plugins.md, language-models.md, why.md and api.md.
"""

import re
import shlex
import subprocess
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import harness
from harness.cli import main
from ud_treebanks import conllu, demo
from ud_treebanks.text import raw_text

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?:`([^`\n]+)`:\n\n)?```(\w*)\n(.*?)```", re.DOTALL)
#: Stands in for every system that would train for long.
TINY = """
extends = "biaffine-chars"

[stages.tokenizer]
character_size = 8
token_size = 8
batch_size = 2
learning_rate = 0.05
min_batches = 15
max_batches = 15
max_epochs = 1
quick = { min_batches = 15, max_batches = 15, batch_size = 2, max_epochs = 1 }

[stages.parser]
character_size = 8
filters = 16
word_size = 16
hidden_size = 8
tag_size = 16
arc_size = 8
label_size = 8
min_batches = 1
max_epochs = 1
holdout = 0.1
quick = { max_epochs = 1, batch_words = 400 }
"""


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def commands(code):
    """The words of each command in a block of shell code."""
    lines = code.replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def anchors(page):
    """The ids that GitHub gives to a page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", BLOCK.sub("", read(page)))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, folder):
    name, _, anchor = link.partition("#")
    return (folder / name).exists() and (not anchor or anchor in anchors(folder / name))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", BLOCK.sub("", read(page)))
    links = [page.name + link if link.startswith("#") else link for link in links]
    assert [link for link in links if not resolves(link, page.parent)] == []


def test_the_pages_that_the_code_names_exist():
    folders = ("harness", "systems", "treebanks", "reports", "benchmarks", "examples")
    sources = [path for folder in folders for path in (ROOT / folder).rglob("*.py")]
    links = {link for path in sources for link in re.findall(r"docs/[\w-]+\.md[#\w-]*", read(path))}
    assert links
    assert [link for link in links if not resolves(link, ROOT)] == []


def test_the_files_that_the_architecture_names_exist():
    names = re.findall(r"`([a-z_]+/[a-z_/]+\.py)`", read("docs/architecture.md"))
    folders = (ROOT, ROOT / "harness", ROOT / "treebanks", ROOT / "reports", ROOT / "systems")
    assert names
    assert [name for name in names if not any(resolves(name, folder) for folder in folders)] == []


def check_options(arguments):
    """Raise a usage error unless the command exists, and takes these options and choices."""
    command = main
    while isinstance(command, click.Group):
        name, *arguments = arguments
        command = command.get_command(click.Context(command), name)
        assert command, f"there is no command {name}"
    context = click.Context(command)
    values, _, given = command.make_parser(context).parse_args(arguments)
    for option in given:
        if isinstance(option.type, click.Choice):
            option.type_cast_value(context, values[option.name])


def test_every_command_has_real_options():
    blocks = [block for page in PAGES for block in BLOCK.findall(read(page))]
    checked = 0
    for _, language, code in blocks:
        for words in commands(code) if language == "sh" else ():
            starts = [i for i, word in enumerate(words) if Path(word).name == "harness"]
            if starts:
                check_options(words[starts[0] + 1 :])
                checked += 1
    assert checked > 50
    with pytest.raises(click.NoSuchOption):
        check_options(["report", "table", "--colour"])


@pytest.fixture
def follow(tmp_path, monkeypatch, inline):
    """Save a page's files and run its commands in an empty folder, and return what each printed.

    `changes` maps regular expressions to their replacements in the page. A command that matches
    `skip` is not run.
    """
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HARNESS_WORKDIR", raising=False)
    Path("tiny.toml").write_text(TINY)

    def follow(page, changes, skip="$^"):
        text, printed = read(page), []
        for pattern, replacement in changes.items():
            text = re.sub(pattern, replacement, text)
        for name, language, code in BLOCK.findall(text):
            if language == "sh":
                wanted = [words for words in commands(code) if not re.search(skip, " ".join(words))]
                printed += map(run, wanted)
            elif name and language != "text":
                Path(name).write_text(code, encoding="utf-8")
        return printed

    return follow


def run(words):
    if ">" in words:
        *words, _, target = words
        Path(target).write_text(output := run(words), encoding="utf-8")
        return output
    if words[0] != "harness":
        return subprocess.run(words, check=True, capture_output=True, text=True).stdout
    result = CliRunner().invoke(main, words[1:], catch_exceptions=False)
    assert result.exit_code == 0, f"{shlex.join(words)}\n{result.output}"
    return result.stdout


def write_treebank(name, start, splits=("train", "dev", "test")):
    """A folder with ten sentences of the demo in each split, from sentence `start` on."""
    Path(name).mkdir()
    sentences = demo.gold("demo_big", "train")[start:]
    for number, split in enumerate(splits):
        conllu.write(Path(name, f"{split}.conllu"), sentences[10 * number : 10 * number + 10])


def test_the_readme(follow):
    changes = {r"(?m)^python3 .*/(harness run-all) --system treestack": r"\1 --system tiny.toml"}
    [table] = follow("README.md", changes, skip="pytest")
    [shown] = [code for _, language, code in BLOCK.findall(read("README.md")) if language == "text"]
    rows = re.compile(r"(?m)^demo_\w+ +LAS")
    assert len(rows.findall(table)) == len(rows.findall(shown)) == 3


def test_reproducing(follow):
    changes = {
        r"--system \w+ .*?--treebank \w+": "--system tiny.toml --treebank demo_big",
        "--treebank demo_big": "--release demo --treebank demo_big",
    }
    recorded, *_ = follow("docs/reproducing.md", changes, skip="--run$")
    assert "hu_szeged" in recorded
    assert list(harness.load_results()["status"]) == ["ok"]
    assert r"\toprule" in Path("table5.tex").read_text(encoding="utf-8")


def test_own_data(follow):
    sentences = demo.gold("demo_big", "train")
    conllu.write(Path("field.conllu"), sentences[:24])
    Path("story.txt").write_text(raw_text(sentences[24:27]), encoding="utf-8")
    # Splitting needs 20,000 words, and `split` has tests of its own.
    write_treebank("mine", 30)
    changes = {"--system biaffine-chars": "--system tiny.toml", " --quick": ""}
    follow("docs/own-data.md", changes, skip="harness split")
    assert set(harness.load_results()["split"]) == {"cross-validation", "test"}
    assert "Confidence=" in Path("story.conllu").read_text(encoding="utf-8")
    assert harness.score("field.conllu", "filled.conllu")["LAS"].f1 == 100
    assert Path("audit.html").exists()


def test_experiments(follow):
    write_treebank("first", 0)
    write_treebank("second", 30)
    write_treebank("third", 60, ["test"])
    Path("sentences.txt").write_text("El dora va kimu .\n")
    changes = {
        'extends = "biaffine-chars"': 'extends = "tiny.toml"',
        "max_epochs = 4": "max_epochs = 1",
        "hu_szeged|tr_imst|en_gum": "first",
        "ug_udt|en_lines": "second",
        "kk_ktb|en_pud": "third",
        r"(--train-words \d)000": r"\g<1>0",
        "--limit 50": "--limit 5",
    }
    follow("docs/experiments.md", changes)
    runs = harness.load_results(split="all")
    assert set(runs["status"]) == {"ok"}
    assert {"short", "gum-model"} == set(runs["system"])
    assert "first+second" in set(runs["model_treebank"])
    assert all(Path(name).exists() for name in ("curve.pdf", "transfer.pdf"))


def test_shared_task(follow):
    Path("teams/owls").mkdir(parents=True)
    for code in demo.SIZES:
        conllu.write(Path("teams/owls", f"{code}.conllu"), demo.gold(code, "test"))
    # The commands for co-authors need a second person, as in shared_task/test_merging.py.
    changes = {"--system udpipe": "--system tiny.toml"}
    *_, leaderboard, _ = follow("docs/shared-task.md", changes, skip=r"runs\.tgz|--workdir sent")
    assert re.search(r"owls.*100\.00", leaderboard)
    assert Path("public/metadata.json").exists()
    assert Path("results.html").exists()
