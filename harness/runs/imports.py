"""Outputs that were made elsewhere, scored and stored as a trained system's are."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from conllu import TokenList

from harness.errors import HarnessError
from harness.runs.recording import record_prediction
from harness.runs.results import Result, is_quick
from harness.runs.run import Input
from harness.runs.workdir import Workdir
from harness.scoring import score
from harness.scoring.counts import Scoring
from ud_treebanks import conllu
from ud_treebanks.catalogue import Treebank
from ud_treebanks.errors import DataError
from ud_treebanks.fetch import DataFile, Library
from ud_treebanks.files import remove

log = logging.getLogger(__name__)

#: System -> treebank code -> the file with its output.
Outputs = dict[str, dict[str, Path]]


def is_official(paths: Iterable[Path]) -> bool:
    """Whether these are the files of the 2018 test runs, which come with the task's inputs."""
    return any(path.match("*-blind-input/*-udpipe.conllu") for path in paths)


def by_code(paths: Iterable[Path]) -> dict[str, Path]:
    """One system's `<code>.conllu` files."""
    found: dict[str, Path] = {}
    for path in paths:
        if found.setdefault(path.stem, path) != path:
            raise HarnessError(
                f"{found[path.stem]} and {path} are both outputs for {path.stem}. "
                "Import one folder at a time, each with its own --name or --seed."
            )
    return found


def by_team(paths: Iterable[Path], teams: Collection[str]) -> Outputs:
    """The files of the 2018 test runs, under the names that `teams` has in the official tables."""
    names = {_letters(team): team for team in teams}
    names[_letters("conll18-baseline")] = "BASELINE UDPipe 1.2"
    folders = defaultdict(list)
    for path in paths:
        folders[path.parent.name].append(path)
    outputs = {}
    for folder, own in folders.items():
        if team := names.get(_letters(folder.removesuffix("-18"))):
            outputs[team] = by_code(own)
        elif not folder[0].isdigit():  # The numbered folders hold the inputs and the gold files.
            log.warning("%s is left out: it is not the folder of a 2018 team.", folder)
    return outputs


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


@dataclass(frozen=True)
class Importer:
    """The conditions under which the user says that the outputs were made."""

    store: Workdir
    library: Library
    input: Input
    scoring: Scoring
    seed: int = 1
    outside_resources: bool = False

    def run(self, outputs: Outputs, treebanks: Sequence[Treebank]) -> Iterator[Result]:
        """Store a result for each system and treebank. A missing or invalid output fails."""
        # Whatever is not an output's fault must stop the import before it stores anything.
        tests = {treebank: self.library.files(treebank, "test")[0] for treebank in treebanks}
        for stored in self.store.results():
            if stored.system in outputs and not stored.imported:
                raise HarnessError(
                    f"{stored.system} has a result on {stored.treebank} that was trained here. The "
                    "import would replace it or be averaged with it. Choose another --name."
                )
        self.store.create()
        for treebank, test in tests.items():
            gold = conllu.read(test.path)
            score(gold, gold, self.scoring, (str(test.path),) * 2)
            for system, paths in outputs.items():
                draft = self._draft(system, treebank, test)
                with self.store.hold(draft.name):
                    result = self._import(draft, paths.get(treebank.code), gold, test)
                yield result

    def _draft(self, system: str, treebank: Treebank, test: DataFile) -> Result:
        return Result(
            system=system,
            release=treebank.release,
            treebank=treebank.code,
            input=self.input,
            scoring=self.scoring,
            seed=self.seed,
            quick=is_quick(treebank.release),
            group=treebank.group,
            train_words=treebank.train_words,
            outside_resources=self.outside_resources,
            unverified_data=not test.verified,
            imported=True,
            data={"test": test.sha1},
        )

    def _import(
        self, draft: Result, path: Path | None, gold: list[TokenList], test: DataFile
    ) -> Result:
        if path is None:
            return self.store.result(draft) or self._fail(draft, "there is no output file")
        name = f"{path.parent.name}/{path.name}"
        try:
            sentences = conllu.read(path, name)
            # Scoring here makes an error point into the user's file, and not into our copy.
            score(gold, sentences, self.scoring, (test.path.name, name))
        except (HarnessError, DataError) as error:
            return self._fail(draft, str(error))
        return record_prediction(self.store, draft, sentences, test)

    def _fail(self, draft: Result, error: str) -> Result:
        result = draft.failed(error)
        self.store.add_result(result)
        remove(self.store.prediction(result))
        return result
