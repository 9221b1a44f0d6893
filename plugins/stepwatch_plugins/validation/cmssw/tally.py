"""What is kept of a log's events: totals, first faults, and a bounded sample for the view."""

from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice
from typing import Any

from stepwatch_plugins.validation.cmssw.judge import Verdict, paired_rows, verdicts
from stepwatch_plugins.validation.cmssw.log import RECO_PT, Abort, Event, Printed
from stepwatch_plugins.validation.cmssw.rounding import are_finite, proven_drift

KEPT_EVENTS = 20
KEPT_TABLES = 100
KEPT_ROWS = 200


@dataclass
class Outcome:
    """One check over all events. `event` is the place of its first fault among the kept events."""

    tested: int = 0
    faults: int = 0
    first_fault: str = ""
    event: int | None = None


@dataclass
class Tally:
    names_files: bool
    events: int = 0
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    aborts: list[Abort] = field(default_factory=list)
    sizes: dict[str, int] = field(default_factory=dict)
    backends: dict[str, set[str]] = field(default_factory=dict)
    output_sums: dict[str, Decimal] = field(default_factory=dict)
    output_counts: Counter[str] = field(default_factory=Counter)
    not_finite: dict[str, None] = field(default_factory=dict)
    fp16_abs_diff: Decimal | None = None
    fp16_drift: Decimal | None = None
    fp16_drift_place: str = ""
    kept: list[dict[str, Any]] = field(default_factory=list)

    def add(self, event: Event) -> None:
        self.events += event.number is not None
        name = f"{event.name} of {event.file}" if self.names_files else event.name
        for table in event.tables:
            # Without the start of its event, a table's header does not tell which collection it is.
            self._add_table(table, is_identified=event.number is not None)
        if event.number is not None:
            self._add_drift(event, name)
        faults: list[Verdict] = []
        is_wanted = len(self.kept) < KEPT_EVENTS or bool(event.aborts and not self.aborts)
        self.aborts += event.aborts
        for verdict in verdicts(event):
            outcome = self.outcomes.get(verdict.check) or Outcome()
            self.outcomes[verdict.check] = outcome
            outcome.tested += 1
            if verdict.fault:
                faults.append(verdict)
                outcome.faults += 1
                if outcome.event is None:
                    row = "" if verdict.row is None else f", row {verdict.row}"
                    outcome.first_fault = f"{name}{row}: {verdict.fault}"
                    outcome.event, is_wanted = len(self.kept), True
        if is_wanted and event.tables:
            self.kept.append(_kept_event(event, name, faults))

    def _add_table(self, table: Printed, is_identified: bool) -> None:
        name = table.collection
        if not all(are_finite(*row) for row in table.rows.values()):
            self.not_finite[name] = None
        if not is_identified:
            return
        self.sizes[name] = max(self.sizes.get(name, 0), table.size)
        if table.backend:
            self.backends.setdefault(name, set()).add(table.backend)
        if name in RECO_PT or name == "multi_head_net":
            outputs = [row[0] for row in table.rows.values() if row[0].is_finite()]
            self.output_sums[name] = sum(outputs, self.output_sums.get(name, Decimal(0)))
            self.output_counts[name] += len(outputs)

    def _add_drift(self, event: Event, name: str) -> None:
        for _, index, (fp16,), (reference,) in paired_rows(event, "simple_net_fp16", "simple_net"):
            if are_finite(fp16, reference):
                self.fp16_abs_diff = max(abs(fp16 - reference), self.fp16_abs_diff or Decimal(0))
                drift = proven_drift(reference, fp16)
                if self.fp16_drift is None or drift > self.fp16_drift:
                    self.fp16_drift, self.fp16_drift_place = drift, f"{name}, row {index}"


def _kept_event(event: Event, name: str, faults: list[Verdict]) -> dict[str, Any]:
    """Keep the first rows, and in every table the rows at which each check first fails."""
    seen: Counter[str] = Counter()
    marks = []
    for fault in faults:
        seen[fault.check] += 1
        if seen[fault.check] <= KEPT_ROWS:
            marks.append(fault)
    marked_rows = {fault.row for fault in marks}
    marked_tables = {fault.table for fault in marks}
    return {
        "name": name,
        "can_pair": event.number is not None,
        "tables": [
            {
                "collection": table.collection,
                "size": table.size,
                "backend": table.backend,
                "rows": [
                    [index, *map(str, table.rows[index])]
                    for index in sorted(
                        {*islice(table.rows, KEPT_ROWS), *(table.rows.keys() & marked_rows)}
                    )
                ],
                "faults": [[mark.check, mark.row] for mark in marks if mark.table is table],
            }
            for place, table in enumerate(event.tables)
            if place < KEPT_TABLES or table in marked_tables
        ],
    }
