"""What each column of a table is for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from stepwatch.sdk import (
    COMMIT_COLUMNS,
    DATE_COLUMNS,
    Better,
    Grid,
    UnreadableFile,
    column_name,
    holds_number,
    infer_direction,
    is_missing,
    is_no_result,
    read_heading,
    shorten,
    snake_case,
)
from stepwatch_plugins.benchmarks.table.options import TableOptions

Use = Literal[
    "value", "stddev", "param", "step", "benchmark", "metric", "unit", "better", "stamp", "unused"
]

_STEP_NAMES = ("step", "iter", "iteration", "global_step")
_SCALE = re.compile(r"([0-9]{1,6})_?x?_?(gpu|node)s?(_[0-9]+_?(gpu|node)s?)?")
_STDDEV_WORD = re.compile(r"(?:^|_)(?:std_dev|stddev|stdev|std)(?=_|$)")
_MEAN_WORD = re.compile(r"(?:^|_)(?:mean|avg|average)(?=_|$)")
# These describe the workload, though they come with a unit or with a metric's word.
_SETTING = re.compile(
    r"(message|msg|buffer|block|chunk|bucket|page|payload|packet|batch|input|tensor)_size"
    r"|(\w+_)?(timeout|len|length|limit)|(request|arrival)_rate|gbs|mbs"
    r"|(\w+_)?(params|parameters)"
)
_STATISTICS = ("max", "mean", "avg", "median")
_SWEPT_SIZES = ("size", "data_size", "message", "bytes")
_DATE = re.compile(r"[0-9]{4}[-/][0-9]{1,2}[-/][0-9]|[0-9]{1,2}[/.][0-9]{1,2}[/.][0-9]{4}")


@dataclass(eq=False)
class Column:
    """A column. `scale` holds the params that its header gives its values, such as `gpus`."""

    index: int
    header: str
    name: str
    unit: str
    better: Better | None
    use: Use = "param"
    scale: dict[str, int] = field(default_factory=dict)
    stddev: "Column | None" = None

    @property
    def label(self) -> str:
        """How to call it in a message."""
        return repr(shorten(self.header, 60)) if self.header else f"column {self.index + 1}"

    @property
    def full_name(self) -> str:
        """The name with its unit, as a param has it."""
        unit = snake_case(self.unit.lower().replace("/", " per ").replace("%", "percent"))
        return self.name if unit in ("", self.name) else f"{self.name}_{unit}"

    def is_in(self, listed: str) -> bool:
        """Tell whether an option's list names this column."""
        return any(
            item.lower() == self.header.lower()
            or (self.name and item.lower() == self.full_name)
            or (self.name and column_name(item) == self.name and not read_heading(item).unit)
            or (self.name and read_heading(item) == read_heading(self.header))
            for item in split_list(listed)
        )


@dataclass
class Layout:
    """A table's columns, and what is doubtful about them."""

    columns: list[Column]
    warnings: list[str] = field(default_factory=list)

    def used_as(self, use: Use) -> list[Column]:
        return [column for column in self.columns if column.use == use]

    def first(self, use: Use) -> Column | None:
        return next((column for column in self.columns if column.use == use), None)


def split_list(listed: str) -> list[str]:
    return [item.strip() for item in listed.split(",") if item.strip()]


def has_results(grid: Grid) -> bool:
    """Tell whether a table has a column of results, with no option to say so."""
    columns = _columns(grid, TableOptions())
    return any(
        column.use == "value" and any(map(holds_number, grid.column(column.index)))
        for column in columns
    )


def lay_out(name: str, grid: Grid, options: TableOptions) -> Layout:
    """Give each column its use. Two columns of one name raise."""
    layout = Layout(_columns(grid, options))
    if layout.first("value"):
        _tell_apart(name, grid, layout)
        _pair_deviations(name, layout)
    for column in layout.columns:
        has_data = any(map(holds_number, grid.column(column.index)))
        if not column.name and column.index and has_data:
            layout.warnings.append(
                f"{name}: {column.label} has no name, so it was left out. If its numbers are "
                "parts of those before them, put each whole number in quotes."
                if grid.delimiter == ","
                else f"{name}: {column.label} has no name, so it was left out."
            )
    return layout


def _columns(grid: Grid, options: TableOptions) -> list[Column]:
    columns = []
    for index, header in enumerate(grid.header):
        heading = read_heading(header)
        name, unit = heading.name, heading.unit
        # Beside `Latency (max)`, `Latency (min)` is not in minutes.
        if unit == "min" and any(f"{name}_{stat}" in grid.names for stat in _STATISTICS):
            name, unit = f"{name}_min", ""
        columns.append(Column(index, header, name, unit, heading.better))
    is_long = "value" in grid.names
    for column in columns:
        column.use = _use(column, grid.column(column.index), is_long, options)
        if column.use == "value" and (scale := _SCALE.fullmatch(column.name)):
            column.scale = {f"{scale[2]}s": int(scale[1])}
    values = [column for column in columns if column.use == "value"]
    if len(values) > 1 and values[0].name in _SWEPT_SIZES and not options.metrics:
        values[0].use = "param"
    if not any(column.scale or column.name == "value" for column in values):
        # Beside `latency` and `throughput`, these are no names or units of values.
        for column in columns:
            if column.use == "metric" or (column.use in ("unit", "better") and len(values) > 1):
                column.use = "param"
    return columns


def _use(column: Column, cells: Sequence[str], is_long: bool, options: TableOptions) -> Use:
    name = column.name
    given = [cell for cell in cells if not is_missing(cell)]
    if not name or column.is_in(options.ignore):
        return "unused"
    if name in DATE_COLUMNS | COMMIT_COLUMNS or (
        name.endswith(("time", "date")) and given and all(map(_DATE.match, given))
    ):
        return "stamp"
    if column.is_in(options.params):
        return "param"
    if column.is_in(options.metrics):
        return "value"
    for use in ("benchmark", "metric", "unit", "better"):
        if name == use:
            return use
    if _STDDEV_WORD.search(name) and (not given or any(map(holds_number, given))):
        return "stddev"
    if is_long:
        return "value" if name == "value" else "param"
    if name in _STEP_NAMES and sum(map(holds_number, given)) > len(given) / 2:
        return "step"
    return _result_or_param(column, given, options)


def _result_or_param(column: Column, given: Sequence[str], options: TableOptions) -> Use:
    if _SCALE.fullmatch(column.name):
        return "value"
    is_named = column.better or infer_direction(column.name, column.unit) != "neither"
    # `maxBytes` is a setting and `memory_bytes` a result: the suffix alone does not tell.
    has_unit = column.unit and not (column.unit == "bytes" and column.header[-1] not in ")]")
    # A `runtime` of `onnx` and `tensorrt` is no time.
    is_words = given and not any(is_no_result(cell) or re.match(r"\W*\d", cell) for cell in given)
    if not (is_named or has_unit) or (is_words and not has_unit) or _SETTING.fullmatch(column.name):
        return "param"
    # A result that is not asked for would make a new series of every row, as a param.
    return "unused" if options.metrics else "value"


def _tell_apart(name: str, grid: Grid, layout: Layout) -> None:
    seen: dict[tuple[object, ...], Column] = {}
    for column in layout.columns:
        if column.use in ("unused", "stddev", "stamp"):
            continue
        twin = seen.setdefault(tuple(column.scale.items()) or (column.full_name,), column)
        if twin is column:
            continue
        if grid.column(twin.index) != grid.column(column.index):
            raise UnreadableFile(
                f"{name}, line {grid.header_line}: columns {twin.index + 1} ({twin.label}) and "
                f"{column.index + 1} ({column.label}) have the same name and different cells. "
                "Give each column a name of its own, in one header row."
            )
        column.use = "unused"
    values = layout.used_as("value")
    names = [column.name for column in values]
    for column in values:
        if names.count(column.name) > 1:
            column.name = column.full_name


def _pair_deviations(name: str, layout: Layout) -> None:
    values, deviations = layout.used_as("value"), layout.used_as("stddev")
    for column in deviations:
        subject = _STDDEV_WORD.sub("", column.name).strip("_")
        if subject:
            owners = [each for each in values if each.name == subject] or [
                each for each in values if _MEAN_WORD.sub("", each.name).strip("_") == subject
            ]
        elif len(values) == 1:
            owners = values
        elif means := [each for each in values if not _MEAN_WORD.sub("", each.name)]:
            owners = means
        else:
            # A single one after the last of several results could belong to any of them.
            is_clear = len(deviations) > 1 or column.index < values[-1].index
            owners = [each for each in values if is_clear and each.index == column.index - 1]
        if len(owners) == 1 and not owners[0].stddev:
            owners[0].stddev = column
        else:
            column.use = "unused"
            layout.warnings.append(
                f"{name}: {column.label} was left out, as it is not clear whose deviation it is. "
                f"Name it after its result, such as {values[0].name}_std."
            )
