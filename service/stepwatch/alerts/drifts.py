"""Reporting a drift once, although on some nights the detector reads it as stairs."""

from collections.abc import Sequence
from datetime import datetime

from stepwatch.db.alerts import Member

Span = list[float]
"""The first and last order time, as Unix seconds, that a drift has been seen to cover."""

_SPAN = "drift_span"


def with_span(first: datetime, last: datetime) -> dict[str, Span]:
    """Return the `detail` of a member that is a drift."""
    return {_SPAN: [first.timestamp(), last.timestamp()]}


def widened(old: Member, fresh: Member) -> dict[str, Span]:
    """Return the `detail` of a member with a new estimate: all that either has covered."""
    if _SPAN not in old.detail and _SPAN not in fresh.detail:
        return {}
    times = [*_span(old), *_span(fresh)]
    return {_SPAN: [min(times), max(times)]}


def is_stair(new: Member, members: Sequence[Member]) -> bool:
    """Tell whether a regression lies within a known drift, and goes not much further than it."""
    first, last = _span(new)
    return any(
        first <= _span(drift)[1] and _span(drift)[0] <= last and _stays_within(new, drift)
        for drift in members
        if _SPAN in drift.detail and not drift.resolved_at
    )


def _span(member: Member) -> Span:
    span: Span = member.detail.get(_SPAN, [member.at.timestamp()] * 2)
    return span


def _stays_within(new: Member, drift: Member) -> bool:
    if new.after is None or drift.before is None or drift.after is None:
        return False
    further = (new.after - drift.after) * (1 if drift.after > drift.before else -1)
    return further <= max(abs(drift.after - drift.before) / 2, 4 * drift.noise)
