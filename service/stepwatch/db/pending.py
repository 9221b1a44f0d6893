"""Marking what must be judged again."""

from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import insert

from stepwatch.db.runs import Run
from stepwatch.db.store import Tx
from stepwatch.db.tables.work import pending

_INSERT = insert(pending)


def add_run(tx: Tx, run: Run, now: datetime, *, notify: bool) -> None:
    """Have all of a run's series and checks judged. Without `notify`, no message comes of it."""
    row = {"project_id": run.project_id, "run_id": run.id, "at": run.at}
    tx.execute(_INSERT, row | {"notify": notify, "created_at": now})


def add_quietly(
    tx: Tx,
    project_id: int,
    at: datetime,
    now: datetime,
    *,
    series_ids: Iterable[int] = (),
    check_ids: Iterable[int] = (),
) -> None:
    """Have these series and checks judged again around the order time `at`, with no message."""
    common = {"project_id": project_id, "at": at, "notify": False, "created_at": now}
    for column, ids in (("series_id", series_ids), ("check_id", check_ids)):
        if rows := [common | {column: each} for each in ids]:
            tx.execute(_INSERT, rows)
