"""Which treebanks there are, which ones a user means, and whose models serve those with no data."""

import csv
import logging
import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from ud_treebanks import demo, discovery
from ud_treebanks.errors import DataError
from ud_treebanks.patterns import names
from ud_treebanks.sentences import words
from ud_treebanks.sources import Sources
from ud_treebanks.treebank import ReleaseFile, Treebank

__all__ = ["RELEASES", "Treebank", "catalogue", "parent", "select"]

log = logging.getLogger(__name__)

#: The releases that need no `--source`.
RELEASES = ("2.2", "1.3", "1.2", "demo")


def catalogue(
    release: str, sources: Iterable[str | Path] = (), folder: Path | None = None
) -> dict[str, Treebank]:
    """A release's treebanks by code.

    Those of a release outside `RELEASES` are looked for in `sources`. Give the `Library`'s folder,
    and an archive is unpacked there once and for all.
    """
    if release == "demo":
        return {treebank.code: treebank for treebank in _demo()}
    if release in RELEASES:
        return {treebank.code: treebank for treebank in _listed() if treebank.release == release}
    if not re.fullmatch(r"[0-9]+\.[0-9]+", release):
        raise DataError(
            f"unknown release {release!r}; choose {', '.join(RELEASES)}, or another release's "
            "number with --source"
        )
    with TemporaryDirectory() as scratch:
        paths = Sources(folder or Path(scratch), sources).release_files(release)
        found = [_found(release, *item) for item in sorted(discovery.in_release(paths).items())]
    if not any(found):
        raise DataError(
            f"no treebank of UD {release} was found; only {', '.join(RELEASES)} are built in, so "
            "give --source the release's folder, its archive or the archive's URL"
        )
    return {treebank.code: treebank for treebank in found if treebank}


def select(
    release: str,
    patterns: Iterable[str],
    sources: Iterable[str | Path] = (),
    folder: Path | None = None,
) -> list[Treebank]:
    """The treebanks that codes, groups, globs and folders name, once each. None names all."""
    known = catalogue(release, sources, folder)
    chosen: dict[str, Treebank] = {}
    for pattern in list(patterns) or ["all"]:
        for treebank in matches(pattern, known) or [_own(release, pattern, known)]:
            if chosen.setdefault(treebank.code, treebank) != treebank:
                raise DataError(
                    f"{chosen[treebank.code].path} and {treebank.path} would both be called "
                    f"{treebank.code} in the results; rename one"
                )
    return list(chosen.values())


def parent(
    treebank: Treebank, candidates: Iterable[Treebank] | Mapping[str, Treebank]
) -> Treebank | None:
    """Whose models to use for a treebank with no training set.

    The choice of Kırnap et al. (2018) if it is a candidate, else their rule: the largest of the
    same language, else of the same genus, else of the same family.
    """
    others = candidates.values() if isinstance(candidates, Mapping) else candidates
    trained = [other for other in others if other.has_train and other.code != treebank.code]
    for kin in (
        [other for other in trained if other.code == treebank.listed_parent],
        [other for other in trained if treebank.iso and other.iso == treebank.iso],
        [other for other in trained if treebank.genus and other.genus == treebank.genus],
        [other for other in trained if treebank.family and other.family == treebank.family],
    ):
        if kin:
            return max(kin, key=lambda other: (other.train_words, other.code))
    return None


def matches(pattern: str, known: dict[str, Treebank]) -> list[Treebank]:
    return [it for it in known.values() if names(pattern, it.release, it.code, it.group)]


def _own(release: str, pattern: str, known: dict[str, Treebank]) -> Treebank:
    """The user's folder, which is what a pattern that matches nothing must be."""
    path = Path(pattern).expanduser().resolve()
    if not pattern or not path.is_dir():
        groups = sorted({treebank.group for treebank in known.values()})
        by_folder = [code for code, treebank in known.items() if treebank.folder == pattern]
        by_language = [
            code for code, it in known.items() if pattern.lower() in (it.iso, it.language.lower())
        ]
        near = by_folder or by_language or get_close_matches(pattern, [*known, *groups])
        raise DataError(
            f"{pattern!r} is neither a treebank of release {release} nor a folder; "
            + (f"did you mean {' or '.join(near)}? " if near else "")
            + f"`harness treebanks` lists the codes, and the groups are {', '.join(groups)}"
        )
    splits = discovery.in_folder(path)
    for unused in sorted(set(path.glob("[!.]*.conllu")).difference(*splits.values())):
        log.warning("%s is not used: its name has no train, dev or test", unused)
    return Treebank(
        release,
        # Under a release's code it would replace that result, and be set beside published ones.
        code=f"{path.name}-own" if path.name in known else path.name,
        group="own",
        train_words=discovery.count_words(splits.get("train", ())),
        has_train="train" in splits,
        has_dev="dev" in splits,
        path=path,
    )


def _found(release: str, code: str, paths: list[Path]) -> Treebank | None:
    """A treebank of a release that is not built in, unless it has no test set."""
    train, dev, test = (discovery.of_split(paths, split) for split in ("train", "dev", "test"))
    if not test:
        return None
    iso, folder = code.partition("_")[0], test[0].parent.name
    language = folder[3:].partition("-")[0].replace("_", " ") if folder.startswith("UD_") else ""
    kin = next(
        (other for other in _listed() if other.iso == iso), Treebank(release, code, language)
    )
    return Treebank(
        release,
        code,
        language=kin.language,
        iso=iso,
        family=kin.family,
        genus=kin.genus,
        group="test-only" if not train else "big" if dev else "small",
        train_words=discovery.count_words(train),
        has_train=bool(train),
        has_dev=bool(dev),
        listed_parent=next((it.listed_parent for it in _listed() if it.code == code), ""),
        folder=folder,
    )


@cache
def _demo() -> list[Treebank]:
    treebanks = []
    for code, sizes in demo.SIZES.items():
        train = demo.gold(code, "train") if "train" in sizes else []
        treebank = Treebank(
            "demo",
            code,
            language="Demo (synthetic)",
            iso="qaa",  # ISO 639 keeps this code for private use.
            family="Invented",
            group="low-resource" if not train else "big" if "dev" in sizes else "small",
            licence="MIT",
            train_words=sum(len(words(sentence)) for sentence in train),
            has_train=bool(train),
            has_dev="dev" in sizes,
            folder=code,
        )
        treebanks.append(treebank)
    return treebanks


@cache
def _listed() -> list[Treebank]:
    known: dict[tuple[str, str], list[ReleaseFile]] = {}
    for row in _table("files.tsv"):
        file = ReleaseFile(row["split"], row["file"], row["repo"], row["commit"], row["blob_sha1"])
        known.setdefault((row["release"], row["code"]), []).append(file)
    treebanks = []
    for row in _table("treebanks.tsv"):
        own = known[row["release"], row["code"]]
        treebank = Treebank(
            row["release"],
            row["code"],
            row["language"],
            row["iso"],
            row["family"],
            row["genus"],
            row["group"],
            row["licence"],
            train_words=int(row["train_words"].lstrip("~")),
            has_train=any(file.split == "train" for file in own),
            has_dev=any(file.split == "dev" for file in own),
            estimated=row["train_words"].startswith("~"),
            listed_parent=row["parent"],
            folder=row["folder"],
            files=tuple(own),
        )
        treebanks.append(treebank)
    return treebanks


def _table(name: str) -> list[dict[str, str]]:
    text = (files("ud_treebanks") / "data" / name).read_text(encoding="utf-8")
    return list(csv.DictReader(text.splitlines(), delimiter="\t"))
