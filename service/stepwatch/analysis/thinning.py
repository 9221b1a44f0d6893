"""Choose the points of a long series that a chart needs."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np


def thin(values: Sequence[float], limit: int, keep: Iterable[int] = ()) -> list[int]:
    """Return sorted indexes: both ends, `keep`, and the lowest and highest point of each stretch.

    There are at most `limit` of them, unless the ends, `keep` and the series' two extremes alone
    are more. Indexes in `keep` that lie outside the series are ignored.
    """
    count = len(values)
    if count <= max(limit, 0):
        return list(range(count))
    chosen = {0, count - 1, *(index for index in keep if 0 <= index < count)}
    stretches = max(1, (limit - len(chosen)) // 2)
    array = np.asarray(values, dtype=float)
    for start, stop in pairwise(count * number // stretches for number in range(stretches + 1)):
        stretch = array[start:stop]
        chosen.update((start + int(stretch.argmin()), start + int(stretch.argmax())))
    return sorted(chosen)
