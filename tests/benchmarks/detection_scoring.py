"""Run a detector over labelled series, whole or replayed. Also the entry point for the peers.

It needs nothing of stepwatch, so the peers' environment can run it as a script:
`python detection_scoring.py PEER whole|replay < series.json` prints predictions and CPU time.
"""

import json
import math
import sys
import time

WINDOW = 200
# At the left edge of a sliding window, a change has too little before it to be a new one.
EDGE = 40
SAME_ALERT_RUNS = 5


def whole(detect, values):
    return {"changes": detect(values)}


def replay(detect, values):
    """Raise an alert for each detection with no earlier alert near it, and never withdraw one."""
    alerts, raised_at = [], []
    for length in range(5, len(values) + 1):
        first = max(0, length - WINDOW)
        for index in detect(values[first:length]):
            is_new = all(abs(first + index - alert) > SAME_ALERT_RUNS for alert in alerts)
            if is_new and (not first or index >= EDGE):
                alerts.append(first + index)
                raised_at.append(length - 1)
    return {"changes": alerts, "raised_at": raised_at}


def predict(detect, mode, series):
    """Return the predictions for {id: values}, and the CPU seconds that they took."""
    run = {"whole": whole, "replay": replay}[mode]
    started = time.process_time()
    predictions = {name: run(detect, values) for name, values in series.items()}
    return predictions, time.process_time() - started


def ruptures_rbf():
    import numpy as np
    import ruptures

    def detect(values):
        points = np.array(values, dtype=float)
        if not points.std():
            return []
        scores = (points - points.mean()) / points.std()
        ends = ruptures.KernelCPD("rbf", min_size=2).fit(scores).predict(pen=math.log(len(values)))
        return [int(end) for end in ends[:-1]]

    return detect


def otava():
    from otava.analysis import compute_change_points

    def detect(values):
        found, _ = compute_change_points(values, window_len=50, max_pvalue=0.001, min_magnitude=0)
        return sorted({int(point.index) for point in found if 0 < point.index < len(values)})

    return detect


PEERS = {"ruptures RBF": ruptures_rbf, "Apache Otava": otava}

if __name__ == "__main__":
    json.dump(predict(PEERS[sys.argv[1]](), sys.argv[2], json.load(sys.stdin)), sys.stdout)
