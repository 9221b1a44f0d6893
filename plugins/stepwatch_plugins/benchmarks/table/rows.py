"""Rows that are no results of this run: totals, failures, and other days."""

import re
from collections import defaultdict
from dataclasses import replace

from stepwatch.sdk import (
    COMMIT_COLUMNS,
    Grid,
    UnreadableFile,
    holds_number,
    is_missing,
    is_no_result,
)
from stepwatch_plugins.benchmarks.table.columns import Column
from stepwatch_plugins.benchmarks.table.values import Sheet

_STATUS_NAMES = ("status", "state", "result", "outcome")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum|average|avg|mean|median|geomean", re.IGNORECASE)


def drop_totals(sheet: Sheet) -> None:
    """Leave out rows that sum up others. A `total` with all its params is a result of its own."""
    labels = [each for each in sheet.layout.columns if each.use in ("param", "benchmark", "stamp")]
    kept = []
    for row in sheet.grid.rows:
        cells = [row.cells[column.index] for column in labels]
        if not any(map(_TOTAL.fullmatch, cells)):
            kept.append(row)
            continue
        words = [cell for cell in cells if cell and not holds_number(cell)]
        is_stamp = any(
            _TOTAL.fullmatch(row.cells[each.index]) for each in sheet.layout.used_as("stamp")
        )
        if is_stamp or (len(words) == 1 and _TOTAL.fullmatch(words[0]) and "" in cells):
            sheet.warnings.append(f"{sheet.name}, line {row.line} sums up others and was left out.")
        else:
            kept.append(row)
    if len(kept) < len(sheet.grid.rows):
        sheet.grid = replace(sheet.grid, rows=kept)


def drop_failed_rows(sheet: Sheet) -> None:
    """Leave out rows whose status says that they failed: scripts write 0 for their results."""
    statuses = [each for each in sheet.layout.used_as("param") if each.name in _STATUS_NAMES]
    failed = set()
    for row in sheet.grid.rows:
        for column in statuses:
            if is_no_result(cell := row.cells[column.index]) and not is_missing(cell):
                failed.add(row.line)
                sheet.warnings.append(
                    f"{sheet.name}, line {row.line} was left out: its {column.name} is {cell!r}."
                )
    if failed:
        kept = [row for row in sheet.grid.rows if row.line not in failed]
        sheet.grid = replace(sheet.grid, rows=kept)


def refuse_history(sheets: list[Sheet]) -> None:
    stamps: dict[str, dict[str, int]] = defaultdict(dict)
    for sheet in sheets:
        step = sheet.layout.first("step")
        for column in sheet.layout.used_as("stamp"):
            if step and column.name not in COMMIT_COLUMNS and _is_one_curve(sheet.grid, step):
                continue
            for row in sheet.grid.rows:
                if not is_missing(cell := row.cells[column.index]):
                    stamps[column.name].setdefault(cell.lower(), row.line)
    for name, lines in stamps.items():
        if len(lines) > 1:
            first, second = list(lines.values())[:2]
            raise UnreadableFile(
                f"{sheets[0].name} is a history: its {name} differs between lines {first} and "
                f"{second}. Use `stepwatch import`, which makes a run of each. If all rows are "
                f"of one run, give the option ignore={name}."
            )


def _is_one_curve(grid: Grid, step: Column) -> bool:
    """Tell whether the first step comes only at the start, so that times belong to steps."""
    steps = grid.column(step.index)
    return not steps or steps[0] not in steps[steps.count(steps[0]) :]
