"""Which treebanks there are, and which ones a user means."""

from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory

from ud_treebanks import archives, conllu, discovery
from ud_treebanks.errors import DataError
from ud_treebanks.fetch import Library
from ud_treebanks.kin import in_language, parent
from ud_treebanks.listing import listed, listed_parent, of_any_release, pinned
from ud_treebanks.patterns import names
from ud_treebanks.releases import built_in, check_release, facts
from ud_treebanks.sources import Sources
from ud_treebanks.treebank import SPLIT_GROUPS, Treebank

__all__ = ["Treebank", "catalogue", "choose", "matches", "parent", "select"]


def catalogue(
    release: str, sources: Iterable[str | Path] = (), folder: Path | None = None
) -> dict[str, Treebank]:
    """The treebanks of a release's task, by code. No treebank is downloaded to find them.

    Unless they are pinned, they are those that `sources` hold; or, if these hold none or name a
    mirror, all that the release has. Give the `Library`'s folder, and an archive is unpacked there
    once and for all.
    """
    check_release(release)
    if pinned(release):
        return dict(pinned(release))
    with TemporaryDirectory() as scratch:
        given = Sources(folder or Path(scratch), sources)
        offered = discovery.in_release(given.release_files(release))
        found = [_found(release, code, paths) for code, paths in offered.items()]
        at_hand = {treebank.code: treebank for treebank in found if treebank}
        known = at_hand if given.closed else listed(release) | at_hand
    if not known:
        remedy = (
            "leave out --source to download it, or give"
            if listed(release)
            else f"only {', '.join(built_in())} are built in, so give"
        )
        raise DataError(
            f"no treebank of UD {release} was found; {remedy} --source the release's folder, its "
            "archive or the archive's URL"
        )
    return dict(sorted(known.items()))


def select(
    release: str,
    patterns: Iterable[str],
    sources: Iterable[str | Path] = (),
    folder: Path | None = None,
    language: str | None = None,
) -> list[Treebank]:
    """The treebanks that codes, groups, globs, folders and files name, once each. None names all.

    `language` is that of the user's own among them.
    """
    known = catalogue(release, sources, folder)
    return choose(release, known, patterns, sources, folder, language)


def choose(
    release: str,
    known: dict[str, Treebank],
    patterns: Iterable[str],
    sources: Iterable[str | Path] = (),
    folder: Path | None = None,
    language: str | None = None,
    base: Path = Path(),
) -> list[Treebank]:
    """As `select`, among `known`. Paths start from `base`."""
    if language:
        in_language(Treebank(release, ""), language)  # A mistake in it is never passed over.
    patterns = list(patterns) or ["all"]
    if folder and any(pattern.strip().lower() in SPLIT_GROUPS for pattern in patterns):
        # Only its files tell a treebank's group.
        library = Library(folder, sources)
        known = known | {
            code: library.describe(treebank)
            for code, treebank in known.items()
            if treebank.has_words and not treebank.group
        }
    chosen: dict[str, Treebank] = {}
    for pattern in patterns:
        for treebank in _named(pattern, known) or [_own(release, pattern, known, base)]:
            if language and treebank.path:
                treebank = in_language(treebank, language)
            if chosen.setdefault(treebank.code, treebank) != treebank:
                raise DataError(
                    f"{chosen[treebank.code].path} and {treebank.path} would both be called "
                    f"{treebank.code} in the results; rename one"
                )
    return list(chosen.values())


def matches(pattern: str, known: dict[str, Treebank]) -> list[Treebank]:
    return [
        treebank
        for treebank in known.values()
        if names(pattern, treebank.release, treebank.code, treebank.group)
    ]


def _named(pattern: str, known: dict[str, Treebank]) -> list[Treebank]:
    """A treebank without words is named only by its code: it would count 0 in every average."""
    found = matches(pattern, known)
    if found and pattern.strip().lower() == "panel":
        release = found[0].release
        if absent := [code for code in facts(release).panel if code not in known]:
            raise DataError(f"the selected data lacks {', '.join(absent)} of UD {release}'s panel")
    return [treebank for treebank in found if treebank.has_words] or found


def _own(release: str, pattern: str, known: dict[str, Treebank], base: Path) -> Treebank:
    """The user's folder or file, which is what a pattern that matches nothing must be."""
    path = (base / Path(pattern).expanduser()).resolve()
    name = discovery.treebank_code(base / Path(pattern).expanduser())
    is_data = path.is_dir() or conllu.stem(pattern) or archives.stem(pattern)
    if not (pattern and name and is_data and path.exists()):
        raise DataError(_unknown(release, pattern, known, path))
    if inside := [treebank for treebank in known.values() if treebank.path == path]:
        return inside[0]
    # Under a release's code it would replace that result, and be set beside published ones.
    taken = name in known or name in (pinned(release) or listed(release))
    treebank = Treebank(release, f"{name}-own" if taken else name, group="own", path=path)
    if not path.is_dir() or discovery.is_unsplit(path):
        return replace(treebank, unsplit=True)
    splits = discovery.in_folder(path)
    discovery.warn_of_unused(path, [file for files in splits.values() for file in files])
    return discovery.described(treebank, splits)


def _unknown(release: str, pattern: str, known: dict[str, Treebank], path: Path) -> str:
    if path.is_file():
        return (
            f"{pattern} is not named as CoNLL-U (.conllu, .conll or .conllup, perhaps with .gz) "
            "or as an archive"
        )
    if pattern in listed(release):
        if pinned(release):
            return f"{pattern} is not in the task {facts(release).task}; use --task ud{release}"
        return f"{pattern} of UD {release} is in no --source; leave out --source to download it"
    groups = sorted({treebank.group for treebank in known.values()} - {""}) or SPLIT_GROUPS
    by_folder = [code for code, treebank in known.items() if treebank.folder == pattern]
    by_language = [
        code
        for code, treebank in known.items()
        if pattern.lower() in (treebank.iso, treebank.language.lower())
    ]
    near = by_folder or by_language or get_close_matches(pattern, [*known, *groups])
    return (
        f"{pattern!r} is neither a treebank of release {release} nor a folder or file; "
        + (f"did you mean {' or '.join(near)}? " if near else "")
        + f"`harness treebanks` lists the codes, and the groups are {', '.join(groups)}"
    )


def _found(release: str, code: str, paths: list[Path]) -> Treebank | None:
    """A treebank whose files are at hand, unless it has no test set."""
    splits = discovery.splits_of(paths)
    if "test" not in splits:
        return None
    treebank = listed(release).get(code) or _unlisted(release, code, splits["test"][0].parent.name)
    return discovery.described(treebank, splits)


def _unlisted(release: str, code: str, folder: str) -> Treebank:
    iso = code.partition("_")[0]
    language = folder[3:].partition("-")[0].replace("_", " ") if folder.startswith("UD_") else ""
    treebank = Treebank(
        release, code, language, iso, listed_parent=listed_parent(code), folder=folder
    )
    is_known = any(other.iso == iso for other in of_any_release())
    return in_language(treebank, iso) if is_known else treebank
