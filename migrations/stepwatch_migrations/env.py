"""Alembic's entry point. The service passes its connection; `alembic` uses STEPWATCH_DB."""

from alembic import context
from sqlalchemy import Connection

from stepwatch.db.store import Store
from stepwatch.db.tables import metadata
from stepwatch.settings import Settings


def run(connection: Connection) -> None:
    context.configure(connection=connection, target_metadata=metadata, render_as_batch=True)
    context.run_migrations()


if "connection" in context.config.attributes:
    run(context.config.attributes["connection"])
else:
    # Read-only: the command may write new revisions, but only the service migrates.
    with Store(Settings.load().db).read() as tx:
        run(tx)
