"""`harness clean`."""

from pathlib import Path

import click

from harness.cli import options


@click.command("clean")
@options.workdir
@click.option("--unfinished", is_flag=True, help="Also the work of interrupted and failed runs.")
@click.option("--cache", is_flag=True, help="Also what can be computed again, such as vectors.")
@click.option("--dry-run", is_flag=True, help="Only list what would be deleted.")
def command(workdir: Path, unfinished: bool, cache: bool, dry_run: bool) -> None:
    """Delete the models that no result needs. Results, predictions and data are always kept."""
    from rich.filesize import decimal

    from harness.runs.cleaning import unneeded
    from harness.runs.workdir import Workdir
    from harness.store import files
    from ud_treebanks.files import remove

    store, total = Workdir(workdir), 0
    for path in unneeded(store, unfinished, cache):
        total += sum(files.sizes(path).values()) if path.is_dir() else path.stat().st_size
        click.echo(path.relative_to(store.folder))
        if not dry_run:
            remove(path)
    click.echo(f"{'Would free' if dry_run else 'Freed'} {decimal(total)}.")
