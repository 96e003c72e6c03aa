import gc
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from harness.cli import main
from harness.events import Listener
from harness.training.experiment import Experiment
from harness.training.plan import Plan
from harness.workdir.workdir import Workdir

TOY = """
[stages.tokenizer]
stage = "toys.py:Tokenizer"
[stages.tagger]
stage = "toys.py:Tagger"
[stages.parser]
stage = "toys.py:Parser"
"""


class Lab:
    """A user's folder, with the toy plug-in, its recipe `toy.toml` and a work directory."""

    def __init__(self, folder):
        self.folder, self.workdir = folder, folder / "work"
        self.processes = []
        folder.mkdir()
        shutil.copy(Path(__file__).with_name("toys.py"), folder)
        self.toy = self.recipe("toy", TOY)

    @property
    def store(self):
        return Workdir(self.workdir)

    def recipe(self, name, text):
        path = self.folder / f"{name}.toml"
        path.write_text(text)
        return str(path)

    def fault(self, code):
        """Have the toy parser run this in each epoch, with `epoch`, `loss` and `os` at hand."""
        (self.folder / "fault.txt").write_text(code)

    def plan(self, treebank="demo_big", system=None, fetch=True, **asked):
        asked = {"release": "demo", "workdir": self.workdir, **asked}
        return Plan(Experiment([system or self.toy], treebank.split(","), **asked), fetch)

    def run(self, *arguments, **asked):
        """Run one job in this process, which is quick and lets its errors through."""
        [job] = self.plan(*arguments, **asked).runs
        job.store.create()
        return job.run("cpu", Listener())

    @staticmethod
    def command(*arguments, input=None):
        return CliRunner().invoke(main, list(map(str, arguments)), input, catch_exceptions=False)

    def cli(self, command, *arguments, input=None):
        return self.command(command, "--workdir", self.workdir, *arguments, input=input)

    def run_all(self, *arguments):
        return self.cli("run-all", "--release", "demo", "--system", self.toy, *arguments)

    def start(self, *arguments, system=None):
        """Start `run-all` as a program."""
        command = [sys.executable, "-c", "from harness.cli import main; main()", "run-all"]
        command += ["--release", "demo", "--system", system or self.toy, "--workdir", self.workdir]
        pipe = subprocess.PIPE
        process = subprocess.Popen([*command, *arguments], stdout=pipe, stderr=pipe, text=True)
        self.processes.append(process)
        return process

    def seen(self, event=None):
        """What the toy stages have been given."""
        path = self.folder / "spy.jsonl"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [seen for seen in map(json.loads, lines) if event in (None, seen["event"])]

    def forget(self):
        (self.folder / "spy.jsonl").unlink(missing_ok=True)

    def outputs(self):
        """The bytes of every prediction and of every model's own files."""
        paths = [
            *self.workdir.glob("predictions/[!.]*"),
            *self.workdir.glob("models/[!.]*/model/*"),
        ]
        return {path.relative_to(self.workdir): path.read_bytes() for path in paths}

    @staticmethod
    def wait_for(condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "waited in vain"
            time.sleep(0.02)


@pytest.fixture
def make_lab(tmp_path):
    labs = []

    def make():
        labs.append(Lab(tmp_path / f"lab {len(labs)}"))
        return labs[-1]

    gc.freeze()  # Spares the collection after each stage all that other tests have imported.
    yield make
    gc.unfreeze()
    for process in (process for lab in labs for process in lab.processes):
        process.kill()
        process.communicate()


@pytest.fixture
def lab(make_lab):
    return make_lab()


@pytest.fixture
def harness(store):
    """Runs a command in the work directory that the test module gives as `store`."""

    def run(*arguments, status=0):
        arguments = [*map(str, arguments), "--workdir", str(store.folder)]
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
