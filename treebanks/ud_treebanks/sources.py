"""The places that users take data from: folders, archives, and the URLs of archives or mirrors."""

import hashlib
import os
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from ud_treebanks import archives, discovery
from ud_treebanks.errors import DataError
from ud_treebanks.files import atomic_write, blob_id, lock
from ud_treebanks.releases import built_in, facts

LINDAT = "https://lindat.mff.cuni.cz/repository/server/api/core/bitstreams/handle"
_RELEASE_FOLDER = re.compile(r"(?:ud-treebanks-v|universal-dependencies-|/UD_[^/]+-r)(\d+\.\d+)")


def at_lindat(archive: str) -> str:
    """The address of an archive that the data files name by its handle."""
    return f"{LINDAT}/{archive}"


class Sources:
    """What `--source` named. Archives are unpacked under `folder`, when first looked into."""

    def __init__(self, folder: Path, sources: Iterable[str | Path]) -> None:
        self.folder = folder
        self.names = [_checked(str(source)) for source in sources]
        #: URLs of folders. They cannot be listed, only asked for a file that we know.
        self.mirrors = [name for name in self.names if _is_url(name) and not _is_archive(name)]
        self._by_code: dict[str, dict[str, list[Path]]] = {}

    @cached_property
    def files(self) -> list[Path]:
        """Every CoNLL-U file of the folders and archives, in the order of the sources."""
        found = []
        for name in self.names:
            if name not in self.mirrors:
                if not (paths := discovery.conllu_files(self.local(name))):
                    raise DataError(f"--source {name} holds no .conllu file")
                found += paths
        return found

    def release_files(self, release: str) -> list[Path]:
        """The files named as UD names them, less those in the folder of another release."""
        return [
            path
            for path in self.files
            if discovery.ud_name(path)
            and _RELEASE_FOLDER.findall(path.as_posix())[-1:] in ([], [release])
        ]

    def of_treebank(self, release: str, code: str) -> list[Path]:
        if release not in self._by_code:
            self._by_code[release] = discovery.in_release(self.release_files(release))
        return self._by_code[release].get(code, [])

    @cached_property
    def closed(self) -> bool:
        """Whether they hold treebanks and name no mirror, so that nothing is to be downloaded."""
        return not self.mirrors and any(map(discovery.ud_name, self.files))

    def is_official(self, release: str, sha1: str) -> bool:
        """Whether a file with this blob id came out of the release's archive of known checksum."""
        folders = [self.unpacked_at(name) for name in self.names if name not in self.mirrors]
        records = [_official_record(folder, release) for folder in folders]
        return any(path.is_file() and sha1 in path.read_text("ascii").split() for path in records)

    def local(self, name: str) -> Path:
        """A folder with the content of a folder, an archive or an archive's URL."""
        if not _is_url(name) and Path(name).is_dir():
            return Path(name)
        target = self.unpacked_at(name)
        if not target.is_dir():
            with lock(target):
                if not target.is_dir():
                    with atomic_write(target, locked=True) as partial:
                        _unpack(name, partial)
        return target

    def unpacked_at(self, name: str) -> Path:
        """Where an archive's content goes. A changed archive gets a new place."""
        identity = name
        if not _is_url(name):
            status = Path(name).stat()
            identity = f"{name} {status.st_size} {status.st_mtime_ns}"
        return self.folder / "archives" / hashlib.sha256(os.fsencode(identity)).hexdigest()[:16]


def _unpack(name: str, target: Path) -> None:
    if not _is_url(name):
        _unpack_file(Path(name), target, name)
        return
    from ud_treebanks.download import DOWNLOADER  # Importing requests is slow, and rarely needed.

    archive = target.with_suffix(".download")
    releases = map(facts, built_in())
    known = {at_lindat(release.archive): release.sha256 for release in releases}.get(name)
    try:
        DOWNLOADER.download(name, archive, lambda path: not known or _sha256(path) == known)
        _unpack_file(archive, target, name)
    finally:
        archive.unlink(missing_ok=True)


def _unpack_file(archive: Path, target: Path, name: str) -> None:
    """Unpack an archive. If it is a release's own, record which files it held."""
    archives.unpack(archive, target, name)
    checksum = _sha256(archive)
    for release in built_in():
        if facts(release).sha256 == checksum:
            ids = map(blob_id, discovery.conllu_files(target))
            _official_record(target, release).write_text("\n".join(ids), "ascii")


def _official_record(folder: Path, release: str) -> Path:
    return folder / f".official-{release}"


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _checked(name: str) -> str:
    if _is_url(name):
        return name
    path = Path(name).expanduser()
    if not name or not path.exists():
        raise DataError(f"--source {name}: no such folder or archive, nor an http(s) URL")
    return str(path.resolve())


def _is_url(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


def _is_archive(url: str) -> bool:
    return re.split("[?#]", url)[0].lower().endswith(archives.SUFFIXES)
