"""Is the placement valid, and does it fit the loads?"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from stepwatch.sdk import Check, list_some
from stepwatch_plugins.eplb.loads.deployment import Deployment, valid_ids
from stepwatch_plugins.eplb.loads.parts import Array, Parts, Placement

_SHOWN = 5


def check_placement(found: Deployment, placement: Placement, parts: Parts) -> list[Check]:
    uneven = _judge("slots_divide_evenly", _uneven(found, placement, parts.stated.get("slots")))
    if uneven.status == "pass" and not found.gpus:
        uneven = Check(uneven.name, "skip", detail="The number of GPUs is unknown: set gpus.")
    checks = [
        uneven,
        _judge("expert_ids_in_range", _out_of_range(placement, found.experts)),
        _judge("every_expert_placed", _unplaced(found, placement)),
    ]
    if found.recording:
        checks.append(_judge("shapes_match", filter(None, [found.mismatch])))
    if parts.replica_counts is not None:
        faults = _miscounted(placement, parts.replica_counts, found.experts)
        checks.append(_judge("replica_counts_match", faults))
    if placement.devices is not None:
        checks.append(_judge("replicas_on_distinct_gpus", _doubled(placement)))
    return checks


def _judge(name: str, faults: Iterator[str]) -> Check:
    first = list(islice(faults, _SHOWN + 1))
    if not first:
        return Check(name, "pass")
    more = "; and more" if len(first) > _SHOWN else ""
    return Check(name, "fail", detail="; ".join(first[:_SHOWN]) + more)


def _ids(values: Array) -> str:
    shown = ["a non-number" if np.isnan(each) else f"{each:g}" for each in values[:_SHOWN]]
    return list_some(shown, _SHOWN, len(values))


def _uneven(found: Deployment, placement: Placement, stated_slots: int | None) -> Iterator[str]:
    slots = len(placement.rows[0])
    yield from placement.faults
    if stated_slots and stated_slots != slots:
        yield f"a layer has {slots} slots, but {stated_slots} are stated"
    if found.gpus and slots % found.gpus:
        yield f"{slots} slots do not divide among {found.gpus} GPUs"
    if found.gpus and found.nodes and found.gpus % found.nodes:
        yield f"{found.gpus} GPUs do not divide among {found.nodes} nodes"
    for layer, row in zip(placement.layers, placement.rows, strict=True):
        if len(row) != slots:
            yield f"layer {layer} has {len(row)} slots, and layer {placement.layers[0]} has {slots}"


def _out_of_range(placement: Placement, experts: int) -> Iterator[str]:
    allowed = f"0 to {experts - 1}" if experts else "the valid ids"
    for layer, row in zip(placement.layers, placement.rows, strict=True):
        if len(wrong := np.unique(row[~valid_ids(row, experts)])):
            yield f"layer {layer} names {_ids(wrong)}, outside {allowed}"


def _counts(row: Array, experts: int) -> Array:
    return np.bincount(row[valid_ids(row, experts)].astype(np.int64), minlength=experts)


def _unplaced(found: Deployment, placement: Placement) -> Iterator[str]:
    for index in found.placed_rows:
        if len(missing := np.flatnonzero(_counts(placement.rows[index], found.experts) == 0)):
            yield f"layer {placement.layers[index]} has no slot for expert {_ids(missing)}"


def _miscounted(placement: Placement, stated: Array, experts: int) -> Iterator[str]:
    if stated.shape != (len(placement.rows), experts):
        yield f"logcnt is {list(stated.shape)}, not {[len(placement.rows), experts]}"
        return
    for layer, row, counts in zip(placement.layers, placement.rows, stated, strict=True):
        if len(wrong := np.flatnonzero(_counts(row, experts) != counts)):
            yield f"layer {layer} differs for expert {_ids(wrong)}"


def _doubled(placement: Placement) -> Iterator[str]:
    for layer, devices in zip(placement.layers, placement.devices or [], strict=True):
        for device, held in enumerate(devices):
            ids, counts = np.unique(held, return_counts=True)
            if len(doubled := ids[counts > 1]):
                yield f"device {device} of layer {layer} repeats expert {_ids(doubled)}"
