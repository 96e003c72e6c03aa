"""The files that a command names, and where the parse of each is written."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path

from harness.errors import HarnessError
from harness.overwriting import WouldOverwrite
from ud_treebanks import archives, conllu

log = logging.getLogger(__name__)

STANDARD_INPUT = Path("-")


def documents(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """These files, with the text and CoNLL-U files of any folder in its place."""
    found = []
    for path in (Path(name).expanduser() for name in paths):
        if path == STANDARD_INPUT or not path.is_dir():
            if path != STANDARD_INPUT and not path.exists():
                raise HarnessError(f"There is no file or folder {path}.")
            if archives.stem(path):
                raise HarnessError(f"{path} is an archive. Unpack it, and name its files.")
            found.append(path)
            continue
        entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith("."))
        if not (usable := [entry for entry in entries if _is_document(entry)]):
            raise HarnessError(f"{path} has no .txt or .conllu file. Name other files one by one.")
        if others := sorted(entry.name for entry in {*entries} - {*usable}):
            shown = ", ".join(others[:5]) + (", ..." if others[5:] else "")
            log.warning("Only the .txt and .conllu files of %s are parsed, not %s.", path, shown)
        found += usable
    return found


def outputs(inputs: list[Path], folder: Path, overwrite: bool) -> list[Path]:
    """A file in `folder` for each input. None takes the place of another."""
    if STANDARD_INPUT in inputs:
        raise HarnessError("-o names each output after its input. Name files, or leave -o out.")
    if folder.exists() and not folder.is_dir():
        raise HarnessError(f"-o takes a folder, and {folder} is a file.")
    sources = {path.resolve() for path in inputs}
    taken: dict[str, Path] = {}
    written = []
    for path in inputs:
        output = folder / f"{conllu.stem(path) or Path(_unzipped(path)).stem}.conllu"
        if other := taken.get(output.name.casefold()):
            raise HarnessError(f"{other} and {path} would both be written to {output}.")
        if output.is_dir():
            raise HarnessError(f"The parse of {path} would replace {output}. Choose another -o.")
        if output.resolve() in sources and not overwrite:
            raise WouldOverwrite(
                f"The parse of {path} would replace the input {output}. "
                "Choose another -o, or add --overwrite."
            )
        taken[output.name.casefold()] = path
        written.append(output)
    return written


def _is_document(path: Path) -> bool:
    return path.is_file() and bool(conllu.stem(path) or _unzipped(path).lower().endswith(".txt"))


def _unzipped(path: Path) -> str:
    return path.stem if path.suffix.lower() == ".gz" else path.name
