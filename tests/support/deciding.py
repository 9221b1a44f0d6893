"""The detector and the decision on a message, without the service."""

from types import SimpleNamespace

from stepwatch.analysis.changes import detect_changes
from stepwatch.analysis.decision import decide


def decisions(values, *, companions=0, suite_size=1, peers=None, **traits):
    """Decide on each change of a headline series: better when lower, unless `traits` differ."""
    usual = {"better": "lower", "role": "headline", "min_change": None, "is_count": True}
    series = SimpleNamespace(**usual | traits)
    return {
        change: decide(change, series, companions=companions, suite_size=suite_size)
        for change in detect_changes(values, series.better, peers)
    }


def sent_indexes(values, **context):
    found = decisions(values, **context)
    return [change.index for change, decision in found.items() if decision.is_worth_a_message]
