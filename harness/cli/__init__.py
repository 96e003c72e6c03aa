"""The `harness` command. Each subcommand is the `command` of the module with its name."""

import importlib
import io
import logging
import sys
from typing import Any

import click

from harness.errors import HarnessError
from ud_treebanks.errors import DataError

# The summaries are kept here so that `harness --help` imports no subcommand.
COMMANDS = {
    "run-all": "Download, train, parse, score, and print the comparison.",
    "sweep": "Try combinations of settings on dev, and test the winner.",
    "transfer": "Parse each treebank with each one's models.",
    "score": "Score a system's CoNLL-U file against the gold file.",
    "results": "List the stored results.",
    "report": "Make a named table or figure.",
    "compare": "Test whether two systems differ significantly.",
    "train": "Train one model, and write it as a folder to hand on.",
    "parse": "Annotate text or CoNLL-U with a trained system.",
    "audit": "List a treebank's likely annotation errors.",
    "download": "Fetch treebanks ahead of a run.",
    "treebanks": "List the treebanks of a release.",
    "split": "Divide one CoNLL-U file into train, dev and test.",
    "systems": "List the systems, or show their settings.",
    "import-runs": "Score and store outputs that were made elsewhere.",
    "task": "Export a task for its participants, or validate a submission.",
    "rescore": "Score the stored outputs again after a gold file was corrected.",
    "check-system": "Try a plug-in on the demo release.",
    "clean": "Delete the models that no result needs.",
}


class Commands(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        # On Windows a redirected stream has the locale's code page, which lacks most scripts.
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors=stream.errors)
        return super().main(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"{__name__}.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("\nStopped. Run the same command to go on. Finished work is kept.", err=True)
            raise SystemExit(130) from None
        except BrokenPipeError:
            raise  # Click ends quietly when the reader, such as `head`, has had enough.
        except (HarnessError, DataError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ud-harness")
def main() -> None:
    """Re-run the CoNLL 2018 shared task on dependency parsing, with any parser."""
    logging.basicConfig(format="Warning: %(message)s", level=logging.WARNING)
