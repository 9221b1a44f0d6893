"""Whether two serving runs did the same work."""

from stepwatch.sdk import (
    Finding,
    Report,
    describe_params,
    format_change,
    format_number,
    params_key,
)

_NOTABLE = 0.05


def explain(before: Report, after: Report) -> list[Finding]:
    earlier = {params_key(each["params"]): each for each in before.detail["workloads"]}
    pairs = [
        (earlier[key], each)
        for each in after.detail["workloads"]
        if (key := params_key(each["params"])) in earlier
    ]
    findings = []
    for kind, subject in (("input", "Prompts"), ("output", "Answers")):
        changes = [
            (new[kind] / old[kind] - 1, old[kind], new[kind], new["params"])
            for old, new in pairs
            if old.get(kind) and new.get(kind)
        ]
        change, was, now, params = max(
            changes, key=lambda each: abs(each[0]), default=(0, 0, 0, {})
        )
        if abs(change) >= _NOTABLE:
            where = f" at {describe_params(params)}" if params and len(pairs) > 1 else ""
            findings.append(
                Finding(
                    f"{subject} went from {format_number(was)} to {format_number(now)} tokens per "
                    f"request ({format_change(change)}){where}, so the runs did different work.",
                    strength=0.7,
                )
            )
    return findings
