"""The work that the server benchmarks share, and watching a process from outside (Linux)."""

import http.client
import json
import os
import random
import statistics
import time
from pathlib import Path
from urllib.parse import urlsplit

MEASUREMENTS = 200
PREFIX = "/api/v1/projects/test"
# No evaluation runs by itself, so that it is measured apart.
UNSCHEDULED = ("--evaluate-every", "86400")


def measurements(run):
    """One run's values: 20 benchmarks of 5 metrics at 2 sizes, with 1% noise."""
    rng = random.Random(run)
    return [
        {
            "benchmark": f"model_{number // 10}",
            "metric": f"phase_{number % 5}_time",
            "value": (100 + number) * rng.gauss(1, 0.01),
            "unit": "ms",
            "params": {"gpus": 8 << (number % 10 // 5)},
        }
        for number in range(MEASUREMENTS)
    ]


def results_body(run, **facts):
    return json.dumps({"run": {"key": f"n{run}", **facts}, "measurements": measurements(run)})


class Connection:
    """The standard library's client, which adds the least time of its own."""

    def __init__(self, url):
        self._http = http.client.HTTPConnection(urlsplit(url).netloc, timeout=600)
        self._used_at = 0

    def call(self, path, body=None):
        if time.monotonic() - self._used_at > 2:
            self._http.close()  # The server may have closed it first.
        self._http.request(
            "GET" if body is None else "POST", path, body, {"Content-Type": "application/json"}
        )
        response = self._http.getresponse()
        content = response.read()
        self._used_at = time.monotonic()
        if response.status >= 300:
            raise RuntimeError(f"{path}: {response.status} {content[:300]}")
        return content

    def json(self, path, body=None):
        return json.loads(self.call(path, body))


def seconds(action, *arguments):
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started


def medians_in_turns(actions, turns):
    """Time each action in turn, so that a busy moment falls on all alike."""
    times = [[seconds(action) for action in actions] for _ in range(turns)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def memory_mb(pid, field="VmRSS"):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) * 1024 / 1e6
