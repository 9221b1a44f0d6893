"""Params that would split a series by accident."""

import re
from collections.abc import Iterator, Sequence

from stepwatch.sdk import holds_number, is_missing, is_time_unit, shorten, split_number
from stepwatch_plugins.benchmarks.table.values import Sheet

_FRACTION = re.compile(r"-?[0-9]+[.,][0-9]+")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")


def doubt_params(sheet: Sheet) -> Iterator[str]:
    params = sheet.layout.used_as("param")
    for column in params:
        cells = [cell for cell in sheet.grid.column(column.index) if not is_missing(cell)]
        measured = {cell for cell in set(cells) if _looks_measured(cell, sheet.grid.decimal_mark)}
        if len(measured) > len(cells) / 2 and not column.is_in(sheet.options.params):
            yield (
                f"{sheet.name}: {column.label} was read as a param, but looks measured: each new "
                "value would start a new series. Name it in the option metrics, ignore or params."
            )
        for first, second in _spelt_twice(cells):
            yield (
                f"{sheet.name}: {shorten(first, 60)!r} and {shorten(second, 60)!r} under "
                f"{column.label} make two series. If they are one, spell them alike."
            )
    if params and not params[0].index:
        rows = [row for row in sheet.grid.rows if any(map(holds_number, row.cells))]
        blank = [row.line for row in rows if not row.cells[0]]
        if 0 < len(blank) < len(rows):
            yield (
                f"{sheet.name}, line {blank[0]} has nothing under {params[0].label}, so its "
                "results lack that param. Fill it in on every row."
            )


def _looks_measured(cell: str, decimal_mark: str | None) -> bool:
    """Settings are round, such as 0.001; results have three digits, a deviation or a time unit."""
    parts = split_number(cell)
    if not parts:
        return False
    if parts.stddev or is_time_unit(parts.unit):
        return True
    is_whole = _THOUSANDS.fullmatch(parts.value) and (decimal_mark or ".") not in parts.value
    digits = re.sub(r"[.,]", "", parts.value).strip("-0")
    return bool(_FRACTION.fullmatch(parts.value)) and len(digits) >= 3 and not is_whole


def _spelt_twice(cells: Sequence[str]) -> Iterator[tuple[str, str]]:
    spellings: dict[str, str] = {}
    for cell in dict.fromkeys(cells):
        if (first := spellings.setdefault(cell.lower().rstrip("."), cell)) != cell:
            yield first, cell
