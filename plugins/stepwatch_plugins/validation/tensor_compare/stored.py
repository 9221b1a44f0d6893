"""A stored report, arranged by candidate and tensor."""

from dataclasses import dataclass, field
from typing import Any

from stepwatch.sdk import Check, Params, Report, params_key


@dataclass
class Compared:
    """All that a report holds about one tensor of one candidate."""

    candidate: str
    name: str
    record: dict[str, Any]
    values: dict[str, float] = field(default_factory=dict)
    checks: list[Check] = field(default_factory=list)

    @property
    def failing(self) -> list[str]:
        return [check.name for check in self.checks if check.status == "fail"]

    @property
    def was_compared(self) -> bool:
        """Whether the reference has a tensor of this name and shape."""
        return "rtol" in self.record


def compared_tensors(report: Report) -> list[Compared]:
    tensors = {
        params_key({"tensor": name, "candidate": label}): Compared(label, name, record)
        for label in report.detail["candidates"]
        for name, record in report.attachments.json(f"tensors-{label}").items()
    }

    def owner(params: Params) -> Compared | None:
        return tensors.get(params_key({name: params.get(name) for name in ("tensor", "candidate")}))

    for found in report.measurements:
        if tensor := owner(found.params):
            tensor.values[found.metric] = found.value
    for check in report.checks:
        if tensor := owner(check.params):
            tensor.checks.append(check)
    return list(tensors.values())
