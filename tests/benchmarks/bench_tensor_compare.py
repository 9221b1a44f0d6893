"""Two 400 MB tensors: memory and time of `stepwatch parse`, against numpy on whole arrays.

Usage: python -m tests.benchmarks.bench_tensor_compare [MEGABYTES]
"""

import json
import math
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.measure import cost_of_parse, cost_of_python

MEMORY_LIMIT_MB = 500
LAYOUTS = ("npy", "safetensors", "npz", "column-major npy")

# A child's peak memory starts from its parent's, so only children touch the arrays.
WRITE = """
import sys, numpy as np
from safetensors.numpy import save_file
folder, rows, layout = sys.argv[1], int(sys.argv[2]), sys.argv[3]
rng = np.random.default_rng(0)
values = rng.standard_normal((rows, 1000), np.float32)
for role in ("reference", "candidate"):
    if layout == "safetensors":
        save_file({"output": values}, f"{folder}/{role}.safetensors")
    elif layout == "npz":
        np.savez(f"{folder}/{role}.npz", output=values)
    else:
        np.save(f"{folder}/{role}.npy", values if layout == "npy" else np.asfortranarray(values))
    values = values.astype(np.float16).astype(np.float32)
"""
WHOLE_ARRAYS = """
import json, sys, numpy as np
r, c = (np.load(f"{sys.argv[1]}/{role}.npy") for role in ("reference", "candidate"))
error = np.abs(np.subtract(c, r, dtype=np.float64))
figures = {"max_abs_error": error.max(), "mean_abs_error": error.mean()}
figures["mismatch_fraction"] = (error > 1e-5 + 1.3e-6 * np.abs(r, dtype=np.float64)).mean()
figures["top1_agreement"] = (r.argmax(-1) == c.argmax(-1)).mean()
print(json.dumps(figures))
"""


def main(megabytes):
    print(f"Two float32 tensors of {megabytes} MB each")
    faults = []
    for layout in LAYOUTS:
        with TemporaryDirectory() as folder:
            cost_of_python("-c", WRITE, folder, megabytes * 250, layout)
            if layout == LAYOUTS[0]:
                whole = cost_of_python("-c", WHOLE_ARRAYS, folder)
                print(f"{'numpy, 4 metrics':18} {whole.peak_mb:6.0f} MB {whole.cpu_s:6.1f} s CPU")
            cost = cost_of_parse(Path(folder))
        print(
            f"{layout:18} {cost.peak_mb:6.0f} MB {cost.cpu_s:6.1f} s CPU   "
            f"{cost.peak_mb / whole.peak_mb:.2f}x memory, {cost.cpu_s / whole.cpu_s:.2f}x CPU"
        )
        found = {
            each["metric"]: each["value"] for each in json.loads(cost.output)[0]["measurements"]
        }
        faults += [
            f"{layout}: {metric} is {found[metric]}, and numpy gives {value}"
            for metric, value in json.loads(whole.output).items()
            if not math.isclose(found[metric], value, rel_tol=1e-9)
        ]
        if cost.peak_mb >= MEMORY_LIMIT_MB:
            faults.append(f"{layout}: over {MEMORY_LIMIT_MB} MB")
    return "\n".join(faults) or 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 400))
