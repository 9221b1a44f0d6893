"""The stretch of a series' history around new points, from the covering index alone."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import BigInteger, bindparam, select, tuple_, type_coerce

from stepwatch.db.runs import MAIN
from stepwatch.db.sql import chunked, fetch_tuples
from stepwatch.db.store import Tx
from stepwatch.db.tables.results import points

Position = tuple[int, int]
"""A place in the index: an order time as stored, and a run's id."""


class Window(NamedTuple):
    """Rows of order time, run id and value, and whether history goes on past either end."""

    rows: list[tuple[int, int, float]]
    is_cut_before: bool
    is_cut_after: bool


_AT = type_coerce(points.c.at, BigInteger)
_PLACE = tuple_(_AT, points.c.run_id)
_HISTORY = select(_AT, points.c.run_id, points.c.value).where(
    points.c.series_id == bindparam("series_id"), points.c.lane == MAIN
)
_FIRST = tuple_(bindparam("first_at"), bindparam("first_run"))
_LAST = tuple_(bindparam("last_at"), bindparam("last_run"))
_BEFORE = (
    _HISTORY.where(_PLACE < _FIRST)
    .order_by(_AT.desc(), points.c.run_id.desc())
    .limit(bindparam("before"))
)
_BETWEEN = _HISTORY.where(_PLACE >= _FIRST, _PLACE <= _LAST).order_by(_AT, points.c.run_id)
_AFTER = _HISTORY.where(_PLACE > _LAST).order_by(_AT, points.c.run_id).limit(bindparam("after"))


def around(
    tx: Tx, series_id: int, first: Position, last: Position, before: int, after: int
) -> Window:
    """Return the main branch's points from `first` to `last`, with so many more on each side.

    Runs of one order time come by id here; the caller sorts them by time and key.
    """
    bound = {"series_id": series_id, "before": before, "after": after}
    bound |= {"first_at": first[0], "first_run": first[1], "last_at": last[0], "last_run": last[1]}
    earlier, between, later = (
        fetch_tuples(tx, query, bound) for query in (_BEFORE, _BETWEEN, _AFTER)
    )
    return Window(
        [*reversed(earlier), *between, *later], len(earlier) == before, len(later) == after
    )


def series_in(tx: Tx, run_ids: Iterable[int]) -> Iterable[tuple[int, int]]:
    """Yield the run and the series of each point in these runs."""
    for chunk in chunked(run_ids, 100):
        query = select(points.c.run_id, points.c.series_id).where(points.c.run_id.in_(chunk))
        yield from fetch_tuples(tx, query, {})
