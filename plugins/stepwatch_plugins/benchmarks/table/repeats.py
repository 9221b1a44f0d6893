"""Rows that land in one series: repeats to average, or different things to keep apart."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from stepwatch.sdk import UnreadableFile, conversion_factor, holds_number, params_key
from stepwatch_plugins.benchmarks.table.values import Entry, Sheet


def _series(entries: Iterable[Entry]) -> list[list[Entry]]:
    """The entries of each series that has more than one."""
    groups: dict[tuple[str, str, str], list[Entry]] = defaultdict(list)
    for entry in entries:
        found = entry.measurement
        groups[found.benchmark, found.metric, params_key(found.params)].append(entry)
    return [group for group in groups.values() if len(group) > 1]


def without_bare_numbers(sheet: Sheet, entries: Sequence[Entry]) -> list[Entry]:
    """Leave out a `0.4` that stands among `41%`, or a `12` among `1.2 s` and `15 ms`."""
    with_unit = {
        (each.column, each.measurement.metric) for each in entries if each.measurement.unit
    }
    kept = []
    for entry in entries:
        is_alone = (entry.column, entry.measurement.metric) not in with_unit
        if entry.measurement.unit or is_alone or sheet.layout.first("unit"):
            kept.append(entry)
        else:
            sheet.skip(entry.row, entry.column, "has no unit, unlike others in its column")
    return kept


def refuse_hidden_differences(sheet: Sheet, entries: Sequence[Entry]) -> None:
    """Raise if rows of one series differ in a way that their params do not show."""
    # A merged cell is saved as its text in the first row and empty cells below.
    mergeable = [
        column
        for column in sheet.layout.used_as("param") + sheet.layout.used_as("benchmark")
        if any(cells := sheet.grid.column(column.index)) and cells[0] and not all(cells)
    ]
    index = sheet.layout.columns[0]
    for group in _series(entries):
        rows = [entry.row for entry in group if entry.row.section == group[-1].row.section]
        if len(rows) < 2:
            continue
        lines = f"{sheet.name}: lines {rows[0].line} and {rows[-1].line} have the same params"
        labels = {row.cells[0] for row in rows}
        if not index.name and len(labels) > 1 and not all(map(holds_number, labels)):
            raise UnreadableFile(
                f"{lines}, and differ in {index.label}, which has no name. "
                "Write a name above it, such as benchmark or model."
            )
        for column in mergeable:
            if column.index < group[0].column.index and not rows[0].cells[column.index]:
                raise UnreadableFile(
                    f"{lines}, as {column.label} is empty in both. Fill it in on every row, "
                    "with - where it does not apply: merged cells are saved as empty ones."
                )


def with_sections(entries: Sequence[Entry]) -> Sequence[Entry]:
    """Add the param `section` if only the titles above them tell a file's rows apart."""
    if not any(len({entry.row.section for entry in group}) > 1 for group in _series(entries)):
        return entries
    return [_with_section(entry) if entry.row.section else entry for entry in entries]


def _with_section(entry: Entry) -> Entry:
    params = {"section": entry.row.section, **entry.measurement.params}
    return replace(entry, measurement=replace(entry.measurement, params=params))


def describe_repeats(entries: Sequence[Entry]) -> list[str]:
    """Say that rows were averaged, since a missing column looks just like a repeat."""
    groups = [
        group
        for group in _series(entries)
        if conversion_factor(group[1].measurement.unit, group[0].measurement.unit)
    ]
    if not groups:
        return []
    first, second = groups[0][:2]
    other = "" if first.measurement.file == second.measurement.file else second.measurement.file
    return [
        f"Rows with the same params were averaged as repeats, such as {first.measurement.file}, "
        f"line {first.row.line} and {other + ', ' if other else ''}line {second.row.line}. "
        "If they are different things, add a column that tells them apart, or name it in the "
        "option params."
    ]
