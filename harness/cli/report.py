"""`harness report`: tables and figures by name."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, cast

import click

from harness.cli import options
from harness.overwriting import write_outputs

#: Writes files, given their contents by path.
Write = Callable[[dict[Path, bytes]], None]

IMAGES = ("pdf", "svg", "png")
SUFFIXES = {
    ".txt": "text",
    ".md": "markdown",
    ".tex": "latex",
    **{f".{name}": name for name in ("csv", "json", "html", *IMAGES)},
}


@click.command("report")
@click.argument("name", required=False)
@click.option("--list", "listing", is_flag=True, help="List the names.")
@click.option("--run", is_flag=True, help="First train what a paper's table or figure lacks.")
@options.bundled
@click.option(
    "--system", "systems", multiple=True, metavar="SYSTEM", help="Only this system. Repeatable."
)
@click.option(
    "--treebank",
    "treebanks",
    multiple=True,
    metavar="TREEBANK",
    help="A code, group, glob, folder or 'panel', in place of the usual treebanks. Repeatable.",
)
@options.task
@options.split
@click.option("--release", help="Only this release. Default for a paper's table: the paper's.")
@click.option("--input", type=click.Choice(options.INPUTS), help="Only runs from this input.")
@click.option("--scoring", type=click.Choice(options.SCORINGS), help="Only this scoring.")
@click.option(
    "--seed", "seeds", multiple=True, type=click.IntRange(0), metavar="N", help="Only this seed."
)
@click.option("--quick", is_flag=True, help="Use the --quick runs, and no others.")
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    metavar="METRIC",
    help="A metric, or 'all'. Repeatable. Default: the task's; for `table`, the one that ranks.",
)
@click.option(
    "--baseline",
    metavar="SYSTEM",
    help="For `table`: mark what differs significantly from this system.",
)
@click.option(
    "--rows",
    type=click.Choice(["treebanks", "groups"]),
    help="For `table`: what its rows are. Default: treebanks.",
)
@click.option(
    "--resamples",
    type=click.IntRange(100, 1_000_000),
    help="For the tests of significance. Default: 1,000 for every ten tests of a table.",
)
@click.option(
    "--examples/--no-examples",
    default=None,
    help="Whether the page shows sentences with their gold trees. "
    "Default: yes, but not for a task of your own.",
)
@click.option(
    "--sentence",
    help="For Figures 1 and 3: a sentence's sent_id or number, or words with spaces between them.",
)
@click.option(
    "--file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A CoNLL-U file to take --sentence from, in place of the test set.",
)
@options.sources
@options.workdir
@options.jobs
@options.device
@options.scheduler
@click.option(
    "--format",
    type=click.Choice([*options.FORMATS, *IMAGES]),
    help="Default: what --output ends in; else text for a table, and a PDF file for a figure.",
)
@click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path),
    help="The file to write, or the folder for several figures.",
)
@options.overwrite
def command(
    name: str | None,
    listing: bool,
    format: str | None,
    output: Path | None,
    overwrite: bool,
    **asked: Any,
) -> None:
    """Make the table or figure NAME.

    With no NAME: every table; with --format html, the whole report as one page; with --format pdf,
    svg or png, every figure that the results allow.
    """
    from harness.reporting import contents
    from harness.reporting.request import BadRequest, Request

    if listing and name:
        raise click.UsageError("--list lists every name. Leave out NAME or --list.")
    request = Request(**asked)
    output = output and output.expanduser()
    given = format or (output and SUFFIXES.get(output.suffix.lower())) or None
    format = given or ("pdf" if contents.is_figure(name) and not listing else "text")
    try:
        made = (
            contents.listing(request, format) if listing else contents.make(request, name, format)
        )
    except BadRequest as error:
        raise click.UsageError(str(error)) from None
    write = partial(write_outputs, overwrite=overwrite, workdir=request.workdir)
    if isinstance(made, str):
        _send(made, output, write)
    else:
        images = cast(dict[str, bytes], made)
        to_file = output is not None and output.suffix.lower() in SUFFIXES
        to_pipe = output is None and bool(name and given) and not sys.stdout.isatty()
        if to_file or to_pipe:
            _send_first(images, output, write)
        else:
            _fill_folder(images, output or request.workdir / "reports", write)
    if request.failures:
        raise SystemExit(1)


def _send(content: str | bytes, output: Path | None, write: Write) -> None:
    if output is None:
        click.echo(content, nl=isinstance(content, str))
    elif output.is_dir():
        raise click.UsageError(f"--output {output} is a folder. Name a file.")
    else:
        write({output: f"{content}\n".encode() if isinstance(content, str) else content})


def _send_first(images: dict[str, bytes], output: Path | None, write: Write) -> None:
    first, *others = images.values()
    _send(first, output, write)
    if others:
        click.echo(f"That is 1 of {len(images)} figures. For all, use --output FOLDER.", err=True)


def _fill_folder(images: dict[str, bytes], folder: Path, write: Write) -> None:
    write({folder / name: image for name, image in images.items()})
    for name in images:
        click.echo(folder / name)
