"""Where a release's files are downloaded from: GitHub, the user's mirrors, or LINDAT."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ud_treebanks import archives, discovery
from ud_treebanks.errors import DataError, NotOnMirror, NotServed, RateLimited
from ud_treebanks.files import blob_id, remove
from ud_treebanks.releases import facts
from ud_treebanks.sources import Sources, at_lindat
from ud_treebanks.treebank import ReleaseFile, Treebank

log = logging.getLogger(__name__)

GITHUB = "https://github.com"
GITHUB_FILES = "https://raw.githubusercontent.com"
_OWNER = "UniversalDependencies"


class Servers:
    """GitHub; or only the mirrors, since whoever names a source expects us to go nowhere else."""

    def __init__(self, sources: Sources, download: bool) -> None:
        self._sources, self._download = sources, download
        self._whole: dict[str, Sources] = {}

    def file(self, treebank: Treebank, file: ReleaseFile, path: Path) -> None:
        """Write to `path` a file whose content the catalogue knows."""
        route = f"{file.repo}/{file.commit}/{file.name}"
        on_mirror = [f"{treebank.folder}/{file.name}", route, file.name, f"{_OWNER}/{route}"]
        routes = self._routes(f"{GITHUB_FILES}/{_OWNER}", route, on_mirror)
        self._fetch(
            file.name, treebank.release, routes, path, lambda got: blob_id(got) == file.sha1
        )

    @contextmanager
    def treebank(self, treebank: Treebank, place: Path) -> Iterator[discovery.Splits]:
        """A treebank's files, for the time of the block. The caller holds the lock on `place`.

        Its archive shows which splits exist, where a 404 for one file cannot.
        """
        release, code = treebank.release, treebank.code
        route = f"{treebank.folder}/archive/refs/tags/r{release}.tar.gz"
        routes = self._routes(f"{GITHUB}/{_OWNER}", route, [route, f"{_OWNER}/{route}"])
        scratch = place.with_name(f".{place.name}.download")
        remove(scratch)
        scratch.mkdir()
        try:
            try:
                self._fetch(code, release, routes, scratch / "archive", archives.is_whole)
            except RateLimited as error:
                paths = self.fall_back(release, error).of_treebank(release, code)
            else:
                archives.unpack(scratch / "archive", scratch / "content", route)
                # Deeper folders may hold unfinished files under the same names.
                top = [*scratch.glob("content/*"), *scratch.glob("content/*/*")]
                paths = discovery.in_release(top).get(code, [])
            yield discovery.splits_of(paths)
        finally:
            remove(scratch)

    def fall_back(self, release: str, cause: RateLimited) -> Sources:
        """LINDAT's archive of the whole release, which then serves in GitHub's place."""
        if release not in self._whole:
            url = at_lindat(facts(release).archive)
            log.warning("%s. Taking the whole of UD %s from %s instead", cause, release, url)
            whole = Sources(self._sources.folder, [url])
            try:
                whole.local(url)
            except DataError as error:
                tried = [str(cause), str(error)]
                raise DataError(_cannot_get("the data", release, tried)) from None
            self._whole[release] = whole
        return self._whole[release]

    def _routes(self, github: str, route: str, on_mirror: list[str]) -> dict[str, list[str]]:
        if not self._named:
            return {github: [route]}
        return {mirror.rstrip("/"): on_mirror for mirror in self._sources.mirrors}

    @property
    def _named(self) -> bool:
        return bool(self._sources.mirrors) or self._sources.closed

    def _fetch(
        self,
        what: str,
        release: str,
        routes: dict[str, list[str]],
        path: Path,
        intact: Callable[[Path], bool],
    ) -> None:
        """Download from the first server that has the file at one of its routes."""
        if routes and not self._download:
            raise DataError(f"{what} of UD {release} is not downloaded yet; see `harness download`")
        from ud_treebanks.download import DOWNLOADER  # Importing requests is slow.

        if release in self._whole:
            raise RateLimited(f"{what} is not in LINDAT's archive, and GitHub limits our requests")
        sources = self._sources
        tried = [f"{name}: no such file" for name in sources.names if name not in sources.mirrors]
        absent = bool(sources.mirrors)
        for server, own in routes.items():
            for route in own:
                try:
                    return DOWNLOADER.download(f"{server}/{route}", path, intact)
                except DataError as error:
                    if isinstance(error, RateLimited) and not self._named:
                        raise
                    tried.append(str(error))
                    if not isinstance(error, NotServed):
                        absent = False
                        break
        raise (NotOnMirror if absent else DataError)(_cannot_get(what, release, tried))


def _cannot_get(what: str, release: str, tried: list[str]) -> str:
    return (
        f"cannot get {what} of UD {release}. Tried:\n  "
        + "\n  ".join(tried)
        + "\nGive --source a folder, archive or URL that has it. The whole release is at "
        + at_lindat(facts(release).archive)
    )
