"""`harness import-runs`."""

import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from harness.cli import options
from harness.errors import HarnessError

if TYPE_CHECKING:
    from harness.runs.imports import Outputs
    from harness.runs.results import Result
    from harness.runs.run import Input
    from harness.scoring.counts import Scoring
    from ud_treebanks.catalogue import Treebank

log = logging.getLogger(__name__)


@click.command("import-runs")
@click.argument("path", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--name", help="The system's name. Default: the folder's.")
@click.option(
    "--official-runs", is_flag=True, help="In place of PATH, take or fetch the 2018 test runs."
)
@click.option(
    "--team", "teams", multiple=True, metavar="TEAM", help="Only this 2018 team. Repeatable."
)
@click.option(
    "--treebank",
    "treebanks",
    multiple=True,
    metavar="TREEBANK",
    help="A code, group, glob, folder or 'panel'. Repeatable. Default: those with output.",
)
@options.release
@options.input
@options.scoring
@click.option(
    "--seed", type=click.IntRange(min=0), default=1, metavar="N", help="The run's seed. Default: 1."
)
@click.option("--outside-resources", is_flag=True, help="It used data that 2018 did not allow.")
@options.sources
@options.workdir
@options.format()
def command(
    path: Path | None,
    name: str | None,
    official_runs: bool,
    teams: tuple[str, ...],
    treebanks: tuple[str, ...],
    release: str,
    input: "Input | None",
    scoring: "Scoring | None",
    seed: int,
    outside_resources: bool,
    sources: tuple[str, ...],
    workdir: Path,
    format: str,
) -> None:
    """Score and store outputs that were made elsewhere.

    PATH is a folder or archive of one system's <code>.conllu files, or the official archive of the
    2018 test runs. A missing or invalid output is stored as failed, and counts 0.
    """
    if official_runs == (path is not None):
        raise click.UsageError("Give either PATH or --official-runs.")
    if path and path.is_file() and path.suffix == ".conllu":
        raise click.UsageError(
            "PATH is one file. Give the folder that holds it, and name the file by its treebank's "
            "code; or use `harness score` to score it without storing it."
        )
    if name is not None and not name.strip():
        raise click.UsageError("--name is empty.")

    import pandas as pd

    from harness.engine.plan import conditions
    from harness.runs.imports import Importer, by_code, is_official
    from harness.runs.workdir import Workdir
    from ud_reports.comparison import comparison
    from ud_reports.render import render
    from ud_treebanks.catalogue import select
    from ud_treebanks.fetch import Library
    from ud_treebanks.sources import Sources

    store = Workdir(workdir)
    library = Library(store.data, sources)
    input, scoring = conditions(release, input, scoring)
    path = path or library.official_runs()
    paths = Sources(store.data, [path]).files
    chosen = select(release, treebanks, sources, store.data)
    if official := is_official(paths):
        if name or (release, input) != ("2.2", "raw"):
            raise click.UsageError(
                "The 2018 test runs keep their teams' names, and were made from the raw text of "
                "UD 2.2. Leave out --name, --release, --input and --scoring."
            )
        outputs = _teams(paths, teams)
        # A team that lacks an output which others have gets 0, as it did in 2018.
        chosen = _with_output(chosen, _teams(paths, ()), path)
    elif teams:
        raise click.UsageError(f"--team is for the 2018 test runs, which {path} is not.")
    else:
        default = path.resolve().name if path.is_dir() else path.name.partition(".")[0]
        outputs = {(name or default).strip(): by_code(paths)}
        present = _with_output(chosen, outputs, path)
        if not treebanks:
            chosen = present
            for code in sorted({file.stem for file in paths} - {it.code for it in present}):
                log.warning(
                    "%s.conllu is left out: release %s has no such treebank.", code, release
                )

    importer = Importer(store, library, input, scoring, seed, outside_resources)
    runs = importer.run(outputs, chosen)
    with click.progressbar(runs, len(outputs) * len(chosen), "Scoring", file=sys.stderr) as bar:
        results = list(bar)
    for result in results:
        if result.error:
            log.warning("%s failed on %s: %s", result.system, result.treebank, result.error)
        if official:
            _check(result)
    if not official and not input.startswith("gold") and _gold_segmentation(results):
        log.warning(
            "Every output has exactly the gold words and sentences. If the system was given them, "
            "import it with --input gold-tokens or gold-tags: it is not comparable with %s input.",
            input,
        )
    click.echo(render(comparison(pd.DataFrame(map(store.flat, results))), format))
    if any(result.status == "failed" for result in results):
        raise SystemExit(1)


def _teams(paths: list[Path], wanted: tuple[str, ...]) -> "Outputs":
    from harness.recipes.reading import choices
    from harness.runs.imports import by_team
    from ud_reports import published

    outputs = by_team(paths, list(published.official("LAS").index))
    for team in wanted:
        if team not in outputs:
            raise HarnessError(
                f"--team {team}: the archive has no such team. {choices(team, outputs)}"
            )
    return {team: outputs[team] for team in wanted or outputs}


def _with_output(treebanks: list["Treebank"], outputs: "Outputs", path: Path) -> list["Treebank"]:
    present = [it for it in treebanks if any(it.code in own for own in outputs.values())]
    if not present:
        raise HarnessError(
            f"{path} has no output for the chosen treebanks of release {treebanks[0].release}. "
            f"Name each file by its treebank's code, such as {treebanks[0].code}.conllu."
        )
    return present


def _gold_segmentation(results: list["Result"]) -> bool:
    scored = [result.counts for result in results if result.status == "ok"]
    return {counts[metric].f1 for counts in scored for metric in ("Words", "Sentences")} == {100}


def _check(result: "Result") -> None:
    """The archive has no checksum, but each output must score as the official tables say."""
    from ud_reports import published

    if result.treebank not in published.groups():
        return
    for metric in published.metrics():
        ours = result.counts[metric].f1 if result.counts else 0.0
        theirs = published.official(metric)[result.treebank][result.system]
        if f"{ours:.2f}" != f"{theirs:.2f}":
            log.warning(
                "%s has %s %.2f on %s, but %.2f in the official tables. This is not the file that "
                "the organisers scored, or not their gold file.",
                *(result.system, metric, ours, result.treebank, theirs),
            )
            return
