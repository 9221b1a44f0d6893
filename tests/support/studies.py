"""Made-up measurements for scaling studies and ratios."""

MARKUP = '<img src=x onerror="alert(1)"> $a_{b$ *c* | [d](e)'


def rate(value, metric="throughput", unit="samples/s", stddev=None, **params):
    return {"metric": metric, "value": value, "unit": unit, "stddev": stddev, "params": params}


def duration(value, unit="ms", metric="step_time", **params):
    return rate(value, metric, unit, **params)


def sweep(values, make=rate, **more):
    """Measurements from `{gpus: value}`."""
    return [make(value, gpus=gpus, **more) for gpus, value in values.items()]
