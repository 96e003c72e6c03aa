"""Finding and reading recipes: the TOML files that list a system's stages."""

import difflib
import logging
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import metadata, resources
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from harness.errors import HarnessError

log = logging.getLogger(__name__)

ENTRY_POINTS = "ud_harness.systems"
#: The modules that have moved. A stage keeps its first string in recipes, results and keys.
ALIASES = {
    f"systems.{name}": f"ud_systems.{name}"
    for name in (
        *("biaffine", "encoder", "external", "kirnap17", "lm"),
        *("morphnet", "pointer", "treestack", "udpipe"),
    )
}


@dataclass(frozen=True)
class Entry:
    """A stage as a recipe states it."""

    #: "module:Class", or "file.py:Class" with the file relative to `folder`.
    target: str
    #: The folder of the recipe that named the target.
    folder: Path
    settings: dict[str, Any] = field(default_factory=dict)
    quick: dict[str, Any] = field(default_factory=dict)
    #: The stage that the recipe had here in an earlier release.
    former: "Entry | None" = None
    #: Laid over `settings` for a model that trains on borrowed sentences.
    if_borrowing: dict[str, Any] = field(default_factory=dict)
    #: The entry of another recipe that this one took the place of. A subclass keeps its settings.
    replaced: "Entry | None" = None


@dataclass(frozen=True)
class Recipe:
    name: str
    description: str
    outside_resources: bool
    stages: dict[str, Entry]
    #: The [multi_source] table, if there is one.
    multi_source: dict[str, Any] | None = None
    #: Whether it is a file of the user's that has the name of an installed system.
    own: bool = False


def _number(value: Any) -> Any:
    if not isinstance(value, int | float):
        raise ValueError("it should be a number, true or false")
    return value


class _StageTable(BaseModel):
    model_config = ConfigDict(extra="allow")

    stage: str | None = None
    source: str | None = Field(default=None, alias="from")
    #: The system whose stage of this name stands in when a setting is given that only it has.
    formerly: str | None = None
    quick: dict[str, Any] = {}
    #: Numbers only, so that the stage needs the same stages and files either way.
    if_borrowing: dict[str, Annotated[Any, AfterValidator(_number)]] = {}


class _RecipeFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    description: str = ""
    extends: str | None = None
    outside_resources: bool | None = None
    stages: dict[str, _StageTable] = {}
    multi_source: dict[str, Any] | None = None


def installed() -> dict[str, Path]:
    """The recipe files of every installed package, by system name."""
    found: dict[str, Path] = {}
    # Ours come first, so that no plug-in can take the name of a built-in system.
    points = metadata.entry_points(group=ENTRY_POINTS)
    for point in sorted(points, key=lambda p: (not p.dist or p.dist.name != "ud-harness", p.value)):
        try:
            folder = Path(str(resources.files(point.module)))
        except (Exception, SystemExit) as error:
            _warn_once(f"The plug-in {point.value} cannot be imported: {error!r}")
            continue
        for path in sorted(folder.glob("*.toml")):
            if found.setdefault(path.stem, path) != path:
                _warn_once(f"{path} is ignored, as {found[path.stem]} has its name.")
    return dict(sorted(found.items()))


def expand(systems: Iterable[str | Path]) -> list[str | Path]:
    """The systems, with every installed one in place of "all"."""
    return [name for each in systems for name in (installed() if each == "all" else [each])]


def load_recipe(system: str | Path) -> Recipe:
    """The recipe of an installed system, or the one in a file."""
    return _load(str(system), Path.cwd(), ())


def system_name(given: str) -> str:
    """The name under which a --system value's results are stored."""
    return Path(given).stem if given.endswith(".toml") else given


def choices(wrong: str, names: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    names = sorted(names)
    near = difflib.get_close_matches(wrong, names, n=1)
    hint = f"Did you mean {near[0]}? " if near else ""
    return f"{hint}The choices are: {', '.join(names) or 'none'}."


def explain(error: ValidationError, known: Iterable[str]) -> str:
    """Pydantic's complaints on one line."""
    return " ".join(
        f"Unknown key {place!r}. {choices(place, known)}"
        if fault["type"] == "extra_forbidden"
        else f"{place or 'settings'}: {fault['msg']}"
        + ("." if fault["type"] == "missing" or not place else f", not {fault['input']!r}.")
        for fault in error.errors()
        for place in [".".join(map(str, fault["loc"]))]
    )


@cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)


def _first_spelling(target: str) -> str:
    place, colon, name = target.rpartition(":")
    return next((old for old, new in ALIASES.items() if new == place), place) + colon + name


def _locate(system: str, folder: Path) -> Path:
    if system.endswith(".toml") or "/" in system:
        path = (folder / Path(system).expanduser()).resolve()
        if not path.is_file():
            raise HarnessError(f"There is no recipe file {path}.")
        return path
    known = installed()
    if system not in known:
        raise HarnessError(
            f"Unknown system {system!r}. {choices(system, known)} A path to a .toml file works too."
        )
    return known[system]


def _load(system: str, folder: Path, chain: tuple[Path, ...]) -> Recipe:
    path = _locate(system, folder)
    if path in chain:
        raise HarnessError(f"Recipes refer to each other: {' -> '.join(map(str, (*chain, path)))}")
    try:
        file = _RecipeFile.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        raise HarnessError(f"{path}: {explain(error, _RecipeFile.model_fields)}") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise HarnessError(f"{path} is not TOML in UTF-8: {error}") from error

    def other(name: str) -> Recipe:
        return _load(name, path.parent, (*chain, path))

    base = other(file.extends) if file.extends else Recipe("", "", False, {})
    stages, outside = dict(base.stages), base.outside_resources
    for name, table in file.stages.items():
        entry = stages.get(name)
        if table.source:
            lender = other(table.source)
            theirs, outside = lender.stages, outside or lender.outside_resources
            if name not in theirs:
                raise HarnessError(
                    f"{path}: {table.source} has no stage {name!r}. {choices(name, theirs)}"
                )
            entry = theirs[name]
            named = {n: theirs[n] for n in theirs if n in entry.settings.values()}
            stages |= {n: it for n, it in named.items() if n not in (*stages, *file.stages)}
        table.stage = table.stage and _first_spelling(table.stage)
        if table.stage and (entry is None or table.stage != entry.target):
            entry = Entry(table.stage, path.parent, replaced=entry)
        if entry is None:
            raise HarnessError(
                f'{path}: [stages.{name}] needs stage = "module:Class" or from = "system".'
            )
        stated = table.model_extra or {}
        # What a recipe states holds for every treebank, unless it says otherwise itself.
        inherited = {key: v for key, v in entry.if_borrowing.items() if key not in stated}
        stages[name] = replace(
            entry,
            folder=path.parent if table.stage else entry.folder,
            settings=entry.settings | stated,
            if_borrowing=inherited | table.if_borrowing,
            quick=entry.quick | table.quick,
            former=other(table.formerly).stages[name] if table.formerly else entry.former,
        )
    if not stages:
        raise HarnessError(f"{path} has no stages. Add a table such as [stages.parser].")
    if file.outside_resources is not None:
        outside = file.outside_resources
    policy = base.multi_source
    if file.multi_source is not None:
        policy = (policy or {}) | file.multi_source
    own = installed().get(path.stem, path).resolve() != path.resolve()
    return Recipe(path.stem, file.description, outside, stages, policy, own)
