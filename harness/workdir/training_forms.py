"""The forms that a stored run was trained on, which say what words were unseen."""

from contextlib import suppress
from functools import lru_cache
from itertools import chain
from pathlib import Path

from harness.errors import DataError, HarnessError
from harness.evaluation.attributes import read_forms
from harness.workdir.origins import located, recall
from harness.workdir.results import Result
from harness.workdir.workdir import Workdir
from ud_treebanks.catalogue import select
from ud_treebanks.fetch import Library
from ud_treebanks.files import blob_id


class UnknownTrainingDataError(HarnessError):
    def __init__(self, run: Result, cause: str) -> None:
        super().__init__(
            f"--by unseen needs the training data of {run.system} on {run.treebank}, but {cause}. "
            "Give its files with --train."
        )


def training_forms(store: Workdir, run: Result) -> frozenset[str]:
    """The forms in a run's training set, without sentences borrowed from other treebanks.

    If its parser was not trained here, they are those of the treebank's training set.
    """
    parser = run.stages.get(run.parser or "")
    if run.split == "cross-validation" or (parser and run.is_held_out and not run.parent):
        raise UnknownTrainingDataError(run, "each of its folds had other data")
    if parser and parser.treebank and not parser.data:
        raise UnknownTrainingDataError(run, "it is a finished model, which comes without its data")
    code = (parser and parser.treebank) or run.treebank
    files: dict[str, Path] = {}
    for each in run.train_on or [code]:
        files |= _training_files(store, run, each)
    if parser and (hashes := set(parser.data.get("train", []))):
        # Samples and cleaned copies are in parts/.
        parts = ((blob_id(path), path) for path in (store.data / "parts").glob("*.conllu"))
        found = {}
        for sha1, path in chain(files.items(), parts):
            if sha1 in hashes:
                found[sha1] = path
            if len(found) == len(hashes):
                return _read(tuple(found.items()))
        raise UnknownTrainingDataError(run, f"the files of {code} have moved or changed since")
    if not files:
        hint = "`harness download` fetches it, if there is one"
        raise UnknownTrainingDataError(run, f"no training set of {code} is at hand ({hint})")
    return _read(tuple(files.items()))


def _training_files(store: Workdir, run: Result, code: str) -> dict[str, Path]:
    """A treebank's, by their blob ids, if they are in the work directory or where they were."""
    origin = recall(store, run.task)
    own = origin.runs.get(run.identity, {}).get(code) or origin.paths.get(code)
    if code == run.treebank and not run.is_own:
        own = None  # A folder of the user's may have the code of a release's treebank.
    elif code == run.treebank and not own:
        return {}
    sources = [located(store, path) for path in origin.sources.get(run.treebank, [])]
    sources = [path for path in sources if path.exists()]
    with suppress(DataError, OSError):
        name = str(located(store, own)) if own else code
        treebank = select(run.release, [name], sources, store.data)[0]
        files = Library(store.data, sources, download=False).files(treebank, "train")
        return {file.sha1: file.path for file in files}
    return {}


@lru_cache(maxsize=1)
def _read(files: tuple[tuple[str, Path], ...]) -> frozenset[str]:
    """Runs come treebank by treebank. The blob ids keep a changed file from being remembered."""
    return read_forms([path for _, path in files])
