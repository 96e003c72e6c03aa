"""Finding and reading recipes: the TOML files that list a system's stages."""

import logging
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import metadata, resources
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from harness.errors import HarnessError, choices
from harness.recipes.key_names import import_path, key_name

log = logging.getLogger(__name__)

ENTRY_POINTS = "ud_harness.systems"
#: The file that describes an exported model.
CARD_FILE = "model.json"


@dataclass(frozen=True)
class StageEntry:
    """A stage as a recipe states it."""

    #: "module:Class", or "file.py:Class" with the file relative to `folder`.
    target: str
    #: The folder of the recipe that named the target.
    folder: Path
    settings: dict[str, Any] = field(default_factory=dict)
    quick: dict[str, Any] = field(default_factory=dict)
    #: Laid over `settings` for a model that trains on borrowed sentences.
    if_borrowing: dict[str, Any] = field(default_factory=dict)
    #: The entry of another recipe that this one took the place of. A subclass keeps its settings.
    replaced: "StageEntry | None" = None

    @property
    def key_name(self) -> str:
        """The class as keys and records name it. A file is known by its content, so it may move."""
        return key_name(self.target).rpartition(".py:")[2]


@dataclass(frozen=True)
class Recipe:
    name: str
    description: str
    outside_resources: bool
    stages: dict[str, StageEntry]
    #: The [multi_source] table, if there is one.
    multi_source: dict[str, Any] | None = None
    #: Whether it is a file of the user's that has the name of an installed system.
    shadows_installed: bool = False


def _number(value: Any) -> Any:
    if not isinstance(value, int | float):
        raise ValueError("it should be a number, true or false")
    return value


class _StageTable(BaseModel):
    model_config = ConfigDict(extra="allow")

    stage: str | None = None
    source: str | None = Field(default=None, alias="from")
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
    if is_model_folder(given):
        return Path(given).expanduser().resolve().name
    return Path(given).stem if given.endswith(".toml") else given


def is_model_folder(given: str | Path) -> bool:
    """Whether a --system value is a folder that `train` wrote. An installed name comes first."""
    return (Path(given).expanduser() / CARD_FILE).is_file() and str(given) not in installed()


def explain(error: ValidationError, known: Iterable[str]) -> str:
    """Pydantic's complaints on one line."""
    complaints = []
    for fault in error.errors():
        place = ".".join(map(str, fault["loc"]))
        if fault["type"] == "extra_forbidden":
            complaints.append(f"Unknown key {place!r}. {choices(place, known)}")
        elif fault["type"] == "missing" or not place:
            complaints.append(f"{place or 'settings'}: {fault['msg']}.")
        else:
            complaints.append(f"{place}: {fault['msg']}, not {fault['input']!r}.")
    return " ".join(complaints)


@cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)


def _locate(system: str, folder: Path) -> Path:
    if is_model_folder(system):
        raise HarnessError(
            f"{system} is a finished model, and no recipe. Test it with `run-all --system`, "
            "or use it with `parse --model`."
        )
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
            source = other(table.source)
            outside = outside or source.outside_resources
            if name not in source.stages:
                raise HarnessError(
                    f"{path}: {table.source} has no stage {name!r}. {choices(name, source.stages)}"
                )
            entry = source.stages[name]
            # A stage that its settings name, such as its encoder, comes with it.
            for needed, needed_entry in source.stages.items():
                if needed in entry.settings.values() and needed not in file.stages:
                    stages.setdefault(needed, needed_entry)
        table.stage = table.stage and import_path(table.stage)
        if table.stage and (entry is None or table.stage != entry.target):
            entry = StageEntry(table.stage, path.parent, replaced=entry)
        if entry is None:
            raise HarnessError(
                f'{path}: [stages.{name}] needs stage = "module:Class" or from = "system".'
            )
        stated = table.model_extra or {}
        # What a recipe states holds for every treebank, unless it says otherwise itself.
        inherited = {key: value for key, value in entry.if_borrowing.items() if key not in stated}
        stages[name] = replace(
            entry,
            folder=path.parent if table.stage else entry.folder,
            settings=entry.settings | stated,
            if_borrowing=inherited | table.if_borrowing,
            quick=entry.quick | table.quick,
        )
    if not stages:
        raise HarnessError(f"{path} has no stages. Add a table such as [stages.parser].")
    if file.outside_resources is not None:
        outside = file.outside_resources
    policy = base.multi_source
    if file.multi_source is not None:
        policy = (policy or {}) | file.multi_source
    shadows = installed().get(path.stem, path).resolve() != path.resolve()
    return Recipe(path.stem, file.description, outside, stages, policy, shadows)
