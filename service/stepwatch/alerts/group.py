"""Putting members that began together in one alert, and moving alerts through their life."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from stepwatch.alerts.members import Beginning, Picture, as_told, coincide, host_of, notice_after
from stepwatch.analysis.weighing import SAME_CHANGE_RUNS
from stepwatch.db import alerts, runs
from stepwatch.db.alerts import Activity, Alert, Member
from stepwatch.db.store import Tx
from stepwatch.notation.times import EPOCH
from stepwatch.records import ACTIVE, AlertKind, Run

_KINDS: dict[str, AlertKind] = {"check": "check", "late": "silence", "incomplete": "silence"}
_SEEN_FIELDS = ("kind", "run_id", "previous_run_id", "at", "before", "after")


class Grouping:
    """One transaction's work on a project's alerts: add, update and resolve members, then `close`.

    Only what a live run did may lead to a message; an import or an edit never does.
    """

    def __init__(self, tx: Tx, project_id: int, now: datetime) -> None:
        self.tx = tx
        self.project_id = project_id
        self.now = now
        self.timeline = Timeline(tx)
        self._alerts: dict[int, Alert] = {}
        self._touched: set[int] = set()
        self._new: set[int] = set()
        self._joined: dict[int, int] = {}
        self._moved_by_live_runs: set[int] = set()
        self._relapsed: set[int] = set()
        self._nearby: dict[tuple[object, ...], list[tuple[Alert, bool]]] = {}
        self._seen: dict[int, Picture] = {}
        self._of_hosts: dict[tuple[object, ...], Alert] = {}

    def alert(self, alert_id: int) -> Alert:
        if alert_id not in self._alerts:
            self._alerts[alert_id] = alerts.get(self.tx, self.project_id, alert_id)
        return self._alerts[alert_id]

    def is_closed(self, member: Member) -> bool:
        """Tell whether a person closed a member's alert while it was still wrong."""
        return not member.resolved_at and self.alert(member.alert_id).state not in ACTIVE

    def first_runs(self, alert_id: int) -> set[int | None]:
        """Return the runs in which an alert's members began."""
        return {member.run_id for member in alerts.members_of(self.tx, [alert_id])}

    def touch(self, alert_id: int) -> None:
        """Have an alert's words and findings made again."""
        self._touched.add(self.alert(alert_id).id)

    def update(
        self, old: Member, new: Member, *, by_live_run: bool = False, is_news: bool = False
    ) -> Member:
        """Put a newer estimate in a member's place. One that is wrong again reopens its alert.

        What a person closed keeps the beginning and the levels that they saw.
        """
        new = replace(new, id=old.id, alert_id=old.alert_id, notice=old.notice)
        if old.series_id and self.is_closed(old) and host_of(old) == host_of(new):
            new = replace(new, **{name: getattr(old, name) for name in _SEEN_FIELDS})
        if old.notice == "told":
            new.detail = new.detail | {"told": as_told(old)}
        if old.resolved_at and not new.resolved_at:
            new.notice = notice_after(new.notice, "relapse")
            self._relapsed.add(new.alert_id)
        if is_news:
            new.notice = notice_after(new.notice, "news")
        if new != old:
            self._save(new, by_live_run=by_live_run or is_news)
        return new

    def resolve(self, member: Member, *, by_live_run: bool) -> None:
        if member.resolved_at is None:
            member.resolved_at = self.now
            self._save(member, by_live_run=by_live_run)

    def _save(self, member: Member, *, by_live_run: bool) -> None:
        alerts.save_member(self.tx, member)
        self.touch(member.alert_id)
        if by_live_run:
            self._moved_by_live_runs.add(member.alert_id)

    def add(self, member: Member, suite: str, *, is_news: bool) -> None:
        """Put a member in the alert of what began with it, or else in a new one."""
        alert = self.home_of(member, suite)
        if alert is None:
            alert = Alert(
                project_id=self.project_id,
                suite=suite,
                kind=_KINDS.get(member.kind, "regression"),
                opened_at=self.now,
                state_at=self.now,
                updated_at=self.now,
            )
            alerts.save(self.tx, alert)
            self._alerts[alert.id] = alert
            self._new.add(alert.id)
            self._nearby.clear()
        member.alert_id = alert.id
        self._joined[alert.id] = self._joined.get(alert.id, 0) + 1
        if is_news:
            member.notice = notice_after(member.notice, "news")
        self._save(member, by_live_run=is_news)

    def home_of(self, member: Member, suite: str) -> Alert | None:
        """Return the alert that a member would join."""
        if _KINDS.get(member.kind) == "silence":
            silent = (
                each for each in alerts.active(self.tx, self.project_id) if each.kind == "silence"
            )
            return next((self.alert(each.id) for each in silent if each.suite == suite), None)
        if member.kind == "host":
            return self._home_of_host(member, suite)
        key = (member.run_id, member.previous_run_id)
        if key not in self._nearby:
            self._nearby[key] = self._alerts_near(member, suite)
        for alert, is_same_moment in self._nearby[key]:
            if alert.state in ACTIVE:
                return alert
            if alert.state == "resolved":
                if member.resolved_at:
                    return alert
            # Accepting or dismissing covers more of what the person saw, and nothing else.
            elif is_same_moment and not self._seen_in(alert).is_changed_by(member):
                return alert
        return None

    def _home_of_host(self, member: Member, suite: str) -> Alert | None:
        """A host has one alert in a suite while it is slow, whenever each series showed it."""
        key = (suite, host_of(member), bool(member.resolved_at))
        if key not in self._of_hosts:
            for other in alerts.host_members(self.tx, self.project_id, suite):
                if host_of(other) == key[1] and (member.resolved_at or not other.resolved_at):
                    self._of_hosts[key] = self.alert(other.alert_id)
        return self._of_hosts.get(key)

    def _seen_in(self, alert: Alert) -> Picture:
        if alert.id not in self._seen:
            self._seen[alert.id] = Picture(alerts.members_of(self.tx, [alert.id]))
        return self._seen[alert.id]

    def _alerts_near(self, member: Member, suite: str) -> list[tuple[Alert, bool]]:
        """Return the alerts that started with a member, best first, and if at the same moment.

        An alert starts with its first member, so that later ones cannot lead on to still later
        ones. Other hardware that met the same cause counts its five runs from there.
        """
        if not (mine := self._beginning(member.run_id, member.previous_run_id)):
            return []
        since = self.timeline.earliest_near(mine[0])
        since = min(since, mine[1].at) if mine[1] else since
        starts: dict[int, list[Beginning]] = {}
        for alert_id, *run_ids in alerts.starts(
            self.tx, self.project_id, suite, since, mine[0].commit
        ):
            if start := self._beginning(*run_ids):
                starts.setdefault(alert_id, []).append(start)
        found = []
        for alert_id, (first, *others) in starts.items():
            here = [
                each
                for each in others
                if each[0].hardware == mine[0].hardware and coincide(each, first)
            ]
            if near := [each for each in (first, *here) if self.timeline.are_together(mine, each)]:
                distance = min(abs(mine[0].at - bad.at) for bad, _ in near)
                is_same_moment = any(coincide(mine, each) for each in (first, *others))
                is_closed = self.alert(alert_id).state not in ACTIVE
                found.append((is_closed, distance, alert_id, is_same_moment))
        return [(self.alert(alert_id), is_same) for *_, alert_id, is_same in sorted(found)]

    def _beginning(self, bad_id: int | None, good_id: int | None) -> Beginning | None:
        bad = self.timeline.run(bad_id)
        return (bad, self.timeline.run(good_id)) if bad else None

    def close(self) -> None:
        """Give each touched alert the kind and the state that its members now call for."""
        by_alert: dict[int, list[Member]] = {}
        for member in alerts.members_of(self.tx, self._touched):
            by_alert.setdefault(member.alert_id, []).append(member)
        for alert_id, members in sorted(by_alert.items()):
            alert = self._alerts[alert_id]
            if any(member.kind not in _KINDS for member in members):
                alert.kind = "regression"
            alert.is_history = all(member.notice == "silent" for member in members)
            if alert_id in self._new:
                self._log(alert, "opened", "Found in history." if alert.is_history else "")
            elif alert_id in self._joined:
                self._log(alert, "updated", f"{self._joined[alert_id]:,} more joined it.")
            self._update_state(alert, all(member.resolved_at for member in members))
            alert.is_unsent |= alert_id in self._moved_by_live_runs
            alert.is_stale = True
            alert.revision += 1
            alerts.save(self.tx, alert)

    def _update_state(self, alert: Alert, is_over: bool) -> None:
        if is_over and alert.state in ACTIVE:
            alert.state, alert.state_at = "resolved", self.now
            # An edit that ends an alert is no news, and cancels any that was waiting.
            alert.is_unsent = False
            alert.is_announced &= alert.id in self._moved_by_live_runs
            self._log(alert, "resolved")
        elif alert.state == "resolved" and alert.id in self._relapsed:
            alert.state, alert.state_at = "open", self.now
            self._log(alert, "reopened")

    def _log(self, alert: Alert, action: str, note: str = "") -> None:
        alert.updated_at = self.now
        alerts.log(self.tx, alert.id, Activity(self.now, None, action, note))


class Timeline:
    """Runs and their neighbours, each read once within a transaction."""

    def __init__(self, tx: Tx) -> None:
        self._tx = tx
        self._runs: dict[int, Run | None] = {}
        self._numbers: dict[int, int] = {}
        self._around: dict[int, tuple[list[Run], list[Run]]] = {}

    def run(self, run_id: int | None) -> Run | None:
        if run_id is None:
            return None
        if run_id not in self._runs:
            self._runs[run_id] = runs.by_ids(self._tx, [run_id]).get(run_id)
        return self._runs[run_id]

    def _sides(self, run: Run) -> tuple[list[Run], list[Run]]:
        # One more than counts as near, to know where near ends.
        if run.id not in self._around:
            self._around[run.id] = (
                runs.before(self._tx, run, SAME_CHANGE_RUNS + 1),
                runs.after(self._tx, run, SAME_CHANGE_RUNS + 1),
            )
        return self._around[run.id]

    def near(self, run: Run) -> Sequence[Run]:
        """Return a run with the five before and after it, on its suite and hardware."""
        before, after = self._sides(run)
        return [*before[-SAME_CHANGE_RUNS:], run, *after[:SAME_CHANGE_RUNS]]

    def earliest_near(self, run: Run) -> datetime:
        """Return an order time before which nothing is near a run."""
        before, _ = self._sides(run)
        return before[0].at if len(before) > SAME_CHANGE_RUNS and not _is_undated(run) else EPOCH

    def is_near(self, run: Run, other: Run) -> bool:
        """Tell whether another run, on any hardware, lies within five runs on this one's."""
        before, after = self._sides(run)
        is_too_early = len(before) > SAME_CHANGE_RUNS and other.order <= before[0].order
        return not is_too_early and (
            len(after) <= SAME_CHANGE_RUNS or other.order < after[-1].order
        )

    def are_together(self, one: Beginning, other: Beginning) -> bool:
        """Tell whether two things began within five runs of each other."""
        if self._came_in_turn(one[0], other[0]):
            return abs(self._number(one[0]) - self._number(other[0])) <= SAME_CHANGE_RUNS
        is_near = self.is_near(one[0], other[0]) and self.is_near(other[0], one[0])
        return is_near or coincide(one, other)

    def _came_in_turn(self, one: Run, other: Run) -> bool:
        """Tell whether undated runs came hardware by hardware, so that only their count says when.

        Then neither hardware has a run among the other's runs of that stretch.
        """
        if one.hardware == other.hardware or not (_is_undated(one) and _is_undated(other)):
            return False
        for run, hardware in ((one, other.hardware), (other, one.hardware)):
            first, last = self.near(run)[0], self.near(run)[-1]
            following = runs.after(self._tx, replace(first, hardware=hardware), 1)
            if following and following[0].order < last.order:
                return False
        return True

    def _number(self, run: Run) -> int:
        if run.id not in self._numbers:
            self._numbers[run.id] = runs.count_before(self._tx, run)
        return self._numbers[run.id]


def _is_undated(run: Run) -> bool:
    """Tell whether nothing but its arrival gives a run its place in history."""
    return not run.commit and not {"time", "commit_time"} & {*run.given, *run.detected}
