"""From a series' slow hosts to members of alerts, which name the host and blame no commit."""

from collections.abc import Sequence, Set
from dataclasses import replace

from stepwatch.alerts.evaluate.changes import FIRST_POINTS, Scan
from stepwatch.alerts.group import Grouping
from stepwatch.alerts.members import host_of
from stepwatch.analysis.decision import decide
from stepwatch.analysis.hosts import SlowHost
from stepwatch.analysis.recovery import MOST_RUNS, has_returned
from stepwatch.analysis.weighing import SAME_CHANGE_RUNS
from stepwatch.db.alerts import Member


def judge_hosts(
    grouping: Grouping, scan: Scan, members: Sequence[Member], live_runs: Set[int]
) -> list[Member]:
    """Bring a series' members for hosts up to date, and return its other members.

    Later runs can show that a step was a host's, or that a host only met a step first. The member
    then changes its kind and stays in its alert, whose receivers are corrected.
    """
    others = [each for each in members if each.kind != "host"]
    if not scan.reaches_the_present:
        return others
    known = {host_of(each): each for each in members if each.kind == "host"}
    is_live = not live_runs.isdisjoint(scan.run_ids)
    for slow in scan.slow_hosts:
        old, fresh = known.pop(slow.name, None), _member(grouping, scan, slow)
        if fresh is None or not (old or decide(slow.change, scan.series).is_worth_a_message):
            continue
        if old:
            if not (old.resolved_at and fresh.resolved_at):
                grouping.update(old, _from_its_first_run(scan, old, fresh), by_live_run=is_live)
        elif step := _step_begun_in(scan, slow, others):
            others.remove(step)
            grouping.update(step, fresh, is_news=is_live and step.notice != "silent")
        else:
            is_news = scan.is_news(live_runs, slow.runs[0], slow.runs[:FIRST_POINTS][-1] + 1)
            grouping.add(fresh, scan.series.suite, is_news=is_news)
    for old in (each for each in known.values() if not each.resolved_at):
        if _is_a_step_now(scan, old):
            step = replace(old, kind="step", detail={})
            others.append(grouping.update(old, step, is_news=is_live and old.notice != "silent"))
        elif scan.is_edited and scan.covers(old.run_id, old.at):
            grouping.resolve(old, by_live_run=False)
        elif host_of(old) not in scan.hosts or _has_recovered(scan, old):
            grouping.resolve(old, by_live_run=is_live)
    return others


def _member(grouping: Grouping, scan: Scan, slow: SlowHost) -> Member | None:
    if not (run := grouping.timeline.run(scan.run_ids[slow.runs[0]])):
        return None
    member = Member(
        kind="host",
        series_id=scan.series.id,
        run_id=run.id,
        previous_run_id=scan.run_before(slow.runs[0]),
        at=run.at,
        hardware=scan.series.hardware,
        label=scan.series.label,
        before=slow.change.before,
        after=slow.change.after,
        noise=slow.change.noise,
        detail={"host": slow.name},
    )
    # Where all hosts got slower since, its runs are not back at the old level, and yet it is well.
    later_runs = scan.hosts[slow.runs[-1] + 1 :].count(slow.name)
    is_over = later_runs >= MOST_RUNS or (later_runs and _has_recovered(scan, member))
    return replace(member, resolved_at=grouping.now) if is_over else member


def _from_its_first_run(scan: Scan, old: Member, fresh: Member) -> Member:
    """Keep the beginning of a long stretch, which has left the runs that were read."""
    if scan.covers(old.run_id, old.at):
        return fresh
    return replace(fresh, run_id=old.run_id, previous_run_id=old.previous_run_id, at=old.at)


def _step_begun_in(scan: Scan, slow: SlowHost, members: Sequence[Member]) -> Member | None:
    its_runs = {scan.run_ids[index] for index in slow.runs}
    steps = (each for each in members if each.kind == "step" and not each.resolved_at)
    return next((each for each in steps if each.run_id in its_runs and not each.change_id), None)


def _is_a_step_now(scan: Scan, member: Member) -> bool:
    index = scan.index_of(member.run_id)
    return not scan.is_edited and any(
        abs(each.index - index) <= SAME_CHANGE_RUNS
        and scan.series.is_worse(each.before, each.after)
        for each in scan.changes
    )


def _has_recovered(scan: Scan, member: Member) -> bool:
    since = range(scan.index_of(member.run_id), len(scan.values))
    its_values = [scan.values[at] for at in since if scan.hosts[at] == host_of(member)]
    before, after = member.before or 0.0, member.after or 0.0
    return has_returned(its_values, before=before, after=after, noise=member.noise)
