"""The options that several commands share, as decorators."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from ud_reports.formats import TEXT_FORMATS
from ud_treebanks.conditions import INPUTS, SCORINGS

Command = TypeVar("Command", bound=Callable[..., Any])

INPUT = click.Choice(INPUTS)
SCORING = click.Choice(SCORINGS)


def pairs(
    context: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> dict[str, str]:
    given: dict[str, str] = {}
    for pair in values:
        # The name may be a variant, such as "base[parser.layers=1]", which has an "=" of its own.
        signs = (at for at, character in enumerate(pair) if character == "=")
        at = next((at for at in signs if pair.count("[", 0, at) == pair.count("]", 0, at)), 0)
        name, value = pair[:at].strip(), pair[at + 1 :].strip()
        if not (name and value):
            raise click.BadParameter(f"{pair!r} is not of the form {option.metavar}")
        if given.setdefault(name, value) != value:
            raise click.BadParameter(f"{name} is given both {given[name]} and {value}")
    return given


def _only_value(
    context: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> str | None:
    if len(values) > 1:
        raise click.BadParameter(f"give just one, not {' and '.join(values)}")
    return values[0] if values else None


def exactly_one(name: str, help: str, required: bool = True) -> Callable[[Command], Command]:
    """An option that is repeatable in other commands. Click would keep only its last value."""
    metavar = name.removeprefix("--").upper()
    return click.option(
        name, multiple=True, required=required, callback=_only_value, metavar=metavar, help=help
    )


one_system = exactly_one("--system", "A system's name or a recipe's path.")
systems = click.option(
    "--system",
    "systems",
    multiple=True,
    metavar="SYSTEM",
    help="A system's name, a recipe's path, NAME[KEY=VALUE], or 'all'. Repeatable.",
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
    type=INPUT,
    help="What systems are given at test time. Default: raw; gold-tokens for attachment scoring.",
)
scoring = click.option(
    "--scoring",
    type=SCORING,
    help="The official metrics, or LA, UAS and LAS with subtypes. "
    "Default: conll18; attachment for UD 1.x.",
)
task = click.option(
    "--task", metavar="TASK", help="conll18, a release's task such as ud2.17, or a task file."
)
test_or_dev = click.option(
    "--split",
    type=click.Choice(["test", "dev"]),
    default="test",
    help="What to score on. With dev, the test file is never opened. Default: test.",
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
    callback=pairs,
    help="Parse one treebank with the models of another. Repeatable.",
)
train_on = click.option(
    "--train-on",
    multiple=True,
    metavar="TREEBANK",
    help="Train one model on these treebanks, and use it for every --treebank. Repeatable.",
)
limit = click.option(
    "--limit",
    type=int,
    metavar="N",
    help="Score only the first N sentences of each test set. Such runs are kept apart.",
)
settings = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="STAGE.KEY=VALUE",
    callback=pairs,
    help="Change a setting of a stage. Repeatable.",
)
seeds = click.option(
    "--seed",
    "seeds",
    multiple=True,
    type=int,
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
    type=int,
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
    help="cpu, cuda (every GPU present), cuda:N or mps.",
)
dry_run = click.option(
    "--dry-run", is_flag=True, help="Only show what is left to do, and its cost."
)
bundled = click.option(
    "--bundled", is_flag=True, help="Use the results that ship with the project."
)
overwrite = click.option(
    "--overwrite", is_flag=True, help="Replace existing output, even if it was edited."
)


def _together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


#: The API's `TrainingOptions`.
training = _together(
    *(task, release, input, scoring, sources, workdir, settings, seeds, quick, language),
    *(jobs, device, scheduler),
)
#: The API's `Filters`.
filters = _together(
    click.option(
        "--treebank",
        "treebanks",
        multiple=True,
        metavar="TREEBANK",
        help="Only this code, group, glob, folder or 'panel'. Repeatable.",
    ),
    task,
    click.option("--release", help="Only this release."),
    click.option(
        "--split",
        type=click.Choice(["test", "dev", "cross-validation", "all"]),
        help="Only the runs scored on this. Default: all but dev.",
    ),
    click.option("--input", type=INPUT, help="Only the runs from this input."),
    click.option("--scoring", type=SCORING, help="Only this scoring."),
    click.option(
        "--seed", "seeds", multiple=True, type=int, metavar="N", help="Only this seed. Repeatable."
    ),
    click.option("--quick", is_flag=True, help="Only the --quick runs."),
)
only_systems = click.option(
    "--system",
    "systems",
    multiple=True,
    metavar="SYSTEM",
    help="Only this system, or its variant NAME[KEY=VALUE]. Repeatable.",
)


def format(*choices: str) -> Callable[[Command], Command]:
    """`--format`, with all six formats unless some are named."""
    return click.option(
        "--format",
        type=click.Choice(choices or TEXT_FORMATS),
        default="text",
        show_default=True,
        help="How to write the output.",
    )
