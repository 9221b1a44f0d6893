"""A dump within a report. Operations are in pages, so that a view loads only those it shows."""

from collections import Counter
from typing import Any

from stepwatch.sdk import Report
from stepwatch_plugins.collectives.comm_debug.dump import Dump, Module, Operation, Operations

MODULES_PER_PAGE = 250


def store(dump: Dump, report: Report) -> None:
    modules = list(dump.modules.values())
    report.detail |= {
        "file": dump.file,
        "rank": dump.rank,
        "is_partial": dump.is_partial,
        "operation_rows": dump.operation_rows,
        "calls_not_kept": dump.calls_not_kept,
    }
    rows = [
        (
            module.name,
            module.parent.name if module.parent else None,
            module.type,
            module.parameters,
            [(*key, count) for key, count in module.counts.items()],
        )
        for module in modules
    ]
    report.attachments.add_json("modules", rows)
    for page, start in enumerate(range(0, len(modules), MODULES_PER_PAGE)):
        operations = [
            {phase: list(calls.items()) for phase, calls in module.operations.items()}
            for module in modules[start : start + MODULES_PER_PAGE]
        ]
        report.attachments.add_json(f"operations-{page}", operations)


def load(report: Report, *, with_operations: bool = False) -> Dump:
    detail = report.detail
    dump = Dump(
        detail["file"],
        detail["rank"],
        is_partial=detail["is_partial"],
        operation_rows=detail["operation_rows"],
        calls_not_kept=detail["calls_not_kept"],
    )
    for name, parent, type_name, parameters, rows in report.attachments.json("modules"):
        counts = Counter({(pass_name, kind): count for pass_name, kind, count in rows})
        dump.modules[name] = Module(name, dump.modules.get(parent), type_name, parameters, counts)
    if with_operations:
        modules = list(dump.modules.values())
        for page, start in enumerate(range(0, len(modules), MODULES_PER_PAGE)):
            for index, stored in enumerate(report.attachments.json(f"operations-{page}"), start):
                modules[index].operations = _operations(stored)
    return dump


def load_operations(report: Report, index: int) -> Operations:
    """Return the operations of the module at this position."""
    page, within = divmod(index, MODULES_PER_PAGE)
    return _operations(report.attachments.json(f"operations-{page}")[within])


def _operations(stored: dict[str, Any]) -> Operations:
    return {
        phase: Counter(
            {
                Operation(name, tuple(shapes), tuple(shardings), mesh): count
                for (name, shapes, shardings, mesh), count in calls
            }
        )
        for phase, calls in stored.items()
    }
