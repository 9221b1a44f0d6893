"""The matrices that a report keeps for its view and for explanations."""

import io
from dataclasses import dataclass, fields
from typing import Literal

import numpy as np

from stepwatch.sdk import Report
from stepwatch_plugins.eplb.balance import Floats, Ints, balancedness, per_device

Layout = Literal["given", "default", "unseen"]
"""Where a placement comes from. `unseen`: slots were counted, and no file names their experts."""

NO_EXPERT = -1
"""Stands in a stored placement for an id that is out of range."""
NO_SLOT = -2
"""Fills up the short rows of a ragged placement."""

_MATRICES = ("loads", "placement", "slot_loads", "proposal")


@dataclass
class Snapshot:
    """Matrices have a row for each MoE layer, with the steps added up.

    `slot_loads` is there just when balancedness is. An invalid placement is kept to be shown, and
    has its own `placement_layers`. `model_layers` number the rows for a file that an engine reads,
    of `model_layer_count` rows.
    """

    layers: list[int]
    experts: int
    gpus: int | None = None
    nodes: int | None = None
    layout: Layout | None = None
    is_valid: bool = True
    placement_layers: list[int] | None = None
    policy: str = ""
    model_layers: list[int] | None = None
    model_layer_count: int = 0
    loads: Floats | None = None
    placement: Ints | None = None
    slot_loads: Floats | None = None
    proposal: Ints | None = None

    @property
    def gpu_loads(self) -> Floats | None:
        if self.slot_loads is None or not self.gpus:
            return None
        return per_device(self.slot_loads, self.gpus)

    @property
    def balancedness(self) -> float | None:
        gpu_loads = self.gpu_loads
        return None if gpu_loads is None else float(balancedness(gpu_loads).mean())

    def store(self, report: Report) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if each.name not in _MATRICES:
                report.detail[each.name] = value
            elif value is not None:
                buffer = io.BytesIO()
                np.save(buffer, value, allow_pickle=False)
                report.attachments.add(f"{each.name}.npy", buffer.getvalue())

    @classmethod
    def of(cls, report: Report) -> "Snapshot":
        matrices = {
            name: np.load(io.BytesIO(report.attachments[f"{name}.npy"]), allow_pickle=False)
            for name in _MATRICES
            if f"{name}.npy" in report.attachments
        }
        return cls(**report.detail, **matrices)
