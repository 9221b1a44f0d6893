"""Made-up loads, and the files that the engines would write for them."""

import io
import json
import pickle
import zipfile
from dataclasses import dataclass

import numpy as np
from safetensors.numpy import save

from stepwatch_plugins.eplb.balancer import rebalance

LOADS = [[60, 10, 20, 10], [10, 10, 10, 50]]
PLACEMENT = [[0, 1, 2, 0, 3, 1], [3, 0, 1, 3, 2, 0]]
# On 2 GPUs, layer 0 has 30+5+20 and 30+10+5; layer 1 has 25+5+10 and 25+10+5.
BALANCEDNESS = (50 / 55 + 1) / 2

_STORAGES = {"i4": "IntStorage", "i8": "LongStorage", "f4": "FloatStorage"}


def as_json(**keys):
    return json.dumps(keys, default=np.ndarray.tolist)


def as_npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def as_npz(**arrays):
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()


def as_zip(entries):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in entries.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


@dataclass
class View:
    """A tensor whose header need not tell the truth about its storage."""

    storage: np.ndarray
    shape: tuple
    strides: tuple
    offset: int = 0
    count: int | None = None


def as_pt(value, byteorder="little"):
    """Write what torch.save would, with arrays as tensors."""
    entries = {"saved/byteorder": byteorder}

    def write(item):
        if isinstance(item, np.ndarray):
            item = np.ascontiguousarray(item)
            item = View(item.ravel(), item.shape, tuple(s // item.itemsize for s in item.strides))
        if isinstance(item, View):
            key = str(len(entries))
            order = item.storage.dtype.newbyteorder(">" if byteorder == "big" else "<")
            entries[f"saved/data/{key}"] = item.storage.astype(order).tobytes()
            tag = f"ctorch\n{_STORAGES[item.storage.dtype.str[1:]]}\n".encode()
            count = item.storage.size if item.count is None else item.count
            storage = b"(" + write("storage") + tag + b"".join(map(write, (key, "cuda:0", count)))
            rest = b"".join(map(write, (item.offset, item.shape, item.strides, False)))
            hooks = b"ccollections\nOrderedDict\n)R"
            return b"ctorch._utils\n_rebuild_tensor_v2\n(" + storage + b"tQ" + rest + hooks + b"tR"
        if isinstance(item, dict):
            return b"}(" + b"".join(write(k) + write(v) for k, v in item.items()) + b"u"
        if isinstance(item, list):
            return b"](" + b"".join(map(write, item)) + b"e"
        return pickle.dumps(item, 2)[2:-1]

    return as_zip({"saved/data.pkl": b"\x80\x02" + write(value) + b".", **entries})


def detail_dump(rank, counts_by_pass, placement=PLACEMENT, key="global_physical_count", **extra):
    records = [
        {"forward_pass_id": step, "rank": rank, "gatherer_key": "primary", **extra}
        | {key: np.array(counts, np.int32)}
        for step, counts in counts_by_pass.items()
    ]
    dump = {"records": records, "last_physical_to_logical_map": np.array(placement)}
    return {f"expert_distribution_recorder_1700000000.5_{rank}.pt": as_pt(dump)}


def statistics(*ranks):
    return {
        f"rank{rank}.safetensors": save({key: np.array(row) for key, row in counts.items()})
        for rank, counts in enumerate(ranks)
    }


def ascend_map(layers):
    entries = [
        {
            "layer_id": layer,
            "device_count": len(devices),
            "device_list": [{"device_id": n, "device_expert": d} for n, d in enumerate(devices)],
        }
        for layer, devices in enumerate(layers)
    ]
    return as_json(moe_layer_count=len(layers), layer_list=entries)


def skewed_loads(layers, experts, seed=0):
    return np.random.default_rng(seed).lognormal(8, 0.7, (layers, experts)).round()


def drift(layers=6, experts=64, slots=72, gpus=8):
    """Return loads, a placement fitted to them, and later loads with one new hot expert a layer.

    The hottest of those is the idlest expert of the last layer but one.
    """
    before = skewed_loads(layers, experts)
    after = before.copy()
    for layer, row in enumerate(after):
        row[row.argmin()] = row.sum() * (0.2 if layer == layers - 2 else 0.08)
    return before, rebalance(before, slots, gpus), after.round()


def statuses(report):
    return {check.name: check.status for check in report.checks}
