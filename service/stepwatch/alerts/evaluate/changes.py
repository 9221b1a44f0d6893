"""Running the detector over what is pending, and keeping the stored changes in step with it.

Scanning only reads, and so holds no lock. A stored change keeps its id when its estimate moves.
"""

import logging
from array import array
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from datetime import datetime

from stepwatch.alerts.evaluate.surroundings import CONTEXT_POINTS, Surroundings
from stepwatch.analysis.changes import Change, detect_changes, detect_changes_among, is_same_change
from stepwatch.analysis.hosts import SlowHost, find_slow_hosts
from stepwatch.analysis.robust import Floats
from stepwatch.db import changes, points, runs, series
from stepwatch.db.changes import StoredChange
from stepwatch.db.pending import Pending
from stepwatch.db.points import Position
from stepwatch.db.runs import order_position
from stepwatch.db.sql import MAX_ID, chunked
from stepwatch.db.store import Store, Tx
from stepwatch.db.tables.base import from_microseconds
from stepwatch.records import MAIN, Series

# Near a cut end the detector sees too little, and what was found there earlier stands.
MARGIN_POINTS = 60
# When a series also has quiet work, such as an import, a change is news only if a live run is among
# its first points. Otherwise any live run can be the one that makes it convincing.
FIRST_POINTS = 10

_END: Position = (2**62, 0)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scan:
    """A stretch of one series, and the changes in it.

    `trusted` holds the indexes where the result replaces earlier ones, and `first_at` and
    `last_at` their order times; a side is None where history ends. `is_edited` tells that more
    happened to the series than new runs arriving live, and `has_quiet_work` that some of it must
    not lead to a message. The runs of `slow_hosts` make no `changes` among those of other hosts.
    """

    series: Series
    run_ids: Sequence[int]
    values: Sequence[float]
    hosts: Sequence[str | None]
    changes: list[Change]
    slow_hosts: list[SlowHost]
    trusted: range
    first_at: datetime | None
    last_at: datetime | None
    is_edited: bool
    has_quiet_work: bool

    @property
    def reaches_the_present(self) -> bool:
        return self.last_at is None

    def index_of(self, run_id: int | None) -> int:
        """Return a run's place, or the first for one that has left."""
        return self.run_ids.index(run_id) if run_id in self.run_ids else 0

    def run_before(self, index: int) -> int | None:
        """Return the last run before a place, passing over those that another host made slow."""
        others = (each for each in self.slow_hosts if each.name != self.hosts[index])
        slow = {at for each in others for at in each.runs}
        return next((self.run_ids[at] for at in reversed(range(index)) if at not in slow), None)

    def is_news(self, live_runs: Set[int], start: int, early_stop: int) -> bool:
        """Tell whether a live run shows what began at `start`, and was young to `early_stop`."""
        stop = early_stop if self.has_quiet_work else None
        return not live_runs.isdisjoint(self.run_ids[start:stop])

    def covers(self, run_id: int | None, at: datetime) -> bool:
        """Tell whether a change at this run would have been found, even if the run has left."""
        if run_id in self.run_ids:
            return self.run_ids.index(run_id) in self.trusted
        is_late_enough = self.first_at is None or at > self.first_at
        return is_late_enough and (self.last_at is None or at < self.last_at)


@dataclass
class _Span:
    first: Position
    last: Position
    is_edited: bool = False
    has_quiet_work: bool = False


def scan_pending(store: Store, work: Sequence[Pending]) -> Iterator[Scan]:
    """Scan every series that the work touches. One that fails costs only itself."""
    with store.read() as tx:
        spans = _spans(tx, work)
    surroundings = Surroundings()
    for chunk in chunked(sorted(spans), 200):
        with store.read() as tx:
            found = [
                _scan(tx, each, spans[each.id], surroundings)
                for each in series.by_ids(tx, chunk).values()
            ]
        yield from filter(None, found)


def scan_newest(tx: Tx, of: Series) -> Scan | None:
    """Scan a series as evaluation did when its newest run came."""
    newest = points.window(tx, of.id, _END, _END, 1, 0).rows
    return _scan(tx, of, _Span(newest[0][:2], newest[0][:2]), Surroundings()) if newest else None


def _spans(tx: Tx, work: Sequence[Pending]) -> Mapping[int, _Span]:
    spans: dict[int, _Span] = {}

    def widen(series_id: int, first: Position, last: Position, is_quiet: bool) -> _Span:
        span = spans.setdefault(series_id, _Span(first, last))
        span.first, span.last = min(span.first, first), max(span.last, last)
        span.is_edited |= is_quiet
        span.has_quiet_work |= is_quiet
        return span

    quiet_runs = {each.run_id for each in work if not each.notify}
    pending_runs = runs.by_ids(tx, (each.run_id for each in work if each.run_id))
    places = {
        run.id: (order_position(*run.order)[0], run.id)
        for run in pending_runs.values()
        if run.lane == MAIN
    }
    for run_id, series_id in points.series_in(tx, places):
        widen(series_id, places[run_id], places[run_id], run_id in quiet_runs)
    for each in work:
        if each.series_id:
            at = order_position(each.at, each.at, "")[0]
            widen(each.series_id, (at, 0), (at, MAX_ID), not each.notify).is_edited = True
    return spans


def _scan(tx: Tx, of: Series, span: _Span, surroundings: Surroundings) -> Scan | None:
    stretch = (span.first, span.last)
    window = surroundings.window(tx, of.id, stretch)
    rows = window.rows
    # Arrays, since after an import this is all of history.
    run_ids, values = array("q", [row[1] for row in rows]), array("d", [row[2] for row in rows])
    peers = surroundings.peers(tx, of, window, stretch)
    # Hosts are judged by as many runs after an import as after a single run.
    recent = run_ids[-CONTEXT_POINTS - 1 :] if of.role == "headline" else ()
    hosts = [None] * (len(rows) - len(recent)) + surroundings.hosts(tx, recent)
    try:
        slow_hosts = find_slow_hosts(values, hosts, of.better)
        found = _detect(values, of.better, peers, slow_hosts)
    except Exception:
        logger.exception("Detection failed on series %d", of.id)
        return None
    first = MARGIN_POINTS if window.is_cut_before else 0
    stop = len(rows) - (MARGIN_POINTS if window.is_cut_after else 0)
    return Scan(
        series=of,
        run_ids=run_ids,
        values=values,
        hosts=hosts,
        changes=found,
        slow_hosts=slow_hosts,
        trusted=range(first, stop),
        first_at=from_microseconds(rows[first][0]) if window.is_cut_before else None,
        last_at=from_microseconds(rows[stop - 1][0]) if window.is_cut_after else None,
        is_edited=span.is_edited,
        has_quiet_work=span.has_quiet_work,
    )


def _detect(
    values: Sequence[float], better: str, peers: Floats | None, slow_hosts: Sequence[SlowHost]
) -> list[Change]:
    if not slow_hosts:
        return detect_changes(values, better, peers)
    usual = sorted(set(range(len(values))).difference(*(each.runs for each in slow_hosts)))
    found = detect_changes_among(usual, values, better, peers)
    # Where the job has moved to a slow host, only that host's runs can show a further change.
    for each in slow_hosts:
        its_own = detect_changes_among(each.runs, values, better, peers)
        found += [change for change in its_own if change.index > usual[-1]]
    return sorted(found, key=lambda change: change.index)


def track(
    tx: Tx, project_id: int, scan: Scan, stored: Sequence[StoredChange]
) -> dict[Change, StoredChange]:
    """Store a scan's changes in the place of the earlier ones there; return their rows."""
    if not stored and not scan.changes:
        return {}
    indexes = {run_id: index for index, run_id in enumerate(scan.run_ids)}
    unmatched = list(stored)
    tracked = {}
    for change in scan.changes:
        alike = [old for old in unmatched if _is_same(old, change, indexes)]
        old = min(
            alike, key=lambda old: abs(indexes.get(old.run_id, 0) - change.index), default=None
        )
        if old:
            unmatched.remove(old)
        # A drift that began before the trusted stretch is not to be moved into it.
        is_settled = old and old.kind == "drift" and indexes.get(old.run_id) not in scan.trusted
        if change.index in scan.trusted and not is_settled:
            if row := _save(tx, project_id, scan, change, old):
                tracked[change] = row
        elif old and old.kind == change.kind == "drift":
            changes.save(tx, replace(old, after=change.after, end_run_id=scan.run_ids[change.end]))
    changes.remove(tx, [old.id for old in unmatched if scan.covers(old.run_id, old.at)])
    return tracked


def _is_same(old: StoredChange, change: Change, indexes: Mapping[int, int]) -> bool:
    end = indexes.get(old.end_run_id or 0, indexes.get(old.run_id))
    if end is None:
        return False
    index = indexes.get(old.run_id, 0)
    return is_same_change(change, index=index, end=end, rose=old.after > old.before)


def _save(
    tx: Tx, project_id: int, scan: Scan, change: Change, old: StoredChange | None
) -> StoredChange | None:
    first, end = scan.run_ids[change.index], scan.run_ids[change.end]
    ids = [first, scan.run_before(change.index) or first, end]
    known = runs.by_ids(tx, ids)
    if not known.keys() >= set(ids):
        return None  # A run was deleted since the scan, and that left pending work of its own.
    row = StoredChange(
        id=old.id if old else 0,
        project_id=project_id,
        series_id=scan.series.id,
        run_id=ids[0],
        previous_run_id=ids[1],
        end_run_id=ids[2],
        at=known[ids[0]].at,
        kind=change.kind,
        before=change.before,
        after=change.after,
        noise=change.noise,
        exact=change.exact,
    )
    return row if row == old else replace(row, id=changes.save(tx, row))
