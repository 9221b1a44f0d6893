"""Reading a saved dict by its keys, whether it came as JSON, YAML, `.npz` or `.pt`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from stepwatch.sdk import UnreadableFile
from stepwatch_plugins.eplb.loads.limits import MAX_WIDTH, require_shape
from stepwatch_plugins.eplb.loads.parts import Parts, Placement
from stepwatch_plugins.eplb.loads.readers.matrices import (
    add_placement,
    as_array,
    expert_ids,
    layer_numbers,
    recording_of,
    whole_number,
)
from stepwatch_plugins.eplb.loads.recognition import (
    ARRAY_KEYS,
    COUNT_KEYS,
    LOAD_KEYS,
    PLACEMENT_KEYS,
)

# The last marks TensorRT-LLM's meta_info.json, which only repeats the width of its rank files.
_ENGINE_KEYS = ("layer_list", "initial_global_assignments", "num_experts_per_token")


def add_document(parts: Parts, file: str, document: Mapping[Any, Any]) -> bool:
    """Add what the dict holds, and tell whether any of its keys is known."""
    given = {key: value for key, value in document.items() if value is not None}
    for key, name in COUNT_KEYS.items():
        if key in given:
            parts.state(file, name, whole_number(file, key, given[key], 1, MAX_WIDTH))
    if load_key := next((key for key in LOAD_KEYS if key in given), None):
        parts.recordings.append(recording_of(file, load_key, given[load_key]))
    if placement_key := next((key for key in PLACEMENT_KEYS if key in given), None):
        add_placement(parts, file, given[placement_key])
    if "layer_list" in given:
        _add_ascend_map(parts, file, given)
    if given_assignments := given.get("initial_global_assignments"):
        _add_assignments(parts, file, given_assignments)
    if "logcnt" in given:
        parts.replica_counts = as_array(file, "logcnt", given["logcnt"])
        if parts.replica_counts.ndim != 2 or not parts.replica_counts.size:
            raise UnreadableFile(f"In {file}, logcnt is not [layers, experts]. Correct the file.")
        require_shape(file, *parts.replica_counts.shape)
    return any(key in given for key in (*ARRAY_KEYS, *COUNT_KEYS, *_ENGINE_KEYS))


def _add_assignments(parts: Parts, file: str, assignments: Any) -> None:
    if not isinstance(assignments, dict):
        raise UnreadableFile(
            f"In {file}, initial_global_assignments does not map layers to lists of expert ids. "
            "Send the file as generate_eplb_config.py wrote it."
        )
    by_layer = dict(zip(layer_numbers(file, list(assignments)), assignments.values(), strict=True))
    layers = sorted(by_layer)
    add_placement(parts, file, [by_layer[layer] for layer in layers], layers)


def _add_ascend_map(parts: Parts, file: str, document: Mapping[str, Any]) -> None:
    entries = _entries(file, document["layer_list"], "device_list")
    numbers = layer_numbers(file, [each.get("layer_id", n) for n, each in enumerate(entries)])
    by_layer = dict(zip(numbers, entries, strict=True))
    placement = Placement(file, sorted(by_layer), [])
    placement.devices = []
    for layer in placement.layers:
        listed = _entries(file, by_layer[layer]["device_list"], "device_expert")
        devices = [expert_ids(file, device["device_expert"]) for device in listed]
        require_shape(file, len(entries), sum(map(len, devices)))
        stated = by_layer[layer].get("device_count", len(devices))
        count = whole_number(file, "device_count", stated, 1, MAX_WIDTH)
        if not placement.devices:
            parts.state(file, "gpus", count)
        elif len(devices) != len(placement.devices[0]):
            placement.faults.append(f"layer {layer} has another number of devices than the first")
        if count != len(devices):
            placement.faults.append(f"layer {layer} lists {len(devices)} of {count} devices")
        if len(set(map(len, devices))) > 1:
            placement.faults.append(f"the devices of layer {layer} differ in their number of slots")
        placement.devices.append(devices)
        placement.rows.append(np.concatenate(devices))
    stated_layers = document.get("moe_layer_count")
    if isinstance(stated_layers, int) and stated_layers != len(entries):
        parts.warnings.append(
            f"{file} lists {len(entries)} layers, but its moe_layer_count is {stated_layers}."
        )
    parts.placements.append(placement)


def _entries(file: str, value: Any, key: str) -> list[dict[str, Any]]:
    is_list = isinstance(value, list) and bool(value)
    if not is_list or not all(isinstance(each, dict) and key in each for each in value):
        raise UnreadableFile(
            f"{file} is a vllm-ascend expert map with an entry that has no {key}. "
            "Send the file as expert_map_record_path wrote it."
        )
    return list(value)
