"""The database, and the two kinds of transaction on it."""

import fcntl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, exc

from stepwatch.db.engines import database_url, postgresql_engine, sqlite_engine
from stepwatch.errors import StepwatchError, Unavailable

Tx = Connection
"""An open transaction. Outside `db`, it is only handed on to the functions of `db`."""


class Store:
    """A SQLite file or a PostgreSQL database. Nothing is opened before the first transaction."""

    def __init__(self, location: str) -> None:
        self.url = database_url(location)
        is_sqlite = self.url.get_backend_name() == "sqlite"
        self.path = Path(str(self.url.database)) if is_sqlite else None
        engine = sqlite_engine if is_sqlite else postgresql_engine
        self.reader = engine(self.url, writes=False)
        self.writer = engine(self.url, writes=True)
        self._thread_lock = threading.Lock()

    def __str__(self) -> str:
        """Where the data is, without any password."""
        return str(self.path or self.url.set(query={}).render_as_string(hide_password=True))

    @contextmanager
    def read(self) -> Iterator[Tx]:
        """One consistent snapshot. Keep it short: SQLite's log grows while it is open."""
        with self.translated_errors(), self.reader.begin() as tx:
            yield tx

    @contextmanager
    def write(self) -> Iterator[Tx]:
        """A transaction that is durable when the block ends. Parse and send outside it.

        On PostgreSQL writers run side by side: to change a project's runs, results or alerts,
        begin with `projects.lock`.
        """
        with self.translated_errors(), self.file_lock(), self.writer.begin() as tx:
            yield tx

    @contextmanager
    def file_lock(self) -> Iterator[None]:
        """Queue SQLite's writers, in this process and in others.

        SQLite's own busy timeout polls, so writers can starve; and before 3.51.3, a write
        during another connection's checkpoint can corrupt the file.
        """
        if self.path is None:
            yield
            return
        with self._thread_lock:
            try:
                lock = self.path.with_name(self.path.name + ".lock").open("ab")
            except OSError as error:
                raise StepwatchError(
                    f"The database {self} cannot be written ({error.strerror}). "
                    "Name a file in a folder that exists and that this user may write to."
                ) from error
            with lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield

    @contextmanager
    def translated_errors(self) -> Iterator[None]:
        """Raise `Unavailable` for a database that is down, full or busy."""
        try:
            yield
        except (exc.OperationalError, exc.InterfaceError, exc.TimeoutError) as error:
            cause = str(getattr(error, "orig", "all connections are busy")).partition("\n")[0]
            raise Unavailable(
                f"The database is not available ({cause}). Try again shortly."
            ) from error

    def close(self) -> None:
        # Closing the last connection runs a checkpoint, which is a write.
        if self.path is None or self.path.exists():
            with self.file_lock():
                self.reader.dispose()
                self.writer.dispose()
