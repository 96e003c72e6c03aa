"""The work directory's speed beside many imports, and against an earlier release."""

import os
import random
import subprocess
import sys
from functools import partial
from itertools import cycle, product
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import HARNESS, harness, row, seconds
from harness.workdir.results import Result
from harness.workdir.workdir import Workdir, write_result

IMPORTS = 2000
#: As many as in 2018.
TEAMS = 26


def idle_run(folder: Path) -> None:
    """The imports are copies of one result for each treebank of the run, under other names."""
    run = ["run-all", "--system", "udpipe", "--release", "demo", "--workdir", str(folder)]
    harness(*run)
    alone = seconds(partial(harness, *run), repeats=3)
    store = Workdir(folder)
    for number, result in list(product(range(IMPORTS), store.results()))[:IMPORTS]:
        copy = Result.of(result, system=f"team{number}", system_id="", imported=True, stages={})
        write_result(store.result_file(copy.name), copy)
    beside = seconds(partial(harness, *run), repeats=3)
    row(
        f"`run-all` with nothing to do, beside {IMPORTS:,} imports",
        f"{beside / alone:.2f} times its time beside none",
        f"{beside:.1f} s against {alone:.1f} s",
    )


def cpu_seconds(*command: str | Path, may_fail: bool = False) -> float:
    """Those of a program and its children."""
    before = os.times()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode and not (may_fail and done.stdout):
        sys.exit(done.stderr)
    after = os.times()
    user = after.children_user - before.children_user
    return user + after.children_system - before.children_system


def write_teams(source: Path, folder: Path) -> None:
    """Copy the source's outputs of 2018 until there are `TEAMS`, each with errors of its own.

    Equal files would share one stored evaluation, which real teams do not.
    """
    runs = next(source.rglob("conll18-baseline")).parent
    tested = {path.name.partition("-")[0] for path in source.rglob("*v2.2/*/*-ud-test.conllu")}
    real = sorted(team for team in runs.iterdir() if not team.name[0].isdigit())
    for number, team in zip(range(TEAMS), cycle(real), strict=False):
        copy, rng = folder / f"team{number}", random.Random(number)
        copy.mkdir(parents=True)
        for output in sorted(path for path in team.glob("*.conllu") if path.stem in tested):
            rows = [line.split("\t") for line in output.read_text("utf-8").split("\n")]
            for columns in rng.sample(rows, len(rows) // 50):
                if columns[0].isdigit() and columns[7] != "root":
                    columns[7] = "dep"
            (copy / output.name).write_text("\n".join(map("\t".join, rows)), "utf-8")


def import_and_report(
    program: str, source: Path, runs: Path, folder: Path
) -> tuple[float, float, float]:
    """The CPU seconds to import the teams on one treebank and on all, and to make the page."""
    importing: list[str | Path] = [program, "import-runs", "--teams", runs, "--source", source]
    importing.append("--input=raw")
    # A team's invalid output makes the exit status 1.
    one = cpu_seconds(*importing, "--treebank=en_ewt", "--workdir", folder / "one", may_fail=True)
    codes = sorted({path.stem for path in runs.glob("*/*.conllu")})
    importing += [f"--treebank={code}" for code in codes]
    every = cpu_seconds(*importing, "--workdir", folder / "all", may_fail=True)
    page = "--format=html", f"--output={folder / 'report.html'}"
    return one, every, cpu_seconds(program, "report", *page, "--workdir", folder / "all")


def main(source: Path, previous: str | None = None) -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        idle_run(folder / "idle")
        if not previous:
            return
        write_teams(source, folder / "teams")
        ours = import_and_report(HARNESS, source, folder / "teams", folder / "ours")
        theirs = import_and_report(previous, source, folder / "teams", folder / "theirs")
        slices = "--by=nonprojective", f"--workdir={folder / 'ours' / 'all'}"
        breakdown = cpu_seconds(HARNESS, "report", "breakdown", *slices)
    row(
        f"`report breakdown` of {TEAMS} teams",
        f"{breakdown / theirs[1]:.2f} of the earlier release's time to import them",
        f"{breakdown:.1f} against {theirs[1]:.1f} CPU seconds",
    )
    measures = (
        f"`import-runs`, {TEAMS} teams on en_ewt",
        f"`import-runs`, {TEAMS} teams on every treebank",
        f"The HTML report of {TEAMS} teams",
    )
    for measure, now, then in zip(measures, ours, theirs, strict=True):
        detail = f"{now:.1f} against {then:.1f} CPU seconds"
        row(measure, f"{then / now:.1f} times the earlier release", detail)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
