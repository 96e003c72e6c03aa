"""`import-runs`: outputs that were made elsewhere become results."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from harness.errors import HarnessError, UsageError, choices
from harness.evaluation.counts import asks_enhanced
from harness.evaluation.logs import summed_warnings
from harness.shared_task import official
from harness.shared_task.merging import merge
from harness.shared_task.received import work_directory
from harness.shared_task.submissions import Submission, ambiguity, by_code, read_teams, system_name
from harness.training.experiment import conditions
from harness.workdir.identity import treebank_id
from harness.workdir.origins import located, recall, remember
from harness.workdir.query import Query
from harness.workdir.recording import (
    has_intact_output,
    read_gold,
    record_failure,
    record_output,
    score_output,
)
from harness.workdir.results import Result, is_quick, now
from harness.workdir.run import RunSpec
from harness.workdir.versions import outdate_others
from harness.workdir.workdir import Workdir
from ud_treebanks import conllu
from ud_treebanks.conditions import Input, Scoring
from ud_treebanks.errors import DataError
from ud_treebanks.fetch import DataFile, Library
from ud_treebanks.files import blob_id
from ud_treebanks.releases import DEFAULT_RELEASE, facts
from ud_treebanks.sources import Sources
from ud_treebanks.task_definitions import Task, resolve
from ud_treebanks.treebank import Treebank

log = logging.getLogger(__name__)


def import_runs(
    path: str | Path | None = None,
    *,
    name: str | None = None,
    teams: str | Path | None = None,
    official_runs: bool = False,
    only_teams: Sequence[str] = (),
    task: str | Path | None = None,
    release: str | None = None,
    treebanks: Sequence[str] = (),
    input: Input | None = None,
    scoring: Scoring | None = None,
    lenient: bool = False,
    seed: int = 1,
    outside_resources: bool = False,
    overwrite: bool = False,
    sources: Sequence[str | Path] = (),
    workdir: str | Path,
    progress: Callable[[Iterator[Result], int], Iterable[Result]] = lambda results, total: results,
) -> list[Result]:
    """Score and store outputs, and give a result for each system and treebank.

    They come from `path` (one system's folder or archive, or that of the 2018 test runs), from each
    subfolder of `teams`, or from the `official_runs`. A missing or invalid output is a failure.
    Only with `overwrite` does another output replace one that has been scored. A `path` that is
    a work directory is merged, with the conditions that its runs have recorded.
    """
    _check_options(path, name, teams, official_runs)
    store, chosen_task = Workdir(workdir), resolve(task, release)
    if path:
        given = Path(path).expanduser()
        with work_directory(given, store.data) as folder:
            if folder:
                if (
                    name
                    or only_teams
                    or input
                    or scoring
                    or lenient
                    or outside_resources
                    or seed != 1
                ):
                    raise UsageError(
                        f"{path} is a work directory, whose runs keep their names, seeds and "
                        "conditions. Only --treebank, --task and --release choose among them."
                    )
                only_task = chosen_task.name if task else None
                query = Query(treebanks=treebanks, task=only_task, release=release, split="all")
                called = given.resolve().name
                return merge(folder, called, store, query, sources, overwrite, progress)
    library = Library(store.data, sources)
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

    chosen = chosen_task.select(treebanks, sources, store.data)
    # A team that lacks an output which others have gets 0, as it did in 2018.
    present = _with_output(chosen, outputs, place, chosen_task)
    if not (treebanks or is_official):
        _warn_of_strays(outputs, present, chosen_task)
    if not chosen_task.own and (is_official or not treebanks):
        chosen = present
    outputs = _only(only_teams, outputs)

    importer = _Importer(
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
        remember(store, chosen_task, chosen, sources, inputs, imports=folders)
        results = list(progress(importer.run(outputs, chosen), len(outputs) * len(chosen)))
        outdate_others(store, results)
    for result in results:
        if result.error:
            log.warning("%s failed on %s: %s", result.system, result.treebank, result.error)
    if not is_official and not input.startswith("gold"):
        _warn_of_gold_segmentation(results)
    return results


@dataclass(frozen=True)
class _Importer:
    """The conditions under which the user says that the outputs were made."""

    store: Workdir
    library: Library
    task: Task
    input: Input
    scoring: Scoring
    lenient: bool
    seed: int
    outside_resources: bool
    is_official: bool

    def check(self, outputs: dict[str, Submission], treebanks: list[Treebank]) -> list[Treebank]:
        """Whatever is not an output's fault must stop the import before it stores anything."""
        for stored in self.store.results(outputs.keys()):
            if stored.system in outputs and not stored.imported:
                raise HarnessError(
                    f"{stored.system} has a result on {stored.treebank} that was trained here. The "
                    "import would replace it or be averaged with it. Choose another --name, or "
                    "rename the folder."
                )
        described = [self.library.describe(treebank) for treebank in treebanks]
        for treebank in described:
            test = self.library.files(treebank, "test")[0]
            read_gold(test, self.scoring, asks_enhanced(self.task.metrics))
        return described

    def refuse_replacing(
        self, outputs: dict[str, Submission], treebanks: list[Treebank], folders: dict[str, Path]
    ) -> None:
        """Stop if an output would replace a scored one, or join those of another parser."""
        stored = self.store.results(outputs.keys())
        scored = {result.identity: result for result in stored if result.status == "ok"}
        changed, has_new = [], False
        for system, treebank in product(outputs, treebanks):
            if paths := outputs[system].get(treebank.code):
                earlier = scored.get(self.run_spec(system, treebank).identity)
                has_new |= not earlier
                if earlier and (paths[1:] or self._differs(earlier, paths[0])):
                    changed.append(f"{system} on {treebank.code}")
        if changed:
            raise HarnessError(
                f"Other outputs are already stored for {', '.join(changed)}. Nothing was imported. "
                "Give --overwrite to replace them, or another name or --seed to keep both."
            )
        before = recall(self.store, self.task.name).imports
        for system in folders.keys() & before.keys() & {result.system for result in stored}:
            other = located(self.store, before[system])
            if has_new and other != folders[system].resolve():
                raise HarnessError(
                    f"{system} was imported from {other}. If these are outputs of the same system, "
                    f"give --name {system}. Otherwise give another --name."
                )

    def _differs(self, earlier: Result, path: Path) -> bool:
        submitted = earlier.data.get("submitted") or earlier.data.get("output")
        if submitted == blob_id(path):
            return False
        if not has_intact_output(self.store, earlier):
            return bool(submitted)
        try:  # The same annotation may have been saved in another way, such as with CRLF.
            sides = conllu.read(path), conllu.read(self.store.prediction(earlier))
        except DataError:
            return True
        return conllu.dumps(sides[0]) != conllu.dumps(sides[1])

    def run(self, outputs: dict[str, Submission], treebanks: list[Treebank]) -> Iterator[Result]:
        earlier = self.store.results(outputs.keys(), [treebank.code for treebank in treebanks])
        failures = {result.name: result for result in earlier if result.status != "ok"}
        for treebank in treebanks:
            gold = self.library.files(treebank, "test")[0]
            for system, submission in outputs.items():
                run, paths = self.run_spec(system, treebank), submission.get(treebank.code, [])
                with self.store.hold(run.name):
                    result = self._import(run, paths, failures.get(run.name), gold)
                yield result

    def _import(
        self, run: RunSpec, paths: list[Path], failure: Result | None, gold: DataFile
    ) -> Result:
        if error := ambiguity(run.treebank, paths):
            return record_failure(self.store, run, error)
        data = dict(run.data)
        if paths:
            path, name = paths[0], f"{paths[0].parent.name}/{paths[0].name}"
            data["submitted"] = blob_id(path)
        elif earlier := self.store.result(run):  # It came in another batch.
            if earlier.outdated or earlier.gold_source != run.gold_source:
                return Result.failure(run, "its earlier output is outdated; run `harness rescore`")
            return earlier
        elif failure and has_intact_output(self.store, failure):
            # It failed against another gold file, and a new failure would take its place.
            path = self.store.output(failure.data["output"])
            name = f"{run.system}/{run.treebank}.conllu"
        else:
            return record_failure(self.store, run, "there is no output file")
        output = score_output(run, path, name, gold)
        if self.is_official and gold.verified and (error := official.mismatch(run, output.scores)):
            return Result.failure(run, error)
        return record_output(self.store, Result.of(run, data=data, finished=now()), output)

    def run_spec(self, system: str, treebank: Treebank) -> RunSpec:
        test = self.library.files(treebank, "test")[0]
        return RunSpec(
            system=system,
            task=self.task.name,
            release=treebank.release,
            treebank=treebank.code,
            treebank_id=treebank_id(self.library, treebank),
            input=self.input,
            scoring=self.scoring,
            lenient=self.lenient,
            seed=self.seed,
            quick=is_quick(treebank.release),
            group=treebank.group,
            train_words=treebank.train_words,
            outside_resources=self.outside_resources,
            unverified_data=not test.verified,
            imported=True,
            task_metrics=list(self.task.metrics) if self.task.own else [],
            data={"test": test.sha1},
        )


def _check_options(
    path: str | Path | None, name: str | None, teams: str | Path | None, official_runs: bool
) -> None:
    if [path is not None, teams is not None, official_runs].count(True) != 1:
        raise UsageError("Give either PATH or --official-runs, or else --teams.")
    if path and Path(path).is_file() and conllu.stem(path):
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
