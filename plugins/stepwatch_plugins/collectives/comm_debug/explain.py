"""What differs between two dumps."""

from stepwatch.sdk import Finding, Report
from stepwatch_plugins.collectives.comm_debug.count_changes import count_findings
from stepwatch_plugins.collectives.comm_debug.sharding_changes import sharding_findings
from stepwatch_plugins.collectives.comm_debug.stored import load


def explain(before: Report, after: Report) -> list[Finding]:
    old, new = (load(report, with_operations=True) for report in (before, after))
    findings = [*count_findings(old, new), *sharding_findings(old, new)]
    if (detail := _disagreement(after)) and not _disagreement(before):
        findings.append(Finding(f"The ranks disagree. {detail}", strength=0.7))
    return sorted(findings, key=lambda finding: -finding.strength)


def _disagreement(report: Report) -> str:
    return next((check.detail for check in report.checks if check.status == "fail"), "")
