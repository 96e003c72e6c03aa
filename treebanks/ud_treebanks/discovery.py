"""Treebanks in folders, found by the names of their files."""

import codecs
import io
import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ud_treebanks import archives, conllu
from ud_treebanks.errors import DataError
from ud_treebanks.files import blob_id, open_data
from ud_treebanks.treebank import SPLITS, Treebank

log = logging.getLogger(__name__)

#: Each split's files, in order.
Splits = dict[str, list[Path]]

_SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "devel", "development", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_UD_STEM = re.compile(rf"(\w+)-ud-({'|'.join(_SPLIT_WORDS)})((?:-[a-z0-9]+)*)")
_NO_PARTS = ("-old", "-bak", "-backup", "-copy", "-orig", "-pred")
_LOOKS_LIKE_DATA = re.compile(r"[^.].*\.conll", re.IGNORECASE)


class UdName(NamedTuple):
    code: str
    split: str
    #: A large training set comes in parts: "-a", "-ca", "-wt0", "-a-1" and so on.
    part: str


def ud_name(path: Path) -> UdName | None:
    """What a file is, if it is named as UD names its files."""
    match = _UD_STEM.fullmatch(conllu.stem(path) or "")
    if not match or (match[3] and match[2] != "train") or match[3].endswith(_NO_PARTS):
        return None
    return UdName(match[1], _SPLIT_WORDS[match[2]], match[3])


def part(path: Path) -> str:
    """Which part of a training set a file is. It is empty for a whole one."""
    return name.part if (name := ud_name(path)) else ""


def treebank_code(path: Path | str) -> str:
    """What a user's folder, file or archive is called in results. It need not exist any more."""
    path = Path(path).expanduser()
    stem = None if path.is_dir() else conllu.stem(path) or archives.stem(path)
    return stem or path.resolve().name


def conllu_files(root: Path) -> list[Path]:
    """The CoNLL-U files at any depth, in the same order on every platform."""
    found, seen = [], set()
    for folder, folders, names in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen:  # A link that leads back.
            folders.clear()
            continue
        seen.add(real)
        # A treebank's repository keeps unfinished files, under the usual names, in not-to-release/.
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "not-to-release")
        found += [Path(folder, name) for name in sorted(names) if conllu.stem(name)]
    return found


def are_splits(paths: list[Path]) -> bool:
    """Whether files are named as train, dev and test sets, and not as documents."""
    splits = [split for path in paths if (split := _split_word(conllu.stem(path) or ""))]
    return {"train", "test"} <= set(splits) or 2 * len(splits) >= len(paths)


def is_unsplit(folder: Path) -> bool:
    """Whether a folder holds the documents of one corpus."""
    has_test = any(_split_word(conllu.stem(path) or "") == "test" for path in folder.iterdir())
    return not (has_test or are_splits(conllu_files(folder)))


def in_folder(folder: Path) -> Splits:
    """The files of a user's own treebank."""
    splits: Splits = defaultdict(list)
    for path in sorted(folder.iterdir()):
        if split := _split_word(conllu.stem(path) or ""):
            splits[split].append(path)
    if "test" not in splits:
        present = [path.name for path in _data_like(folder)]
        raise DataError(
            f"{folder} has no test file{' among ' if present else ''}{', '.join(present)}; a "
            "treebank's folder holds train.conllu, test.conllu and optionally dev.conllu, or "
            "longer names such as xx_mine-ud-test.conllu. An unsplit corpus is one file, or "
            "a folder or zip of files that are not named as splits"
        )
    return {split: _parts(paths, f"the {split} set of {folder}") for split, paths in splits.items()}


def in_release(paths: Iterable[Path]) -> dict[str, list[Path]]:
    """The files of a release, by the code of their treebank."""
    treebanks = defaultdict(list)
    for path in paths:
        if name := ud_name(path):
            treebanks[name.code].append(path)
    return treebanks


def of_split(paths: Iterable[Path], split: str) -> list[Path]:
    """Those of one treebank's files that make up a split. Copies of a file count once."""
    by_name: dict[str, Path] = {}
    for path in paths:
        if (name := ud_name(path)) and name.split == split:
            first = by_name.setdefault(path.name, path)
            if first != path and blob_id(first) != blob_id(path):
                raise DataError(f"{first} and {path} differ; give a --source with only one of them")
    # The file of the usual name wins over parts, and over another word such as "valid".
    usual = [path for name, path in by_name.items() if name.endswith(f"-ud-{split}.conllu")]
    return _parts(usual or list(by_name.values()), f"the {split} set")


def splits_of(paths: list[Path]) -> Splits:
    """The splits that one treebank's files make up."""
    return {split: found for split in SPLITS if (found := of_split(paths, split))}


def _split_word(stem: str) -> str | None:
    named = [word for word in re.findall("[a-z]+", stem.lower()) if word in _SPLIT_WORDS]
    return _SPLIT_WORDS[named[-1]] if named else None


def _parts(paths: list[Path], what: str) -> list[Path]:
    """Only UD's training parts are joined: a stray copy or prediction must not become gold."""
    # Beside a file with the usual name, a .conll or .gz is a copy in another shape.
    usual = [path for path in paths if path.suffix.lower() == ".conllu"]
    covered = {part(path) for path in usual}
    others = [
        path for path in paths if not covered & {"", part(path)} and (part(path) or not usual)
    ]
    paths = sorted([*usual, *others], key=lambda path: path.name)
    names = {name for path in paths if (name := ud_name(path)) and name.part}
    if len(paths) > 1 and (len(names) < len(paths) or len({name.code for name in names}) > 1):
        listed = ", ".join(path.name for path in paths)
        raise DataError(f"{what} could be any of {listed}; keep one, or join them in one file")
    return paths


def warn_of_unused(folder: Path, used: Iterable[Path], code: str = "") -> None:
    """Name the files in a treebank's folder that look like data, and are not read.

    In a folder that treebanks share, `code` says whose files to look at.
    """
    names = {path.name for path in used}
    for path in _data_like(folder):
        if path.name not in names and (path.name.startswith(code) or folder.name.startswith("UD_")):
            _warn_once(path, ", ".join(sorted(names)))


@cache
def _warn_once(path: Path, used: str) -> None:
    log.warning("%s is not used, though it looks like data. The treebank is %s", path, used)


def _data_like(folder: Path) -> list[Path]:
    """Files with "conll" in their ending, or else a split in their name; but not UD's raw text."""
    paths = [path for path in sorted(folder.glob("[!.]*")) if path.is_file()]
    stems = {conllu.stem(path) for path in paths}
    return [
        path
        for path in paths
        if _LOOKS_LIKE_DATA.match(path.name) or (_split_word(path.stem) and path.stem not in stems)
    ]


def described(treebank: Treebank, splits: Splits) -> Treebank:
    """The treebank as its files show it to be. Only those of its training set are opened."""
    train = splits.get("train", [])
    return replace(treebank.with_splits(splits, count_words(train)), has_words=has_words(train))


def count_words(paths: Iterable[Path]) -> int:
    """The number of words in CoNLL-U files, without parsing them."""
    return sum(_counts(path)[0] for path in paths)


def has_words(paths: Iterable[Path]) -> bool:
    """False if nearly every FORM is `_`, as in a treebank whose text has its own licence."""
    counts = [_counts(path) for path in paths]
    return sum(blank for _, blank in counts) <= 0.9 * sum(words for words, _ in counts)


def _counts(path: Path) -> tuple[int, int]:
    return _count(path, path.stat().st_size, path.stat().st_mtime_ns)


@cache
def _count(path: Path, *version: int) -> tuple[int, int]:
    """How many words a file has, and how many of them are `_`."""
    with open_data(path) as file:
        content = file.read()
    if conllu.is_plus(content):
        content = b"".join(conllu.standard_lines(io.BytesIO(content), str(path)))
    found = re.findall(rb"\n[0-9]+\t(?:(_)\t)?", b"\n" + content.removeprefix(codecs.BOM_UTF8))
    return len(found), found.count(b"_")
