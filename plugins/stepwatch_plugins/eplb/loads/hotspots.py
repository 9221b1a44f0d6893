"""Where the load piles up: the worst layer, its hottest GPU, and the experts on that GPU."""

from dataclasses import dataclass

import numpy as np

from stepwatch_plugins.eplb import balance
from stepwatch_plugins.eplb.balance import Floats
from stepwatch_plugins.eplb.loads.snapshot import Snapshot


@dataclass(frozen=True)
class Held:
    """An expert on a GPU: its replicas in the whole layer, and the load of those on this GPU."""

    expert: int
    replicas: int
    load: float


@dataclass(frozen=True)
class Hotspot:
    """A layer's hottest GPU, with its experts from busiest to idlest where they are known."""

    row: int
    layer: int
    balancedness: float
    gpu: int
    load: float
    experts: list[Held]

    @property
    def place(self) -> str:
        return f"layer {self.layer}, GPU {self.gpu}"


def worst_row(gpu_loads: Floats) -> int:
    return int(balance.balancedness(gpu_loads).argmin())


def hotspot(snapshot: Snapshot, gpu_loads: Floats, row: int) -> Hotspot:
    gpu = int(gpu_loads[row].argmax())
    experts = []
    if snapshot.placement is not None and snapshot.slot_loads is not None:
        placed = snapshot.placement[row]
        ids = placed.reshape(gpu_loads.shape[1], -1)[gpu]
        loads = snapshot.slot_loads[row].reshape(gpu_loads.shape[1], -1)[gpu]
        experts = [
            Held(int(expert), int((placed == expert).sum()), float(loads[ids == expert].sum()))
            for expert in np.unique(ids)
        ]
        experts.sort(key=lambda held: -held.load)
    ratio = float(balance.balancedness(gpu_loads[row]))
    return Hotspot(row, snapshot.layers[row], ratio, gpu, float(gpu_loads[row, gpu]), experts)
