"""The cells of a table as measurements, one for each."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from stepwatch.sdk import (
    Better,
    CellNumber,
    Grid,
    GridRow,
    Measurement,
    Notation,
    ParamValue,
    UnreadableFile,
    canonical_value,
    conversion_factor,
    infer_direction,
    is_known_unit,
    is_missing,
    notation_of,
    plain_number,
    read_heading,
    shorten,
    snake_case,
    split_number,
    tidy_unit,
)
from stepwatch_plugins.benchmarks.table.columns import Column, Layout, Use
from stepwatch_plugins.benchmarks.table.options import TableOptions

_DIRECTIONS: dict[Better, tuple[str, ...]] = {
    "higher": ("higher", "high", "up", "max", "more", "bigger", "larger", "↑"),
    "lower": ("lower", "low", "down", "min", "less", "smaller", "↓"),
    "neither": ("neither",),
}
_GIVE_THE_MARK = "Give the decimal mark with the option decimal=point or decimal=comma."
_EXPONENT = re.compile(r"-?[0-9]+(\.[0-9]+)?[eE][-+][0-9]{1,2}")


@dataclass(frozen=True, slots=True)
class Entry:
    """A measurement, and the cell that it came from."""

    measurement: Measurement
    row: GridRow
    column: Column


@dataclass
class Sheet:
    """A table being read."""

    name: str
    grid: Grid
    layout: Layout
    options: TableOptions
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def _by_use(self) -> dict[Use, Column]:
        return {column.use: column for column in reversed(self.layout.columns)}

    def cell(self, row: GridRow, use: Use) -> str:
        column = self._by_use.get(use)
        return "" if not column or is_missing(row.cells[column.index]) else row.cells[column.index]

    def skip(self, row: GridRow, column: Column, fault: str) -> None:
        cell = shorten(row.cells[column.index], 60)
        self.warnings.append(
            f"{self.name}, line {row.line}: {cell!r} under {column.label} {fault}, "
            "so it was left out."
        )


def find_notation(sheet: Sheet) -> Notation:
    """Settle the decimal mark from the columns of results; params hold versions and lists."""
    if mark := sheet.options.decimal_mark:
        return Notation(mark)
    notation = notation_of(_result_cells(sheet), sheet.grid.delimiter)
    if notation.mark and not notation.is_assumed:
        return notation
    if not notation.mark or sheet.grid.decimal_mark not in (None, notation.mark):
        raise _unsettled(sheet, notation.doubtful)
    place, fraction, whole = _two_readings(sheet, notation.doubtful)
    read, other = (fraction, whole) if notation.mark == "," else (whole, fraction)
    sheet.warnings.append(f"{place} was read as {read}, not {other}. {_GIVE_THE_MARK}")
    return notation


def _result_cells(sheet: Sheet) -> Iterator[str]:
    columns = [*sheet.layout.used_as("value"), *sheet.layout.used_as("stddev")]
    return (row.cells[column.index] for row in sheet.grid.rows for column in columns)


def _two_readings(sheet: Sheet, number: str) -> tuple[str, str, str]:
    line = next(row.line for row in sheet.grid.rows if any(number in cell for cell in row.cells))
    place = f"{sheet.name}, line {line}: {number}"
    return place, number.replace(",", "."), re.sub("[.,]", "", number)


def _unsettled(sheet: Sheet, number: str) -> UnreadableFile:
    place, fraction, whole = _two_readings(sheet, number)
    return UnreadableFile(
        f"{place} could be {fraction} or {whole}, and the other numbers do not settle it. "
        + _GIVE_THE_MARK
    )


def read_entries(sheet: Sheet, notation: Notation, params: list[Column]) -> Iterator[Entry]:
    """Read every cell of results, row by row."""
    readers = [(column, _param_values(sheet, column, notation)) for column in params]
    values = sheet.layout.used_as("value")
    for row in sheet.grid.rows:
        given = {
            column.full_name: read[cell]
            for column, read in readers
            if (cell := row.cells[column.index]) in read
        }
        for column in values:
            if found := _measure(sheet, notation, row, column, given):
                yield Entry(found, row, column)


def _param_values(sheet: Sheet, column: Column, notation: Notation) -> dict[str, ParamValue]:
    grid = sheet.grid
    # `none` is a fine name for a compressor, so fewer words are missing here than in a result.
    cells = {cell for cell in grid.column(column.index) if cell.lower() not in ("", "-", "n/a")}
    mark = notation.mark or "."
    own = notation_of(cells, grid.delimiter)
    if grid.delimiter == ";" and own.doubtful and not sheet.options.decimal:
        # Results that are all whole numbers say nothing about a param of 1.125.
        shared = notation_of([*cells, *_result_cells(sheet)], ";").mark
        if not shared:
            raise _unsettled(sheet, own.doubtful)
        mark = shared
    plain = {cell: plain_number(cell, mark) for cell in cells}
    if not all(plain.values()):
        return {cell: canonical_value(cell) for cell in cells}
    return {
        cell: canonical_value(float(text) if text and _EXPONENT.fullmatch(text) else text)
        for cell, text in plain.items()
    }


def _measure(
    sheet: Sheet, notation: Notation, row: GridRow, column: Column, params: dict[str, ParamValue]
) -> Measurement | None:
    cell = row.cells[column.index]
    if is_missing(cell):
        return None
    parts = split_number(cell)
    value = notation.number(parts.value) if parts else None
    if not parts or value is None or not math.isfinite(value):
        sheet.skip(row, column, "is not a number")
        return None
    metric, unit = _metric_and_unit(sheet, row, column)
    written = "" if parts.unit in ("x", "×") and not unit else parts.unit
    if not unit and (not written or is_known_unit(written)):
        unit = written
    factor = _factor(written, unit)
    if factor is None:
        sheet.skip(row, column, f"is not in {unit}" if unit else "is in no known unit")
        return None
    value = _scaled(value, factor)
    better = _direction(sheet, row, column) or infer_direction(metric, unit)
    return Measurement(
        benchmark=sheet.cell(row, "benchmark") or sheet.options.benchmark,
        metric=metric,
        value=value,
        unit=unit,
        better=better,
        stddev=_deviation(sheet, notation, row, column, parts, value, unit),
        role="diagnostic" if better == "neither" else "headline",
        params=params | column.scale if column.scale else params,
        scope="per_device" if re.search(r"(per_|/)gpu\b", f"{metric} {unit}".lower()) else "total",
        file=sheet.name,
    )


def _factor(written: str, unit: str) -> float | None:
    if not written or (written.lower() == unit.lower() and not is_known_unit(unit)):
        return 1.0
    return conversion_factor(written, unit)


def _scaled(value: float, factor: float) -> float:
    return value if factor == 1 else float(f"{value * factor:.15g}")


def _metric_and_unit(sheet: Sheet, row: GridRow, column: Column) -> tuple[str, str]:
    unit = tidy_unit(sheet.cell(row, "unit")) or column.unit
    if not column.scale and column.name != "value":
        return column.name, unit or sheet.options.unit
    default = sheet.options.metric or ("throughput" if column.scale else "value")
    text = sheet.cell(row, "metric")
    if not text:
        return default, unit or sheet.options.unit
    heading = read_heading(text)
    if text.endswith((")", "]")) and heading.unit:
        text = heading.name
    elif " " in text or not text.islower():
        text = snake_case(text) or text
    return text, unit or heading.unit or sheet.options.unit


def _direction(sheet: Sheet, row: GridRow, column: Column) -> Better | None:
    text = sheet.cell(row, "better")
    word = re.split(r"[ _.-]", text.lower())[0]
    stated = next((way for way, words in _DIRECTIONS.items() if word in words), None)
    if text and not stated and (source := sheet.layout.first("better")):
        sheet.skip(row, source, "is not higher, lower or neither")
    return stated or column.better or sheet.options.better


def _deviation(
    sheet: Sheet,
    notation: Notation,
    row: GridRow,
    column: Column,
    parts: CellNumber,
    value: float,
    unit: str,
) -> float | None:
    source, text, written = column, parts.stddev, parts.stddev_unit or parts.unit
    if not text:
        if not column.stddev or is_missing(cell := row.cells[column.stddev.index]):
            return None
        source = column.stddev
        own = split_number(re.sub(r"^(±|\+/?-) ?", "", cell)) or CellNumber("")
        text, written = own.value, own.unit or source.unit
    stddev = notation.number(text)
    factor = abs(value) / 100 if written == "%" != unit else _factor(written.strip("x×"), unit)
    if stddev is None or factor is None or not 0 <= stddev < math.inf:
        sheet.warnings.append(
            f"{sheet.name}, line {row.line}: the deviation under {source.label} cannot be read, "
            "so the value has none."
        )
        return None
    return _scaled(stddev, factor)
