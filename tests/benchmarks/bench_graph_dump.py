"""Memory and time of `stepwatch parse` on large graph dumps.

    python -m tests.benchmarks.bench_graph_dump [MEGABYTES]

Each kind of dump is parsed at a fifth of the size and at the full size (500 MB unless given).
It fails if a parse takes 300 MB, if the time per byte grows by half, or if a count is wrong.
"""

import json
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.measure import cost_of_parse

STORY = Path(__file__).parents[1] / "fixtures" / "xla-story" / "after" / "graphs.txt.0"
MAX_PEAK_MB = 300
MAX_SLOWDOWN = 1.5
# Three times the cut graph is about the size of the story's whole one. Smaller graphs are more
# graphs per megabyte, which is harder on memory.
LAYERS = 3


def template():
    """The story's first record as head, nodes and tail, with `LENGTH` and `HASH` to fill in."""
    text = STORY.read_text().partition("## END_GRAPH\n")[0] + "## END_GRAPH\n\n"
    text = re.sub(r"Graph Hash: \w+", "Graph Hash: HASH", text.replace("[8,23", "[8,LENGTH"))
    head, _, rest = text.partition("IR {\n")
    nodes, _, tail = rest.rpartition("}\n")
    return f"{head}IR {{\n", nodes, f"}}\n{tail}"


def write_steps(file, size_bytes, recompile):
    head, nodes, tail = template()
    record = head + nodes * LAYERS + tail
    steps = size_bytes // len(record)
    for step in range(steps):
        length = step + 1 if recompile else 64
        file.write(record.replace("LENGTH", str(length)).replace("HASH", f"{length:x}"))
    return {"graphs": steps, "unique_graphs": steps if recompile else 1}


def write_one_graph(file, size_bytes):
    head, nodes, tail = template()
    layer = nodes.replace("LENGTH", "64")
    layers = size_bytes // len(layer)
    file.write(head)
    for _ in range(layers):
        file.write(layer)
    file.write(tail.replace("HASH", "a"))
    return {"graphs": 1, "max_graph_nodes": layers * layer.count("\n")}


KINDS = {
    "one graph, repeated": lambda file, size: write_steps(file, size, recompile=False),
    "a new graph at every step": lambda file, size: write_steps(file, size, recompile=True),
    "one huge graph": write_one_graph,
}


def measure(write, size_bytes):
    with TemporaryDirectory() as folder:
        path = Path(folder, "graphs.txt.0")
        with path.open("w") as file:
            expected = write(file, size_bytes)
        cost = cost_of_parse(path)
    (report,) = json.loads(cost.output)
    found = {m["metric"]: m["value"] for m in report["measurements"] if m["metric"] in expected}
    if found != expected:
        sys.exit(f"expected {expected}, found {found}")
    return cost


def main():
    megabytes = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    start_up = cost_of_parse(STORY)
    print(f"start-up: {start_up.cpu_s:.1f} s of CPU (left out below), {start_up.peak_mb:.0f} MB")
    passed = True
    for kind, write in KINDS.items():
        small, large = (measure(write, megabytes * 10**6 // part) for part in (5, 1))
        small_s, large_s = (cost.cpu_s - start_up.cpu_s for cost in (small, large))
        ratio = large_s / small_s
        print(
            f"{kind}: {megabytes / 5:.0f} MB in {small_s:.1f} s and {small.peak_mb:.0f} MB; "
            f"{megabytes} MB in {large_s:.1f} s and {large.peak_mb:.0f} MB; "
            f"5 times the size takes {ratio:.1f} times the CPU"
        )
        passed &= large.peak_mb < MAX_PEAK_MB and ratio < 5 * MAX_SLOWDOWN
    sys.exit(0 if passed else "over the limit of memory or of growth in time")


if __name__ == "__main__":
    main()
