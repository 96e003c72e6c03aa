"""The data of stored results as it is now, and whether their outputs can be scored against it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from harness.errors import HarnessError
from harness.files import digest, has_content
from harness.recipes.system import SUPPLIED
from harness.workdir.identity import TRAINING_SPLITS, splits_read, treebank_id
from harness.workdir.origins import located, recall, remember
from harness.workdir.query import Query
from harness.workdir.results import Result
from harness.workdir.workdir import Workdir
from ud_treebanks import conllu
from ud_treebanks.errors import DataError
from ud_treebanks.fetch import DataFile, Library, read_files
from ud_treebanks.folds import sample
from ud_treebanks.sentences import blank
from ud_treebanks.task_definitions import Task, resolve
from ud_treebanks.text import as_running_text, raw_text
from ud_treebanks.treebank import Treebank


class Outdated(HarnessError):
    """A result's score no longer holds, and scoring its output again cannot give one that does."""


class InvalidData(HarnessError):
    """A result's data has changed so that nothing can be scored against it."""


class DataNotFound(HarnessError):
    """Some of a result's data cannot be found, so it is not known whether that has changed."""


class CurrentData:
    """The files that the results of one task on one treebank depend on."""

    def __init__(
        self,
        store: Workdir,
        run: Result,
        task: Task | None,
        patterns: Sequence[str],
        sources: Sequence[str | Path],
    ) -> None:
        self.store, self.origin = store, recall(store, run.task)
        self.task = task or self._recalled_task(run)
        recalled = [located(store, path) for path in self.origin.sources.get(run.treebank, [])]
        self.sources = list(sources) or [path for path in recalled if path.exists()]
        self._sources_given = bool(sources)
        self.library = Library(store.data, self.sources, download=False)
        self._given = [
            pattern
            for pattern in patterns
            if Path(pattern).expanduser().exists()
            if Query(treebanks=[pattern], split="all", outdated=True).admits(run)
        ]
        self._select = cache(self._selected)
        self._shown = cache(_shown)
        members = self._select("all") if self.task.own else []
        self._members = {member.code: member for member in members}

    def treebank(self, run: Result, code: str) -> Treebank | None:
        """A treebank that a run read. None if it is a release's whose files are not at hand."""
        members = self._members
        run_paths = self.origin.runs.get(run.identity, {})
        recalled = [paths[code] for paths in (run_paths, self.origin.paths) if code in paths]
        places = [str(located(self.store, path)) for path in recalled]
        if code == run.treebank:  # The run's own folder comes first, as another may share its name.
            places.insert(int(code in run_paths), self._given[0] if self._given else "")
        present = [place for place in places if place and Path(place).expanduser().exists()]
        if code in members and members[code].path:
            return members[code]
        if present:
            return self._select(present[0])[0]
        is_own = run.is_own if code == run.treebank else bool(code == run.parent and run.parent_id)
        if not (is_own or recalled):
            with suppress(DataError):
                found = members.get(code) or self._select(code)[0]
                return self._at_hand(found, "dev" if run.split == "dev" else "test")
            if run.unverified_data and not self._sources_given:  # Its --source is gone.
                return None
        if run.merged_from:  # Only its gold file came with it.
            return None
        raise DataNotFound(
            f"the files of {code} are not found. Give them as --treebank or --source, or repeat "
            "the command that made the result."
        )

    def updated(self, old: Result) -> tuple[Result, DataFile | None]:
        """The result with all that its data now says of it, and the gold file to score against."""
        treebank = self.treebank(old, old.treebank)
        self._check_training_data(old, treebank)
        gold = self._gold(old, treebank)
        changes: dict[str, object] = {"outdated": ""}
        if gold and old.data["test"] != gold.sha1:
            changes["data"] = old.data | {"test": gold.sha1}
            changes["unverified_data"] = old.unverified_data or not gold.verified
        if gold and old.limit and (whole := self._whole_file(old, treebank)):
            changes["data"] = old.data | {"test": gold.sha1, "source": whole.sha1}
        if treebank and (old.treebank_id or old.imported):
            changes["treebank_id"] = self._treebank_id(old, treebank)
        if treebank and self.task.own:
            changes["group"] = treebank.group
        if self.task.own:
            changes["task_metrics"] = list(self.task.metrics)
        return Result.of(old, **changes), gold

    def has_same_input(self, old: Result, gold: DataFile) -> bool:
        """Whether a system would be given now what it was given then."""
        if old.data["test"] == gold.sha1 or old.input.startswith("official"):
            return True
        copy = self.store.gold(old)
        if not has_content(copy, old.data["test"]):
            raise Outdated(f"{copy} is missing or damaged")
        return self._shown(copy, old.input) == self._shown(gold.path, old.input)

    def remember(self, pairs: Iterable[tuple[Result, Result]]) -> None:
        """Record where the data is, under the identity that each result now has."""
        treebanks: list[Treebank] = []
        runs = {}
        for old, new in pairs:
            codes = {old.treebank, *self.origin.runs.get(old.identity, {})}
            runs[new.identity] = [found for code in codes if (found := self.treebank(old, code))]
            treebanks += [found for found in runs[new.identity] if found.code == old.treebank]
        remember(self.store, self.task, treebanks, self.sources, runs)

    def _recalled_task(self, run: Result) -> Task:
        if not run.task_metrics:
            return resolve(run.task)
        file = self.origin.task_file
        if not file or not (path := located(self.store, file)).is_file():
            raise HarnessError(f"the file of the task {run.task} is not known. Give it as --task.")
        if (task := resolve(path)).name != run.task:
            raise HarnessError(f"{task.own} is no longer the task {run.task}. Give that as --task.")
        return task

    def _selected(self, pattern: str) -> list[Treebank]:
        return self.task.select([pattern], self.sources, self.store.data, outside=pattern != "all")

    def _at_hand(self, treebank: Treebank, split: str) -> Treebank | None:
        try:
            self.library.files(treebank, split)
        except DataError:
            return None
        return self.library.describe(treebank)

    def _hashes(self, treebank: Treebank, *splits: str) -> list[str]:
        return [file.sha1 for split in splits for file in self.library.files(treebank, split)]

    def _treebank_id(self, run: Result, treebank: Treebank) -> str:
        return treebank_id(self.library, treebank, splits_read(run.split))

    def _whole_file(self, old: Result, treebank: Treebank | None) -> DataFile | None:
        """The test or dev file that a run was scored on, unless it was scored on folds."""
        if not treebank or old.split == "cross-validation":
            return None
        if old.split == "dev" and not (
            treebank.has_dev and (old.limit or "source" not in old.data)
        ):
            return None
        return self.library.files(treebank, old.split)[0]

    def _gold(self, old: Result, treebank: Treebank | None) -> DataFile | None:
        """The file to score against. None for a run that failed before it had one."""
        if "test" not in old.data:
            return None
        if whole := self._whole_file(old, treebank):
            if not old.limit:
                return whole
            first = read_files([whole])[: old.limit]
            return self.library.derived(old.treebank, first, whole.verified)
        if treebank:
            has_dev = old.split == "dev" and treebank.has_dev
            split = "test" if old.split != "dev" else "dev" if has_dev else "train"
            files = self.library.files(treebank, split)
            # Its sentences were held out by folds, and the other folds' models trained on them.
            if old.gold_source not in [file.sha1 for file in files]:
                raise Outdated("the sentences of its folds have changed")
            if files[0].sha1 == old.data["test"]:
                return files[0]
        copy = self.store.gold(old)
        if not has_content(copy, old.data["test"]):
            raise Outdated(f"{copy} is missing or damaged")
        return DataFile(copy, old.data["test"], not old.unverified_data)

    def _check_training_data(self, old: Result, treebank: Treebank | None) -> None:
        if treebank and old.treebank_id and self._depends_on_training_files(old):
            hashes = [self._hashes(treebank, split) for split in TRAINING_SPLITS]
            then = digest(hashes if old.split == "dev" else [*hashes, [old.gold_source]])
            if old.treebank_id not in (then, self._treebank_id(old, treebank)):
                raise Outdated("its training or dev file has changed")
        has_own_parent = old.parent_id and len(old.train_on) == 1
        parent = self.treebank(old, old.parent) if has_own_parent else None
        if parent and old.parent_id != treebank_id(self.library, parent, TRAINING_SPLITS):
            raise Outdated(f"the training data of its parent {old.parent} has changed")
        for code, recorded in old.training_files.items():
            source = self._changeable(old, code)
            if source and {*recorded} != {*self._hashes(source, *TRAINING_SPLITS)}:
                raise Outdated(f"the training or dev file of {code} has changed")
        if old.train_limit and not (old.training_files or old.is_own or old.parent_id):
            self._check_sample(old)
        for record in old.stages.values():
            borrowed = {entry.partition(":")[0] for entry in record.data.get("borrowed", [])}
            for code in record.sources:
                source = self._changeable(old, code)
                if source and not (
                    source.has_train and borrowed >= {*self._hashes(source, "train")}
                ):
                    raise Outdated(f"the sentences that it borrowed from {code} have changed")

    def _check_sample(self, old: Result) -> None:
        """Formats 1 and 2 recorded only the sample that a run drew, so it is drawn again."""
        assert old.train_limit
        if not (source := self._changeable(old, old.model_treebank or old.treebank)):
            return
        sentences = read_files(self.library.files(source, "train"))
        drawn = self.library.derived(
            source.code, sample(sentences, old.train_limit, old.seed), False
        )
        current = {drawn.sha1, *self._hashes(source, *TRAINING_SPLITS)}
        for record in old.stages.values():
            if not current.issuperset([*record.data.get("train", []), *record.data.get("dev", [])]):
                raise Outdated(f"the training or dev file of {source.code} has changed")

    def _depends_on_training_files(self, old: Result) -> bool:
        """Whether its treebank's training and dev files shaped it. A task's teams stay scored."""
        if old.imported:
            return not self.task.own
        if old.split == "dev" and "source" in old.data:
            return True
        return not old.parent and (old.status != "ok" or bool(old.model_treebank))

    def _changeable(self, run: Result, code: str) -> Treebank | None:
        """A treebank that a run trained on, unless its files were verified as a release's."""
        treebank = self.treebank(run, code)
        if treebank and not treebank.path:
            return self._at_hand(treebank, "train") if run.unverified_data else None
        return treebank


def _shown(gold: Path, input: str) -> str:
    """A digest of all that a system is given of a gold file."""
    sentences, supplied = conllu.read(gold), SUPPLIED[input]
    if "text" in supplied:
        return digest([raw_text(sentences), raw_text(as_running_text(sentences))])
    return digest([list(blank(sentence, supplied)) for sentence in sentences])
