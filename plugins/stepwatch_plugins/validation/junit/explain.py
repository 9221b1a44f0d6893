"""What differs between two test runs."""

import re
from collections.abc import Iterator

from stepwatch.sdk import Check, Finding, Report, Status, counted, format_value, param_text
from stepwatch_plugins.validation.findings import (
    MAX_NAMED,
    check_findings,
    finding,
    has_grown,
    short_name,
    some_names,
)
from stepwatch_plugins.validation.junit.metrics import TEST_DURATION, recorded_values

_ERROR_NAME = re.compile(
    r"(?<![a-z])(?:err|errors?|diff|difference|drift|deviation|mismatch(?:es)?|r?mse|mae|ulps?)"
    r"(?![a-z])"
)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_NOTABLE_SLOWDOWN_S = 1.0


def explain(before: Report, after: Report) -> list[Finding]:
    statuses = {_test(check): check.status for check in after.checks}
    findings = check_findings(before, after, _test, "test")
    if gone := [name for name in map(_test, before.checks) if name not in statuses]:
        text = f"Absent from the results: {counted(len(gone), 'test')} ({some_names(gone, 2)})."
        findings.append(finding(text, 0.6))
    return [*findings, *_recorded(before, after, statuses), *_slower(before, after)]


def _test(check: Check) -> str:
    return param_text(check.params["test"])


def _recorded(before: Report, after: Report, statuses: dict[str, Status]) -> Iterator[Finding]:
    earlier = recorded_values(before)
    findings = []
    for (test, name), now in recorded_values(after).items():
        was = earlier.get((test, name), now)
        is_error = _ERROR_NAME.search(_WORD_START.sub(" ", name).lower())
        subject = f"{short_name(name, 40)} of {short_name(test, 90)}"
        change = f"from {was:.3g} to {now:.3g}"
        if is_error and has_grown(abs(was), abs(now)):
            standing = ", though the test still passes" if statuses[test] == "pass" else ""
            text, strength = f"{subject} grew {change}{standing}.", 0.7
        elif has_grown(*sorted((abs(was), abs(now)))):
            text, strength = f"{subject} went {change}.", 0.3
        else:
            continue
        findings.append((abs(was / now) if now else 1.0, finding(text, strength, test)))
    findings.sort(key=lambda each: (-each[1].strength, each[0]))
    yield from (found for _, found in findings[:MAX_NAMED])


def _slower(before: Report, after: Report) -> Iterator[Finding]:
    earlier, later = _durations(before), _durations(after)
    added_s = {
        test: now - earlier[test]
        for test, now in later.items()
        if test in earlier and has_grown(earlier[test], now)
    }
    test = max(added_s, key=added_s.__getitem__, default=None)
    if test is not None and added_s[test] >= _NOTABLE_SLOWDOWN_S:
        was, now = format_value(earlier[test], "s"), format_value(later[test], "s")
        yield finding(f"{short_name(test, 90)} slowed from {was} to {now}.", 0.3, test)


def _durations(report: Report) -> dict[str, float]:
    return {
        param_text(found.params["test"]): found.value
        for found in report.measurements
        if found.metric == TEST_DURATION.name
    }
