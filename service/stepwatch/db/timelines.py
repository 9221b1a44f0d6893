"""What a chart needs beside a series' values: excluded points, runs between, and environments."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Select, bindparam, select

from stepwatch.db.points import Point
from stepwatch.db.projects import Project
from stepwatch.db.runs import EXCLUDED, MAIN, SIDE, order_columns, run_conditions
from stepwatch.db.sql import chunked
from stepwatch.db.store import Tx
from stepwatch.db.tables.results import points
from stepwatch.db.tables.runs import runs
from stepwatch.filters import Filter

_LATEST: Select[*tuple[Any, ...]] = (
    select(
        *(runs.c.key, runs.c.time),
        *points.c["at", "value", "stddev", "count"],
        *(runs.c.commit, runs.c.branch),
    )
    .join_from(points, runs, runs.c.id == points.c.run_id)
    .where(points.c.series_id == bindparam("series_id"), points.c.lane == bindparam("lane"))
    .order_by(*(column.desc() for column in order_columns(points.c.at)))
    .limit(bindparam("count"))
)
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


def order_of(point: Point) -> tuple[datetime, datetime, str]:
    return point.order_time, point.time, point.run


def latest(
    tx: Tx, project: Project, series_id: int, where: Filter, count: int, *, excluded: bool = False
) -> list[Point]:
    """Return a series' last points, oldest first: those that count, or else the excluded ones.

    They are of the main branch, unless the filter names a branch or a run.
    """
    conditions = run_conditions(tx, project, where)
    query = _LATEST.where(*conditions) if conditions else _LATEST
    lanes = (EXCLUDED,) if excluded else (MAIN, SIDE) if where.branch or where.run else (MAIN,)
    found = [
        Point(*row)
        for lane in lanes
        for row in tx.execute(query, {"series_id": series_id, "lane": lane, "count": count}).all()
    ]
    return sorted(found, key=order_of)[-count:]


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
