"""`harness systems`."""

import json
from typing import Any

import click

import harness
from harness.cli import options
from harness.cli.shell import ApiCommand


@click.command("systems", cls=ApiCommand)
@click.argument("names", nargs=-1, metavar="[SYSTEM]...")
@options.systems
@options.settings
@options.quick
@options.format()
def command(
    names: tuple[str, ...] | None, systems: tuple[str, ...] | None, format: str, **arguments: Any
) -> None:
    """List the installed systems, or show every setting of those that are named."""
    named = [*(names or ()), *(systems or ())]
    records = harness.list_systems(named, **arguments)
    if format == "json":
        click.echo(json.dumps(records, indent=2, ensure_ascii=False))
    else:
        click.echo(_document(records, bool(named), format))


def _document(records: list[dict[str, Any]], in_full: bool, format: str) -> str:
    import pandas as pd

    from ud_reports.render import render
    from ud_reports.tables import Table

    if not in_full:
        frame = pd.DataFrame(records)[["name", "description"]]
        outside = ", ".join(record["name"] for record in records if record["outside_resources"])
        notes = [f"With resources that the 2018 task did not allow: {outside}."] if outside else []
        return render([Table("Systems", frame, notes, keys=2)], format)
    tables = []
    for record in records:
        groups = record["stages"] | {"multi_source": record["multi_source"] or {}}
        rows = [
            (f"{name}.{key}", json.dumps(value, ensure_ascii=False))
            for name, values in groups.items()
            for key, value in values.items()
        ]
        frame = pd.DataFrame(rows, columns=["setting", "value"])
        tables.append(Table(record["name"], frame, [record["description"]]))
    return render(tables, format)
