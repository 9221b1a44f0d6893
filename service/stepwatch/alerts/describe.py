"""An alert in words: its title and verdict, where it began, and what moved with it."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, replace

from stepwatch.alerts.members import (
    PASSES_TO_SETTLE,
    LoadedMember,
    News,
    coincide,
    current,
    host_of,
    knows_its_run,
)
from stepwatch.analysis.verdicts import judge_pair
from stepwatch.context import Context
from stepwatch.db import points, runs, series, uploads
from stepwatch.db.alerts import Description, Member
from stepwatch.errors import Unavailable
from stepwatch.history.advice import advice_for
from stepwatch.history.explanation import HISTORY_RUNS, Explanation, explain, rank, shared_traits
from stepwatch.history.findings import gist, only_says_it_fails
from stepwatch.history.quantities import quantities
from stepwatch.notation.filters import Filter
from stepwatch.notation.wording import hardware_names, on_hardware, with_sizes
from stepwatch.records import Run, Series
from stepwatch.sdk import counted, format_change, format_value, median, shorten

_MOST_HARDWARE_EXPLAINED = 3
_MOST_OTHER_BEGINNINGS = 2
_MOST_UNAFFECTED = 12
_MOST_UNREAD = 20
_FINDING_FIELDS = ("format", "text", "place", "strength", "run")

logger = logging.getLogger(__name__)


def describe(ctx: Context, members: Sequence[LoadedMember]) -> Description:
    """Say what an alert is about. This runs plugins, so call it outside any transaction."""
    lead = members[0]
    if lead.is_silence:
        last = lead.run.key if lead.run else None
        return Description(summary=_verdict(members, None, None), last_good_run=last)
    if host := host_of(lead):
        # Whatever else differs between two hosts' runs would point away from the cause.
        return Description(
            summary=_verdict(members, None, lead.run),
            host=host,
            first_bad_run=lead.run.key if lead.run else None,
        )
    try:
        return _with_findings(ctx, members)
    except Unavailable:
        raise
    except Exception:
        # An alert without findings is far better than none.
        logger.exception("The findings of alert %d could not be gathered", lead.alert_id)
        return Description(summary=_verdict(members, lead.previous, lead.run))


def _with_findings(ctx: Context, members: Sequence[LoadedMember]) -> Description:
    affected = [each.series for each in members if each.series]
    lead, leaders = members[0], _hardware_leaders(current(members))
    explained = {each.run_id: each for each in (*leaders, *_begun_apart(current(members)))}
    own_steps = [(each, step) for each in explained.values() if (step := _step(ctx, each))]
    steps = [step for _, step in own_steps]
    has_range = bool(own_steps) and own_steps[0][0].run_id == lead.run_id
    unaffected = _unaffected(ctx, members, steps[0][0]) if affected and steps else []
    explanations = [explain(ctx, good, bad, as_step=True) for good, bad in steps]
    if lead.kind == "check":
        explanations = [_beyond_the_verdict(each, lead) for each in explanations]
    said = {(each.place, gist(each.text)) for one in explanations[:1] for each in one.findings}
    found = [
        replace(each, text=f"{_whereabouts(one.head, lead)}{each.text}")
        for index, one in enumerate(explanations)
        for each in one.findings
        if not index or (each.place, gist(each.text)) not in said
    ]
    ranked = rank(found) if explanations[1:] else found
    # Only the same series on other hardware can narrow the leading member's range.
    twins = [step for each, step in own_steps if each.label == lead.label and each in leaders]
    good, bad = _narrowest([steps[0], *twins]) if has_range else (None, lead.run)
    account = explanations[0].account if explanations else None
    is_unexplained = bool(explanations) and not any(each.has_cause for each in explanations)
    return Description(
        summary=_verdict(members, good, bad),
        unread=_unread(ctx, steps[0]) if is_unexplained else [],
        advice=advice_for(explanations[0], affected) if is_unexplained else "",
        last_good_run=steps[0][0].key if has_range else None,
        first_bad_run=lead.run.key if lead.run else None,
        last_good_commit=good.commit if good else None,
        first_bad_commit=bad.commit if bad else None,
        shared=shared_traits(affected, unaffected),
        findings=[{name: getattr(each, name) for name in _FINDING_FIELDS} for each in ranked],
        unchanged=explanations[0].unchanged if explanations else [],
        account=asdict(account) if account else None,
        unaffected_series=[each.id for each in unaffected[:_MOST_UNAFFECTED]],
    )


def _beyond_the_verdict(found: Explanation, check: LoadedMember) -> Explanation:
    others = [each for each in found.findings if not only_says_it_fails(each, check.label)]
    return replace(found, findings=others)


def _unread(ctx: Context, step: tuple[Run, Run]) -> list[str]:
    """Name the files of which nothing was read, those of the bad run first."""
    with ctx.store.read() as tx:
        sent = [each for run in reversed(step) for each in uploads.of_run(tx, run.id)]
    names = list(dict.fromkeys(shorten(name, 120) for each in sent for name in each.unread))
    return names[:_MOST_UNREAD]


def _said(members: Sequence[LoadedMember]) -> list[LoadedMember]:
    """Return the current members, but for those that are an earlier one under another format."""
    now = current(members)
    first_of = quantities((each.series, each.before) for each in now if each.series)
    return [each for each in now if not each.series or first_of[each.series.id] == each.series.id]


def _hardware_leaders(members: Sequence[LoadedMember]) -> list[LoadedMember]:
    """Return the most prominent member of each of the first hardware classes."""
    leaders: dict[str, LoadedMember] = {}
    for each in members:
        leaders.setdefault(each.hardware, each)
    return list(leaders.values())[:_MOST_HARDWARE_EXPLAINED]


def _begun_apart(members: Sequence[LoadedMember]) -> list[LoadedMember]:
    """Return the most prominent members that certainly began at other moments than the first."""
    found = [members[0]]
    for each in members:
        if len(found) <= _MOST_OTHER_BEGINNINGS and each.run and knows_its_run(each):
            others = ((other.run, other.previous) for other in found if other.run)
            if not any(coincide((each.run, each.previous), other) for other in others):
                found.append(each)
    return found[1:]


def _step(ctx: Context, member: LoadedMember) -> tuple[Run, Run] | None:
    """Return a member's last good and first bad run."""
    if not (bad := member.run):
        return None
    with ctx.store.read() as tx:
        good = member.previous or next(iter(runs.before(tx, bad, 1)), None)
    return (good, bad) if good else None


def _whereabouts(run: Run, lead: LoadedMember) -> str:
    if run.hardware != lead.hardware:
        return f"On {hardware_names(run.hardware)}: "
    return "" if run.id == lead.run_id else f"In the run {shorten(run.key, 60)}: "


def _narrowest(steps: Sequence[tuple[Run, Run]]) -> tuple[Run, Run]:
    """Return the range of history that all hardware's ranges share, or else the first."""
    good = max((good for good, _ in steps), key=lambda run: run.order)
    bad = min((bad for _, bad in steps), key=lambda run: run.order)
    return (good, bad) if good.at < bad.at and good.commit != bad.commit else steps[0]


def _unaffected(ctx: Context, members: Sequence[LoadedMember], good: Run) -> list[Series]:
    """Return the suite's headline series that were measured on both sides of the step, and held.

    Those of the affected metrics come first.
    """
    affected = [each.series for each in members if each.series]
    smallest = min(each.impact for each in members)
    ids, metrics = {each.id for each in affected}, {each.metric for each in affected}
    with ctx.store.read() as tx:
        found = series.each(tx, good.project_id, Filter(suite=(good.suite,), role=("headline",)))
        others = [each for each in found if each.id not in ids]
        held = set()
        for hardware in {each.hardware for each in others}:
            there = replace(good, hardware=hardware)
            mine = {each.id: each for each in others if each.hardware == hardware}
            earlier = runs.before(tx, there, HISTORY_RUNS, runs.just_after(good))
            before = points.values_of(tx, earlier, mine)
            after = points.values_of(tx, runs.after(tx, there, 4), mine)
            held |= {
                each.id
                for each in mine.values()
                if _holds(each, before.get(each.id, []), after.get(each.id, []), smallest)
            }
    return sorted(
        (each for each in others if each.id in held), key=lambda each: each.metric not in metrics
    )


def _holds(of: Series, before: Sequence[float], after: Sequence[float], size: float) -> bool:
    """Tell whether a series is no worse beyond its noise, nor by half of what the alert's are."""
    if not before or not after:
        return False
    # The last points, since another hardware's run of the same night may lie on either side.
    old, new = median(before[-5:]), median(after[-3:])
    if not of.is_worse(old, new):
        return True
    judged = judge_pair(old, new, better=of.better, history=before, is_count=of.is_count)
    return judged.verdict == "unchanged" and abs(new - old) < abs(old) * size / 2


def title_of(members: Sequence[LoadedMember]) -> str:
    """Say in one line what is wrong, by the leading member."""
    lead, *others = _said(members)
    places = list(dict.fromkeys(each.hardware for each in (lead, *others)))
    if lead.is_silence:
        if late := [each.hardware for each in (lead, *others) if each.kind == "late"]:
            return shorten(f"{lead.suite} has gone silent{on_hardware(*late)}", 250)
        return shorten(f"{lead.suite}{on_hardware(*places)} no longer reports {lead.label}", 250)
    # A series that steps twice, or also breaks a limit, is several members.
    kinds = {
        "series": len({each.series_id for each in others} - {None, lead.series_id}),
        "check": sum(each.kind == "check" for each in others),
    }
    more = [
        counted(kinds[kind], noun, plural)
        for kind, noun, plural in (
            ("series", "more series", "more series"),
            ("check", "failing check", ""),
        )
        if kinds[kind]
    ]
    elsewhere = f" (also{on_hardware(*places[1:]) or ' elsewhere'})" if places[1:] else ""
    tail = f", with {' and '.join(more)}{elsewhere}" if more else ""
    return shorten(f"{_what_happened(lead)}{tail}", 250)


def _what_happened(member: LoadedMember) -> str:
    name = shorten(member.series.name if member.series else with_sizes(member.label), 100)
    there = on_hardware(member.hardware)
    if member.before is None or member.after is None:
        is_passing = member.detail.get("flapping") and member.detail["passes"]
        return f"The check {name} fails{' now and then' if is_passing else ''}{there}"
    unit = member.series.unit if member.series else ""
    before, after = format_value(member.before, unit), format_value(member.after, unit)
    rose = member.after > member.before
    if member.kind == "limit":
        return f"{name} is {after}{there}, {'above' if rose else 'below'} its limit of {before}"
    if host := host_of(member):
        size = "" if member.change is None else f"{format_change(member.change)[1:]} "
        other = f"other {hardware_names(member.hardware)} hosts" if there else "other hosts"
        way = "higher" if rose else "lower"
        return f"{name} is {size}{way} on the host {shorten(host, 60)} than on {other}"
    verbs = ("drifted up", "drifted down") if member.kind == "drift" else ("rose", "fell")
    if member.change is None or _is_told_by_levels(member):
        return f"{name} {verbs[not rose]} from {before} to {after}{there}"
    return f"{name} {verbs[not rose]} {format_change(member.change)[1:]}{there}"


def _is_told_by_levels(member: LoadedMember) -> bool:
    """Tell whether a percentage would say less than the two values: "rose 3,884%" does."""
    return member.exact or member.change is None or abs(member.change) >= 2


def _verdict(members: Sequence[LoadedMember], good: Run | None, bad: Run | None) -> str:
    """Say what is wrong, since when, and by how much."""
    lead, title = members[0], title_of(members)
    if lead.is_silence:
        return " ".join([f"{title}.", *map(_silence_detail, current(members)[:3])])
    apart = "".join(f" {_sentence(each)}" for each in _begun_apart(_said(members)))
    return f"{title}{_range(lead, good, bad)}.{_levels(lead)}{apart}"


def _sentence(member: LoadedMember) -> str:
    if member.is_silence:
        return _silence_detail(member)
    return f"{_what_happened(member)}{_range(member, member.previous, member.run)}."


def say_news(news: News) -> str:
    """Say why an alert is sent again."""
    opening = {"joined": "New", "grown": "It got worse", "moved": "The range is corrected"}
    return f"{opening[news.reason]}: {_sentence(news.member)}"


def _silence_detail(member: LoadedMember) -> str:
    if (run := member.run) is None:
        return ""
    if member.kind == "incomplete":
        lack = f"The run {run.key} lacks {member.label}, an hour after its last upload."
        return " ".join([lack, *member.detail.get("twins", ())])
    hours = member.detail["usual_gap_s"] / 3600
    count, unit = (round(hours / 24), "day") if hours >= 22 else (round(hours), "hour")
    every = unit if count == 1 else counted(count, unit)
    usual = f"; it usually runs every {every}" if count else ""
    there = on_hardware(member.hardware)
    return f"Its last run{there} was at {run.time:%Y-%m-%d %H:%M} UTC{usual}."


def _range(lead: Member, good: Run | None, bad: Run | None) -> str:
    if bad is None:
        return ""
    if lead.kind == "host":
        return f", since the run {shorten(bad.key, 60)}"
    if lead.kind == "drift":
        # No one commit is to blame, and its beginning is only an estimate.
        first = _short(bad.commit) if bad.commit else f"the run {shorten(bad.key, 60)}"
        return f", since about {first}"
    if good and good.commit and bad.commit and good.commit != bad.commit:
        first = "first " if lead.detail.get("flapping") else ""
        return f", {first}between {_short(good.commit)} and {_short(bad.commit)}"
    since = f", since the run {shorten(bad.key, 60)}"
    if not bad.commit:
        return since
    is_same = good is not None and good.commit == bad.commit
    return f"{since} ({'still at ' if is_same else ''}commit {_short(bad.commit)})"


def _short(commit: str) -> str:
    return commit[:7] if len(commit) in (40, 64) else shorten(commit, 40)


def _flakiness(member: Member) -> str:
    if member.detail.get("flapping") and not member.resolved_at:
        return f" It is flaky, so this stays open until it passes {PASSES_TO_SETTLE} runs in a row."
    return " This check has been flaky." if member.detail.get("flaky") else ""


def _levels(member: LoadedMember) -> str:
    if member.before is None or member.after is None:
        detail = shorten(" ".join(member.detail.get("text", "").split()).rstrip(".") + ".", 160)
        return (f" {detail}" if detail != "." else "") + _flakiness(member)
    if member.kind == "limit" or not member.series:
        return ""
    before, after = (
        format_value(each, member.series.unit) for each in (member.before, member.after)
    )
    if member.kind == "host":
        return f" Its runs give {after}, and the others' {before}. Check it, or exclude its runs."
    return "" if _is_told_by_levels(member) else f" It went from {before} to {after}."
