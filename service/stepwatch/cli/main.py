"""The `stepwatch` command."""

import sys

import typer

from stepwatch.cli import commands, parse
from stepwatch.cli.output import warn
from stepwatch.discovery import collect
from stepwatch.errors import StepwatchError

app = typer.Typer(
    help="Trends and regression alerts from the files that ML jobs already write.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for group in (parse.commands, *collect(commands, "commands")):
    app.add_typer(group)


def main() -> None:
    """Run a command. An error that is meant for the user is printed, and exits with 1."""
    try:
        app()
    except StepwatchError as error:
        warn(f"stepwatch: {error}")
        sys.exit(1)
    except OSError as error:
        if error.filename is None:
            raise
        warn(f"stepwatch: {error.filename}: {error.strerror}. Check the path.")
        sys.exit(1)
