"""stepwatch beside MLflow: the same 300 runs of 200 measurements, in turns, both on SQLite."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from uv import find_uv_bin

from tests.benchmarks.workload import (
    MEASUREMENTS,
    PREFIX,
    UNSCHEDULED,
    Connection,
    cpu_seconds,
    measurements,
    medians_in_turns,
    memory_mb,
    results_body,
    seconds,
)
from tests.support.postgres import free_port
from tests.support.server import Server, wait_for

RUNS = 300
ENVIRONMENT = Path(__file__).parents[2] / ".tools" / "mlflow"
API = "/api/2.0/mlflow"
MOST_RUNS_IN_A_HISTORY_CALL = 100


@contextmanager
def mlflow_server(folder):
    uv = (find_uv_bin(), "--quiet")
    subprocess.run(
        [*uv, "venv", "--allow-existing", "--python", sys.executable, ENVIRONMENT], check=True
    )
    subprocess.run(
        [*uv, "pip", "install", "--compile-bytecode", "--python", ENVIRONMENT, "mlflow"], check=True
    )
    port = free_port()
    command = [ENVIRONMENT / "bin/mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--workers", "1", "--backend-store-uri", f"sqlite:///{folder}/mlflow.db"]
    variables = {
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_MODEL_CATALOG_URI": "",
        # Its background job runners would compete with it for the cores.
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "PATH": f"{ENVIRONMENT / 'bin'}{os.pathsep}{os.environ['PATH']}",
    }
    with (folder / "mlflow.log").open("w") as log:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | variables,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )

    def connect():
        assert process.poll() is None, (folder / "mlflow.log").read_text()
        try:
            connection = Connection(f"http://127.0.0.1:{port}")
            print("MLflow", connection.call("/version").decode())
        except ConnectionError:
            return None
        return connection

    try:
        yield wait_for(connect, 300)
    finally:
        os.killpg(process.pid, signal.SIGTERM)
        process.wait()


def mlflow_key(measurement):
    return (
        f"{measurement['benchmark']}/{measurement['metric']}/gpus_{measurement['params']['gpus']}"
    )


def post_to_mlflow(mlflow, run, run_ids):
    """Return the seconds that MLflow took; making the batch is not counted, as it is not for us."""
    metrics = [
        {"key": mlflow_key(each), "value": each["value"], "timestamp": run, "step": 0}
        for each in measurements(run)
    ]
    started = time.perf_counter()
    made = mlflow.json(
        f"{API}/runs/create", json.dumps({"experiment_id": "0", "run_name": f"n{run}"})
    )
    elapsed = time.perf_counter() - started
    run_ids.append(made["run"]["info"]["run_id"])
    for path, body in (("log-batch", {"metrics": metrics}), ("update", {"status": "FINISHED"})):
        elapsed += seconds(
            mlflow.call, f"{API}/runs/{path}", json.dumps({"run_id": run_ids[-1], **body})
        )
    return elapsed


def mlflow_history(mlflow, run_ids):
    """MLflow is spared the search for its run ids."""
    key, points = mlflow_key(measurements(0)[0]), []
    for start in range(0, len(run_ids), MOST_RUNS_IN_A_HISTORY_CALL):
        runs = "&".join(f"run_id={each}" for each in run_ids[start:][:MOST_RUNS_IN_A_HISTORY_CALL])
        path = f"/ajax-api/2.0/mlflow/metrics/get-history-bulk?metric_key={key}&{runs}"
        points += mlflow.json(path)["metrics"]
    return points


class PlainSqlite:
    """The same points, table, index and durable commit, with nothing else."""

    def __init__(self, path):
        self.cpu_s = 0
        self._db = sqlite3.connect(path)
        self._db.executescript("""
            PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;
            CREATE TABLE points (run_id, series_id, at, value,
                PRIMARY KEY (run_id, series_id)) WITHOUT ROWID;
            CREATE INDEX history ON points (series_id, at, run_id, value);
        """)

    def insert(self, run):
        at = time.time_ns() // 1000
        rows = [(run, number, at, each["value"]) for number, each in enumerate(measurements(run))]
        started = time.process_time()
        with self._db:
            self._db.executemany("INSERT INTO points VALUES (?, ?, ?, ?)", rows)
        self.cpu_s += time.process_time() - started


def report(name, ours_s, theirs_s):
    print(
        f"{name}: {ours_s * 1000:.1f} ms against {theirs_s * 1000:.1f} ms,",
        f"{theirs_s / ours_s:.1f}x as fast",
    )


def main(folder):
    with mlflow_server(folder) as mlflow, Server(folder / "stepwatch.db", *UNSCHEDULED) as server:
        ours, plain, run_ids = Connection(server.url), PlainSqlite(folder / "plain.db"), []
        ours.call("/healthz")
        cpu_before, ours_s, theirs_s = cpu_seconds(server.process.pid), 0, 0
        for run in range(RUNS):
            ours_s += seconds(ours.call, f"{PREFIX}/results", results_body(run))
            theirs_s += post_to_mlflow(mlflow, run, run_ids)
            plain.insert(run)
        cpu_s = cpu_seconds(server.process.pid) - cpu_before
        report("Storing a run", ours_s / RUNS, theirs_s / RUNS)
        print(f"Measurements a second: {RUNS * MEASUREMENTS / ours_s:,.0f}")
        print(f"Server CPU: {cpu_s:.2f} s, {cpu_s / plain.cpu_s:.1f}x plain sqlite3")

        ours.call(f"{PREFIX}/evaluate", "")
        history = (
            lambda: ours.json(f"{PREFIX}/series/1/points")["items"],
            lambda: mlflow_history(mlflow, run_ids),
        )
        assert [len(fetch()) for fetch in history] == [RUNS, RUNS]
        report("One series' history", *medians_in_turns(history, 50))
        comparison = (
            lambda: ours.call(f"{PREFIX}/compare?base=n{RUNS - 2}&head=n{RUNS - 1}"),
            lambda: [mlflow.call(f"{API}/runs/get?run_id={each}") for each in run_ids[-2:]],
        )
        report("Comparing two runs", *medians_in_turns(comparison, 50))
        print(f"Server memory: {memory_mb(server.process.pid):.0f} MB")
    for name in ("stepwatch", "mlflow"):
        with closing(sqlite3.connect(folder / f"{name}.db")) as db:
            pages, size = (
                db.execute(f"PRAGMA {each}").fetchone()[0] for each in ("page_count", "page_size")
            )
        print(f"Disk, {name}: {pages * size / RUNS / MEASUREMENTS:.0f} bytes a point")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
