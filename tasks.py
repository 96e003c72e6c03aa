"""The project's chores. `invoke --list` names them."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from invoke import Context, Exit, task

from harness.engine.supervisor import job_environment
from harness.runs.workdir import Workdir
from ud_reports import RECORDED
from ud_treebanks.listing import pinned
from ud_treebanks.tasks import task_name

ROOT = Path(__file__).parent
BENCHMARKS = ["networks", "segmenter", "peers", "commands", "scale", "memory"]
PEERS = ["spacy==3.8.*", "stanza==1.15.*"]
#: A block of a docs page that is the output of the command in its first line.
GENERATED = re.compile(r"(<!-- (harness [^\n]+) -->\n).*?(<!-- end -->)", re.DOTALL)


@task
def lint(c: Context) -> None:
    """Check style, types and the directions of imports."""
    for command in ("ruff check", "ruff format --check", "mypy", "lint-imports"):
        c.run(command, echo=True)


@task(lint)
def check(c: Context) -> None:
    """Lint, then test."""
    c.run("pytest", echo=True)


@task(
    help={
        "source": "A folder that holds UD 2.2 and the 2018 task's input files",
        "workdir": "Keeps the models that are compared, for the next time",
        "peers": "A virtual environment with spaCy and Stanza; it is made if it is missing",
        "only": ", ".join(BENCHMARKS),
    }
)
def bench(
    c: Context, source: str, workdir: str = "harness-work", peers: str = ".peers", only: str = ""
) -> None:
    """Measure speed on real data, one thread a job. Keep the machine otherwise idle."""
    source, workdir, peers = (str(Path(folder).resolve()) for folder in (source, workdir, peers))
    names = [only] if only else BENCHMARKS
    if "peers" in names:
        subprocess.run([sys.executable, "-m", "venv", peers], check=True)
        subprocess.run([Path(peers, "bin", "pip"), "install", "-q", *PEERS], check=True)
    print("| Measure | Result | Detail |\n| --- | --- | --- |", flush=True)
    for name in names:
        command = [sys.executable, "-m", f"benchmarks.{name}", source]
        command += [workdir, peers] if name == "peers" else []
        subprocess.run(command, cwd=ROOT, env=job_environment(threads=1), check=True)


@task(help={"workdir": "A work directory whose real results are to ship"})
def results(c: Context, workdir: str = "") -> None:
    """Record the results of our own systems under reports/, and refresh the docs' tables."""
    ours = {
        r.stem
        for folder in ("systems/ud_systems/recipes", "examples")
        for r in (ROOT / folder).rglob("*.toml")
    }
    RECORDED.mkdir(exist_ok=True)
    for result in Workdir(workdir).results() if workdir else []:
        # Only the releases up to the 2018 task's have checksums to verify files by.
        altered = result.unverified_data and pinned(result.release)
        plain = result.split == "test" and result.task == task_name(result.release)
        real = not (result.quick or result.imported or altered or result.is_own)
        if plain and real and result.system in ours and not result.own_recipe:
            if result.status == "failed":
                raise Exit(f"{result.name} failed, and leaving it out would raise an average.")
            path = RECORDED / f"{result.name}.json"
            path.write_text(result.model_dump_json() + "\n", encoding="utf-8")
    for page in ROOT.glob("docs/*.md"):
        text = page.read_text(encoding="utf-8")
        page.write_text(GENERATED.sub(_regenerated, text), encoding="utf-8")


def _regenerated(block: re.Match[str]) -> str:
    command = [*shlex.split(block[2]), "--format", "markdown"]
    output = subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout
    return f"{block[1]}{output.strip()}\n{block[3]}"
