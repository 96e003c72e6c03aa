"""`import-runs`: finding the outputs that its options name, and importing them."""

import logging
import os
import sys
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import click

from harness.api.arguments import Name, Names, Release, Seed, names
from harness.api.checking import checked
from harness.errors import HarnessError, UsageError, choices
from harness.evaluation.logs import summed_warnings
from harness.shared_task import official
from harness.shared_task.importing import Importer
from harness.shared_task.merging import merge
from harness.shared_task.received import work_directory
from harness.shared_task.submissions import Submission, ambiguity, by_code, read_teams, system_name
from harness.training.experiment import conditions
from harness.workdir.origins import remember
from harness.workdir.query import Query
from harness.workdir.results import Result, flat_frame
from harness.workdir.versions import outdate_others
from harness.workdir.workdir import Workdir, usual_workdir
from ud_treebanks import conllu
from ud_treebanks.conditions import Input, Scoring
from ud_treebanks.fetch import Library
from ud_treebanks.releases import DEFAULT_RELEASE, facts
from ud_treebanks.sources import Sources
from ud_treebanks.task_definitions import Task, resolve
from ud_treebanks.treebank import Treebank

if TYPE_CHECKING:
    from pandas import DataFrame

log = logging.getLogger(__name__)


@checked
def import_runs(
    path: Name | None = None,
    *,
    name: str | None = None,
    teams: Name | None = None,
    official_runs: bool = False,
    only_teams: Names = (),
    treebanks: Names = (),
    task: Name | None = None,
    release: Release | None = None,
    input: Input | None = None,
    scoring: Scoring | None = None,
    lenient: bool = False,
    seed: Seed = 1,
    outside_resources: bool = False,
    overwrite: bool = False,
    sources: Names = (),
    workdir: Name | None = None,
    quiet: bool = False,
) -> "DataFrame":
    """Score and store outputs, and return a row for each system and treebank.

    They come from `path` (one system's folder or archive, or that of the 2018 test runs), from each
    subfolder of `teams`, or from the `official_runs`. A missing or invalid output is a failure.
    Only with `overwrite` does another output replace one that has been scored. A `path` that is
    a work directory is merged, with the conditions that its runs have recorded.
    """

    def progress(results: Iterator[Result], total: int) -> Iterator[Result]:
        with click.progressbar(results, total, "Scoring", file=sys.stderr, hidden=quiet) as bar:
            yield from bar

    _check_options(path, name, teams, official_runs)
    store, patterns, places = Workdir(usual_workdir(workdir)), names(treebanks), names(sources)
    chosen_task = resolve(os.fspath(task) if task else None, release)
    if path:
        given = Path(path).expanduser()
        with work_directory(given, store.data) as folder:
            if folder:
                if any([name, only_teams, input, scoring, lenient, outside_resources, seed != 1]):
                    raise UsageError(
                        f"{path} is a work directory, whose runs keep their names, seeds and "
                        "conditions. Only --treebank, --task and --release choose among them."
                    )
                only_task = chosen_task.name if task else None
                query = Query(treebanks=patterns, task=only_task, release=release, split="all")
                called = given.resolve().name
                merged = merge(folder, called, store, query, places, overwrite, progress)
                return flat_frame(map(store.flat, merged))
    library = Library(store.data, places)
    knows_input = bool(input or chosen_task.input)
    input, scoring = conditions(chosen_task, input, scoring)
    place = Path(teams or path or library.official_runs()).expanduser()
    paths = [] if teams else Sources(store.data, [place]).files
    if is_official := official.is_official(paths):
        if name or input != "raw" or not facts(chosen_task.release).official_runs:
            raise UsageError(
                "The 2018 test runs keep their teams' names, and were made from the raw text of "
                f"UD {DEFAULT_RELEASE}. Leave out --name, --release, --input and --scoring."
            )
        outputs = official.by_team(paths)
    elif teams:
        outputs = read_teams(place, store.data)
    elif only_teams:
        raise UsageError(f"--team is for --teams or the 2018 test runs, which {path} is not.")
    else:
        outputs = {(name or system_name(place.resolve())).strip(): _one_system(paths)}

    if not (knows_input or is_official):
        raise UsageError(
            "Say what the system was given, since scores from different inputs are not comparable: "
            "--input raw, official-tokens, official-tags, gold-tokens or gold-tags. A task file "
            'can say it instead, as in input = "raw".'
        )

    chosen = chosen_task.select(patterns, places, store.data)
    # A team that lacks an output which others have gets 0, as it did in 2018.
    present = _with_output(chosen, outputs, place, chosen_task)
    if not (patterns or is_official):
        _warn_of_strays(outputs, present, chosen_task)
    if not chosen_task.own and (is_official or not patterns):
        chosen = present
    outputs = _only(names(only_teams), outputs)

    importer = Importer(
        store, library, chosen_task, input, scoring, lenient, seed, outside_resources, is_official
    )
    chosen = importer.check(outputs, chosen)
    # A name that the user chose, or a team's, is meant. A folder's may be as common as "output".
    folders = {} if name or teams or is_official else dict.fromkeys(outputs, place)
    if not overwrite:
        importer.refuse_replacing(outputs, chosen, folders)
    store.create()
    inputs = {
        importer.run_spec(system, treebank).identity: [treebank]
        for system, treebank in product(outputs, chosen)
    }
    with store.in_use(), summed_warnings():
        remember(store, chosen_task, chosen, places, inputs, imports=folders)
        results = list(progress(importer.run(outputs, chosen), len(outputs) * len(chosen)))
        outdate_others(store, results)
    for result in results:
        if result.error:
            log.warning("%s failed on %s: %s", result.system, result.treebank, result.error)
    if not is_official and not input.startswith("gold"):
        _warn_of_gold_segmentation(results)
    return flat_frame(map(store.flat, results))


def _check_options(
    path: Name | None, name: str | None, teams: Name | None, official_runs: bool
) -> None:
    if [path is not None, teams is not None, official_runs].count(True) != 1:
        raise UsageError("Give either PATH or --official-runs, or else --teams.")
    if path and Path(path).is_file() and conllu.stem(Path(path)):
        raise UsageError(
            "PATH is one file. Give the folder that holds it, and name the file by its treebank's "
            "code; or use `harness score` to score it without storing it."
        )
    if name is not None and teams:
        raise UsageError("Teams are named after their folders. Leave out --name.")
    if name is not None and not name.strip():
        raise UsageError("--name is empty.")


def _one_system(paths: list[Path]) -> Submission:
    submission = by_code(paths)
    for code, files in submission.items():
        if error := ambiguity(code, files):
            raise HarnessError(
                f"{error} Import one folder at a time, each with its own --name or --seed, or give "
                "a folder of teams as --teams."
            )
    return submission


def _only(teams: Sequence[str], outputs: dict[str, Submission]) -> dict[str, Submission]:
    for team in teams:
        if team not in outputs:
            raise HarnessError(f"--team {team}: there is no such team. {choices(team, outputs)}")
    return {team: outputs[team] for team in teams or outputs}


def _with_output(
    treebanks: list[Treebank], outputs: dict[str, Submission], place: Path, task: Task
) -> list[Treebank]:
    codes = {code for submission in outputs.values() for code in submission}
    present = [treebank for treebank in treebanks if treebank.code in codes]
    if not present:
        raise HarnessError(
            f"{place} has no output for the chosen treebanks of {_called(task)}. "
            f"Name each file by its treebank's code, such as {treebanks[0].code}.conllu."
        )
    return present


def _called(task: Task) -> str:
    return f"the task {task.name}" if task.own else f"release {task.release}"


def _warn_of_strays(outputs: dict[str, Submission], known: list[Treebank], task: Task) -> None:
    codes = {treebank.code for treebank in known}
    for system, submission in outputs.items():
        for code in sorted(submission.keys() - codes):
            name = submission[code][0].name
            file = f"{system}/{name}" if len(outputs) > 1 else name
            log.warning("%s is left out: %s has no such treebank.", file, _called(task))


def _warn_of_gold_segmentation(results: list[Result]) -> None:
    scored = [result.counts for result in results if result.status == "ok"]
    if {counts[metric].f1 for counts in scored for metric in ("Words", "Sentences")} == {100}:
        log.warning(
            "Every output has exactly the gold words and sentences. If the system was given them, "
            "import it with --input gold-tokens or gold-tags: it is not comparable with %s input.",
            results[0].input,
        )
