"""The files that a run needs: already here, taken from the user's sources, or downloaded."""

import filecmp
import logging
import shutil
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from conllu.models import TokenList

from ud_treebanks import conllu, demo, discovery
from ud_treebanks.errors import DataError, NotServed, Unreachable
from ud_treebanks.files import aside, blob_id, has_blob_id, lock
from ud_treebanks.releases import DEFAULT_RELEASE, facts
from ud_treebanks.sentences import check_limits
from ud_treebanks.sources import Sources, at_lindat
from ud_treebanks.treebank import ReleaseFile, Treebank

log = logging.getLogger(__name__)

GITHUB = "https://raw.githubusercontent.com/UniversalDependencies"
OFFICIAL_RUNS = at_lindat(facts(DEFAULT_RELEASE).official_runs)
_INPUT_SUFFIX = "-udpipe.conllu"
# With no network, 82 treebanks fail in the time of one. A later job gets a fresh attempt.
_UNREACHABLE_SECONDS = 60


@dataclass(frozen=True)
class DataFile:
    """A file that is ready to read."""

    path: Path
    #: Its git blob id.
    sha1: str
    #: False if it stands for a file of a UD release and is not known to be that file.
    verified: bool

    def check_unchanged(self) -> None:
        """A user's file stays where it lies, and a job may start hours after it was hashed."""
        if blob_id(self.path) != self.sha1:
            raise DataError(f"{self.path} has changed since this run began; run it again")


def read_files(files: Iterable[DataFile]) -> list[TokenList]:
    """The sentences of data files, refused if a file is empty or over the limits."""
    sentences = []
    for file in files:
        part = conllu.read(file.path)
        file.check_unchanged()
        if not part:
            raise DataError(f"{file.path} is empty")
        check_limits(part, str(file.path))
        sentences += part
    return sentences


class Library:
    """The data under `folder`, filled on demand from `sources` or else from the network."""

    def __init__(self, folder: Path, sources: Iterable[str | Path] = ()) -> None:
        self.folder = Path(folder)
        self.sources = Sources(self.folder, sources)
        self._files: dict[tuple[Treebank, str], list[DataFile]] = {}
        self._unreachable: dict[str, tuple[float, str]] = {}

    def survey(self, treebank: Treebank) -> Treebank:
        """The treebank with its splits, size and group, for which it may have to be fetched."""
        if not treebank.surveyed:
            raise DataError(f"{treebank.code} is in no --source")
        return treebank

    def files(self, treebank: Treebank, split: str) -> list[DataFile]:
        """The files of "train", "dev" or "test", in order; none if there is no such set."""
        treebank = self.survey(treebank)
        if not treebank.has(split):
            return []
        if (treebank, split) not in self._files:
            self._files[treebank, split] = self._find(treebank, split)
        return self._files[treebank, split]

    def official_input(self, treebank: Treebank) -> DataFile:
        """The test set as the organisers' baseline segmented and tagged it."""
        name = treebank.code + _INPUT_SUFFIX
        if treebank.path or not (
            treebank.release == "demo" or facts(treebank.release).official_runs
        ):
            raise DataError(
                f"{treebank.code} has no official input: the organisers made it only for the test "
                f"sets of UD {DEFAULT_RELEASE}; use --input raw, gold-tokens or gold-tags"
            )
        if treebank.release == "demo":
            return self._written(treebank, name, demo.official_input(treebank.code))
        path = self._place(treebank, name)
        offered = [file for file in self.sources.files if file.name == name]
        if not offered and not path.is_file():
            offered = sorted(self.sources.unpacked_at(OFFICIAL_RUNS).rglob(name))
        # We know no checksum, and a user's own UDPipe output may well have this name.
        versions = {blob_id(file): file for file in [*offered, path] if file.is_file()}
        if len(versions) > 1:
            raise DataError(
                f"{' and '.join(map(str, versions.values()))} differ, and only one can be the "
                "organisers' input; rename or delete the other"
            )
        if offered:
            self._keep(offered[0], path, *versions)
        if not path.is_file():
            raise DataError(
                f"the official input {name} is in no --source; give --source the folder or archive "
                "of the 2018 test runs, or fetch it with `harness download --official-runs`"
            )
        return DataFile(path, blob_id(path), verified=True)

    def official_runs(self) -> Path:
        """The unpacked archive of the 2018 test runs: a folder of inputs, and one per team."""
        inputs = [file for file in self.sources.files if file.name.endswith(_INPUT_SUFFIX)]
        if not inputs:
            try:
                inputs = sorted(self.sources.local(OFFICIAL_RUNS).rglob("*" + _INPUT_SUFFIX))
            except DataError as error:
                raise DataError(
                    f"cannot fetch the 2018 test runs: {error}. Get that archive some other way, "
                    "and give it with --source"
                ) from None
        if not inputs:
            raise DataError(f"{OFFICIAL_RUNS} holds no *{_INPUT_SUFFIX} file")
        return inputs[0].parent.parent

    def _find(self, treebank: Treebank, split: str) -> list[DataFile]:
        if treebank.path:
            own = treebank.path
            paths = [own] if treebank.unsplit else discovery.in_folder(own).get(split, [])
            return [DataFile(path, blob_id(path), verified=True) for path in paths]
        if treebank.release == "demo":
            name = f"{treebank.code}-ud-{split}.conllu"
            return [self._written(treebank, name, demo.gold(treebank.code, split))]
        wanted = [file for file in treebank.files if file.split == split]
        missing = [file for file in wanted if not self._take(treebank, file)]
        if (missing or not wanted) and (stand_ins := self._stand_ins(treebank, split, wanted)):
            return stand_ins
        if not wanted:
            raise DataError(f"the {split} set of {treebank.code} is in no --source")
        for file in missing:
            self._download(treebank, file)
        return [DataFile(self._place(treebank, file.name), file.sha1, True) for file in wanted]

    def _place(self, treebank: Treebank, name: str) -> Path:
        return self.folder / treebank.release / treebank.folder / name

    def _take(self, treebank: Treebank, file: ReleaseFile) -> bool:
        """Whether the release's very file is here, or could be copied from a source."""
        path = self._place(treebank, file.name)
        if has_blob_id(path, file.sha1):
            same_name = [
                it for it in self.sources.release_files(treebank.release) if it.name == file.name
            ]
            if same_name and not any(filecmp.cmp(it, path, shallow=False) for it in same_name):
                log.warning(
                    "%s differs from UD %s, whose own file is already here and is used. To use "
                    "yours, give its folder as --treebank",
                    same_name[0],
                    treebank.release,
                )
            return True
        for offered in self.sources.files:
            if offered.name == file.name and blob_id(offered) == file.sha1:
                self._keep(offered, path, file.sha1)
                return True
        return False

    def _keep(self, original: Path, path: Path, sha1: str) -> None:
        """Copy a file in, so that later runs need no source."""
        if not has_blob_id(path, sha1):
            with lock(path), aside(path, locked=True) as partial:
                shutil.copyfile(original, partial)

    def _stand_ins(
        self, treebank: Treebank, split: str, wanted: list[ReleaseFile]
    ) -> list[DataFile]:
        """The user's files for a split. They stay where they are, and are never kept as real."""
        offered = discovery.in_release(self.sources.release_files(treebank.release))
        paths = discovery.of_split(offered.get(treebank.code, []), split)
        whole = [f"{treebank.code}-ud-{split}.conllu"]
        if wanted and [path.name for path in paths] not in (whole, [it.name for it in wanted]):
            return []  # Some parts are missing.
        files = [DataFile(path, blob_id(path), verified=False) for path in paths]
        for file in files:
            if wanted and file.sha1 not in [known.sha1 for known in wanted]:
                log.warning(
                    "%s differs from UD %s; it is used, and its results are marked as unverified",
                    file.path,
                    treebank.release,
                )
        return files

    def _download(self, treebank: Treebank, file: ReleaseFile) -> None:
        path, sources = self._place(treebank, file.name), self.sources
        on_github = f"{file.repo}/{file.commit}/{file.name}"
        # Whoever names a source of treebanks does not expect us to go elsewhere.
        if sources.mirrors or sources.closed:
            servers = [mirror.rstrip("/") for mirror in sources.mirrors]
            routes = [f"{treebank.folder}/{file.name}", on_github, file.name]
        else:
            servers, routes = [GITHUB], [on_github]
        tried = [f"{name}: no such file" for name in sources.names if name not in sources.mirrors]
        with lock(path):
            if has_blob_id(path, file.sha1):  # Another run has just fetched it.
                return
            for server in servers:
                if not (failures := self._ask(server, routes, path, file.sha1)):
                    return
                tried += failures
        raise DataError(
            f"cannot get {file.name} of UD {treebank.release}. Tried:\n  "
            + "\n  ".join(tried)
            + "\nGive --source a folder, archive or URL that has it. The whole release is at "
            + at_lindat(facts(treebank.release).archive)
        )

    def _ask(self, server: str, routes: list[str], path: Path, sha1: str) -> list[str]:
        """Fetch a file from the first of a server's routes that has it, or say why none did."""
        from ud_treebanks.download import download  # Importing requests is slow, and rarely needed.

        until, cause = self._unreachable.get(server, (0.0, ""))
        if time.time() < until:
            return [cause]
        failures = []
        for route in routes:
            try:
                with aside(path, locked=True) as partial:
                    download(f"{server}/{route}", partial, lambda got: blob_id(got) == sha1)
                return []
            except DataError as error:
                failures.append(str(error))
                if isinstance(error, Unreachable):
                    self._unreachable[server] = time.time() + _UNREACHABLE_SECONDS, str(error)
                if not isinstance(error, NotServed):
                    break
        return failures

    def _written(self, treebank: Treebank, name: str, sentences: list[TokenList]) -> DataFile:
        path, content = self._place(treebank, name), conllu.dumps(sentences).encode()
        if not path.is_file() or path.read_bytes() != content:
            with lock(path), aside(path, locked=True) as partial:
                partial.write_bytes(content)
        return DataFile(path, blob_id(path), verified=True)
