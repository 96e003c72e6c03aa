"""`harness parse`."""

import atexit
import gc
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

import harness
from harness.cli import options
from harness.cli.shell import ApiCommand


@click.command("parse", cls=ApiCommand)
@click.argument("files", nargs=-1, type=click.Path(exists=True, allow_dash=True))
@click.option("--model", type=click.Path(), help="A folder that `harness train` wrote.")
@click.option(
    "--system",
    help="A system's name or a recipe's path. With --model, the recipe that has its plug-ins.",
)
@click.option(
    "--treebank",
    help="The code or folder that the system was run on. With a model of several treebanks: "
    "the one to annotate like, or 'none'.",
)
@click.option(
    "--train-on",
    multiple=True,
    metavar="TREEBANK",
    help="A treebank of the run's joint model. Repeatable.",
)
@click.option(
    "--from",
    "kind",
    type=click.Choice(["text", "lines", "tokens", "conllu"]),
    help="What the files hold: running text, a sentence a line, the same with spaces between "
    "tokens, or CoNLL-U. Default: CoNLL-U if a file is named or begins as such, else text.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Write NAME.conllu here for each file, and print nothing. An edited file is kept.",
)
@options.overwrite
@click.option("--offsets", is_flag=True, help="Put each token's TokenRange=START:END in MISC.")
@click.option("--keep-tags", is_flag=True, help="Use the lemmas and tags of a CoNLL-U file.")
@click.option("--fill", is_flag=True, help="Keep what a CoNLL-U file has; predict only its gaps.")
@click.option(
    "--confidence", is_flag=True, help="Put in MISC how likely each word's arc and UPOS are right."
)
@options.task
@options.release
@options.workdir
@options.settings
@click.option("--seed", type=int, default=1, show_default=True, help="The seed of the run.")
@click.option("--train-words", type=int, metavar="N", help="The sample size of the run.")
@options.quick
@options.device
def command(
    files: tuple[str, ...] | None, output: Path | None, overwrite: bool, **arguments: Any
) -> None:
    """Annotate raw text or CoNLL-U, from FILES, folders or standard input, and print CoNLL-U.

    Give a --model, or the --system and --treebank that `run-all` trained with the same options.
    """
    from ud_treebanks import conllu

    # The last collection of PyTorch's objects would take a fifth of the time for a short text.
    atexit.register(gc.freeze)
    how = {
        name: arguments.pop(name) for name in ("kind", "offsets", "keep_tags", "fill", "confidence")
    }
    printed = sys.stdout.buffer
    with redirect_stdout(sys.stderr):  # What a plug-in prints is not CoNLL-U.
        trained = _trained(**arguments)
        if output:
            trained.parse_into(files or "-", output, overwrite=overwrite, **how)
            return
        for sentence in trained.parse_files(files or "-", **how):
            printed.write(conllu.dumps([sentence]).encode())
    printed.flush()


def _trained(
    model: str | None, system: str | None, settings: dict[str, str], device: str, **run: Any
) -> "harness.TrainedSystem":
    if model:
        source = click.get_current_context().get_parameter_source
        for name in sorted(run.keys() - {"workdir", "treebank"}):
            if source(name) is ParameterSource.COMMANDLINE:
                option = name.replace("_", "-")
                raise click.UsageError(f"--{option} names a stored run. Leave it or --model out.")
        return harness.load_model(
            model, system=system, treebank=run["treebank"], settings=settings, device=device
        )
    if not system:
        raise click.UsageError("Give --model, or both --system and --treebank.")
    return harness.load_system(system, settings=settings, device=device, **run)
