"""What charts of a value over steps have in common."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

GUIDE_COLOUR = "#8a8f98"


def thinned_indexes(values: "ArrayLike", limit: int) -> list[int]:
    """Choose at most `limit` points to draw: both ends, and each stretch's lowest and highest.

    A stretch of nothing but NaN keeps its first point, so that the gap shows.
    """
    import numpy as np

    if limit < 4:
        raise ValueError(f"A thinned curve needs a limit of at least 4 points, not {limit}.")
    lows = highs = np.asarray(values, np.float64)
    count = len(lows)
    if count <= limit:
        return list(range(count))
    if (missing := np.isnan(lows)).any():
        lows, highs = np.where(missing, np.inf, lows), np.where(missing, -np.inf, highs)
    width = -(-count // (limit // 2 - 1))
    whole = count // width * width
    starts = np.arange(0, whole, width)
    kept = {0, count - 1}
    kept.update((starts + lows[:whole].reshape(-1, width).argmin(axis=1)).tolist())
    kept.update((starts + highs[:whole].reshape(-1, width).argmax(axis=1)).tolist())
    if whole < count:
        kept |= {whole + int(lows[whole:].argmin()), whole + int(highs[whole:].argmax())}
    return sorted(kept)


def warmup_band(start: float, end: float) -> dict[str, Any]:
    """Return the shape, for a figure's `shapes`, that shades the steps from `start` to `end`."""
    place = {"xref": "x", "x0": start, "x1": end, "yref": "paper", "y0": 0, "y1": 1}
    # The outline keeps a band of two steps visible in a run of thousands.
    outline = {"color": GUIDE_COLOUR, "width": 1}
    look = {"fillcolor": GUIDE_COLOUR, "opacity": 0.25, "line": outline, "layer": "below"}
    return {"type": "rect", "name": "warm-up, dropped", **place, **look}
