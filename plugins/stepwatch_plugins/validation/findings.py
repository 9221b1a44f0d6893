"""What the validation formats say alike about two reports."""

from collections.abc import Callable, Sequence

from stepwatch.sdk import Check, Finding, Report, counted, list_some, params_key, shorten

MAX_FINDING_CHARS = 220
MAX_NAMED = 3
NOTABLE_GROWTH = 1.5


def finding(text: str, strength: float, place: str = "") -> Finding:
    """Make a finding of one line that fits an alert message."""
    return Finding(shorten(" ".join(text.split()), MAX_FINDING_CHARS), place, strength)


def short_name(name: str, limit: int = 70) -> str:
    """Cut a name at its start: in test ids and tensor names, the end tells them apart."""
    return shorten(name, limit, keep_end=True)


def some_names(names: Sequence[str], shown: int = MAX_NAMED) -> str:
    return list_some([short_name(name, 50) for name in names[:shown]], shown, len(names))


def has_grown(before: float, after: float) -> bool:
    """Tell whether an error grew enough to be worth a sentence."""
    return after > before >= 0 and after >= before * NOTABLE_GROWTH


def check_findings(
    before: Report, after: Report, name_of: Callable[[Check], str], noun: str = "check"
) -> list[Finding]:
    """Name the checks that newly fail, that are newly skipped, and that pass again."""
    earlier = {(check.name, params_key(check.params)): check.status for check in before.checks}
    moves = [(earlier.get((each.name, params_key(each.params))), each) for each in after.checks]
    failing = [(was, check) for was, check in moves if check.status == "fail" and was != "fail"]
    findings = []
    for was, check in sorted(failing, key=lambda move: move[0] != "pass")[:MAX_NAMED]:
        verb = {"pass": "now fails", "skip": "was skipped and now fails", None: "is new and fails"}
        reason = f": {check.detail}" if check.detail else "."
        name = name_of(check)
        findings.append(finding(f"{short_name(name, 90)} {verb[was]}{reason}", 0.9, name))
    if len(failing) > MAX_NAMED:
        findings.append(finding(f"In all, {counted(len(failing), noun)} began to fail.", 0.8))
    for starts, end, words, strength in (
        (("pass", "fail"), "skip", "Now skipped", 0.5),
        (("fail",), "pass", "Passing again", 0.3),
    ):
        if names := [name_of(each) for was, each in moves if was in starts and each.status == end]:
            findings.append(finding(f"{words}: {some_names(names)}.", strength))
    return findings
