"""Reading someone else's work directory, which is never written to, and is not trusted."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.errors import HarnessError
from harness.workdir.models import FORMAT
from harness.workdir.results import Result
from harness.workdir.workdir import Workdir
from ud_treebanks.files import remove
from ud_treebanks.sources import Sources

#: All that is read. Models are not, since loading one can run code.
FOLDERS = ("results", "predictions", "gold", "outputs")


@contextmanager
def work_directory(path: Path, unpack_in: Path) -> Iterator[Path | None]:
    """The work directory that a folder or an archive is, or None if it is something else."""
    if path.is_dir():
        yield path if _is_work_directory(path) else None
        return
    unpacked = Sources(unpack_in, [path])
    top = unpacked.local(unpacked.names[0])
    folders = (results.parent for results in top.rglob("results"))
    found = [folder for folder in folders if _is_work_directory(folder)]
    try:
        if len(found) > 1:
            raise HarnessError(f"{path} holds several work directories. Unpack it, and name one.")
        yield found[0] if found else None
    finally:
        if found:  # Nothing reads it again, and it may hold gigabytes of models.
            remove(top)


def _is_work_directory(folder: Path) -> bool:
    return (folder / "format.json").is_file() or any(folder.glob("results/[!.]*--*--*.json"))


@contextmanager
def copy_of(folder: Path) -> Iterator[tuple[Workdir, list[str]]]:
    """A copy in today's format, and what is wrong with each result that it leaves out."""
    with TemporaryDirectory() as temporary:
        faults = []
        for path in _plain_files(folder):
            if path.parent.name == "results" and (fault := _fault(path)):
                faults.append(f"results/{path.name}: {fault}")
                continue
            target = Path(temporary, path.relative_to(folder))
            target.parent.mkdir(exist_ok=True)
            shutil.copyfile(path, target)
        yield Workdir(temporary), faults


def _plain_files(folder: Path) -> Iterator[Path]:
    """The files to copy from another work directory.

    A link could lead to any file of the user's, so one counts as missing, or as damaged.
    """
    for name in FOLDERS:
        if not (folder / name).is_symlink():
            for path in sorted(folder.glob(f"{name}/[!.]*")):
                if name == "results":
                    if path.suffix == ".json":
                        yield path
                elif path.is_file() and not path.is_symlink():
                    yield path


def _fault(path: Path) -> str | None:
    if path.is_symlink() or not path.is_file():
        return "it is a link, or no plain file"
    try:
        record = dict(json.loads(path.read_bytes()))
        if record.get("format", 0) > FORMAT:
            return "it is of a later release; upgrade ud-harness"
        result = Result.model_validate(record)
    except (ValueError, TypeError, RecursionError):
        return "it is damaged"
    return "it has a path in place of a name or a hash" if _has_path(result) else None


def _has_path(result: Result) -> bool:
    """Whether a result has a path where a name or a hash belongs.

    Other commands make paths of hashes and keys, and take a name that is a path for one.
    """
    models = result.stages.values()
    hashes = [*result.data.values(), *(model.key for model in models)]
    names = [result.task, result.release, result.treebank, result.parent, *result.train_on]
    names += [result.model_treebank or "", *result.sources, *result.training_files]
    names += [code for model in models for code in (model.treebank or "", *model.sources)]
    if result.system_id or not result.imported:
        names.append(result.system)
    return not all(re.fullmatch(r"[0-9a-f]+(\.[\w-]+)?", text) for text in hashes) or any(
        re.search(r"[/\\\0]|^~|^\.\.?$|\.toml$", name) for name in names
    )
