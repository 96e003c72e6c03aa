"""The treebanks that the package's data files list, and the demo's."""

from functools import cache

from ud_treebanks import demo
from ud_treebanks.releases import facts, table
from ud_treebanks.sentences import words
from ud_treebanks.treebank import ReleaseFile, Treebank


@cache
def pinned(release: str) -> dict[str, Treebank]:
    """The treebanks whose splits, sizes and files' content are known in advance, by code."""
    if release == "demo":
        return {code: _demo(code) for code in demo.SIZES}
    rows = [row for row in table("treebanks.tsv") if row["release"] == release]
    return {row["code"]: _pinned(row) for row in rows}


@cache
def listed(release: str) -> dict[str, Treebank]:
    """Every treebank that a release is known to have, by code. Only the pinned are described."""
    rows = [row for row in table("repositories.tsv") if facts(release).archive]
    found = {row["code"]: _undescribed(release, row) for row in rows if _is_in(release, row)}
    return dict(sorted((found | pinned(release)).items()))


def of_any_release() -> list[Treebank]:
    """Every treebank that UD has had, for what they tell of languages."""
    return [_undescribed("", row) for row in table("repositories.tsv")]


def listed_parent(code: str) -> str:
    return next((row["parent"] for row in table("treebanks.tsv") if row["code"] == code), "")


def _is_in(release: str, row: dict[str, str]) -> bool:
    first, this, last = (
        [int(number) for number in name.split(".")]
        for name in (row["first_release"], release, row["last_release"] or release)
    )
    return first <= this <= last and release not in row["missing_from"].split()


def _undescribed(release: str, row: dict[str, str]) -> Treebank:
    return Treebank(
        release,
        row["code"],
        row["language"],
        row["code"].partition("_")[0],
        row["family"],
        row["genus"],
        licence=row["licence"],
        listed_parent=listed_parent(row["code"]),
        folder=row["repository"],
        described=False,
        has_words=row["includes_text"] == "yes",
    )


def _pinned(row: dict[str, str]) -> Treebank:
    files = tuple(
        ReleaseFile(file["split"], file["file"], file["repo"], file["commit"], file["blob_sha1"])
        for file in table("files.tsv")
        if file["code"] == row["code"] and file["release"] == row["release"]
    )
    return Treebank(
        row["release"],
        row["code"],
        row["language"],
        row["iso"],
        row["family"],
        row["genus"],
        row["group"],
        row["licence"],
        train_words=int(row["train_words"].lstrip("~")),
        has_train=any(file.split == "train" for file in files),
        has_dev=any(file.split == "dev" for file in files),
        estimated=row["train_words"].startswith("~"),
        listed_parent=row["parent"],
        folder=row["folder"],
        files=files,
    )


def _demo(code: str) -> Treebank:
    sizes = demo.SIZES[code]
    train = demo.gold(code, "train") if "train" in sizes else []
    treebank = Treebank(
        "demo",
        code,
        language="Demo (synthetic)",
        iso="qaa",  # ISO 639 keeps this code for private use.
        family="Invented",
        group="" if train else "low-resource",
        licence="MIT",
        folder=code,
    )
    return treebank.with_splits(sizes, sum(len(words(sentence)) for sentence in train))
