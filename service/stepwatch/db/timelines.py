"""What a chart needs beside a series' values: the runs between them, and their environments."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import bindparam, select

from stepwatch.db.runs import MAIN, order_columns
from stepwatch.db.sql import chunked
from stepwatch.db.store import Tx
from stepwatch.db.tables.runs import runs

_KEYS_BETWEEN = (
    select(runs.c.key)
    .where(
        runs.c.project_id == bindparam("project_id"),
        runs.c.suite == bindparam("suite"),
        runs.c.hardware == bindparam("hardware"),
        runs.c.lane == MAIN,
        runs.c.at.between(bindparam("first"), bindparam("last")),
    )
    .order_by(*order_columns())
    .limit(bindparam("count"))
)


def keys_between(
    tx: Tx, project_id: int, suite: str, hardware: str, first: datetime, last: datetime, count: int
) -> Sequence[str]:
    """Return the keys of the main branch's first `count` runs between two order times."""
    place = {"project_id": project_id, "suite": suite, "hardware": hardware}
    return tx.scalars(_KEYS_BETWEEN, place | {"first": first, "last": last, "count": count}).all()


def environments(tx: Tx, project_id: int, keys: Sequence[str]) -> dict[str, dict[str, str]]:
    query = select(runs.c.key, runs.c.environment).where(runs.c.project_id == project_id)
    return {
        key: environment
        for chunk in chunked(keys)
        for key, environment in tx.execute(query.where(runs.c.key.in_(chunk)))
    }
