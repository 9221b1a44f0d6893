"""Filling an empty database from an archive, all or nothing."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import Table, func, inspect, select, text

from stepwatch.db.archive import ArchiveReader, TableDump
from stepwatch.db.export import column_types, reflect, sequence_of
from stepwatch.db.migrate import DRIVER_ERRORS, VERSION_TABLE, Migrations, schema_transaction
from stepwatch.db.sql import is_sqlite
from stepwatch.db.store import Store, Tx, cause_of
from stepwatch.db.tables.work import heartbeats
from stepwatch.errors import Conflict, StepwatchError

_FOREIGN_KEYS = text(
    "SELECT quote_ident(conname), pg_get_constraintdef(oid) FROM pg_constraint "
    "WHERE contype = 'f' AND conrelid = CAST(:name AS regclass)"
)


def restore(
    location: str, archive: ArchiveReader, migrations: Migrations | None = None
) -> dict[str, int]:
    """Make the archive's schema, fill it and migrate it; return the number of rows by table."""
    migrations = migrations or Migrations()
    if archive.revision not in migrations.revisions:
        raise archive.too_new()
    store = Store(location)
    try:
        with (
            closing(store),
            store.file_lock(),
            _no_stray_file(store),
            schema_transaction(store) as tx,
        ):
            _drop_unused_schema(store, tx, migrations)
            others = {VERSION_TABLE, *inspect(tx).get_table_names()}
            migrations.upgrade(tx, archive.revision)
            counts = _fill(tx, reflect(tx, set(inspect(tx).get_table_names()) - others), archive)
            migrations.upgrade(tx, migrations.head)
    except (*DRIVER_ERRORS, OverflowError) as error:
        raise StepwatchError(
            f"{archive.name} cannot be restored to {store} ({cause_of(error)}). Nothing was "
            "restored. Check --db, that its disk has room, and that the archive is not damaged."
        ) from error
    return counts


@contextmanager
def _no_stray_file(store: Store) -> Iterator[None]:
    """Remove the SQLite file that a failed restore has made."""
    is_new = store.path is not None and not store.path.exists()
    try:
        yield
    except BaseException:
        if is_new:
            store.writer.dispose()
            for suffix in ("", "-journal"):
                Path(f"{store.path}{suffix}").unlink(missing_ok=True)
        raise


def _drop_unused_schema(store: Store, tx: Tx, migrations: Migrations) -> None:
    """A database that a server has only started on counts as empty."""
    if (revision := migrations.revision_of(store, tx)) is None:
        return
    tables = reflect(tx, migrations.table_names(revision))
    _refuse_rows(store, tx, tables.values())
    if not is_sqlite(tx):
        # Only an idle database is locked; a row may have come meanwhile.
        tx.exec_driver_sql(f"LOCK TABLE {', '.join(_quoted(tx, name) for name in tables)}")
        _refuse_rows(store, tx, tables.values())
    next(iter(tables.values())).metadata.drop_all(tx, list(tables.values()))
    tx.exec_driver_sql(f"DROP TABLE {VERSION_TABLE}")


def _refuse_rows(store: Store, tx: Tx, tables: Iterable[Table]) -> None:
    for table in tables:
        if table.name != heartbeats.name and tx.scalar(select(select(table).exists())):
            raise Conflict(
                f"The database {store} is not empty (it has {table.name}), and was left "
                "untouched. Restore to a new file or a new database."
            )


def _fill(tx: Tx, tables: dict[str, Table], archive: ArchiveReader) -> dict[str, int]:
    load = _load_sqlite if is_sqlite(tx) else _load_postgresql
    counts: dict[str, int] = {}
    with _references_checked_last(tx, tables):
        for dump in archive.tables():
            table = tables.get(dump.name)
            if table is None or dump.name in counts or dump.columns != column_types(table):
                raise archive.damaged(f"its tables are not those of the schema {archive.revision}")
            # The archive has the rows that a migration puts in a new table, too.
            tx.execute(table.delete())
            counts[dump.name] = load(tx, table, dump)
        if missing := tables.keys() - counts:
            raise archive.damaged(f"it lacks the table {min(missing)}")
    return counts


@contextmanager
def _references_checked_last(tx: Tx, names: Iterable[str]) -> Iterator[None]:
    """Let a row come before the one that it refers to. For SQLite, `schema_transaction` does."""
    keys = [
        (_quoted(tx, name), *key)
        for name in (() if is_sqlite(tx) else names)
        for key in tx.execute(_FOREIGN_KEYS, {"name": name}).all()
    ]
    for table, key, _ in keys:
        tx.exec_driver_sql(f"ALTER TABLE {table} DROP CONSTRAINT {key}")
    yield
    for table, key, definition in keys:
        tx.exec_driver_sql(f"ALTER TABLE {table} ADD CONSTRAINT {key} {definition}")


def _load_sqlite(tx: Tx, table: Table, dump: TableDump) -> int:
    insert = f"INSERT INTO {_target(tx, dump)} VALUES ({','.join('?' * len(dump.columns))})"
    count = 0
    with closing(tx.connection.cursor()) as cursor:
        for batch in dump.batches:
            cursor.executemany(insert, batch)
            count += len(batch)
        if dump.last_id:
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = ?", (table.name,))
            cursor.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (table.name, dump.last_id))
    return count


def _load_postgresql(tx: Tx, table: Table, dump: TableDump) -> int:
    count = 0
    with (
        closing(tx.connection.cursor()) as cursor,
        cursor.copy(f"COPY {_target(tx, dump)} FROM STDIN") as copy,
    ):
        for batch in dump.batches:
            for row in batch:
                copy.write_row(row)
            count += len(batch)
    if sequence := sequence_of(tx, table):
        highest = tx.scalar(select(func.max(table.autoincrement_column)))
        if last_id := max(dump.last_id or 0, highest or 0):
            tx.execute(select(func.setval(sequence, last_id)))
    # Statistics that say "empty" would mislead the planner until the table is next analysed.
    if count:
        tx.exec_driver_sql(f"ANALYZE {_quoted(tx, table.name)}")
    return count


def _target(tx: Tx, dump: TableDump) -> str:
    return f"{_quoted(tx, dump.name)} ({', '.join(_quoted(tx, name) for name in dump.columns)})"


def _quoted(tx: Tx, name: str) -> str:
    return tx.dialect.identifier_preparer.quote_identifier(name)
