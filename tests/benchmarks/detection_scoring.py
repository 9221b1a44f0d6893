"""Run a detector over labelled series, whole or replayed. Also the entry point for the peers.

It needs nothing of stepwatch, so the peers' environment can run it as a script:
`python detection_scoring.py PEER < job.json` takes the arguments of `predict` and prints JSON.
"""

import json
import math
import sys
import time

SAME_ALERT_RUNS = 5


def replay(detect, values, context, margin):
    """Raise an alert for each detection with no earlier alert near it, and never withdraw one.

    As in the service, a new run comes with `context` earlier ones, and once that many exist,
    nothing new is taken from the oldest `margin`.
    """
    alerts, raised_at = [], []
    for newest in range(4, len(values)):
        first = max(0, newest - context)
        for index in detect(values[first : newest + 1]):
            is_new = all(abs(first + index - alert) > SAME_ALERT_RUNS for alert in alerts)
            if is_new and (newest < context or index >= margin):
                alerts.append(first + index)
                raised_at.append(newest)
    return {"changes": alerts, "raised_at": raised_at}


def predict(detect, *, mode, series, context, margin):
    """Return the predictions for {id: (values, better)}, and the CPU seconds that they took."""

    def run(values, better):
        if mode == "whole":
            return {"changes": detect(values, better)}
        return replay(lambda seen: detect(seen, better), values, context, margin)

    started = time.process_time()
    predictions = {name: run(*each) for name, each in series.items()}
    return predictions, time.process_time() - started


def ruptures_rbf():
    import numpy as np
    import ruptures

    def detect(values, _better):
        points = np.array(values, dtype=float)
        if not points.std():
            return []
        scores = (points - points.mean()) / points.std()
        ends = ruptures.KernelCPD("rbf", min_size=2).fit(scores).predict(pen=math.log(len(values)))
        return [int(end) for end in ends[:-1]]

    return detect


def otava():
    from otava.analysis import compute_change_points

    def detect(values, _better):
        found, _ = compute_change_points(values, window_len=50, max_pvalue=0.001, min_magnitude=0)
        return sorted({int(point.index) for point in found if 0 < point.index < len(values)})

    return detect


PEERS = {"ruptures RBF": ruptures_rbf, "Apache Otava": otava}

if __name__ == "__main__":
    json.dump(predict(PEERS[sys.argv[1]](), **json.load(sys.stdin)), sys.stdout)
