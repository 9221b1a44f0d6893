"""Names in sentences."""

from collections.abc import Sequence


def list_some(names: Sequence[str], shown: int, total: int | None = None) -> str:
    """Write `a, b, c and 4 more`. Give `total` if `names` holds only the first ones."""
    rest = (len(names) if total is None else total) - shown
    return ", ".join(names[:shown]) + (f" and {rest:,} more" if rest > 0 else "")
