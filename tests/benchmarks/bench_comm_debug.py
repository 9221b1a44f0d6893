"""A CommDebugMode dump at two sizes: time and memory against loading the JSON whole."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.measure import cost_of_parse, cost_of_python

LOAD = "import json, sys; json.load(open(sys.argv[1]))"


def write_dump(path, modules):
    """Write a flat model whose modules list 100 operations each, as noise level 3 does."""

    def node(name, count, operations=()):
        return {
            "fqn": name,
            "children": [],
            "collectives_forward": [["c10d_functional.all_reduce", count]],
            "collectives_backward": [],
            "operations_forward": operations,
        }

    operations = [
        {
            "name": "aten.mm.default",
            "input_shape": [f"torch.Size([{index % 20}, 4096])"] * 2,
            "input_sharding": ["(Replicate(),)", "(Shard(dim=1),)"],
            "device_mesh": "DeviceMesh((tp=8), 'cuda', stride=(1,))",
        }
        for index in range(100)
    ]
    layers = [node(f"Net.layers.{index}", 1, operations) for index in range(modules - 1)]
    net = node("Net", len(layers)) | {"children": layers}
    with path.open("w") as stream:
        json.dump(node("Global", len(layers)) | {"children": [net]}, stream, indent=4)


def main(largest=5000):
    with TemporaryDirectory() as folder:
        path = Path(folder, "comm_mode_log.json")
        for modules in (largest // 4, largest):
            write_dump(path, modules)
            parse, load = cost_of_parse(path), cost_of_python("-c", LOAD, path)
            assert json.loads(parse.output)[0]["measurements"][0]["value"] == modules - 1
            print(
                f"{modules:,} modules, {path.stat().st_size / 1e6:.0f} MB: "
                f"{parse.cpu_s:.1f} s of CPU ({parse.cpu_s / load.cpu_s:.1f}× json.load), "
                f"peak {parse.peak_mb:.0f} MB ({parse.peak_mb / load.peak_mb:.2f}× json.load)"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
