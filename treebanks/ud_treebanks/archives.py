"""Unpacking tar and zip archives, within their target and within limits."""

import gzip
import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import IO

from ud_treebanks.errors import DataError

SUFFIXES = (".tar", ".tgz", ".tar.gz", ".txz", ".tar.xz", ".tar.bz2", ".zip")
MAX_UNPACKED_BYTES = 20_000_000_000
MAX_MEMBERS = 100_000

_DAMAGE = (
    EOFError,
    gzip.BadGzipFile,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    RuntimeError,  # An encrypted zip, or one compressed in a way that Python lacks.
)
# A member's name, its size and, for a regular file, a way to open it.
_Member = tuple[str, int, Callable[[], IO[bytes] | None] | None]


def stem(path: Path | str) -> str | None:
    """An archive's name less its ending. None if it is not named as an archive."""
    name = Path(path).name
    return next((name[: -len(end)] for end in SUFFIXES if name.lower().endswith(end)), None)


def unpack(archive: Path, target: Path, name: str) -> None:
    """Write an archive's regular files under `target`, leaving out links. Errors say `name`."""
    from rich.console import Console
    from rich.text import Text

    target.mkdir(parents=True)
    try:
        with Console(stderr=True).status(Text(f"Unpacking {name}")):
            _extract(archive, target, name)
    except _DAMAGE as error:
        cause = str(error).splitlines()[0].rstrip(":")
        raise DataError(f"{name} is not a whole tar or zip archive ({cause})") from None


def is_whole(archive: Path) -> bool:
    """Whether an archive can be read to its end."""
    try:
        return sum(1 for _ in islice(_members(archive), MAX_MEMBERS)) > 0
    except _DAMAGE:
        return False


def _extract(archive: Path, target: Path, name: str) -> None:
    total = 0
    for count, (member, size, open_member) in enumerate(_members(archive), 1):
        total += size
        if total > MAX_UNPACKED_BYTES or count > MAX_MEMBERS:
            raise DataError(
                f"{name} unpacks to more than the limit of {MAX_UNPACKED_BYTES / 1e9:g} GB or "
                f"{MAX_MEMBERS:,} files; unpack what you need, and give that folder instead"
            )
        relative = PureWindowsPath(member)  # It knows both slashes, and drives.
        # On Windows, joining a part such as "C:x" starts the path afresh.
        if any(part == ".." or PureWindowsPath(part).anchor for part in relative.parts):
            raise DataError(f"{name} is refused: {member!r} would land outside its folder")
        if open_member and (content := open_member()):
            path = target.joinpath(*relative.parts)
            path.parent.mkdir(parents=True, exist_ok=True)
            with content, path.open("wb") as file:
                shutil.copyfileobj(content, file)


def _members(archive: Path) -> Iterator[_Member]:
    if not tarfile.is_tarfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                opener = None if entry.is_dir() else partial(zipped.open, entry)
                yield entry.filename, entry.file_size, opener
        return
    with tarfile.open(archive) as tar:
        for info in tar:
            yield info.name, info.size, partial(tar.extractfile, info) if info.isfile() else None
        # The checksum comes after the last member, and is only compared when reading gets there.
        tar.fileobj.read(1 << 20)
