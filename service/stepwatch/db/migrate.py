"""Bringing a database to this release's schema."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, exc, func, inspect, select

from stepwatch.db.store import Store
from stepwatch.errors import StepwatchError

SCRIPT_LOCATION = "stepwatch_migrations:."
_ADVISORY_LOCK = 0x53544550

logger = logging.getLogger(__name__)


def open_store(location: str) -> Store:
    """Return the store at `location`, created or migrated as needed."""
    store = Store(location)
    migrate(store)
    return store


def migrate(store: Store, script_location: str = SCRIPT_LOCATION) -> None:
    """Migrate in one transaction, safely beside other processes that start at the same moment.

    A database of a newer release, or of another program, is refused untouched. A SQLite file is
    copied first.
    """
    config = Config()
    config.set_main_option("script_location", script_location)
    scripts = ScriptDirectory.from_config(config)
    try:
        with store.translated_errors(), store.file_lock():
            with store.reader.begin() as tx:
                current = _known_revision(store, tx, scripts)
            if store.path and current not in (None, scripts.get_current_head()):
                copy = store.path.with_name(f"{store.path.name}.before-upgrade-from-{current}")
                copy_sqlite(store.path, copy)
                logger.info("Kept a copy of the database in %s", copy)
            if store.path:
                with closing(sqlite3.connect(store.path, timeout=60)) as raw:
                    raw.execute("PRAGMA journal_mode=WAL")
            if current != scripts.get_current_head():
                with _migration_transaction(store) as tx:
                    config.attributes["connection"] = tx
                    command.upgrade(config, "head")
    except (exc.DatabaseError, sqlite3.DatabaseError) as error:
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        raise StepwatchError(
            f"The database {store} cannot be opened or migrated ({cause}). Check --db."
        ) from error


def copy_sqlite(source: Path, target: Path) -> None:
    """Copy a SQLite file that may be in use, commits still in its log included."""
    partial = target.with_name(target.name + ".partial")
    partial.unlink(missing_ok=True)
    with closing(sqlite3.connect(source, timeout=60)) as connection:
        connection.execute("VACUUM INTO ?", (str(partial),))
    partial.replace(target)


def _known_revision(store: Store, tx: Connection, scripts: ScriptDirectory) -> str | None:
    current = MigrationContext.configure(tx).get_current_revision()
    if current and current not in {script.revision for script in scripts.walk_revisions()}:
        raise StepwatchError(
            f"The database {store} has the schema {current}, of a newer release of stepwatch or "
            "of another program, and was left untouched. Upgrade stepwatch, or check --db."
        )
    if not current and store.path and inspect(tx).get_table_names():
        raise StepwatchError(f"{store} is another program's database. Name a new file with --db.")
    return current


@contextmanager
def _migration_transaction(store: Store) -> Iterator[Connection]:
    with store.writer.connect() as tx:
        if store.path is None:
            with tx.begin():
                tx.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
                yield tx
            return
        # Alembic rebuilds a table by dropping it, which would cascade to its children.
        tx.connection.cursor().execute("PRAGMA foreign_keys=OFF")
        try:
            with tx.begin():
                yield tx
                if tx.exec_driver_sql("PRAGMA foreign_key_check").first():
                    raise StepwatchError(
                        f"Migrating {store} would break references between its rows, so it was "
                        "left as it was. Keep using the previous release, and report this."
                    )
        finally:
            tx.connection.cursor().execute("PRAGMA foreign_keys=ON")
