"""Storing outputs that were made elsewhere as results."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from harness.errors import HarnessError
from harness.evaluation.counts import asks_enhanced
from harness.shared_task import official
from harness.shared_task.submissions import Submission, ambiguity
from harness.workdir.identity import treebank_id
from harness.workdir.origins import located, recall
from harness.workdir.recording import (
    has_intact_output,
    read_gold,
    record_failure,
    record_output,
    score_output,
)
from harness.workdir.results import Result, is_quick, now
from harness.workdir.run import RunSpec
from harness.workdir.workdir import Workdir
from ud_treebanks import conllu
from ud_treebanks.conditions import Input, Scoring
from ud_treebanks.errors import DataError
from ud_treebanks.fetch import DataFile, Library
from ud_treebanks.files import blob_id
from ud_treebanks.task_definitions import Task
from ud_treebanks.treebank import Treebank


@dataclass(frozen=True)
class Importer:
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
