"""Reports in the format that was asked for, and writing them to files."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

import pandas as pd

from harness.errors import UsageError
from harness.overwriting import write_outputs
from ud_reports.formats import IMAGES
from ud_reports.render import FORMATS, render
from ud_reports.render.data import to_frame
from ud_reports.tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)

#: Tables as a frame or as text, or figures by their names: drawn, or as the bytes of their files.
Made = pd.DataFrame | str | dict[str, "Figure"] | dict[str, bytes]

#: The format that gives a DataFrame, with the columns of the CSV.
FRAME = "frame"
BY_SUFFIX = {
    ".txt": "text",
    ".md": "markdown",
    ".tex": "latex",
    **{f".{name}": name for name in ("csv", "json", "html", *IMAGES)},
}


def check_table_format(format: str | None) -> None:
    if format in IMAGES:
        raise UsageError(f"A table's --format is one of {', '.join(FORMATS)}.")


def check_file_format(format: str | None) -> None:
    if format == FRAME:
        raise UsageError('A file cannot hold the format "frame". Use "csv".')


def present(tables: Sequence[Table], format: str | None) -> pd.DataFrame | str:
    if format is None or format == FRAME:
        return to_frame(tables).infer_objects()
    return render(tables, format)


def first_image(images: Mapping[str, bytes]) -> bytes:
    """The one image to write to a file or a pipe. A warning says if there are more."""
    if len(images) > 1:
        log.warning("That is 1 of %d figures. For all, use --output FOLDER.", len(images))
    return next(iter(images.values()))


def save(made: Made, output: Path, overwrite: bool, workdir: Path) -> list[Path]:
    """Write text to a file. Figures go to a folder, unless `output` ends as a file's name does."""
    images = cast(dict[str, bytes], made)
    if isinstance(made, str):
        files = {output: f"{made}\n".encode()}
    elif output.suffix.lower() in BY_SUFFIX:
        files = {output: first_image(images)}
    else:
        files = {output / name: image for name, image in images.items()}
    if output in files and output.is_dir():
        raise UsageError(f"--output {output} is a folder. Name a file.")
    write_outputs(files, overwrite, workdir)
    return list(files)
