"""Treebanks that the catalogue does not list, found by the names of their files."""

import codecs
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ud_treebanks.errors import DataError
from ud_treebanks.files import blob_id
from ud_treebanks.sources import UD_FILE

#: Each split's files, in order.
Splits = dict[str, list[Path]]

_SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "devel", "development", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def in_folder(folder: Path) -> Splits:
    """The files of a user's own treebank."""
    splits: Splits = defaultdict(list)
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() == ".conllu" and not path.name.startswith("."):
            named = [
                word for word in re.findall("[a-z]+", path.stem.lower()) if word in _SPLIT_WORDS
            ]
            if named:
                splits[_SPLIT_WORDS[named[-1]]].append(path)
    if "test" not in splits:
        raise DataError(
            f"{folder} has no test file; a treebank's folder holds train.conllu, test.conllu and "
            "optionally dev.conllu, or longer names such as xx_mine-ud-test.conllu"
        )
    for split, paths in splits.items():
        _check_parts(paths, f"the {split} set of {folder}")
    return dict(splits)


def in_release(paths: Iterable[Path]) -> dict[str, list[Path]]:
    """The files of a release, by the code of their treebank."""
    treebanks = defaultdict(list)
    for path in paths:
        treebanks[path.name.partition("-ud-")[0]].append(path)
    return treebanks


def of_split(paths: Iterable[Path], split: str) -> list[Path]:
    """Those of one treebank's files that make up a split. Copies of a file count once."""
    by_name: dict[str, Path] = {}
    for path in paths:
        if f"-ud-{split}" in path.name:
            first = by_name.setdefault(path.name, path)
            if first != path and blob_id(first) != blob_id(path):
                raise DataError(f"{first} and {path} differ; give a --source with only one of them")
    parts = [by_name[name] for name in sorted(by_name)]
    _check_parts(parts, f"the {split} set")
    return parts


def _check_parts(paths: list[Path], what: str) -> None:
    """Only UD's training parts are joined: a stray copy or prediction must not become gold."""
    names = [UD_FILE.fullmatch(path.name) for path in paths]
    codes = {
        name["code"] if name and name["part"] and name["split"] == "train" else None
        for name in names
    }
    if len(paths) > 1 and (len(codes) > 1 or None in codes):
        listed = ", ".join(path.name for path in paths)
        raise DataError(f"{what} could be any of {listed}; keep one, or join them in one file")


def count_words(paths: Iterable[Path]) -> int:
    """The number of words in CoNLL-U files, without parsing them."""
    return sum(_count_words(path, path.stat().st_size, path.stat().st_mtime_ns) for path in paths)


@cache
def _count_words(path: Path, *version: int) -> int:
    content = b"\n" + path.read_bytes().removeprefix(codecs.BOM_UTF8)
    return len(re.findall(rb"\n[0-9]+(\t)", content))
