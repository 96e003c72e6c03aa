"""The project's chores. `invoke --list` names them."""

import subprocess
import sys
from pathlib import Path

from invoke import Context, Exit, task

from harness.execution.supervisor import job_environment
from harness.recipes import built_in
from harness.recipes.overrides import print_value
from harness.recipes.reading import load_recipe
from harness.recipes.system import System
from harness.workdir.identity import system_id
from harness.workdir.migration import has_outputs, is_of, recorded_data
from harness.workdir.model_specs import model_specs
from harness.workdir.results import Result, read_results
from harness.workdir.workdir import Workdir
from ud_reports import RECORDED
from ud_treebanks.listing import pinned
from ud_treebanks.task_definitions import task_name

ROOT = Path(__file__).parent
BENCHMARKS = ["networks", "segmenter", "peers", "commands", "scale", "memory"]
PEERS = ["spacy==3.8.*", "stanza==1.15.*"]


@task
def lint(c: Context) -> None:
    """Check style, types and the directions of imports."""
    for command in ("ruff check", "ruff format --check", "mypy", "lint-imports"):
        c.run(command, echo=True)


@task
def confirm(c: Context) -> None:
    """Declare that the built-in code gives the outputs that it gave, or has its version raised."""
    for module in built_in.unconfirmed():
        print(f"Confirmed {module}")
    built_in.confirm()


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
    """Record the results of our own systems under reports/, and note those that are outdated."""
    ours = {
        r.stem: r
        for folder in ("systems/ud_systems/recipes", "examples")
        for r in (ROOT / folder).rglob("*.toml")
    }
    RECORDED.mkdir(exist_ok=True)
    for result in Workdir(workdir).results() if workdir else []:
        # Only the releases up to the 2018 task's have checksums to verify files by.
        altered = result.unverified_data and pinned(result.release)
        plain = result.split == "test" and result.task == task_name(result.release)
        real = not (result.quick or result.imported or altered or result.is_own)
        edited = result.own_recipe or any(record.edits for record in result.stages.values())
        if plain and real and result.system in ours and not edited:
            if result.status == "failed":
                raise Exit(f"{result.name} failed, and leaving it out would raise an average.")
            path = RECORDED / f"{result.name}.json"
            path.write_text(result.model_dump_json() + "\n", encoding="utf-8")
    for result in read_results(RECORDED):
        _date(result, ours[result.system])
        (RECORDED / f"{result.stem}.json").write_text(
            result.model_dump_json(exclude={"stem"}) + "\n", encoding="utf-8"
        )


def _date(result: Result, recipe: Path) -> None:
    """Note on a result if today's recipe would not repeat it."""
    settings = {key: print_value(value) for key, value in result.settings.items()}
    system = System(load_recipe(recipe), settings)
    today = system_id(system, system.used(result.input, result.scoring), result.release)
    first = not result.system_id and is_of(result, system, Workdir(RECORDED))
    if first or _has_same_models(result, system):
        result.system_id = today
    note = f"This {result.system} is an earlier version of the recipe than the one that ships."
    result.notes = [it for it in result.notes if it != note] + [note] * (result.system_id != today)


def _has_same_models(result: Result, system: System) -> bool:
    """Whether a recipe has changed only for borrowers, of which this treebank is none."""
    policy = system.multi_source
    if not policy or result.sources or (result.train_words or 0) < policy.below:
        return False
    used = system.used(result.input, result.scoring)
    specs = model_specs(system, used, recorded_data(result), result.seed)
    today = {name: (it.key, it.record("cpu").settings) for name, it in specs.items()}
    recorded = {name: (it.key, it.settings) for name, it in result.stages.items()}
    outputs = [spec.output_key for spec in specs.values()]
    return today == recorded and has_outputs(result, system, outputs)
