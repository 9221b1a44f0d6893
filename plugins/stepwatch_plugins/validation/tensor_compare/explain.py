"""What differs between two comparisons."""

from collections.abc import Iterator, Sequence

from stepwatch.sdk import Check, Finding, Report, counted, param_text
from stepwatch_plugins.validation.findings import (
    MAX_NAMED,
    check_findings,
    finding,
    has_grown,
    short_name,
    some_names,
)
from stepwatch_plugins.validation.tensor_compare.metrics import MAX_ABS_ERROR, TOP1_AGREEMENT
from stepwatch_plugins.validation.tensor_compare.stored import Compared, compared_tensors
from stepwatch_plugins.validation.tensor_compare.wording import share_text

Pairs = Sequence[tuple[Compared, Compared]]


def explain(before: Report, after: Report) -> list[Finding]:
    earlier = {(each.candidate, each.name): each for each in compared_tensors(before)}
    pairs = [
        (was, now)
        for now in compared_tensors(after)
        if (was := earlier.get((now.candidate, now.name))) and was.was_compared and now.was_compared
    ]
    return [
        *check_findings(before, after, _check_name),
        *_grown_errors(pairs),
        *_lost_agreement(pairs),
        *_set_up(pairs),
    ]


def _place(tensor: str, candidate: str) -> str:
    name = short_name(tensor, 50)
    return name if candidate == "default" else f"{name} ({short_name(candidate, 20)})"


def _check_name(check: Check) -> str:
    candidate = param_text(check.params["candidate"])
    if "tensor" in check.params:
        return f"{check.name} of {_place(param_text(check.params['tensor']), candidate)}"
    return _place(check.name, candidate)


def _grown_errors(pairs: Pairs) -> Iterator[Finding]:
    name = MAX_ABS_ERROR.name
    grown = [
        (was, now)
        for was, now in pairs
        if name in was.values and has_grown(was.values[name], now.values.get(name, 0))
    ]
    # Those within tolerance come first: no failing check tells of them.
    grown.sort(
        key=lambda pair: ("all_close" in pair[1].failing, -(pair[1].record["tolerance_used"] or 0))
    )
    for was, now in grown[:MAX_NAMED]:
        place = _place(now.name, now.candidate)
        text = (
            f"The largest error of {place} grew from {was.values[name]:.3g} to "
            f"{now.values[name]:.3g}, at {now.record['max_error_index']}"
        )
        if "all_close" not in now.failing:
            text += ", still within tolerance"
            if used := now.record["tolerance_used"]:
                text += f" ({share_text(used)} of it is used)"
        yield finding(f"{text}.", 0.7, place)
    if len(grown) > MAX_NAMED:
        total = counted(len(pairs), "tensor")
        yield finding(f"The largest error grew by half or more in {len(grown):,} of {total}.", 0.5)


def _lost_agreement(pairs: Pairs) -> Iterator[Finding]:
    name = TOP1_AGREEMENT.name
    drops = [
        (was.values[name], now.values[name], _place(now.name, now.candidate))
        for was, now in pairs
        if name in was.values and name in now.values and now.values[name] < was.values[name]
    ]
    if drops:
        high, low, place = max(drops, key=lambda drop: drop[0] - drop[1])
        text = f"Top-1 agreement of {place} fell from {share_text(high)} to {share_text(low)}."
        yield finding(text, 0.6, place)


def _set_up(pairs: Pairs) -> Iterator[Finding]:
    for key, subject, strength in (
        ("dtype", "The candidate's dtype", 0.8),
        ("reference_dtype", "The reference's dtype", 0.8),
        ("rtol", "rtol", 0.6),
        ("atol", "atol", 0.6),
        ("shape", "The shape", 0.3),
    ):
        changes: dict[str, list[str]] = {}
        for was, now in pairs:
            if was.record[key] != now.record[key]:
                change = f"{subject} changed from {was.record[key]} to {now.record[key]}"
                changes.setdefault(change, []).append(_place(now.name, now.candidate))
        for change, places in list(changes.items())[:MAX_NAMED]:
            yield finding(f"{change} for {some_names(places, 2)}.", strength)
