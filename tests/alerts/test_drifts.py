"""Telling a drift's stairs from a new regression."""

from datetime import timedelta

from stepwatch.alerts.drifts import is_stair, widened, with_span
from stepwatch.db.alerts import Member
from tests.support.api import START


def member(first, after, last=None):
    at = START + timedelta(days=first)
    detail = with_span(at, START + timedelta(days=last)) if last else {}
    place = {"run_id": first, "at": at, "hardware": "h100", "label": "step_time"}
    return Member(kind="step", before=100, after=after, noise=1, detail=detail, **place)


def test_a_drift_keeps_all_that_it_has_covered_but_hides_no_later_or_larger_step():
    drift = member(83, 112)
    drift.detail = widened(member(52, 111, last=93), drift)
    assert is_stair(member(52, 105), [drift])
    assert not is_stair(member(90, 130), [drift])
    assert not is_stair(member(120, 115), [drift])
    assert not is_stair(member(83, 105), [member(83, 112)])
