"""The options that several commands share, as decorators."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from harness.errors import HarnessError

Command = TypeVar("Command", bound=Callable[..., Any])

SCORINGS = ("conll18", "attachment")
INPUTS = ("raw", "official-tokens", "official-tags", "gold-tokens", "gold-tags")
FORMATS = ("text", "json", "csv", "markdown", "latex", "html")


def _pairs(
    context: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for pair in values:
        name, _, value = (part.strip() for part in pair.partition("="))
        if not (name and value):
            raise click.BadParameter(f"{pair!r} is not of the form {option.metavar}")
        if pairs.setdefault(name, value) != value:
            raise click.BadParameter(f"{name} is given both {pairs[name]} and {value}")
    return pairs


def _device(context: click.Context, option: click.Parameter, value: str) -> str:
    from harness.hardware import check_device

    try:
        check_device(value)
    except HarnessError as error:
        raise click.BadParameter(str(error)) from None
    return value


systems = click.option(
    "--system",
    "systems",
    multiple=True,
    metavar="SYSTEM",
    help="A system's name, a recipe's path, or 'all'. Repeatable.",
)
treebanks = click.option(
    "--treebank",
    "treebanks",
    multiple=True,
    metavar="TREEBANK",
    help="A code, group, glob or 'panel', or your own folder or file. Repeatable. Default: all.",
)
release = click.option(
    "--release", help="A UD release, or demo. It stands for that release's task. Default: 2018's."
)
input = click.option(
    "--input",
    type=click.Choice(INPUTS),
    help="What systems are given at test time. Default: raw; gold-tokens for attachment scoring.",
)
scoring = click.option(
    "--scoring",
    type=click.Choice(SCORINGS),
    help="The official metrics, or LA, UAS and LAS with subtypes. "
    "Default: conll18; attachment for UD 1.x.",
)
task = click.option(
    "--task", metavar="TASK", help="conll18, a release's task such as ud2.17, or a task file."
)
split = click.option(
    "--split",
    type=click.Choice(["test", "dev", "cross-validation", "all"]),
    help="Only the runs scored on this. Default: all but dev.",
)
sources = click.option(
    "--source",
    "sources",
    multiple=True,
    metavar="SOURCE",
    help="A folder, archive or URL to take data from. Repeatable.",
)
workdir = click.option(
    "--workdir",
    type=click.Path(file_okay=False, path_type=Path),
    default="harness-work",
    envvar="HARNESS_WORKDIR",
    show_default=True,
    show_envvar=True,
    callback=lambda context, option, path: path.expanduser(),
    help="The folder for data, models and results.",
)
parents = click.option(
    "--parent",
    "parents",
    multiple=True,
    metavar="CHILD=PARENT",
    callback=_pairs,
    help="Parse one treebank with the models of another. Repeatable.",
)
settings = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="STAGE.KEY=VALUE",
    callback=_pairs,
    help="Change a setting of a stage. Repeatable.",
)
seeds = click.option(
    "--seed",
    "seeds",
    multiple=True,
    type=click.IntRange(0, 2**31 - 1),
    metavar="N",
    help="A random seed. Repeatable. Default: 1.",
)
quick = click.option(
    "--quick", is_flag=True, help="Small models and few epochs, to try a set-up. Marked as such."
)
language = click.option(
    "--language",
    metavar="CODE",
    help="The language of a treebank of your own, so that it can borrow from its relatives.",
)
jobs = click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="The most jobs to run at once. Default: one for each core, within the memory.",
)
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Run the jobs on this dask.distributed scheduler."
)
device = click.option(
    "--device",
    default="cpu",
    show_default=True,
    callback=_device,
    help="cpu, cuda (every GPU present), cuda:N or mps.",
)
dry_run = click.option(
    "--dry-run", is_flag=True, help="Only show what is left to do, and its cost."
)
grid = click.option(
    "--grid",
    multiple=True,
    required=True,
    metavar="STAGE.KEY=A,B",
    callback=_pairs,
    help="A setting with the values to try. Repeatable.",
)
bundled = click.option(
    "--bundled", is_flag=True, help="Use the results that ship with the project."
)
overwrite = click.option(
    "--overwrite", is_flag=True, help="Replace existing output, even if it was edited."
)


def experiment(command: Command) -> Command:
    """The options of every command that trains, less --system and --treebank."""
    what = (task, release, input, scoring, sources, workdir, settings, seeds, quick, language)
    for option in reversed((*what, jobs, device, scheduler)):
        command = option(command)
    return command


def format(*choices: str) -> Callable[[Command], Command]:
    """`--format`, with all six formats unless some are named."""
    return click.option(
        "--format",
        type=click.Choice(choices or FORMATS),
        default="text",
        show_default=True,
        help="How to write the output.",
    )
