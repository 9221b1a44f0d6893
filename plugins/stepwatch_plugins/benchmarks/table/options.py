"""What a table cannot say for itself."""

from typing import Literal

from pydantic import Field

from stepwatch.sdk import DEFAULT_WARMUP, Better, DecimalMark, Options


class TableOptions(Options):
    benchmark: str = Field(default="results", description="The benchmark, if no column gives it.")
    metric: str = Field(
        default="",
        description="The metric of columns such as `8 GPUs` (default `throughput`), "
        "or of a `value` column without a `metric` column.",
    )
    unit: str = Field(default="", description="The unit of values for which the table gives none.")
    better: Better | None = Field(
        default=None, description="The direction of metrics for which the table states none."
    )
    metrics: str = Field(
        default="", description="The columns that hold results, separated by commas."
    )
    params: str = Field(
        default="", description="Columns that are params whatever their names, separated by commas."
    )
    ignore: str = Field(default="", description="Columns to leave out, separated by commas.")
    decimal: Literal["point", "comma", ".", ","] | None = Field(
        default=None,
        description="The decimal mark, for numbers such as 1.234 that can be read two ways.",
    )
    warmup: int = Field(
        default=DEFAULT_WARMUP, ge=0, description="In a table of steps, the first steps to drop."
    )

    @property
    def decimal_mark(self) -> DecimalMark | None:
        if self.decimal is None:
            return None
        return "," if self.decimal in ("comma", ",") else "."
