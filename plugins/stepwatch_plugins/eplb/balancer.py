"""A greedy expert balancer, hierarchical or global. Every layer is solved at once."""

import numpy as np

from stepwatch_plugins.eplb.balance import Floats, Ints


def is_hierarchical(experts: int, gpus: int, groups: int | None, nodes: int | None) -> bool:
    """Tell whether whole expert groups can be dealt to whole nodes."""
    if not groups or not nodes:
        return False
    return groups % nodes == 0 and experts % groups == 0 and gpus % nodes == 0


def rebalance(
    loads: Floats, slots: int, gpus: int, groups: int | None = None, nodes: int | None = None
) -> Ints:
    """Return a placement [layer, slot] for loads [layer, expert].

    Where `is_hierarchical`, each group's experts and their replicas stay on one node.
    """
    layers, experts = loads.shape
    if slots < experts or slots % gpus:
        raise ValueError(f"{slots} slots must hold {experts} experts evenly on {gpus} GPUs")
    if not (groups and nodes and is_hierarchical(experts, gpus, groups, nodes)):
        groups = nodes = 1
    loads = np.asarray(loads, np.float64)
    group_size = experts // groups
    group_order = _pack(loads.reshape(layers, groups, group_size).sum(axis=2), nodes)
    by_node = (group_order[:, :, None] * group_size + np.arange(group_size)).reshape(layers, -1)

    # From here on, a row is one node of one layer.
    node_loads = np.take_along_axis(loads, by_node, axis=1).reshape(layers * nodes, -1)
    replicas, replica_loads = _replicate(node_loads, slots // nodes)
    packed = np.take_along_axis(replicas, _pack(replica_loads, gpus // nodes), axis=1)
    placement = np.take_along_axis(by_node.reshape(layers * nodes, -1), packed, axis=1)
    return placement.reshape(layers, slots)


def _pack(weights: Floats, bins: int) -> Ints:
    """Deal each row's items into equally full bins, heaviest first; list them bin by bin."""
    row_count, items = weights.shape
    capacity = items // bins
    if capacity == 1:
        return np.tile(np.arange(items), (row_count, 1))
    rows = np.arange(row_count)
    totals = np.zeros((row_count, bins))
    filled = np.zeros((row_count, bins), np.int64)
    packed = np.empty((row_count, items), np.int64)
    for item in np.argsort(-weights, axis=1, kind="stable").T:
        lightest = totals.argmin(axis=1)
        position = filled[rows, lightest]
        packed[rows, lightest * capacity + position] = item
        filled[rows, lightest] = position + 1
        totals[rows, lightest] += np.where(position + 1 == capacity, np.inf, weights[rows, item])
    return packed


def _replicate(loads: Floats, slots: int) -> tuple[Ints, Floats]:
    """Give each spare slot to the busiest replica's expert; return each slot's expert and load."""
    row_count, experts = loads.shape
    rows = np.arange(row_count)
    replicas = np.tile(np.arange(slots), (row_count, 1))
    counts = np.ones_like(loads)
    per_replica = loads.copy()
    for slot in range(experts, slots):
        busiest = per_replica.argmax(axis=1)
        replicas[:, slot] = busiest
        counts[rows, busiest] += 1
        per_replica[rows, busiest] = loads[rows, busiest] / counts[rows, busiest]
    return replicas, np.take_along_axis(per_replica, replicas, axis=1)
