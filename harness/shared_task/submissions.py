"""Finding the outputs in what participants hand in."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from harness.errors import HarnessError
from ud_treebanks import archives, conllu
from ud_treebanks.errors import DataError
from ud_treebanks.sources import Sources

log = logging.getLogger(__name__)

#: One system's files, by the code that each is named after. More than one is a fault.
Submission = dict[str, list[Path]]


def by_code(paths: Iterable[Path]) -> Submission:
    found = defaultdict(list)
    for path in paths:
        found[conllu.stem(path) or path.stem].append(path)
    return dict(found)


def ambiguity(code: str, paths: list[Path]) -> str | None:
    return f"{paths[0]} and {paths[1]} are both outputs for {code}." if paths[1:] else None


def read_submission(path: Path, unpack_in: Path) -> Submission:
    """The outputs in a folder or archive. One that is empty or cannot be unpacked has none."""
    try:
        return by_code(Sources(unpack_in, [path]).files)
    except DataError as error:
        log.warning("%s", str(error).removeprefix("--source "))
        return {}


def system_name(path: Path) -> str:
    return (path.name if path.is_dir() else archives.stem(path) or path.stem).strip()


def read_teams(folder: Path, unpack_in: Path) -> dict[str, Submission]:
    """Every subfolder or archive in a folder, as a team of that name."""
    teams: dict[str, Submission] = {}
    for path in sorted(folder.glob("[!.]*")):
        if path.name == "__MACOSX":
            continue
        if not (path.is_dir() or path.name.lower().endswith(archives.SUFFIXES)):
            log.warning("%s is left out: it is in no team's folder.", path)
        elif system_name(path) in teams:
            raise HarnessError(f"{folder} has two submissions of {system_name(path)}. Keep one.")
        else:
            teams[system_name(path)] = read_submission(path, unpack_in)
    if not teams:
        raise HarnessError(
            f"--teams {folder} has no subfolder. Give each team one, named after it."
        )
    return teams
