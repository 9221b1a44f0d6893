"""The balancer at DeepSeek-V3's size, against the same rules in plain Python.

Where the reference data is at hand, also against the times recorded for DeepSeek's own balancer.
"""

import json
import time
from functools import partial
from pathlib import Path

from stepwatch_plugins.eplb import balance
from stepwatch_plugins.eplb.balancer import rebalance
from stepwatch_plugins.eplb.loads.snapshot import Snapshot
from tests.plugins.eplb.made_up import skewed_loads
from tests.plugins.eplb.plain_balancer import place_layer
from tests.support.parsing import report_of

SHARED = Path(__file__).parents[3] / "shared"
SIZES = ("num_replicas", "gpus", "groups", "nodes")
LAYOUTS = ((288, 32, 8, 4), (288, 32, 1, 1), (288, 72, 8, 9), (288, 144, 8, 18))


def cpu_s(work):
    """Return the median CPU time of five calls."""
    times = []
    for _ in range(5):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return sorted(times)[2]


def plain(rows, *sizes):
    return [place_layer(row, *sizes) for row in rows]


def label(slots, gpus, groups, nodes):
    policy = "hierarchical" if nodes > 1 and groups % nodes == 0 else "global"
    return f"{slots} slots, {gpus:3} GPUs, {policy:12}"


def against_plain_python():
    print("Made-up loads, 58 × 256, against plain Python in this run")
    loads = skewed_loads(58, 256)
    for sizes in LAYOUTS:
        assert rebalance(loads, *sizes).tolist() == plain(loads.tolist(), *sizes)
        ours = cpu_s(partial(rebalance, loads, *sizes))
        theirs = cpu_s(partial(plain, loads.tolist(), *sizes))
        print(f"  {label(*sizes)} {ours * 1e3:5.1f} ms, {theirs / ours:4.1f}× as fast")


def against_the_reference(results):
    print("Real loads, 58 × 256, against the recorded CPU times of DeepSeek's balancer")
    for case in (each for each in results if each["experts"] >= 256):
        loads = Snapshot.of(
            report_of("eplb", SHARED / "samples/eplb" / case["case"] / "input")
        ).loads
        sizes = [case[key] for key in SIZES]
        ours = cpu_s(partial(rebalance, loads, *sizes))
        error = abs(
            balance.score(loads, rebalance(loads, *sizes), case["gpus"]) - case["balancedness"]
        )
        print(
            f"  {label(*sizes)} {ours * 1e3:5.1f} ms, {case['cpu_seconds'] / ours:4.0f}× as fast, "
            f"balancedness off by {error:.0e}"
        )


if __name__ == "__main__":
    against_plain_python()
    if (reference := SHARED / "eplb" / "eplb-reference.json").exists():
        against_the_reference(json.loads(reference.read_text())["results"])
