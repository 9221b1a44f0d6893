"""The options of the XLA formats, and the bounds that they put on series and checks."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from pydantic import Field

from stepwatch.sdk import Check, Options

BENCHMARK = "xla"
MAX_FAILURES = 100

Key = TypeVar("Key")


class XlaOptions(Options):
    allowed_repeats: int = Field(
        default=3,
        ge=1,
        description="Compilations, shapes or early reads in one place that still pass the checks.",
    )
    top_series: int = Field(
        default=30,
        ge=1,
        le=1000,
        description="How many sites, graph names, inputs, fallback ops or modules get series.",
    )


def largest(sizes: Mapping[Key, float], limit: int, what: str, warnings: list[str]) -> list[Key]:
    """Return the `limit` largest keys, largest first, and warn if that leaves any out."""
    if len(sizes) > limit:
        warnings.append(
            f"Only the top {limit} of {len(sizes):,} {what} have series of their own; "
            "totals cover all. Raise the option top_series for more."
        )
    return sorted(sizes, key=lambda key: -sizes[key])[:limit]


def verdicts(
    name: str, failures: Sequence[Check], warnings: list[str], skip_reason: str = ""
) -> list[Check]:
    """Return the failures (give the worst first), or else one pass or skip without params."""
    if len(failures) > MAX_FAILURES:
        warnings.append(
            f"{name} failed {len(failures):,} times; the worst {MAX_FAILURES} are kept."
        )
    return list(failures[:MAX_FAILURES]) or [
        Check(name, "skip" if skip_reason else "pass", detail=skip_reason)
    ]
