"""The project's chores. `invoke --list` names them."""

import subprocess
import sys
from pathlib import Path

from invoke import Context, Exit, task

from harness.execution.supervisor import job_environment
from harness.recipes import built_in
from harness.recipes.overrides import print_value
from harness.recipes.reading import load_recipe
from harness.recipes.system import SUPPLIED, System
from harness.workdir.identity import run_key, system_id
from harness.workdir.model_specs import model_specs
from harness.workdir.query import Query
from harness.workdir.results import Result
from harness.workdir.workdir import Workdir, write_result
from ud_reports import RECORDED
from ud_treebanks.listing import pinned
from ud_treebanks.task_definitions import task_name

ROOT = Path(__file__).parent
BENCHMARKS = ["networks", "segmenter", "peers", "commands", "scale", "memory", "workdir", "text"]
#: These train for half an hour, so they run only when they are named.
SLOW_BENCHMARKS = ["audit"]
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
        "source": "A folder that holds UD 2.2, UD 2.5 and the 2018 task's input files",
        "workdir": "Keeps the models that are compared, for the next time",
        "peers": "A virtual environment with spaCy and Stanza; it is made if it is missing",
        "previous": "The `harness` program of an earlier release, to time beside this one",
        "only": ", ".join([*BENCHMARKS, *SLOW_BENCHMARKS]),
    }
)
def bench(
    c: Context,
    source: str,
    workdir: str = "harness-work",
    peers: str = ".peers",
    previous: str = "",
    only: str = "",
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
        command += [workdir] if name in ("text", "audit") else []
        if previous and name in ("workdir", "text"):
            command.append(str(Path(previous).absolute()))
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
    for result in Workdir(workdir).select(Query(split="test")) if workdir else []:
        # Only the releases up to the 2018 task's have checksums to verify files by.
        altered = result.unverified_data and pinned(result.release)
        real = not (result.quick or result.limit or result.imported or altered or result.is_own)
        edited = result.own_recipe or any(record.edits for record in result.stages.values())
        if (
            real
            and result.task == task_name(result.release)
            and result.system in ours
            and not edited
        ):
            if result.status == "failed":
                raise Exit(f"{result.name} failed, and leaving it out would raise an average.")
            write_result(RECORDED / f"{result.name}.json", result)
    for result in Workdir.bundled().results():
        if (dated := _dated(result, ours[result.system])) != result:
            write_result(RECORDED / f"{result.stem}.json", dated)


def _dated(result: Result, recipe: Path) -> Result:
    """The result, with a note if today's recipe would train other models.

    If only their predictions would differ, it stands under the version that made it.
    """
    settings = {key: print_value(value) for key, value in result.settings.items()}
    system = System(load_recipe(recipe), settings)
    used = system.used(result.input, result.scoring)
    today = system_id(system, used, result.release)
    specs = model_specs(system, used, result.training_data(), result.seed)
    keys = {name: record.key for name, record in result.stages.items()}
    has_same_models = keys == {name: spec.key for name, spec in specs.items()}
    outputs, test = [spec.output_key for spec in specs.values()], result.data["test"]
    running = system.running(SUPPLIED[result.input], result.scoring)
    has_same_outputs = result.key == run_key(outputs, running, test, result.data.get("input", test))
    # Keys do not show a change in what is borrowed, but that leaves the other treebanks alone.
    policy = system.multi_source
    borrows = bool(result.sources or (policy and (result.train_words or 0) < policy.below))
    version = today if has_same_outputs and not borrows else result.system_id
    note = f"This {result.system} is an earlier version of the recipe than the one that ships."
    notes = [other for other in result.notes if other != note]
    if version != today and (has_same_outputs or not has_same_models):
        notes.append(note)
    return Result.of(result, system_id=version, notes=notes)
