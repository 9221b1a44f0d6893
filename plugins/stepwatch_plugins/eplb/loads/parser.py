"""From an upload to a report: read, pair, check, and measure what can be trusted."""

import numpy as np

from stepwatch.sdk import Check, Report, Upload
from stepwatch_plugins.eplb import balance
from stepwatch_plugins.eplb.balance import Floats, Ints
from stepwatch_plugins.eplb.loads.checks import check_placement
from stepwatch_plugins.eplb.loads.deployment import Deployment, assemble, valid_ids
from stepwatch_plugins.eplb.loads.measuring import measure
from stepwatch_plugins.eplb.loads.metrics import ESSENTIAL_CHECKS
from stepwatch_plugins.eplb.loads.options import EplbOptions
from stepwatch_plugins.eplb.loads.parts import Parts, Placement, Recording
from stepwatch_plugins.eplb.loads.proposal import propose
from stepwatch_plugins.eplb.loads.readers.upload import read_parts
from stepwatch_plugins.eplb.loads.snapshot import NO_EXPERT, NO_SLOT, Snapshot


def parse(upload: Upload[EplbOptions]) -> Report:
    parts = read_parts(upload.files)
    found = assemble(upload.name, parts, upload.options)
    snapshot = Snapshot([], found.experts, found.gpus, found.nodes)
    checks: list[Check] = []
    if found.placement:
        checks = check_placement(found, found.placement, parts)
        _add_placement(snapshot, found, found.placement, checks, parts)
    elif found.gpus and found.nodes and found.gpus % found.nodes:
        snapshot.nodes = None
        parts.warnings.append(
            f"{found.gpus} GPUs do not divide among {found.nodes} nodes, so nodes are left out."
        )
    if found.recording:
        totals = _add_loads(snapshot, found, found.recording)
        if not parts.doubts:
            _add_slot_loads(snapshot, found, totals, parts)
        if not parts.doubts:
            slots = upload.options.slots or parts.stated.get("slots") or _slots_now(snapshot)
            parts.warnings += propose(snapshot, slots, found.groups)
    if parts.doubts:
        lead = "Balancedness is withheld" if found.recording else "The placement is unusable"
        parts.warnings.insert(0, f"{lead}: {'; '.join(parts.doubts)}.")
    report = Report(measurements=measure(snapshot, found), checks=checks, warnings=parts.warnings)
    snapshot.store(report)
    return report


def _slots_now(snapshot: Snapshot) -> int:
    return snapshot.experts if snapshot.placement is None else snapshot.placement.shape[1]


def _add_placement(
    snapshot: Snapshot, found: Deployment, placement: Placement, checks: list[Check], parts: Parts
) -> None:
    failed = [each for each in checks if each.status == "fail" and each.name in ESSENTIAL_CHECKS]
    parts.doubts += [f"{check.name} failed ({check.detail})" for check in failed]
    rows = [placement.rows[index] for index in found.placed_rows]
    matrix: Ints = np.full((len(rows), max(map(len, rows))), NO_SLOT)
    for stored, row in zip(matrix, rows, strict=True):
        stored[: len(row)] = np.where(valid_ids(row, found.experts), row, NO_EXPERT)
    snapshot.layout, snapshot.is_valid, snapshot.placement = "given", not failed, matrix
    snapshot.layers = [placement.layers[index] for index in found.placed_rows]
    snapshot.placement_layers = snapshot.model_layers = snapshot.layers
    snapshot.model_layer_count = placement.layers[-1] + 1


def _add_loads(snapshot: Snapshot, found: Deployment, recording: Recording) -> Floats:
    """Give the snapshot its experts' loads where they are known; return the columns' totals."""
    totals: Floats = recording.counts.sum(axis=0, dtype=np.float64)[found.moe_rows]
    snapshot.layers = [recording.layers[row] for row in found.moe_rows]
    if not found.mismatch:
        snapshot.placement_layers = snapshot.layers
    # Of two numberings, the one that reaches higher is the one that counts dense layers.
    if recording.layers[-1] + 1 >= snapshot.model_layer_count:
        snapshot.model_layers = snapshot.layers
        snapshot.model_layer_count = recording.layers[-1] + 1
    placement = snapshot.placement
    if not found.counts_slots:
        snapshot.loads = totals
    elif placement is None:
        snapshot.layout = "unseen"
        if found.experts == totals.shape[1]:
            snapshot.loads = totals
            snapshot.placement = balance.default_placement(*totals.shape)
    elif not found.mismatch and placement.shape == totals.shape and placement.min() >= 0:
        snapshot.loads = balance.fold_to_experts(totals, placement, found.experts)
    return totals


def _add_slot_loads(snapshot: Snapshot, found: Deployment, totals: Floats, parts: Parts) -> None:
    width = totals.shape[1]
    if not found.gpus:
        parts.warnings.append(
            "No file gives the number of GPUs, so there is no balancedness. Set the option gpus."
        )
    elif found.counts_slots:
        if width % found.gpus:
            parts.doubts.append(f"{width} slots do not divide among {found.gpus} GPUs")
        else:
            snapshot.slot_loads = totals
    elif snapshot.placement is not None:
        snapshot.slot_loads = balance.split_evenly(totals, snapshot.placement)
    elif width % found.gpus:
        parts.warnings.append(
            f"{width} experts do not divide among {found.gpus} GPUs, so there is no default "
            "layout to score. Send the placement too."
        )
    else:
        snapshot.layout, snapshot.slot_loads = "default", totals
        snapshot.placement = balance.default_placement(*totals.shape)
