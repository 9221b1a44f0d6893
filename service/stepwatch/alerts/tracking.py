"""Keeping stored changes in step with a scan. A change keeps its id when its estimate moves."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from stepwatch.alerts.scan import Scan
from stepwatch.analysis.changes import Change, is_same_change
from stepwatch.db import changes, runs
from stepwatch.db.changes import StoredChange
from stepwatch.db.store import Tx

Tracked = tuple[StoredChange, Change]


def track(tx: Tx, project_id: int, scan: Scan, stored: Sequence[StoredChange]) -> list[Tracked]:
    """Store a scan's changes in the place of the earlier ones there; return each with its row."""
    if not stored and not scan.changes:
        return []
    indexes = {run_id: index for index, run_id in enumerate(scan.run_ids)}
    unmatched = list(stored)
    tracked = []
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
                tracked.append((row, change))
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
    ids = [scan.run_ids[index] for index in (change.index, change.index - 1, change.end)]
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
