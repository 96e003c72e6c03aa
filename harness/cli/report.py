"""`harness report`: tables and figures by name."""

import sys
from pathlib import Path
from typing import Any, cast

import click

from harness.cli import options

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
    default="treebanks",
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
def command(
    name: str | None, listing: bool, format: str | None, output: Path | None, **asked: Any
) -> None:
    """Make the table or figure NAME.

    With no NAME: every table; with --format html, the whole report as one page; with --format pdf,
    svg or png, every figure that the results allow.
    """
    from harness.reporting import contents
    from harness.reporting.request import BadRequest, Request

    request = Request(**asked)
    output = output and output.expanduser()
    given = format or (output and SUFFIXES.get(output.suffix.lower())) or None
    format = given or ("pdf" if contents.is_figure(name) and not listing else "text")
    try:
        made = contents.listing(format) if listing else contents.make(request, name, format)
    except BadRequest as error:
        raise click.UsageError(str(error)) from None
    if isinstance(made, str):
        _write(made, output)
    else:
        images = cast(dict[str, bytes], made)
        _write_images(images, output, request.store.folder / "reports", piped=bool(name and given))
    if request.failures:
        raise SystemExit(1)


def _write(content: str | bytes, output: Path | None) -> None:
    if output is None:
        click.echo(content, nl=isinstance(content, str))
    elif output.is_dir():
        raise click.UsageError(f"--output {output} is a folder. Name a file.")
    else:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(f"{content}\n".encode() if isinstance(content, str) else content)


def _write_images(images: dict[str, bytes], output: Path | None, folder: Path, piped: bool) -> None:
    """One image goes where it was sent. Otherwise each gets a file, whose path is printed."""
    to_file = output is not None and output.suffix.lower() in SUFFIXES
    to_pipe = output is None and piped and not sys.stdout.isatty()
    if to_file or to_pipe:
        first, *others = images.values()
        _write(first, output)
        if others:
            click.echo(
                f"That is 1 of {len(images)} figures. For all, use --output FOLDER.", err=True
            )
        return
    for name, image in images.items():
        _write(image, (output or folder) / name)
        click.echo((output or folder) / name)
