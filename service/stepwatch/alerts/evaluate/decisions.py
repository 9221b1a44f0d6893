"""The decision on a change, with the company that it has among its suite's stored changes."""

from stepwatch.alerts.evaluate.changes import Scan
from stepwatch.alerts.group import Timeline
from stepwatch.analysis.changes import Change
from stepwatch.analysis.decision import Decision, decide
from stepwatch.db import changes, points
from stepwatch.db.store import Tx


class Decisions:
    """Evaluation acts on these, and a series' page shows them."""

    def __init__(self, tx: Tx, timeline: Timeline) -> None:
        self._tx = tx
        self._timeline = timeline
        self._company: dict[int, tuple[int, int]] = {}

    def on(self, scan: Scan, change: Change) -> Decision:
        run = self._timeline.run(scan.run_ids[change.index])
        if run is None:
            return Decision("uncertain")  # It was deleted since the scan.
        if run.id not in self._company:
            near = (each.id for each in self._timeline.near(run))
            companions = max(0, len(changes.series_changed_in(self._tx, near)) - 1)
            examined = sum(1 for _ in points.series_in(self._tx, [run.id]))
            self._company[run.id] = companions, examined
        companions, examined = self._company[run.id]
        return decide(change, scan.series, companions=companions, suite_size=examined)
