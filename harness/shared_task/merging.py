"""`import-runs WORKDIR`: a co-author's runs are scored again, and join those that are here."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from pathlib import Path

from harness.errors import HarnessError
from harness.evaluation.logs import summed_warnings
from harness.files import digest, has_content
from harness.shared_task.received import copy_of
from harness.workdir.query import Query
from harness.workdir.recording import record_output, score_output, stored_output
from harness.workdir.results import Result
from harness.workdir.versions import conflict, place_of
from harness.workdir.workdir import Workdir
from ud_treebanks.errors import DataError
from ud_treebanks.fetch import DataFile, Library, read_files
from ud_treebanks.files import blob_id
from ud_treebanks.listing import pinned
from ud_treebanks.task_definitions import resolve

log = logging.getLogger(__name__)


def merge(
    folder: Path,
    name: str,
    store: Workdir,
    query: Query,
    sources: Sequence[str | Path],
    overwrite: bool,
    progress: Callable[[Iterator[Result], int], Iterable[Result]],
) -> list[Result]:
    """Give what now stands for each run of `folder` that passes. Messages call the folder `name`.

    The runs that cannot be taken are raised as one error, once all the others are stored.
    """
    if folder.resolve() == store.folder.resolve():
        raise HarnessError(f"{name} is the --workdir itself. Name another to import it into.")
    with copy_of(folder) as (theirs, faults):
        runs = sorted(theirs.select(query), key=attrgetter("treebank"))
        if not (runs or faults):
            raise HarnessError(f"{name} is a work directory, but has no such results.")
        library = Library(store.data, sources, download=False)
        merger = _Merger(store, theirs, name, library, overwrite, faults)
        # So that a plan with their data asks whether their models were learnt wrongly.
        store.upgraded |= any(run.stages and run.is_of_first_release for run in runs)
        store.create()
        with store.in_use(), summed_warnings():
            results = list(progress(merger.run(runs), len(runs)))
    if faults:
        raise HarnessError(
            f"{len(results)} runs of {name} are now here, but these are left out:\n  "
            + "\n  ".join(faults)
        )
    return results


@dataclass(frozen=True)
class _Merger:
    store: Workdir
    theirs: Workdir
    name: str
    library: Library
    overwrite: bool
    faults: list[str] = field(default_factory=list)

    def run(self, runs: list[Result]) -> Iterator[Result]:
        for run in runs:
            try:
                with self.store.hold(run.name):
                    result = self._merge(run)
            except (HarnessError, DataError) as error:
                self.faults.append(f"{_label(run)}: {error}")
            else:
                yield result

    def _merge(self, run: Result) -> Result:
        if any(other.imported != run.imported for other in self.store.results([run.system])):
            raise HarnessError("one of you trained a system of that name, and one imported it")
        here = self.store.results(treebanks=[run.treebank])
        output = stored_output(self.theirs, run)
        if output and not output.is_file():
            raise HarnessError(f"its output is missing from {output.parent.name}/")
        sha1 = blob_id(output) if output else None
        for other in here:
            # `rescore` may have given it another identity since it was imported.
            is_version = (other.name, other.system_id) == (run.name, run.system_id)
            is_same_run = other.identity == run.identity or (is_version and other.merged_from)
            if is_same_run and (other.output_hash, other.gold_source) == (sha1, run.gold_source):
                return other
        here = [other for other in here if not other.outdated]
        earlier = next(filter(partial(_stands_for, run), here), None)
        if earlier and not (self.overwrite and (earlier.merged_from or earlier.status != "ok")):
            log.warning(
                "You both have %s, with different outputs: %s here, and %s in %s. Yours stays.",
                *(_label(run), _outcome(earlier), _outcome(run), self.name),
            )
            return earlier
        return self._record(run, output, [other for other in here if other is not earlier], earlier)

    def _record(
        self, run: Result, path: Path | None, here: list[Result], earlier: Result | None
    ) -> Result:
        new = Result.of(run, merged_from=self.name)
        output = None
        if path:
            here = [other for other in here if place_of(other) == place_of(run)]
            gold = self._gold(run, [other for other in here if other.status == "ok"])
            output = score_output(run, path, f"{path.parent.name}/{path.name}", gold)
            if dict(output.scores or {}) != run.counts:
                if blob_id(path) != run.output_hash:
                    raise HarnessError("its output has been changed or damaged since it was scored")
                log.warning(
                    "The output of %s does not give the scores recorded in %s. The new ones count.",
                    *(_label(run), self.name),
                )
            new = Result.of(new, unverified_data=run.unverified_data or not gold.verified)
        if earlier:
            reason = f"the run from {self.name} stands in its place"
            self.store.add_result(Result.of(earlier, outdated=reason))
        new = Result.of(new, stem=self._free_stem(new))
        if output:
            return record_output(self.store, new, output)
        return self.store.add_result(Result.failure(new, run.error or "", run.key))

    def _gold(self, run: Result, neighbours: list[Result]) -> DataFile:
        """The run's gold file, once it is checked against the data and the results here."""
        sha1 = run.data.get("test", "")
        copies = [store.gold(run) for store in (self.store, self.theirs)] if sha1 else []
        at_hand = self._release_files(run)
        copies += [file.path for file in at_hand]
        if not (path := next((path for path in copies if has_content(path, sha1)), None)):
            raise HarnessError("its file in gold/ is missing or has been changed")
        for other in neighbours:
            if reason := conflict(other, run):
                what = "gold file" if "gold" in reason else "input or training data"
                raise HarnessError(f"its {what} differs from that of your {_label(other)}")
        treebank = None if run.is_own else pinned(run.release).get(run.treebank)
        official = (
            {file.sha1 for file in treebank.files if file.split in _splits(run)}
            if treebank
            else set()
        )
        official |= {file.sha1 for file in at_hand if file.verified}
        known = official | {file.sha1 for file in at_hand}
        if known and not neighbours and run.gold_source not in known:
            raise HarnessError(
                f"its gold file is neither yours nor the one of release {run.release}. If you "
                "mean to use their data, give it as --source"
            )
        gold = DataFile(path, sha1, run.is_own or run.gold_source in official)
        if sha1 == run.gold_source:
            return gold
        # It is made of some sentences of a file, whose hash says nothing of them.
        originals = [
            DataFile(self.store.gold(other), other.data["test"], True) for other in neighbours
        ]
        if not (originals := at_hand or originals):
            return DataFile(path, sha1, run.is_own)
        theirs, ours = _sentences([gold]), _sentences(originals)
        # Of a test set, the results here may themselves have only the start.
        if not (theirs <= ours or (ours <= theirs and run.split == "test" and not at_hand)):
            raise HarnessError("its gold file has sentences that yours has not")
        return gold

    def _release_files(self, run: Result) -> list[DataFile]:
        """The files that its gold may have come from, if they are here without a download."""
        if not run.is_own:
            with suppress(DataError):
                sources = self.library.sources.names
                task = resolve(None if run.task_metrics else run.task, run.release)
                treebank, *_ = task.select([run.treebank], sources, self.store.data, outside=True)
                for split in _splits(run):
                    if files := self.library.files(treebank, split):
                        return files
        return []

    def _free_stem(self, run: Result) -> str:
        """A name for the run's files that nothing here has.

        The usual choice may take the name of a failure, which is the user's own result too.
        """
        stem = run.name
        while self.store.result_file(stem).exists() or self._has_prediction(run, stem):
            stem = f"{run.name}-{digest([run.identity, stem])[:10]}"
        return stem

    def _has_prediction(self, run: Result, stem: str) -> bool:
        return self.store.prediction(Result.of(run, stem=stem)).exists()


def _stands_for(run: Result, other: Result) -> bool:
    """Whether `other`, a result that is here, already takes the place of a co-author's run.

    A run that failed before its system was loaded would count against any version.
    """
    is_unversioned_failure = run.status != "ok" and not run.system_id
    return other.identity == run.identity or (is_unversioned_failure and other.name == run.name)


def _splits(run: Result) -> tuple[str, ...]:
    """Where its gold file comes from: the first of these that the treebank has."""
    return ("test",) if run.split == "test" else ("dev", "train")


def _sentences(files: list[DataFile]) -> set[str]:
    return {digest(list(sentence)) for sentence in read_files(list(dict.fromkeys(files)))}


def _label(run: Result) -> str:
    system = f"{run.system} {run.overrides}".strip()
    return f"{system} on {run.treebank} ({run.input} input, seed {run.seed})"


def _outcome(run: Result) -> str:
    return f"LAS {run.counts['LAS'].f1:.2f}" if "LAS" in run.counts else "a failure"
