"""Writing indices, shapes and shares so that no rounding hides a fault."""

from collections.abc import Sequence


def index_text(place: int, shape: Sequence[int]) -> str:
    """Write a row-major position as its index, `[3, 17]`."""
    index = []
    for length in reversed(shape):
        place, rest = divmod(place, length)
        index.append(rest)
    return str(index[::-1])


def shape_text(shape: Sequence[int]) -> str:
    return str(tuple(shape))


def share_text(share: float) -> str:
    """Write a percentage that reads 100% only when it is."""
    texts = (f"{float(f'{share * 100:.{digits}g}'):,.15g}" for digits in range(3, 16))
    return next((text for text in texts if text != "100" or share == 1), "100") + "%"


def value_texts(reference: float, candidate: float) -> tuple[str, str]:
    """Write two values with enough digits to tell them apart."""
    if isinstance(reference, int):
        return str(reference), str(candidate)
    pairs = ((f"{reference:.{digits}g}", f"{candidate:.{digits}g}") for digits in range(6, 18))
    return next((pair for pair in pairs if pair[0] != pair[1]), (str(reference), str(candidate)))
