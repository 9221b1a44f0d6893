"""From files of tables to a report."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from stepwatch.sdk import (
    COMMIT_COLUMNS,
    Grid,
    InputFile,
    Report,
    UnreadableFile,
    Upload,
    holds_number,
    is_missing,
    merge_repeats,
    read_grids,
    shorten,
)
from stepwatch_plugins.benchmarks.table import repeats
from stepwatch_plugins.benchmarks.table.columns import Column, lay_out, split_list
from stepwatch_plugins.benchmarks.table.options import TableOptions
from stepwatch_plugins.benchmarks.table.steps import summarise_table
from stepwatch_plugins.benchmarks.table.values import Entry, Sheet, find_notation, read_entries

_MAX_CURVES = 40
_MAX_COLUMNS_SHOWN = 200
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum|average|avg|mean|median|geomean", re.IGNORECASE)
_LOOKS_MEASURED = re.compile(r"-?[0.,]{0,20}[1-9][0-9.,]{3,}")


@dataclass
class _Results:
    entries: list[Entry] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    curves: list[dict[str, Any]] = field(default_factory=list)
    columns: list[list[str]] = field(default_factory=list)


def parse(upload: Upload[TableOptions]) -> Report:
    files, refusals = [], []
    for file in upload.files:
        try:
            files.append(_read_file(file, upload.options))
        except UnreadableFile as error:
            refusals.append(str(error))
    if not files:
        raise UnreadableFile(" ".join(refusals[:3]))
    entries = [entry for results in files for entry in results.entries]
    warnings = [warning for results in files for warning in results.warnings]
    report = Report(
        measurements=merge_repeats(entry.measurement for entry in entries),
        warnings=[*refusals, *repeats.describe_repeats(entries), *warnings],
        detail={"columns": [row for each in files for row in each.columns][:_MAX_COLUMNS_SHOWN]},
    )
    if curves := [curve for results in files for curve in results.curves]:
        report.attachments.add_json("curves", curves[:_MAX_CURVES])
        report.detail["curves_left_out"] = max(0, len(curves) - _MAX_CURVES)
    return report


def _read_file(file: InputFile, options: TableOptions) -> _Results:
    grids = read_grids(file)
    sheets = [
        Sheet(file.name, grid, lay_out(file.name, grid, options), options, list(grid.warnings))
        for grid in grids
    ]
    _refuse_unknown_columns(file.name, sheets, options)
    usable = [sheet for sheet in sheets if sheet.layout.first("value")]
    if not usable:
        names = shorten(", ".join(filter(None, grids[0].header)), 200)
        raise UnreadableFile(
            f"{file.name} has no column of results among {names}. Name them in the option "
            "metrics, or give them a unit, as in 'Latency (ms)'."
        )
    for sheet in usable:
        _drop_totals(sheet)
    _refuse_history(usable)
    results = _Results()
    for sheet in usable:
        _read_sheet(sheet, results)
    if not results.entries:
        causes = " ".join(results.warnings[:3]) or "Check that the job got as far as measuring."
        raise UnreadableFile(f"{file.name} has no number in its columns of results. {causes}")
    results.warnings += [
        f"{file.name}: the table at line {sheet.grid.header_line} has no column of results, "
        "so it was left out."
        for sheet in sheets
        if not sheet.layout.first("value") and sheet.grid.delimiter != "|" and sheet.grid.rows
    ]
    results.entries = list(repeats.with_sections(results.entries))
    return results


def _read_sheet(sheet: Sheet, results: _Results) -> None:
    notation = find_notation(sheet)
    if step := sheet.layout.first("step"):
        entries, curves = summarise_table(sheet, notation, step)
        results.curves += curves
    else:
        entries = list(read_entries(sheet, notation, sheet.layout.used_as("param")))
        entries = repeats.without_bare_numbers(sheet, entries)
        repeats.refuse_hidden_differences(sheet, entries)
        _doubt_params(sheet)
    results.entries += entries
    results.warnings += [*sheet.layout.warnings, *sheet.warnings]
    place = f"{sheet.name}:{sheet.grid.header_line}"
    results.columns += [
        [place, shorten(column.header, 100), column.use, _meaning(column)]
        for column in sheet.layout.columns
        if column.header
    ]


def _meaning(column: Column) -> str:
    if column.scale:
        return ", ".join(f"{name}={count}" for name, count in column.scale.items())
    if column.use == "value":
        return column.name + (f", in {column.unit}" if column.unit else "")
    return column.full_name if column.use == "param" else ""


def _refuse_unknown_columns(name: str, sheets: list[Sheet], options: TableOptions) -> None:
    columns = [column for sheet in sheets for column in sheet.layout.columns]
    for option, listed in (("metrics", options.metrics), ("params", options.params)):
        for item in split_list(listed):
            if not any(column.is_in(item) for column in columns):
                names = shorten(", ".join(each.name for each in columns if each.name), 300)
                raise UnreadableFile(
                    f"{name} has no column {item!r}, which the option {option} names. "
                    f"Choose among {names}."
                )


def _drop_totals(sheet: Sheet) -> None:
    """Leave out rows that sum up others. A `total` with all its params is a result of its own."""
    labels = [each for each in sheet.layout.columns if each.use in ("param", "benchmark", "stamp")]
    kept = []
    for row in sheet.grid.rows:
        cells = [row.cells[column.index] for column in labels]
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


def _refuse_history(sheets: list[Sheet]) -> None:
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


def _doubt_params(sheet: Sheet) -> None:
    params = sheet.layout.used_as("param")
    for column in params:
        cells = [cell for cell in sheet.grid.column(column.index) if not is_missing(cell)]
        fractions = [
            cell
            for cell in cells
            if _LOOKS_MEASURED.fullmatch(cell) and re.fullmatch(r"-?\d+[.,]\d+", cell)
        ]
        is_measured = len(set(fractions)) > len(cells) / 2 and not all(
            re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell) for cell in fractions
        )
        if is_measured and not column.is_in(sheet.options.params):
            sheet.warnings.append(
                f"{sheet.name}: {column.label} was read as a param, but looks measured: each new "
                "value would start a new series. Name it in the option metrics, ignore or params."
            )
        spellings: dict[str, str] = {}
        for cell in dict.fromkeys(cells):
            if (other := spellings.setdefault(cell.lower().rstrip("."), cell)) != cell:
                sheet.warnings.append(
                    f"{sheet.name}: {shorten(other, 60)!r} and {shorten(cell, 60)!r} under "
                    f"{column.label} make two series. If they are one, spell them alike."
                )
    if params and not params[0].index:
        rows = [row for row in sheet.grid.rows if any(map(holds_number, row.cells))]
        blank = [row.line for row in rows if not row.cells[0]]
        if 0 < len(blank) < len(rows):
            sheet.warnings.append(
                f"{sheet.name}, line {blank[0]} has nothing under {params[0].label}, so its "
                "results lack that param. Fill it in on every row."
            )
