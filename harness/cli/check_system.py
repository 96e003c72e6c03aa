"""`harness check-system`."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import harness
from harness.cli import options
from harness.cli.shell import ApiCommand

if TYPE_CHECKING:
    from harness.inference.check.trial import Finding

_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}


@click.command("check-system", cls=ApiCommand)
@click.argument("argument", metavar="[SYSTEM]", required=False)
@click.option("--system", help="A system's name or a recipe's path, in place of SYSTEM.")
@options.input
@options.scoring
@options.settings
@options.device
@click.option(
    "--timeout",
    type=float,
    default=45,
    show_default=True,
    metavar="SECONDS",
    help="How long one step may take before it counts as hanging.",
)
def command(argument: str | None, system: str | None, **arguments: Any) -> None:
    """Try a system on the demo release, with its quick settings, and say what is wrong.

    SYSTEM is a name or a recipe's path. The work directory is left alone. The exit status is 1 if
    there is an error; warnings do not change it.
    """
    names = [name for name in (argument, system) if name]
    if len(names) != 1:
        raise click.UsageError("Name one system, by its name or its recipe's path.")
    with tempfile.NamedTemporaryFile(prefix="check-system-", suffix=".log", delete=False) as file:
        log = Path(file.name)
    findings = harness.check_system(names[0], log=log, on_finding=_print, **arguments)
    levels = {finding.level for finding in findings}
    if "error" in levels:
        click.echo(f"{names[0]} failed. Its tracebacks, and all that it printed, are in {log}")
        raise SystemExit(1)
    log.unlink()
    click.echo(f"{names[0]} passed{', with warnings' if 'warning' in levels else ''}.")


def _print(finding: "Finding") -> None:
    level = click.style(f"{finding.level:8}", fg=_COLOURS[finding.level])
    text = f": {finding.text}" if finding.text else ""
    click.echo(f"{level} {finding.step}{text}")
