"""What every command does around its one call into the API."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from harness.errors import ArgumentError, UsageError

if TYPE_CHECKING:
    from harness.api.running import Outcome


class ApiCommand(click.Command):
    """A command whose options are a function's arguments. The function checks their values."""

    def invoke(self, ctx: click.Context) -> Any:
        # To the API, None means the default, where an empty list may be a mistake.
        ctx.params = {name: None if value == () else value for name, value in ctx.params.items()}
        try:
            return super().invoke(ctx)
        except ArgumentError as error:
            option = next((param for param in self.params if param.name == error.argument), None)
            raise click.BadParameter(str(error), ctx, option) from None
        except UsageError as error:
            raise click.UsageError(str(error), ctx) from None


def print_outcomes(outcomes: Sequence["Outcome"], format: str) -> None:
    from ud_reports.render import render

    click.echo(render([table for outcome in outcomes for table in outcome.tables], format))


def exit_if_failed(outcomes: Sequence["Outcome"]) -> None:
    if any(outcome.failed for outcome in outcomes):
        raise SystemExit(1)
