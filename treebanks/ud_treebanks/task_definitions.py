"""Tasks: a release, treebanks in groups, an input, a scoring and metrics."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path

from ud_treebanks.catalogue import catalogue, choose, matches
from ud_treebanks.conditions import TASK_METRICS
from ud_treebanks.errors import DataError
from ud_treebanks.kin import in_language
from ud_treebanks.listing import listed, pinned
from ud_treebanks.releases import DEFAULT_RELEASE, built_in, check_release, facts
from ud_treebanks.task_file import TaskFile, default_scoring
from ud_treebanks.treebank import Treebank

__all__ = ["DEFAULT_RELEASE", "Task", "resolve", "task_name"]


@dataclass(frozen=True)
class Task:
    name: str
    #: Where codes come from.
    release: str
    scoring: str
    #: The first one ranks.
    metrics: tuple[str, ...]
    #: Codes, groups, globs and paths, as for --treebank.
    treebanks: tuple[str, ...] = ("all",)
    #: The treebanks of each group. Any other keeps the group that its release or splits give it.
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    #: The languages of the user's own treebanks, by code.
    languages: Mapping[str, str] = field(default_factory=dict, hash=False)
    #: None for the scoring's default.
    input: str | None = None
    #: The user's file, if it came from one.
    own: Path | None = None
    #: The published figures that stand beside it: "conll18", "later-systems" or none.
    published: str = ""

    def select(
        self,
        patterns: Iterable[str] = (),
        sources: Iterable[str | Path] = (),
        folder: Path | None = None,
        language: str | None = None,
        outside: bool = False,
    ) -> list[Treebank]:
        """The treebanks that patterns name, as in `catalogue.select`. None names all of the task.

        With `outside`, a pattern that names nothing in the task may name others of its release,
        as a parent or a source treebank may be.
        """
        patterns, sources = list(patterns), list(sources)
        known = catalogue(self.release, sources, folder)
        if self.name != task_name(self.release):
            release = listed(self.release) | known if pinned(self.release) else known
            known = self._members(known, release, sources, folder) if self.own else release
            for pattern in patterns:
                others = matches(pattern, release)
                if outside and (pattern == "panel" or not matches(pattern, known)):
                    known = {treebank.code: treebank for treebank in others} | known
                elif others and not matches(pattern, known):
                    raise DataError(
                        f"{pattern} is not in the task {self.name}, which has {', '.join(known)}"
                    )
        return choose(self.release, known, patterns, sources, folder, language)

    def _members(
        self,
        usual: dict[str, Treebank],
        release: dict[str, Treebank],
        sources: list[str | Path],
        folder: Path | None,
    ) -> dict[str, Treebank]:
        """The treebanks of a task file. Groups and globs mean what they mean to --treebank."""
        assert self.own
        base = self.own.parent
        known = usual | {code: release[code] for code in self.treebanks if code in release}
        try:
            found = choose(self.release, known, self.treebanks, sources, folder, base=base)
            members = {
                treebank.code: replace(treebank, group=treebank.split_group)
                if treebank.path
                else treebank
                for treebank in found
            }
            grouped: dict[str, str] = {}
            for group, patterns in self.groups.items():
                codes = [code for pattern in patterns for code in _codes(pattern, members, base)]
                for code in codes:
                    if grouped.setdefault(code, group) != group:
                        raise DataError(f"{code} is in two groups, {grouped[code]} and {group}")
            for pattern, language in self.languages.items():
                for code in _codes(pattern, members, base):
                    members[code] = in_language(members[code], language)
        except DataError as error:
            raise DataError(f"{self.own}: {error}") from None
        return {
            code: replace(treebank, group=grouped.get(code, treebank.group))
            for code, treebank in members.items()
        }


def _codes(pattern: str, members: dict[str, Treebank], base: Path) -> list[str]:
    path = (base / Path(pattern).expanduser()).resolve()
    own = [
        treebank
        for treebank in members.values()
        if treebank.path == path or treebank.code == f"{pattern}-own"
    ]
    if not (found := matches(pattern, members) or own):
        raise DataError(f"{pattern!r} names no treebank of the task: {', '.join(members)}")
    return [treebank.code for treebank in found]


def task_name(release: str) -> str:
    """The name of the task that `--release` stands for."""
    return facts(release).task


def resolve(task: str | Path | None = None, release: str | None = None) -> Task:
    """The task that `--task` and `--release` name, either or both."""
    if task is None:
        return _of_release(DEFAULT_RELEASE if release is None else release)
    found = (isinstance(task, str) and _built_in(task)) or _read(Path(task).expanduser())
    if release not in (None, found.release):
        raise DataError(
            f"the task {found.name} is on release {found.release}, not {release}; "
            "leave out --release"
        )
    return found


def _of_release(release: str) -> Task:
    check_release(release)
    scoring = default_scoring(release)
    metrics = TASK_METRICS[scoring]
    return Task(task_name(release), release, scoring, metrics, published=facts(release).published)


def _built_in(name: str) -> Task | None:
    name = name.strip().lower()
    for release in built_in():
        if task_name(release) == name:
            return _of_release(release)
    if re.fullmatch(r"ud[0-9]+\.[0-9]+", name):
        usual = _of_release(name[2:])
        # A release's own task may have another name, and only some of its treebanks.
        return usual if usual.name == name else replace(usual, name=name, published="")
    return None


def _read(path: Path) -> Task:
    if not path.is_file():
        near = get_close_matches(str(path), [task_name(release) for release in built_in()], 1)
        raise DataError(
            f"--task {path} is neither a task nor a file; "
            + (f"did you mean {near[0]}? " if near else "")
            + f"Give {task_name(DEFAULT_RELEASE)}, a release's task such as "
            f"{task_name(built_in()[-2])}, or a task file"
        )
    file = TaskFile.read(path)
    if _built_in(file.name):
        raise DataError(f"{path}: {file.name} is the name of a built-in task; choose another")
    return Task(**file.model_dump(), own=path.resolve())
