"""`stepwatch serve`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stepwatch.cli.options import DbOption, PortOption

if TYPE_CHECKING:
    from stepwatch.context import Context

commands = typer.Typer()


@commands.command()
def serve(
    db: DbOption = None,
    host: Annotated[
        str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")
    ] = None,
    port: PortOption = None,
    notify: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="A webhook or Apprise URL for alerts.")
    ] = None,
    evaluate_every: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Time between evaluations.", show_default="60"),
    ] = None,
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where users reach the service, for links.")
    ] = None,
    rules: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="A log rule, or a folder of them.")
    ] = None,
) -> None:
    """Migrate the database, then serve the API, the pages and the schedule."""
    from stepwatch.server.serve import serve
    from stepwatch.settings import Settings

    settings = Settings.load(
        db=db,
        host=host,
        port=port,
        notify=notify or None,
        evaluate_every=evaluate_every,
        public_url=public_url,
        rules=rules or None,
    )
    serve(settings, _announce)


def _announce(ctx: Context) -> None:
    print(f"stepwatch is serving {ctx.settings.base_url} from {ctx.store}", flush=True)
