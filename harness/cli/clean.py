"""`harness clean`."""

from pathlib import Path

import click

from harness.cli import options


@click.command("clean")
@options.workdir
@click.option("--unfinished", is_flag=True, help="Also the work of interrupted and failed runs.")
@click.option("--cache", is_flag=True, help="Also what can be computed again, such as vectors.")
@click.option(
    "--older", is_flag=True, help="Also the results of earlier versions of a system or treebank."
)
@click.option("--dry-run", is_flag=True, help="Only list what would be deleted.")
def command(workdir: Path, **asked: bool) -> None:
    """Delete the models that no result needs. Data is always kept, and results unless --older."""
    from rich.filesize import decimal

    from harness.workdir.cleaning import clean
    from harness.workdir.workdir import Workdir

    store = Workdir(workdir)
    sizes = clean(store, **asked)
    for path in sizes:
        click.echo(path.relative_to(store.folder))
    click.echo(f"{'Would free' if asked['dry_run'] else 'Freed'} {decimal(sum(sizes.values()))}.")
