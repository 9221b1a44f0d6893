"""10 million points against 100,000, with runs of the same size, on both databases."""

import itertools
import statistics
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from stepwatch.db.store import Store
from tests.benchmarks.workload import (
    MEASUREMENTS,
    PREFIX,
    UNSCHEDULED,
    Connection,
    medians_in_turns,
    results_body,
    seconds,
)
from tests.support.long_history import copy_run_into_the_past
from tests.support.postgres import Postgres, find_binaries, temporary_database
from tests.support.server import Server

TURNS = 25
READS = {
    "home": "/p/test",
    "trends": "/p/test/trends",
    "run": "/p/test/runs/n2",
    "compare": "/p/test/compare?base=n1&head=n2",
    "a series' last 500 points": f"{PREFIX}/series/1/points?last=500",
}


def filled(stack, location, points):
    connection = Connection(stack.enter_context(Server(location, *UNSCHEDULED)).url)
    connection.call(f"{PREFIX}/results", results_body(0))
    store = Store(location)
    copy_run_into_the_past(store, "test", "n0", points // MEASUREMENTS)
    store.close()
    connection.call(f"{PREFIX}/evaluate", "")
    return connection


def measure(locations, sizes):
    with ExitStack() as stack:
        servers = [filled(stack, *each) for each in zip(locations, sizes, strict=True)]
        writes = {"posting a run": ([], []), "evaluating it": ([], [])}
        for run, side in itertools.product(range(1, TURNS + 1), (0, 1)):
            call = servers[side].call
            writes["posting a run"][side].append(
                seconds(call, f"{PREFIX}/results", results_body(run))
            )
            writes["evaluating it"][side].append(seconds(call, f"{PREFIX}/evaluate", ""))
        times = {name: list(map(statistics.median, sides)) for name, sides in writes.items()}
        for name, path in READS.items():
            times[name] = medians_in_turns([partial(each.call, path) for each in servers], TURNS)
    for name, (small, large) in times.items():
        print(f"  {name}: {small * 1000:.1f} ms, then {large * 1000:.1f} ms: {large / small:.2f}x")


def main(large=10_000_000):
    sizes = (100_000, large)
    print(f"SQLite, {sizes[0]:,} against {large:,} points")
    with TemporaryDirectory() as folder:
        measure([str(Path(folder, f"{size}.db")) for size in sizes], sizes)
    if not (binaries := find_binaries()):
        sys.exit("PostgreSQL is not installed, so it was not measured.")
    print("PostgreSQL")
    with Postgres(binaries, durable=True) as server, ExitStack() as stack:
        measure([stack.enter_context(temporary_database(server.url)) for _ in sizes], sizes)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
