"""Tasks: a release, treebanks in groups, an input, a scoring and metrics."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ud_treebanks.catalogue import catalogue, choose, matches
from ud_treebanks.errors import DataError
from ud_treebanks.kin import in_language
from ud_treebanks.listing import listed, pinned
from ud_treebanks.releases import DEFAULT_RELEASE, built_in, check_release, facts
from ud_treebanks.treebank import Treebank

__all__ = ["DEFAULT_RELEASE", "Task", "resolve", "task_name"]

INPUTS = ("raw", "official-tokens", "official-tags", "gold-tokens", "gold-tags")
#: The metrics of each scoring. The first three are a task's unless it names others.
METRICS = {
    "conll18": (
        "LAS", "MLAS", "BLEX", "UAS", "CLAS", "Tokens", "Sentences", "Words", "UPOS", "XPOS",
        "UFeats", "AllTags", "Lemmas", "ELAS", "EULAS",
    ),
    "attachment": ("LAS", "UAS", "LA", "ELAS", "EULAS"),
}  # fmt: skip
_KEYS = ("name", "release", "treebanks", "input", "scoring", "metrics", "groups", "languages")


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

    @property
    def official_inputs(self) -> bool:
        """Whether organisers gave out a baseline's segmentation and tags for its release."""
        return self.release == "demo" or bool(facts(self.release).official_runs)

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
        as a parent or lenders may be.
        """
        patterns, sources = list(patterns), list(sources)
        known = catalogue(self.release, sources, folder)
        if self.name != task_name(self.release):
            release = listed(self.release) | known if pinned(self.release) else known
            known = self._members(known, release, sources, folder) if self.own else release
            for pattern in patterns:
                others = matches(pattern, release)
                if outside and (pattern == "panel" or not matches(pattern, known)):
                    known = {it.code: it for it in others} | known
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
                it.code: replace(it, group=it.split_group) if it.path else it for it in found
            }
            grouped: dict[str, str] = {}
            for group, patterns in self.groups.items():
                for code in (code for it in patterns for code in _codes(it, members, base)):
                    if grouped.setdefault(code, group) != group:
                        raise DataError(f"{code} is in two groups, {grouped[code]} and {group}")
            for pattern, language in self.languages.items():
                for code in _codes(pattern, members, base):
                    members[code] = in_language(members[code], language)
        except DataError as error:
            raise DataError(f"{self.own}: {error}") from None
        return {
            code: replace(it, group=grouped.get(code, it.group)) for code, it in members.items()
        }


def _codes(pattern: str, members: dict[str, Treebank], base: Path) -> list[str]:
    path = (base / Path(pattern).expanduser()).resolve()
    own = [it for it in members.values() if it.path == path or it.code == f"{pattern}-own"]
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
    scoring = "attachment" if release.startswith("1.") else "conll18"
    metrics = METRICS[scoring][:3]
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
    try:
        return _checked(tomllib.loads(path.read_text(encoding="utf-8-sig")), path.resolve())
    except UnicodeDecodeError:
        raise DataError(f"{path}: not UTF-8; save the file as UTF-8") from None
    except (tomllib.TOMLDecodeError, DataError) as error:
        raise DataError(f"{path}: {error}") from None


def _checked(given: dict[str, Any], path: Path) -> Task:
    for key in given:
        _one_of("key", key, _KEYS)
    name = given.get("name", path.stem)
    if not (isinstance(name, str) and re.fullmatch(r"\w[^/\\\x00-\x1f]*", name)):
        raise DataError(f"name must be in quotes, start with a letter and have no slash: {name!r}")
    if _built_in(name):
        raise DataError(f"{name} is the name of a built-in task; choose another")
    release = given.get("release", DEFAULT_RELEASE)
    if not isinstance(release, str):
        raise DataError('put the release in quotes, as in release = "2.10": a number loses its 0')
    usual = _of_release(release)
    scoring = _one_of("scoring", given.get("scoring", usual.scoring), METRICS)
    input = _one_of("input", given["input"], INPUTS) if "input" in given else None
    if scoring == "attachment" and input and not input.startswith("gold"):
        raise DataError(f"attachment scoring compares gold words, so input cannot be {input}")
    metrics = _names("metrics", given.get("metrics", list(METRICS[scoring][:3])))
    return Task(
        name,
        release,
        scoring,
        tuple(dict.fromkeys(_one_of("metric", metric, METRICS[scoring]) for metric in metrics)),
        groups={key: _names(f"group {key}", it) for key, it in _table("groups", given).items()},
        languages={key: str(it) for key, it in _table("languages", given).items()},
        treebanks=_names("treebanks", given.get("treebanks")),
        input=input,
        own=path,
    )


def _one_of(what: str, value: object, choices: Iterable[str]) -> str:
    """The choice that a value spells. Only a key must have the very case."""
    for choice in choices:
        if value == choice or (what != "key" and str(value).lower() == choice.lower()):
            return choice
    raise DataError(f"unknown {what} {value!r}; choose from {', '.join(choices)}")


def _names(what: str, value: object) -> tuple[str, ...]:
    names = [value] if isinstance(value, str) else value
    if not (names and isinstance(names, list) and all(isinstance(it, str) and it for it in names)):
        raise DataError(f'{what} must be a list of one or more names in quotes, as in ["a", "b"]')
    return tuple(name.strip() for name in names)


def _table(key: str, given: dict[str, Any]) -> dict[str, Any]:
    table = given.get(key, {})
    if not isinstance(table, dict):
        raise DataError(f"{key} must be a table, under the line [{key}]")
    for name in table:
        if name in _KEYS:
            raise DataError(f"{name} stands below [{key}], and so is part of it; move it above")
        if name.lower() in ("all", "own", "panel", ""):
            raise DataError(f"{name!r} has a meaning of its own, and cannot stand in [{key}]")
    return table
