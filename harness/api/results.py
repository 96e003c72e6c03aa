"""The stored results: choosing them, listing them, and deleting what they do not need."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack, overload

from harness.api.arguments import Name, Names, Release, Seeds, TableFormat, names
from harness.api.checking import checked
from harness.errors import HarnessError
from harness.reporting import listing
from harness.reporting.selection import Selection
from harness.workdir import cleaning
from harness.workdir.query import Query
from harness.workdir.run import Split
from harness.workdir.workdir import Workdir, usual_workdir
from ud_treebanks.conditions import Input, Scoring

if TYPE_CHECKING:
    from pandas import DataFrame


class Filters(TypedDict, total=False):
    """Conditions on stored runs. Each is the field of the same name in `Query`."""

    treebanks: Names
    task: Name | None
    release: Release | None
    #: By default, every split but dev.
    split: Literal[Split, "all"] | None
    input: Input | None
    scoring: Scoring | None
    seeds: Seeds
    #: Only the quick runs. Otherwise both kinds pass.
    quick: bool


def select(
    systems: Names, filters: Filters, workdir: Name | None, bundled: bool = False
) -> Selection:
    conditions: dict[str, Any] = {name: value for name, value in filters.items() if value}
    return Selection(Workdir(usual_workdir(workdir)), Query(names(systems), **conditions), bundled)


@overload
def load_results(
    workdir: Name | None = None,
    *,
    systems: Names = (),
    bundled: bool = False,
    **filters: Unpack[Filters],
) -> "DataFrame": ...
@overload
def load_results(
    workdir: Name | None = None,
    *,
    systems: Names = (),
    bundled: bool = False,
    format: TableFormat,
    **filters: Unpack[Filters],
) -> "DataFrame | str": ...
@checked
def load_results(
    workdir: Name | None = None,
    *,
    systems: Names = (),
    bundled: bool = False,
    format: TableFormat = "frame",
    **filters: Unpack[Filters],
) -> "DataFrame | str":
    """A row for each stored run, or with `bundled` for each that ships with the project.

    Runs on dev are listed only with `split` "dev" or "all". Given a `format`, it is text.
    """
    folder = usual_workdir(workdir)
    # Text says that it lists nothing, but an empty frame would hide a mistyped folder.
    if format == "frame" and not bundled and not folder.is_dir():
        raise HarnessError(f"There is no work directory {folder}.")
    return listing.list_results(select(systems, filters, folder, bundled), format)


@checked
def load_words(
    workdir: Name | None = None, *, systems: Names = (), **filters: Unpack[Filters]
) -> "DataFrame":
    """A row for each gold word of each stored run that `load_results` would list."""
    from harness.reporting.slicing import words_of  # A listing in JSON needs no pandas.

    selection = select(systems, filters, workdir)
    selection.check_treebanks()
    return words_of(selection.store, selection.results)


@checked
def clean(
    workdir: Name | None = None,
    *,
    unfinished: bool = False,
    cache: bool = False,
    older: bool = False,
    dry_run: bool = False,
) -> dict[Path, int]:
    """Delete the models that no result needs, and return the size of each thing deleted."""
    store = Workdir(usual_workdir(workdir))
    return cleaning.clean(store, unfinished=unfinished, cache=cache, older=older, dry_run=dry_run)
