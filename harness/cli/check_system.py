"""`harness check-system`."""

import tempfile
from pathlib import Path
from typing import Any

import click

from harness.cli import options

_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}


@click.command("check-system")
@click.argument("argument", metavar="[SYSTEM]", required=False)
@click.option("--system", help="A system's name or a recipe's path, in place of SYSTEM.")
@options.input
@options.scoring
@options.settings
@options.device
@click.option(
    "--timeout",
    type=click.FloatRange(0, 1e6, min_open=True),
    default=45,
    show_default=True,
    metavar="SECONDS",
    help="How long one step may take before it counts as hanging.",
)
def command(
    argument: str | None, system: str | None, device: str, timeout: float, **asked: Any
) -> None:
    """Try a system on the demo release, with its quick settings, and say what is wrong.

    SYSTEM is a name or a recipe's path. The work directory is left alone. The exit status is 1 if
    there is an error; warnings do not change it.
    """
    from harness.inference.check.supervision import check_system
    from harness.inference.check.trial import Finding
    from harness.training.plan import Experiment

    names = [name for name in (argument, system) if name]
    if len(names) != 1 or names == ["all"]:
        raise click.UsageError("Name one system, by its name or its recipe's path.")
    levels = []

    def show(finding: Finding) -> None:
        levels.append(finding.level)
        level = click.style(f"{finding.level:8}", fg=_COLOURS[finding.level])
        click.echo(f"{level} {finding.step}{finding.text and ': '}{finding.text}")

    with tempfile.NamedTemporaryFile(prefix="check-system-", suffix=".log", delete=False) as file:
        log = Path(file.name)
    check_system(Experiment(systems=names, **asked), device, timeout, log, show)
    if "error" in levels:
        click.echo(f"{names[0]} failed. Its tracebacks, and all that it printed, are in {log}")
        raise SystemExit(1)
    log.unlink()
    click.echo(f"{names[0]} passed{', with warnings' if 'warning' in levels else ''}.")
