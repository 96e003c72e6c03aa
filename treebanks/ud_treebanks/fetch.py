"""The files that a run needs: already here, taken from the user's sources, or downloaded."""

import filecmp
import hashlib
import logging
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from conllu.models import TokenList

from ud_treebanks import archives, conllu, demo, discovery, first_use
from ud_treebanks.errors import DataError, RateLimited
from ud_treebanks.files import atomic_write, blob_id, has_blob_id, keep_if_edited, lock
from ud_treebanks.listing import listed
from ud_treebanks.releases import DEFAULT_RELEASE, facts
from ud_treebanks.sentences import check_limits
from ud_treebanks.servers import Servers
from ud_treebanks.sources import Sources, at_lindat
from ud_treebanks.treebank import ReleaseFile, Treebank
from ud_treebanks.unsplit import read_corpus

log = logging.getLogger(__name__)

OFFICIAL_RUNS = at_lindat(facts(DEFAULT_RELEASE).official_runs)
_INPUT_SUFFIX = "-udpipe.conllu"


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
        part = conllu.read(file.path, limited=True)
        file.check_unchanged()
        if not part:
            raise DataError(f"{file.path} is empty")
        if not discovery.has_words([file.path]):
            raise _wordless(str(file.path))
        check_limits(part, str(file.path))
        sentences += part
    return sentences


def _wordless(name: str) -> DataError:
    return DataError(
        f"{name} is distributed without its words: FORM is _ throughout. Add the text as the "
        "treebank's README says, and give that folder with --source or --treebank"
    )


class Library:
    """The data under `folder`, filled on demand from `sources` or else from the network.

    Without `download`, asking for a treebank that is not at hand is an error.
    """

    def __init__(
        self, folder: Path, sources: Iterable[str | Path] = (), download: bool = True
    ) -> None:
        self.folder = Path(folder)
        self.sources = Sources(self.folder, sources)
        self._servers = Servers(self.sources, download)
        self._files: dict[tuple[Treebank, str], list[DataFile]] = {}

    def describe(self, treebank: Treebank) -> Treebank:
        """The treebank with its splits, size and group, for which it may have to be fetched."""
        if treebank.described:
            return treebank
        if splits := self._offered(treebank):
            return discovery.described(treebank, splits)
        if not treebank.has_words:
            raise _wordless(treebank.code)
        return self._recorded(treebank).describe(treebank)

    def files(self, treebank: Treebank, split: str) -> list[DataFile]:
        """The files of "train", "dev" or "test", in order; none if there is no such set."""
        treebank = self.describe(treebank)
        if not treebank.has_words:
            raise _wordless(treebank.code)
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
        if offered and not path.is_file():
            conllu.check_whole(offered[0], str(offered[0]))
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

    def derived(self, stem: str, sentences: list[TokenList], verified: bool = True) -> DataFile:
        """A file of sentences that were taken from other files. It is named by its content."""
        content = conllu.dumps(sentences).encode()
        name = f"{stem}-{hashlib.sha256(content).hexdigest()[:16]}.conllu"
        return DataFile(*_write(self.folder / "parts" / name, content), verified)

    def _find(self, treebank: Treebank, split: str) -> list[DataFile]:
        if own := treebank.path:
            if treebank.unsplit and (own.is_dir() or archives.stem(own)):
                return [self.derived(treebank.code, read_corpus(own))]
            paths = [own] if treebank.unsplit else discovery.in_folder(own).get(split, [])
            return [DataFile(path, blob_id(path), verified=True) for path in paths]
        if treebank.release == "demo":
            name = f"{treebank.code}-ud-{split}.conllu"
            return [self._written(treebank, name, demo.gold(treebank.code, split))]
        if not treebank.files:
            return self._unpinned(treebank, split)
        try:
            return self._pinned(treebank, split, self.sources)
        except RateLimited as error:
            return self._pinned(treebank, split, self._servers.fall_back(treebank.release, error))

    def _place(self, treebank: Treebank, name: str = "") -> Path:
        return self.folder / treebank.release / treebank.folder / name

    def _unpinned(self, treebank: Treebank, split: str) -> list[DataFile]:
        """Files for which no checksum was known in advance."""
        if splits := self._offered(treebank):
            used = [path for paths in splits.values() for path in paths]
            for folder in {path.parent for path in used}:
                discovery.warn_of_unused(folder, used, f"{treebank.code}-")
            return [DataFile(path, blob_id(path), verified=False) for path in splits.get(split, [])]
        ids = self._recorded(treebank).splits.get(split, {})
        files = [DataFile(self._place(treebank, name), ids[name], verified=False) for name in ids]
        if not all(has_blob_id(file.path, file.sha1) for file in files):
            self._recorded(treebank, repair=True)
        return files

    def _offered(self, treebank: Treebank) -> discovery.Splits:
        """The treebank's files in the user's sources, if they make a treebank."""
        splits = discovery.splits_of(self.sources.of_treebank(treebank.release, treebank.code))
        return splits if "test" in splits else {}

    def _recorded(self, treebank: Treebank, repair: bool = False) -> first_use.Record:
        """What the treebank was when first downloaded, which it is now if it never was."""
        if self.sources.closed or treebank.code not in listed(treebank.release):
            raise DataError(f"{treebank.code} of UD {treebank.release} is in no --source")
        place, mirrors = self._place(treebank), self.sources.mirrors

        def kept() -> first_use.Record | None:
            # A mirror that lacks it must not seem to have it, just because it is cached.
            record = None if repair else first_use.read(place)
            return record if record and mirrors in ([], record.mirrors) else None

        if record := kept():
            return record
        with lock(place):
            if record := kept():  # Another run has just fetched it.
                return record
            with self._servers.treebank(treebank, place) as splits:
                return first_use.keep(treebank, splits, place, mirrors)

    def _pinned(self, treebank: Treebank, split: str, sources: Sources) -> list[DataFile]:
        """Files that the catalogue knows by their content, or the user's in their place."""
        wanted = [file for file in treebank.files if file.split == split]
        missing = [file for file in wanted if not self._take(treebank, file, sources)]
        if missing and (stand_ins := self._stand_ins(treebank, wanted, sources)):
            return stand_ins
        for file in missing:
            path = self._place(treebank, file.name)
            with lock(path):
                if not has_blob_id(path, file.sha1):  # Another run may just have fetched it.
                    with atomic_write(path, locked=True) as partial:
                        self._servers.file(treebank, file, partial)
                        keep_if_edited(path, file.sha1)
        return [DataFile(self._place(treebank, file.name), file.sha1, True) for file in wanted]

    def _take(self, treebank: Treebank, file: ReleaseFile, sources: Sources) -> bool:
        """Whether the release's very file is here, or could be copied from a source."""
        path = self._place(treebank, file.name)
        if has_blob_id(path, file.sha1):
            offered = self.sources.of_treebank(treebank.release, treebank.code)
            same_name = [original for original in offered if original.name == file.name]
            if same_name and not any(
                filecmp.cmp(original, path, shallow=False) for original in same_name
            ):
                log.warning(
                    "%s differs from UD %s, whose own file is already here and is used. To use "
                    "yours, give its folder as --treebank",
                    same_name[0],
                    treebank.release,
                )
            return True
        for original in sources.files:
            if original.name == file.name and blob_id(original) == file.sha1:
                self._keep(original, path, file.sha1)
                return True
        return False

    def _keep(self, original: Path, path: Path, sha1: str) -> None:
        """Copy a file in, so that later runs need no source."""
        if not has_blob_id(path, sha1):
            with lock(path), atomic_write(path, locked=True) as partial:
                shutil.copyfile(original, partial)
                keep_if_edited(path, sha1)

    def _stand_ins(
        self, treebank: Treebank, wanted: list[ReleaseFile], sources: Sources
    ) -> list[DataFile]:
        """The user's files for a split. They stay where they are, and are never kept as real."""
        offered = sources.of_treebank(treebank.release, treebank.code)
        paths = discovery.of_split(offered, wanted[0].split)
        parts = [discovery.part(path) for path in paths]
        if parts not in ([""], [discovery.part(Path(file.name)) for file in wanted]):
            return []  # Some parts are missing.
        ids = {path: blob_id(path) for path in paths}
        # The release's own archive joins the parts that GitHub keeps of a large training set.
        files = [
            DataFile(path, sha1, sources.is_official(treebank.release, sha1))
            for path, sha1 in ids.items()
        ]
        for file in files:
            if not file.verified and file.sha1 not in [known.sha1 for known in wanted]:
                log.warning(
                    "%s differs from UD %s; it is used, and its results are marked as unverified",
                    file.path,
                    treebank.release,
                )
        return files

    def _written(self, treebank: Treebank, name: str, sentences: list[TokenList]) -> DataFile:
        content = conllu.dumps(sentences).encode()
        return DataFile(*_write(self._place(treebank, name), content), verified=True)


def _write(path: Path, content: bytes) -> tuple[Path, str]:
    """Make sure that a file has this content. Returns its path and blob id."""
    if not path.is_file() or path.read_bytes() != content:
        with lock(path), atomic_write(path, locked=True) as partial:
            partial.write_bytes(content)
            keep_if_edited(path, blob_id(partial))
    return path, blob_id(path)
