"""The measurements of a deployment."""

from collections.abc import Iterator

import numpy as np

from stepwatch.sdk import Measurement, Metric, Params
from stepwatch_plugins.eplb import balance
from stepwatch_plugins.eplb.balance import Floats, Ints
from stepwatch_plugins.eplb.loads import metrics
from stepwatch_plugins.eplb.loads.deployment import Deployment
from stepwatch_plugins.eplb.loads.parts import Recording
from stepwatch_plugins.eplb.loads.snapshot import NO_SLOT, Snapshot

_CHUNK_VALUES = 2**20

Values = Iterator[tuple[Metric, float]]


def measure(snapshot: Snapshot, found: Deployment) -> list[Measurement]:
    recording = found.recording
    load_files = recording.files if recording else []
    placement_files = [found.placement.file] if found.placement else []
    all_files = load_files + placement_files
    measured: list[Measurement] = []

    def add(values: Values, files: list[str], params: Params | None = None) -> None:
        file = files[0] if len(set(files)) == 1 else ""
        for metric, value in values:
            measured.append(metric.measure(metrics.BENCHMARK, float(value), params, file=file))

    gpu_loads = snapshot.gpu_loads
    if recording and gpu_loads is not None:
        params = {"placement": "default" if snapshot.layout == "default" else "given"}
        add(_of_gpus(gpu_loads, snapshot.nodes), all_files, params)
        add(_of_steps(snapshot, found, recording, gpu_loads.shape[1]), all_files, params)
        for layer, value in zip(snapshot.layers, balance.balancedness(gpu_loads), strict=True):
            add(iter([(metrics.LAYER_BALANCEDNESS, value)]), all_files, {**params, "layer": layer})
    add(_of_sizes(snapshot), load_files or placement_files)
    if recording:
        add(_of_loads(snapshot, recording), load_files)
    if found.placement and snapshot.placement is not None:
        add(_of_placement(snapshot, snapshot.placement, found.placement.faults), placement_files)
    return measured


def _of_sizes(snapshot: Snapshot) -> Values:
    yield metrics.MOE_LAYERS, len(snapshot.layers)
    if snapshot.experts:
        yield metrics.LOGICAL_EXPERTS, snapshot.experts


def _of_loads(snapshot: Snapshot, recording: Recording) -> Values:
    yield metrics.RECORDED_STEPS, recording.counts.any(axis=(1, 2)).sum()
    yield metrics.ROUTED_TOKENS, recording.counts.sum(dtype=np.float64)
    loads = snapshot.loads
    if loads is None:
        return
    skew = 1 / balance.balancedness(loads)
    yield metrics.EXPERT_SKEW, skew.mean()
    yield metrics.EXPERT_SKEW_MAX, skew.max()
    yield metrics.DEAD_EXPERTS, (loads == 0).sum()
    if snapshot.proposal is not None and snapshot.gpus:
        yield (
            metrics.REBALANCED_BALANCEDNESS,
            balance.score(loads, snapshot.proposal, snapshot.gpus),
        )


def _of_placement(snapshot: Snapshot, placement: Ints, faults: list[str]) -> Values:
    if not placement.size or placement.min() == NO_SLOT:
        return
    slots = placement.shape[1]
    yield metrics.PHYSICAL_SLOTS, slots
    if slots >= snapshot.experts > 0:
        yield metrics.REDUNDANT_SLOTS, slots - snapshot.experts
    if placement.min() >= 0:
        yield metrics.MAX_REPLICAS, balance.replica_counts(placement, snapshot.experts).max()
        if snapshot.gpus and slots % snapshot.gpus == 0 and not faults:
            yield metrics.DUPLICATE_REPLICAS, balance.duplicate_replicas(placement, snapshot.gpus)


def _of_gpus(gpu_loads: Floats, nodes: int | None) -> Values:
    by_layer = balance.balancedness(gpu_loads)
    yield metrics.BALANCEDNESS, by_layer.mean()
    yield metrics.BALANCEDNESS_WEIGHTED, gpu_loads.mean(axis=1).sum() / gpu_loads.max(axis=1).sum()
    yield metrics.BALANCEDNESS_MIN, by_layer.min()
    if nodes:
        node_loads = balance.per_device(gpu_loads, nodes)
        yield metrics.NODE_BALANCEDNESS, balance.balancedness(node_loads).mean()


def _of_steps(snapshot: Snapshot, found: Deployment, recording: Recording, gpus: int) -> Values:
    split_by = None if found.counts_slots else snapshot.placement
    chunk = max(1, _CHUNK_VALUES // (recording.counts[0] if split_by is None else split_by).size)
    pairs, balance_sum, imbalance_sum = 0, 0.0, 0.0
    for start in range(0, len(recording.counts), chunk):
        counts = recording.counts[start : start + chunk, found.moe_rows].astype(np.float64)
        slot_loads = counts if split_by is None else balance.split_evenly(counts, split_by)
        gpu_loads = balance.per_device(slot_loads, gpus)
        ratios = balance.balancedness(gpu_loads[gpu_loads.any(axis=-1)])
        pairs += len(ratios)
        balance_sum += ratios.sum()
        imbalance_sum += (1 / ratios - 1).sum()
    yield metrics.STEP_BALANCEDNESS, balance_sum / pairs
    yield metrics.IMBALANCE_RATIO, imbalance_sum / pairs
