"""`task export`: what participants get, with no gold test annotation."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Annotated, Self

from conllu import TokenList
from pydantic import AfterValidator, BaseModel, ValidationError

from harness import files
from harness.errors import HarnessError
from harness.evaluation.counts import asks_enhanced
from harness.overwriting import check_overwrite, holds
from harness.recipes.system import SUPPLIED
from harness.training.experiment import conditions
from harness.workdir.recording import read_gold
from harness.workdir.workdir import Workdir
from ud_treebanks import conllu
from ud_treebanks.conditions import Input, Scoring
from ud_treebanks.copies import copy_key
from ud_treebanks.fetch import Library, read_files
from ud_treebanks.sentences import blank, words
from ud_treebanks.task_definitions import resolve
from ud_treebanks.text import as_running_text, check_has_text, raw_text
from ud_treebanks.treebank import Treebank

log = logging.getLogger(__name__)

METADATA = "metadata.json"


def _inside(path: str) -> str:
    relative = PureWindowsPath(path)  # It knows both slashes, and drives.
    if relative.anchor or ".." in relative.parts:
        raise ValueError("the path leaves the export")
    return path


_File = Annotated[str, AfterValidator(_inside)]


class ExportedTreebank(BaseModel):
    """A treebank in an export. Nothing here may hint at the test set's sentences or words."""

    code: str
    language: str
    group: str
    licence: str
    input: _File
    #: The name that a participant's output must have.
    output: str
    train: _File | None = None
    dev: _File | None = None


class Export(BaseModel):
    """The content of an export's metadata.json."""

    task: str
    release: str
    input: Input
    scoring: Scoring
    metrics: list[str]
    treebanks: list[ExportedTreebank] = []

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls.model_validate_json((folder / METADATA).read_bytes())
        except (FileNotFoundError, ValidationError):
            raise HarnessError(
                f"{folder} is not a task's export: it has no {METADATA} from `harness task export`."
            ) from None

    @property
    def paths(self) -> list[str]:
        return [
            path
            for entry in self.treebanks
            for path in (entry.input, entry.train, entry.dev)
            if path
        ]


def export_task(
    task: str | Path,
    output: str | Path,
    *,
    overwrite: bool = False,
    sources: Sequence[str | Path] = (),
    workdir: str | Path,
) -> Export:
    """Write a task's training and dev files, its blind test inputs and its metadata to a folder."""
    folder, chosen, store = Path(output).expanduser(), resolve(task), Workdir(workdir)
    library = Library(store.data, sources)
    # Any other folder may hold gold files, which would be handed out with the export.
    if any(folder.glob("[!.]*")) and not (folder / METADATA).exists():
        raise HarnessError(f"{folder} is not empty. Export to a new folder.")
    earlier = Export.read(folder).paths if (folder / METADATA).exists() else []

    input, scoring = conditions(chosen, None, None)
    export = Export(
        task=chosen.name,
        release=chosen.release,
        input=input,
        scoring=scoring,
        metrics=list(chosen.metrics),
    )
    treebanks = [library.describe(treebank) for treebank in chosen.select((), sources, store.data)]
    export.treebanks = [_entry(treebank, input) for treebank in treebanks]
    contents = {METADATA: export.model_dump_json(indent=2) + "\n"}
    # For each treebank, the copy key and the number of words of each test sentence.
    tests: dict[str, list[tuple[str, int]]] = {}
    for treebank, entry in zip(treebanks, export.treebanks, strict=True):
        test_file = library.files(treebank, "test")[0]
        read_gold(test_file, scoring, asks_enhanced(chosen.metrics))
        gold = conllu.read(test_file.path)
        tests[treebank.code] = [(copy_key(sentence), len(words(sentence))) for sentence in gold]
        contents[entry.input] = _blind(library, treebank, gold, input)

    test_keys = {key for test in tests.values() for key, _ in test}
    copied_in: dict[str, str] = {}
    for treebank, entry in zip(treebanks, export.treebanks, strict=True):
        for split, path in (("train", entry.train), ("dev", entry.dev)):
            if path:
                sentences = read_files(library.files(treebank, split))
                keys = [copy_key(sentence) for sentence in sentences]
                copied_in |= dict.fromkeys(test_keys.intersection(keys), path)
                if chosen.own:  # A built-in task is exported as UD split and published it.
                    pairs = zip(sentences, keys, strict=True)
                    sentences = [sentence for sentence, key in pairs if key not in test_keys]
                contents[path] = conllu.dumps(sentences)
    for code, test in tests.items():
        _report_copies(code, test, copied_in, left_out=bool(chosen.own))
    _write(folder, contents, earlier, overwrite)
    return export


def _write(folder: Path, contents: Mapping[str, str], earlier: list[str], overwrite: bool) -> None:
    """Write the files, and delete those of an earlier export that this one lacks."""
    obsolete = [folder / path for path in earlier if path not in contents]
    changed = {
        folder / path: text
        for path, text in contents.items()
        if not holds(folder / path, text.encode())
    }
    check_overwrite([*changed, *obsolete], overwrite)
    for path in obsolete:
        path.unlink(missing_ok=True)
    for path, text in changed.items():
        files.write_text(path, text)


def _entry(treebank: Treebank, input: Input) -> ExportedTreebank:
    code = treebank.code
    return ExportedTreebank(
        code=code,
        language=treebank.language,
        group=treebank.group,
        licence=treebank.licence,
        input=f"input/{code}.{'txt' if input == 'raw' else 'conllu'}",
        output=f"{code}.conllu",
        train=f"train/{code}-ud-train.conllu" if treebank.has_train else None,
        dev=f"dev/{code}-ud-dev.conllu" if treebank.has_dev else None,
    )


def _blind(library: Library, treebank: Treebank, gold: list[TokenList], input: Input) -> str:
    """Just what a system that is trained here is given."""
    if input != "raw":
        given = read_files([library.official_input(treebank)]) if "official" in input else gold
        return conllu.dumps(blank(sentence, SUPPLIED[input]) for sentence in given)
    if not treebank.path:
        return raw_text(gold)
    check_has_text(gold, f"The test set of {treebank.code}")
    return raw_text(as_running_text(gold))


def _report_copies(
    code: str, test: list[tuple[str, int]], copied_in: Mapping[str, str], left_out: bool
) -> None:
    """Say how many test sentences are in training or dev files. If most are, it is a mistake."""
    repeated = [(key, size) for key, size in test if key in copied_in]
    if not repeated:
        return
    message = (
        f"{len(repeated)} of the {len(test)} test sentences of {code} are also, annotated, in "
        + " and ".join(sorted({copied_in[key] for key, _ in repeated}))
    )
    if not left_out:
        log.warning("%s, as in the release.", message)
    elif 2 * sum(size for _, size in repeated) > sum(size for _, size in test):
        raise HarnessError(f"{message}. Nothing was exported: remove them on one side.")
    else:
        log.warning("%s. Those copies are left out of the export.", message)
