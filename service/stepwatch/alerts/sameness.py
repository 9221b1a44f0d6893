"""Telling a regression that is in an alert already from a new one, as its estimate changes."""

from collections.abc import Callable, Sequence
from itertools import groupby

from stepwatch.alerts.scan import Scan
from stepwatch.alerts.tracking import Tracked
from stepwatch.analysis.changes import SAME_CHANGE_RUNS, Change
from stepwatch.analysis.contrast import REACH
from stepwatch.analysis.drifts import is_one_drift
from stepwatch.db.alerts import Member


def match(scan: Scan, tracked: Sequence[Tracked], members: Sequence[Member]) -> dict[int, Member]:
    """Return the member that stands for each stored change, by the change's id.

    A member whose change was lost or replaced takes another; the surest pairs are made first.
    """
    wanted = {row.id: change for row, change in tracked}
    found = {
        each.change_id: each for each in members if each.change_id and each.change_id in wanted
    }
    orphans = [each for each in reversed(members) if not each.change_id]
    tests: list[Callable[[Scan, Change, Member], bool]] = [_is_near, _has_only_moved]
    for is_same in tests:
        for change_id, change in wanted.items():
            alike = (m for m in orphans if _goes_its_way(m, change) and is_same(scan, change, m))
            if change_id not in found and (member := next(alike, None)):
                found[change_id] = member
                orphans.remove(member)
    return found


def is_stair(scan: Scan, change: Change, members: Sequence[Member]) -> bool:
    """Tell whether a change is more of a known drift, which on some nights reads as stairs."""
    ways = groupby(scan.changes, key=lambda each: each.after > each.before)
    stairs = next(group for group in (list(way) for _, way in ways) if change in group)
    for member in members:
        if member.resolved_at or member.exact or not _goes_its_way(member, change):
            continue
        known = scan.index_of(member.run_id)
        if change.exact or not stairs[0].start <= known < stairs[-1].stop:
            continue
        first = max(stairs[0].start, min(known, change.index) - REACH)
        stop = min(stairs[-1].stop, max(known, change.end) + 2 * REACH)
        if is_one_drift(scan.values[first:stop], known - first, change.index - first):
            return True
    return False


def _goes_its_way(member: Member, change: Change) -> bool:
    if member.kind == "limit" or member.before is None or member.after is None:
        return False
    return (member.after > member.before) == (change.after > change.before)


def _is_near(scan: Scan, change: Change, member: Member, runs: int = SAME_CHANGE_RUNS) -> bool:
    near = scan.run_ids[max(0, change.index - runs) : change.end + runs + 1]
    return member.run_id in near or member.previous_run_id in near


def _has_only_moved(scan: Scan, change: Change, member: Member) -> bool:
    """Tell whether a member is still wrong, and began from the same level or not far away."""
    if member.resolved_at or member.before is None or member.after is None:
        return False
    is_same_fall = abs(change.before - member.before) < abs(change.before - member.after)
    return is_same_fall or _is_near(scan, change, member, 3 * SAME_CHANGE_RUNS)
