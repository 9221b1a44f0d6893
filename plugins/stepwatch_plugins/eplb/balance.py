"""The arithmetic of loads [..., layer, expert] and placements [layer, slot]."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


def default_placement(layers: int, experts: int, slots: int | None = None) -> Ints:
    """Put expert e in slot e, and start over in any spare slots."""
    return np.tile(np.arange(slots or experts) % experts, (layers, 1))


def replica_counts(placement: Ints, experts: int) -> Ints:
    return np.array([np.bincount(row, minlength=experts) for row in placement])


def split_evenly(loads: Floats, placement: Ints) -> Floats:
    """Return the load of each slot, when an expert's replicas share its load equally."""
    layers = np.arange(len(placement))[:, None]
    replicas = replica_counts(placement, loads.shape[-1])[layers, placement]
    slot_loads: Floats = loads[..., layers, placement] / replicas
    return slot_loads


def fold_to_experts(slot_loads: Floats, placement: Ints, experts: int) -> Floats:
    """Return each expert's load: the sum over its slots."""
    pairs = zip(placement, slot_loads, strict=True)
    return np.array([np.bincount(row, weights, experts) for row, weights in pairs], np.float64)


def per_device(slot_loads: Floats, devices: int) -> Floats:
    """Add up neighbouring slots into GPUs or nodes."""
    sums: Floats = slot_loads.reshape(*slot_loads.shape[:-1], devices, -1).sum(axis=-1)
    return sums


def balancedness(device_loads: Floats) -> Floats:
    """Return mean / max for each row. Every row must have some load."""
    ratios: Floats = (device_loads / device_loads.max(axis=-1, keepdims=True)).mean(axis=-1)
    return ratios


def score(loads: Floats, placement: Ints, gpus: int) -> float:
    """Return the mean balancedness of the layers, with replicas sharing evenly."""
    return float(balancedness(per_device(split_evenly(loads, placement), gpus)).mean())


def shares(loads: Floats) -> Floats:
    """Return each entry as a fraction of its row."""
    fractions: Floats = loads / loads.sum(axis=-1, keepdims=True)
    return fractions


def load_shift(before: Floats, after: Floats) -> Floats:
    """Return, for each layer, the share of its load that went to other experts."""
    shift: Floats = np.abs(shares(after) - shares(before)).sum(axis=-1) / 2
    return shift


def _by_gpu(placement: Ints, gpus: int) -> Ints:
    return placement.reshape(len(placement) * gpus, -1)


def duplicate_replicas(placement: Ints, gpus: int) -> int:
    """Count the slots that repeat an expert of their own GPU."""
    return int((np.diff(np.sort(_by_gpu(placement, gpus))) == 0).sum())


def experts_moved(before: Ints, after: Ints, gpus: int) -> int:
    """Count the weight copies: experts that a GPU holds after and did not hold before."""
    pairs = zip(_by_gpu(before, gpus).tolist(), _by_gpu(after, gpus).tolist(), strict=True)
    return sum(len(set(new) - set(old)) for old, new in pairs)


def is_same_placement(before: Ints, after: Ints, gpus: int) -> bool:
    """Tell whether every GPU holds the same replicas, in whatever order."""
    return np.array_equal(np.sort(_by_gpu(before, gpus)), np.sort(_by_gpu(after, gpus)))
