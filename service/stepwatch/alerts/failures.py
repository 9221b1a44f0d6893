"""From failing checks to members of alerts: one member for each spell of failures."""

from collections.abc import Sequence, Set
from dataclasses import replace
from itertools import groupby

from stepwatch.alerts.ledger import Ledger
from stepwatch.db import alerts, checks
from stepwatch.db.alerts import Member
from stepwatch.db.runs import MAIN, Run
from stepwatch.db.sql import chunked
from stepwatch.history.checks import CheckState, state_of

_SPELLS_TOLD_AT_ONCE = 2
_RUNS_OF_A_FLAKY_SPELL = 3


def judge_checks(
    ledger: Ledger, pending_runs: Sequence[Run], edited: Set[int], live_runs: Set[int]
) -> None:
    """Judge the checks that failed in these runs or were edited, and those that were failing."""
    tx = ledger.tx
    on_main = [run for run in pending_runs if run.lane == MAIN]
    hardware = {run.hardware for run in pending_runs}
    unresolved = alerts.unresolved_members(tx, ledger.project_id, ["check"])
    by_check = {member.check_id: member for member in unresolved if member.check_id}
    # A check is made anew when its suite or hardware is renamed; its member then follows it.
    orphans = {(each.label, each.run_id): each for each in unresolved if not each.check_id}
    ids = {each for chunk in chunked(on_main) for each in checks.failed_in(tx, chunk)} | edited
    ids |= {check_id for check_id, member in by_check.items() if member.hardware in hardware}
    for _, check in sorted(checks.by_ids(tx, ids).items()):
        state = state_of(tx, check)
        is_live = bool(state.recent) and state.recent[-1].run_id in live_runs
        fresh = _member(state, live_runs)
        old = by_check.get(check.id) or (fresh and orphans.pop((check.label, fresh.run_id), None))
        if old and fresh:
            kept = {
                name: getattr(old, name) for name in ("id", "alert_id", "is_live", "is_announced")
            }
            if (new := replace(fresh, **kept)) != old:
                ledger.save(new)
        elif old:
            ledger.resolve(old, by_live_run=is_live)
        elif fresh and not _is_another_flake(state):
            ledger.add(fresh, check.suite)
    for member in orphans.values():
        ledger.resolve(member, by_live_run=False)


def _is_another_flake(state: CheckState) -> bool:
    """Tell whether a check has come and gone twice lately, and this spell is still short."""
    decided = (each.status for each in state.recent if each.status != "skip")
    spells = [len(list(spell)) for status, spell in groupby(decided) if status == "fail"]
    return len(spells) > _SPELLS_TOLD_AT_ONCE and spells[-1] < _RUNS_OF_A_FLAKY_SPELL


def _member(state: CheckState, live_runs: Set[int]) -> Member | None:
    first = state.first_failure
    if first is None:
        return None
    failing = [first, *(each for each in state.recent if each.order > first.order)]
    return Member(
        kind="check",
        check_id=state.check.id,
        run_id=first.run_id,
        previous_run_id=state.last_pass.run_id if state.last_pass else None,
        at=first.order_time,
        hardware=state.check.hardware,
        label=state.check.label,
        detail={"text": first.detail, "line": first.line, "flaky": state.is_flaky},
        is_live=any(each.run_id in live_runs and each.status == "fail" for each in failing),
    )
