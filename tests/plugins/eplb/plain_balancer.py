"""The balancer's rules in plain Python, a layer at a time: an oracle and a speed baseline."""

import heapq


def pack(weights, bins):
    capacity = len(weights) // bins
    if capacity == 1:
        return [[item] for item in range(bins)]
    packed = [[] for _ in range(bins)]
    open_bins = [(0.0, index) for index in range(bins)]
    for item in sorted(range(len(weights)), key=lambda item: -weights[item]):
        total, index = heapq.heappop(open_bins)
        packed[index].append(item)
        if len(packed[index]) < capacity:
            heapq.heappush(open_bins, (total + weights[item], index))
    return packed


def place_layer(loads, slots, gpus, groups, nodes):
    if groups % nodes:
        groups = nodes = 1
    size = len(loads) // groups
    members = [range(group * size, (group + 1) * size) for group in range(groups)]
    row = []
    for node in pack([sum(loads[expert] for expert in group) for group in members], nodes):
        replicas = [expert for group in node for expert in members[group]]
        counts = dict.fromkeys(replicas, 1)
        while len(replicas) < slots // nodes:
            busiest = max(counts, key=lambda expert: loads[expert] / counts[expert])
            counts[busiest] += 1
            replicas.append(busiest)
        weights = [loads[expert] / counts[expert] for expert in replicas]
        row += [replicas[item] for gpu in pack(weights, gpus // nodes) for item in gpu]
    return row
