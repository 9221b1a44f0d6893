"""From a series' changes and limits to members of alerts."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate, groupby, takewhile

from stepwatch.alerts.evaluate.changes import FIRST_POINTS, Scan, track
from stepwatch.alerts.evaluate.decisions import Decisions
from stepwatch.alerts.evaluate.hosts import judge_hosts
from stepwatch.alerts.group import Grouping
from stepwatch.analysis.changes import Change
from stepwatch.analysis.contrast import REACH
from stepwatch.analysis.decision import objection_to
from stepwatch.analysis.drifts import is_one_drift
from stepwatch.analysis.recovery import has_returned, stray_share
from stepwatch.analysis.weighing import SAME_CHANGE_RUNS
from stepwatch.db import alerts, changes
from stepwatch.db.alerts import Member
from stepwatch.db.changes import StoredChange
from stepwatch.history.gate import broken_limit
from stepwatch.records import ACTIVE, Rule, Series
from stepwatch.sdk import median

# As many worse runs as open an alert also reopen it.
_RELAPSE_RUNS = 4
# A level is a further regression once it lies this far past a member's: in standard deviations,
# and as a share of that level.
_FURTHER_DEVIATIONS = 4
_FURTHER_SHARE = 0.05


def judge_series(
    grouping: Grouping, scans: Sequence[Scan], live_runs: Set[int], rules: Sequence[Rule]
) -> None:
    """Store the scans' changes, bring their series' members up to date, and add what is new."""
    tx, ids = grouping.tx, [scan.series.id for scan in scans]
    stored = changes.of_series(tx, ids)
    rows = [track(tx, grouping.project_id, scan, stored.get(scan.series.id, ())) for scan in scans]
    # Read after tracking, which takes the id of a change that has gone from its member.
    members: dict[int | None, list[Member]] = {}
    for member in alerts.members_of_series(tx, ids):
        members.setdefault(member.series_id, []).append(member)
    judge = _Judge(grouping, live_runs, rules)
    for scan, its_rows in zip(scans, rows, strict=True):
        others = judge_hosts(grouping, scan, members.get(scan.series.id, ()), live_runs)
        judge.review(scan, its_rows, others)
    judge.admit()


def _is_alertable(series: Series, before: float, after: float) -> bool:
    return series.role == "headline" and series.is_worse(before, after)


class _Judge:
    """`review` each scan, and then `admit` what was new: a change is surer in company."""

    def __init__(self, grouping: Grouping, live_runs: Set[int], rules: Sequence[Rule]) -> None:
        self._grouping = grouping
        self._live_runs = live_runs
        self._rules = rules
        self._candidates: list[tuple[Member, Scan, Change]] = []
        self._doubted: list[tuple[Member, Member, Scan, Change]] = []
        self._decisions = Decisions(grouping.tx, grouping.timeline)

    def review(
        self, scan: Scan, rows: Mapping[Change, StoredChange], members: Sequence[Member]
    ) -> None:
        """Bring a series' members up to date, and note its regressions that have none."""
        self._review_limit(scan, [each for each in members if each.kind == "limit"])
        waiting = [each for each in members if each.kind != "limit"]
        is_all_over = all(each.resolved_at for each in waiting)
        regressions = {
            change: row for change, row in rows.items() if not objection_to(change, scan.series)
        }
        closed = {each.id for each in waiting if self._grouping.is_closed(each)}

        def outgrows(change: Change, member: Member) -> bool:
            is_later = change.index > scan.index_of(member.run_id) + SAME_CHANGE_RUNS
            is_apart = member.id in closed or (is_later and change.kind == "step")
            return is_apart and _is_further(change, member)

        known = _match(regressions, waiting, scan, outgrows)
        waiting = [each for each in waiting if each not in known.values()]
        outgrown = set()
        for change, row in regressions.items():
            passed = [m for m in waiting if outgrows(change, m) and _is_same_fall(change, m)]
            outgrown |= {each.id for each in passed}
            fresh = self._member(scan, row, change)
            if passed:
                fresh = self._beyond(scan, change, fresh, passed[-1])
            standing = [m for m in members if not (m.id in closed and outgrows(change, m))]
            if member := known.get(row.id):
                has_relapsed = is_all_over and _is_worse_again(scan, change)
                self._update(scan, change, member, fresh, has_relapsed=has_relapsed)
            elif not _is_stair(scan, change, standing):
                self._candidates.append((fresh, scan, change))
        taken = {row.id for row in regressions.values()}
        for member in waiting:
            if member.change_id in taken:
                member.change_id = None
                alerts.save_member(self._grouping.tx, member)
            self._review_unconfirmed(scan, member, is_outgrown=member.id in outgrown)

    def _beyond(self, scan: Scan, change: Change, whole: Member, known: Member) -> Member:
        """Return the part of a change that lies past a known member's level, as if a change."""
        middle = (known.after or 0.0) / 2 + change.after / 2
        rose = change.after > change.before
        since = scan.values[change.index : change.stop]
        # Its first run is the one after which most lie past the middle, and fewest short of it.
        leads = list(accumulate(1 if (each > middle) == rose else -1 for each in reversed(since)))
        index = change.stop - 1 - leads.index(max(leads))
        run = self._grouping.timeline.run(scan.run_ids[index])
        previous = self._grouping.timeline.run(scan.run_ids[index - 1])
        if not run or not previous:
            return whole
        after = median(scan.values[index : change.stop]) if change.kind == "step" else whole.after
        part = replace(whole, run_id=run.id, previous_run_id=previous.id, at=run.at)
        part = replace(part, before=known.after, after=after)
        is_over = whole.resolved_at or _has_returned(scan, part, index)
        return replace(part, resolved_at=self._grouping.now if is_over else None)

    def admit(self) -> None:
        """Alert on convincing regressions. Weaker ones only join one of the same run, and wait."""
        for old, fresh, scan, change in self._doubted:
            is_sure = self._is_convincing(scan, change)
            self._grouping.update(
                old,
                fresh if is_sure else _as_weak(fresh),
                by_live_run=self._has_live_run(scan, change.index),
                is_news=is_sure and self._is_news(scan, change),
            )
        weak = []
        for member, scan, change in sorted(self._candidates, key=lambda each: each[0].at):
            if self._is_convincing(scan, change):
                self._grouping.add(member, scan.series.suite, is_news=self._is_news(scan, change))
            else:
                weak.append((member, scan.series.suite))
        # A weak member joins only at a run that its alert has, so the answer never changes here.
        first_runs = cache(self._grouping.first_runs)
        for member, suite in weak:
            home = None if member.resolved_at else self._grouping.home_of(member, suite)
            if home and home.state in ACTIVE and member.run_id in first_runs(home.id):
                self._grouping.add(_as_weak(member), suite, is_news=False)

    def _is_convincing(self, scan: Scan, change: Change) -> bool:
        return self._decisions.on(scan, change).is_worth_a_message

    def _member(self, scan: Scan, row: StoredChange, change: Change) -> Member:
        member = Member(
            kind=row.kind,
            series_id=row.series_id,
            change_id=row.id,
            run_id=row.run_id,
            previous_run_id=row.previous_run_id,
            at=row.at,
            hardware=scan.series.hardware,
            label=scan.series.label,
            before=row.before,
            after=row.after,
            noise=row.noise,
            exact=row.exact and scan.series.is_count,
            detail={"strays": stray_share(scan.values, change)},
        )
        has_ended = _has_returned(scan, member, change.end) or any(
            _has_returned(scan, member, change.end, later.stop)
            for later in scan.changes
            if later.index > change.index
        )
        return replace(member, resolved_at=self._grouping.now) if has_ended else member

    def _is_news(self, scan: Scan, change: Change) -> bool:
        if scan.is_news(self._live_runs, change.index, change.end + FIRST_POINTS):
            return True
        # A late run from before the change has completed the baseline.
        first = self._grouping.timeline.run(scan.run_ids[change.index])
        return first is not None and first.notify and not scan.has_quiet_work

    def _has_live_run(self, scan: Scan, start: int) -> bool:
        return not self._live_runs.isdisjoint(scan.run_ids[start:])

    def _update(
        self, scan: Scan, change: Change, old: Member, fresh: Member, *, has_relapsed: bool
    ) -> None:
        # A level that has returned stays returned, if a later fall is a change of its own.
        is_settled = old.change_id == fresh.change_id and not (scan.is_edited or has_relapsed)
        if old.resolved_at and is_settled:
            return
        if old.resolved_at and fresh.resolved_at:
            fresh.resolved_at = old.resolved_at
        if old.detail.get("is_weak") and not fresh.resolved_at:
            self._doubted.append((old, fresh, scan, change))
            return
        self._grouping.update(
            old,
            fresh,
            by_live_run=self._has_live_run(scan, change.index),
            is_news=has_relapsed and not fresh.resolved_at and self._has_live_run(scan, -1),
        )

    def _review_unconfirmed(self, scan: Scan, member: Member, *, is_outgrown: bool) -> None:
        """Decide on a member whose change the scan did not show, or that no longer counts."""
        if member.resolved_at or member.before is None or member.after is None:
            return
        index = scan.index_of(member.run_id)
        was_edited_away = (
            scan.is_edited and not is_outgrown and scan.covers(member.run_id, member.at)
        )
        if scan.reaches_the_present and _has_returned(scan, member, index):
            self._grouping.resolve(member, by_live_run=self._has_live_run(scan, index))
        elif was_edited_away or not _is_alertable(scan.series, member.before, member.after):
            self._grouping.resolve(member, by_live_run=False)

    def _review_limit(self, scan: Scan, members: Sequence[Member]) -> None:
        if not scan.reaches_the_present:
            return
        limits = (broken_limit(self._rules, scan.series, value) for value in reversed(scan.values))
        broken = list(takewhile(lambda limit: limit is not None, limits))
        index = len(scan.values) - len(broken)
        unresolved = [member for member in members if not member.resolved_at]
        if not broken:
            for member in unresolved:
                self._grouping.resolve(member, by_live_run=self._has_live_run(scan, -1))
            return
        old = unresolved[-1] if unresolved else None
        if old and self._grouping.is_closed(old) and _is_past(scan.values[-1], old):
            old, index = None, len(scan.values) - 1
        if not (run := self._grouping.timeline.run(scan.run_ids[index])):
            return
        previous = self._grouping.timeline.run(scan.run_ids[index - 1]) if index else None
        fresh = Member(
            kind="limit",
            series_id=scan.series.id,
            run_id=run.id,
            previous_run_id=previous.id if previous else None,
            at=run.at,
            hardware=run.hardware,
            label=scan.series.label,
            before=broken[0],
            after=scan.values[-1],
        )
        is_live = self._has_live_run(scan, index)
        # One that an edit resolved is the same breach, if it begins in the same run.
        old = old or next((m for m in members if m.resolved_at and m.run_id == run.id), None)
        if old is None:
            self._grouping.add(fresh, run.suite, is_news=is_live)
            return
        if unresolved[1:] or (index == 0 and scan.first_at):
            # It began on top of a breach that was closed, or before the values that were read.
            fresh = replace(
                fresh, run_id=old.run_id, previous_run_id=old.previous_run_id, at=old.at
            )
        is_news = is_live and old.notice == "silent"
        self._grouping.update(old, fresh, by_live_run=is_live, is_news=is_news)


def _is_past(value: float, breach: Member) -> bool:
    """Tell whether a value is clearly further over a limit than a member's was."""
    limit, seen = breach.before or 0.0, breach.after or 0.0
    return (value - seen) * (1 if seen > limit else -1) > _FURTHER_SHARE * abs(seen)


def _as_weak(member: Member) -> Member:
    return replace(member, detail=member.detail | {"is_weak": True})


def _has_returned(scan: Scan, member: Member, start: int, stop: int | None = None) -> bool:
    if member.before is None or member.after is None:
        return False
    return has_returned(
        scan.values[start:stop],
        before=member.before,
        after=member.after,
        noise=member.noise,
        exact=member.exact,
        strays=member.detail.get("strays", 0.0),
    )


def _is_worse_again(scan: Scan, change: Change) -> bool:
    """Tell whether the newest runs are at a change's worse level, with no change found since.

    A recovery can be long enough to resolve an alert, and too short to be a change.
    """
    if not scan.reaches_the_present or any(each.index > change.index for each in scan.changes):
        return False
    since = scan.values[change.end :]
    strays = stray_share(scan.values, change, forwards=True)
    return len(since) >= _RELAPSE_RUNS and all(
        has_returned(
            latest, before=change.after, after=change.before, noise=change.noise, strays=strays
        )
        for latest in (since, since[:-1])
    )


def _match(
    rows: Mapping[Change, StoredChange],
    members: Sequence[Member],
    scan: Scan,
    outgrows: Callable[[Change, Member], bool],
) -> dict[int, Member]:
    """Return the member that stands for each stored change, by the change's id.

    A member whose change was lost or replaced takes another; the surest pairs are made first.
    """
    ids = {None, *(row.id for row in rows.values())}
    free = [each for each in reversed(members) if each.change_id in ids]
    tests: list[Callable[[Change, Member], bool]] = [
        lambda change, member: member.run_id == rows[change].run_id,
        lambda change, member: member.change_id == rows[change].id,
        partial(_is_near, scan),
        partial(_has_only_moved, scan),
    ]
    found: dict[int, Member] = {}
    for is_same in tests:
        for change, row in rows.items():
            alike = (m for m in free if _goes_its_way(m, change) and is_same(change, m))
            member = next((m for m in alike if not outgrows(change, m)), None)
            if member and row.id not in found:
                found[row.id] = member
                free.remove(member)
    return found


def _is_further(change: Change, member: Member) -> bool:
    """Tell whether a change ends clearly past the level of a member that is still wrong."""
    if member.resolved_at or member.after is None or not _goes_its_way(member, change):
        return False
    beyond = (change.after - member.after) * (1 if change.after > change.before else -1)
    margin = max(_FURTHER_DEVIATIONS * member.noise, _FURTHER_SHARE * abs(member.after))
    return beyond > (0 if member.exact else margin)


def _is_same_fall(change: Change, member: Member) -> bool:
    """Tell whether a change sets out from the level that a member did."""
    if member.before is None or member.after is None:
        return False
    return abs(change.before - member.before) < abs(change.before - member.after)


def _is_stair(scan: Scan, change: Change, members: Sequence[Member]) -> bool:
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
    is_alike = _is_same_fall(change, member) or _is_near(scan, change, member, 3 * SAME_CHANGE_RUNS)
    return is_alike and not member.resolved_at
