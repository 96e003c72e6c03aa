"""What the data files say of each release, and of the task that it stands for."""

import csv
import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ud_treebanks.errors import DataError

_DATA = Path(__file__).parent / "data"
_TASKS = tomllib.loads((_DATA / "tasks.toml").read_text(encoding="utf-8"))

DEFAULT_RELEASE: str = _TASKS["default"]


@dataclass(frozen=True)
class Release:
    """Facts that are unknown, as all are for a release after the last one listed, are empty."""

    task: str
    published: str
    panel: tuple[str, ...]
    #: LINDAT's handle and file name for the whole release, and that file's SHA-256.
    archive: str
    sha256: str
    #: Likewise, for the inputs and outputs of its shared task.
    official_runs: str


@cache
def facts(release: str) -> Release:
    task = _TASKS["releases"].get(release, {})
    row = next((row for row in table("releases.tsv") if row["release"] == release), {})
    return Release(
        task=task.get("name", f"ud{release}"),
        published=task.get("published", "later-systems" if release.startswith("2.") else ""),
        panel=tuple(task.get("panel", ())),
        archive=row.get("archive", ""),
        sha256=row.get("sha256", ""),
        official_runs=task.get("official_runs", ""),
    )


def built_in() -> list[str]:
    """The releases that need no `--source`."""
    return [*(row["release"] for row in table("releases.tsv")), "demo"]


def check_release(release: str) -> None:
    if release != "demo" and not re.fullmatch(r"[0-9]+\.[0-9]+", release):
        raise DataError(
            f"unknown release {release!r}; choose {', '.join(built_in())}, or another release's "
            "number with --source"
        )


@cache
def table(name: str) -> list[dict[str, str]]:
    """The rows of one of the package's data files."""
    text = (_DATA / name).read_text(encoding="utf-8")
    return list(csv.DictReader(text.splitlines(), delimiter="\t"))
