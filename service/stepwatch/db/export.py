"""Reading a whole database, of any schema that this release knows, as one snapshot."""

from collections.abc import Collection, Generator, Iterable
from contextlib import closing
from typing import IO

from sqlalchemy import MetaData, Table, func, select, text

from stepwatch.db.archive import TableDump, write_archive
from stepwatch.db.migrate import Migrations
from stepwatch.db.sql import is_sqlite
from stepwatch.db.store import Store, Tx

_BATCH_BYTES = 8 * 1024 * 1024
_BATCH_ROWS = 5000


def export(store: Store, stream: IO[bytes], migrations: Migrations | None = None) -> dict[str, int]:
    """Write an archive while the service runs, and return the number of rows by table."""
    migrations = migrations or Migrations()
    with store.read() as tx:
        revision = str(migrations.revision_of(store, tx))
        tables = reflect(tx, migrations.table_names(revision)).values()
        # If writing fails, the open query must end before its connection does.
        with closing(_dumps(tx, tables)) as dumps:
            return write_archive(stream, revision, dumps)


def _dumps(tx: Tx, tables: Iterable[Table]) -> Generator[TableDump, None, None]:
    for table in tables:
        last_id = _last_id(tx, table)
        query = select(table).order_by(*table.primary_key)
        with tx.execute(query.execution_options(yield_per=_batch_rows(tx, table))) as result:
            yield TableDump(table.name, column_types(table), last_id, result.partitions())


def reflect(tx: Tx, names: Collection[str]) -> dict[str, Table]:
    """Describe tables as the database has them, so that times and JSON stay in stored form."""
    metadata = MetaData()
    metadata.reflect(tx, only=list(names))
    return {name: metadata.tables[name] for name in names}


def column_types(table: Table) -> dict[str, str]:
    return {str(column.name): column.type.python_type.__name__ for column in table.columns}


def sequence_of(tx: Tx, table: Table) -> str | None:
    """Name the PostgreSQL sequence that numbers a table's rows."""
    if (column := table.autoincrement_column) is None:
        return None
    name: str | None = tx.scalar(select(func.pg_get_serial_sequence(table.name, column.name)))
    return name


def _last_id(tx: Tx, table: Table) -> int | None:
    """It can be above every id that is left, and a deleted row's id must never come back."""
    last: int | None = None
    if is_sqlite(tx):
        query = text("SELECT seq FROM sqlite_sequence WHERE name = :name")
        last = tx.scalar(query, {"name": table.name})
    elif sequence := sequence_of(tx, table):
        last = tx.scalar(text(f"SELECT last_value FROM {sequence} WHERE is_called"))
    return last or None


def _batch_rows(tx: Tx, table: Table) -> int:
    longest = [
        func.coalesce(func.max(func.length(column)), 0)
        for column in table.columns
        if column.type.python_type in (str, bytes)
    ]
    row_bytes = sum(tx.execute(select(*longest)).one()) if longest else 0
    return max(1, min(_BATCH_ROWS, _BATCH_BYTES // (row_bytes + 1)))
