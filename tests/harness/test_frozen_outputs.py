"""What every command prints and writes, on a small invented treebank, against stored copies.

`frozen_outputs/commands.txt` lists the commands. After a change that is meant to show, run this
with HARNESS_FREEZE=1 to rewrite the copies, and read their diff.
"""

import base64
import difflib
import gzip
import html
import json
import os
import re
import shlex
import shutil
from importlib.metadata import version
from pathlib import Path

from click.testing import CliRunner

from harness.cli import main
from harness.hardware import processor

FROZEN = Path(__file__).with_name("frozen_outputs")
RECIPE = """
[stages.tokenizer]
stage = "plugin.py:Tokenizer"
[stages.tagger]
stage = "plugin.py:Tagger"
[stages.parser]
stage = "plugin.py:Parser"
max_epochs = 3
"""
TASK = """
name = "contest"
treebanks = ["./mine", "./yours"]
input = "raw"
metrics = ["LAS", "UAS"]
"""
#: Each word's UPOS, head and relation.
TREES = [
    "NOUN 2 nsubj, VERB 0 root, PUNCT 2 punct",
    "ADJ 2 amod, NOUN 3 nsubj, VERB 0 root, NOUN 3 obj, PUNCT 3 punct",
    "NOUN 2 nsubj, VERB 0 root, ADP 5 case, ADJ 5 amod, NOUN 2 obl, PUNCT 2 punct",
    "ADV 3 advmod, NOUN 3 nsubj, VERB 0 root, NOUN 3 obj, ADP 7 case, ADJ 7 amod, NOUN 4 nmod, "
    "ADP 10 case, ADJ 10 amod, NOUN 3 obl, PUNCT 3 punct",
]
SYLLABLES = ["ka", "lo", "mi", "nu", "pe", "ri", "so"]
ENDINGS = {"NOUN": "n", "VERB": "t", "ADJ": "l", "ADP": "p", "ADV": "v"}
#: What differs between machines, days and releases, and what is stored in its place.
MASKS = {
    r"\d{4}-\d\d-\d\d([T ][\d:.]+(\+00:00|Z)?)?": "DATE",
    r'("\w*(seconds|memory|per_second)": )[\d.e-]+': r"\1TIME",
    r"\b\d+(\.\d+)? (seconds?|minutes?|CPU \w+)\b": "TIME",
    r"\b\d+(\.\d+)? ?[kKMG]i?B\b": "SIZE",
    re.escape(processor("cpu") or "PROCESSOR"): "PROCESSOR",
    re.escape(version("ud-harness")): "VERSION",
    r"harness:\d+\.\d+\.\d+": "harness:VERSION",  # That of a bundled result.
    r" +$": "",
}


def sentence(number, wrong_head=False, wrong_label=False):
    """The shortest sentences recur, as they do in a real treebank."""
    rows = []
    for id, word in enumerate(TREES[number % len(TREES)].split(", "), start=1):
        upos, head, deprel = word.split()
        syllable = SYLLABLES[number // 7 ** (id % 3) % 7] + SYLLABLES[number // 7 % 7]
        form = "." if upos == "PUNCT" else syllable + ENDINGS[upos]
        if wrong_head and upos == "PUNCT":
            head = "1"
        if wrong_label and upos == "NOUN":
            deprel = "obj"
        rows.append([str(id), form, form, upos, "_", "_", head, deprel, f"{head}:{deprel}", "_"])
    text = " ".join(row[1] for row in rows)
    lines = [f"# sent_id = s{number}", f"# text = {text}", *map("\t".join, rows)]
    return "\n".join(lines) + "\n\n"


def write_inputs():
    files = {"toy.toml": RECIPE, "contest.toml": TASK, "corrected/contest.toml": TASK}
    for name, start in [("mine", 0), ("yours", 100)]:
        test = range(start + 30, start + 62)
        splits = {"train": range(start, start + 20), "dev": range(start + 20, start + 30)}
        for split, numbers in {**splits, "test": test}.items():
            files[f"{name}/{split}.conllu"] = "".join(map(sentence, numbers))
            corrected = (sentence(n, wrong_label=n == 30) for n in numbers)
            files[f"corrected/{name}/{split}.conllu"] = "".join(corrected)
        for team, every in [("owls", 7), ("larks", 2)]:
            output = (sentence(n, n % (every + 1) == 0, n % every == 0) for n in test)
            files[f"teams/{team}/{name}.conllu"] = "".join(output)
    files["whole.conllu"] = "".join(map(sentence, range(200, 240)))
    files["broken.conllu"] = files["mine/test.conllu"].replace("\t0\troot", "\t1\troot", 1)
    files["gaps.conllu"] = sentence(1).replace("\t3\tobj\t3:obj", "\t_\t_\t_")
    files["text.txt"] = "kakan kakat. Unseen words, too!\n"
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())
    shutil.copy(FROZEN / "plugin.py", "plugin.py")


def commands():
    """The lines of commands.txt, by the name of the file that stores their outputs."""
    sections = {}
    for line in (FROZEN / "commands.txt").read_text().splitlines():
        if line.startswith("["):
            lines = sections.setdefault(line.strip("[]"), [])
        elif line and not line.startswith("#"):
            lines.append(line)
    return sections


def figure_text(svg):
    """A figure's words and figures. Its geometry and its axes' ticks are Matplotlib's affair."""
    texts = (html.unescape(text) for text in re.findall(r"<text[^>]*>([^<]*)</text>", svg))
    ticks = re.compile(r"[\d,]+|\d+\.\d|0\.0\d+|\de-\d+")
    return " | ".join(text for text in texts if not ticks.fullmatch(text)) + "\n"


def page_text(page):
    """What the page shows without scripts, and then the data that its scripts show."""

    def unpacked(record):
        return {
            key: json.loads(gzip.decompress(base64.b64decode(value)))
            if str(value).startswith("H4sI")  # How gzip starts, in base 64.
            else value
            for key, value in record.items()
        }

    blocks = re.findall(r'<script type="application/json"[^>]*>(.*?)</script>', page, re.DOTALL)
    data = [json.dumps(json.loads(block, object_hook=unpacked)) for block in blocks]
    shown = re.sub(r"<(script|style|svg)\b.*?</\1>", "", page, flags=re.DOTALL)
    lines = (" ".join(line.split()) for line in re.sub(r"<[^>]*>", " ", shown).splitlines())
    text = html.unescape("\n".join(filter(None, lines)))
    return "\n".join([text, *data]).replace('}, {"', '},\n{"').replace(']], "', ']],\n"') + "\n"


def transcript(line):
    command, _, shown = line.partition(" => ")
    before = set(Path().rglob("*"))
    outcome = CliRunner().invoke(main, shlex.split(command), env={"COLUMNS": "100"})
    assert isinstance(outcome.exception, SystemExit | None), (command, outcome.exception)
    text = outcome.stdout
    if text.startswith("<?xml"):
        text = figure_text(text)
    elif text.lower().startswith("<!doctype"):
        text = page_text(text)
    if outcome.exit_code:  # Otherwise stderr holds only progress.
        text += f"{outcome.stderr}[exit status {outcome.exit_code}]\n"
    for path in sorted(set(Path().rglob("*")) - before):
        if path.is_file() and path.parts[0] in ("parts", "export"):
            text += f"[wrote {path.as_posix()}: {len(path.read_bytes().splitlines())} lines]\n"
    if shown:
        text += f"[{shown}]\n{Path(shown).read_text(encoding='utf-8')}"
    text = text.replace(str(Path.cwd()), "FOLDER")
    for pattern, mask in MASKS.items():
        text = re.sub(pattern, mask, text, flags=re.MULTILINE)
    return f"$ harness {command}\n{text}"


def test_every_command_and_report_is_frozen():
    lines = [line.split() for section in commands().values() for line in section]
    listed = CliRunner().invoke(main, ["report", "--list", "--format", "json"]).stdout
    reports = {row["name"] for row in json.loads(listed)[0]["rows"]}
    assert {words[0] for words in lines} == set(main.list_commands(None))
    assert reports <= {words[1] for words in lines if words[0] == "report"}


def test_the_outputs_are_the_stored_ones(tmp_path, monkeypatch, inline):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HARNESS_WORKDIR", raising=False)
    write_inputs()
    differences = []
    for name, lines in commands().items():
        path, found = FROZEN / f"{name}.txt", "\n".join(map(transcript, lines))
        if os.environ.get("HARNESS_FREEZE"):
            path.write_bytes(found.encode())
        stored = path.read_text(encoding="utf-8").splitlines()
        differences += difflib.unified_diff(stored, found.splitlines(), path.name, "now", n=1)
    assert not differences, "\n".join(differences)
