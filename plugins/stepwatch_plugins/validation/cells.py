"""What the validation views share: table rows, and how a check's status looks."""

from collections.abc import Mapping

from stepwatch.sdk import PALETTE, Cell, Status, Tone

Cells = list[Cell | str | int | float | None]

FINE_COLOUR = PALETTE[0]
FAILING_COLOUR = PALETTE[5]

_TONES: Mapping[Status, Tone] = {"pass": "good", "fail": "bad", "skip": "muted"}


def status_cell(status: Status) -> Cell:
    return Cell(status, tone=_TONES[status])
