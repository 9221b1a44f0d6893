"""A series' points on both sides of one run, however long ago that was."""

from typing import Any

from sqlalchemy import Select, bindparam, select, tuple_

from stepwatch.db.points import Point
from stepwatch.db.runs import MAIN, Run, order_columns, order_position
from stepwatch.db.store import Tx
from stepwatch.db.tables.results import points
from stepwatch.db.tables.runs import runs

_ORDER = order_columns(points.c.at)
_PLACE = tuple_(bindparam("at"), bindparam("time"), bindparam("key"))
_POINTS: Select[*tuple[Any, ...]] = (
    select(
        *(runs.c.key, runs.c.time),
        *points.c["at", "value", "stddev", "count"],
        *(runs.c.commit, runs.c.branch),
    )
    .join_from(points, runs, runs.c.id == points.c.run_id)
    .where(points.c.series_id == bindparam("series_id"), points.c.lane == MAIN)
    .limit(bindparam("count"))
)
_BEFORE = _POINTS.where(_ORDER[0] <= bindparam("at"), tuple_(*_ORDER) < _PLACE).order_by(
    *(column.desc() for column in _ORDER)
)
_FROM = _POINTS.where(_ORDER[0] >= bindparam("at"), tuple_(*_ORDER) >= _PLACE).order_by(*_ORDER)


def around(tx: Tx, series_id: int, run: Run, count: int) -> tuple[list[Point], list[Point]]:
    """Return the main branch's `count` points before a run, and those from it on; oldest first."""
    at, time, key = order_position(*run.order)
    bound = {"series_id": series_id, "at": at, "time": time, "key": key, "count": count}
    before, after = ([Point(*row) for row in tx.execute(each, bound)] for each in (_BEFORE, _FROM))
    return before[::-1], after
