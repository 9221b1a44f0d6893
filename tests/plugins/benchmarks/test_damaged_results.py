"""Whatever happens to a file of results, reading it ends in a report or in a message."""

import json
import random
import re

import pytest

from tests.plugins.benchmarks.serving_samples import block, lines, record
from tests.plugins.benchmarks.test_bencher import RESULTS
from tests.plugins.benchmarks.test_mlperf import training
from tests.plugins.benchmarks.test_table import SAVED, STEPS
from tests.support.parsing import FIXTURES, findings_of, read, registry, view_of


def fixture(path):
    return (FIXTURES / path).read_text()


SAMPLES = [
    *(("table", SAVED[name]) for name in ("thousands commas", "sep line", "markdown", "units row")),
    ("table", STEPS),
    ("llm-serving", block() + block(20, 1500)),
    ("llm-serving", lines(record(), record(20, 1500, run_number=0, seqs=8))),
    ("mlperf-log", training()),
    ("mlperf-log", fixture("mlperf-log/server/mlperf_log_summary.txt")),
    ("mlperf-log", fixture("mlperf-log/multi/mlperf_log_detail.txt")),
    ("google-benchmark", fixture("google-benchmark/complexity-and-error.json")),
    ("google-benchmark", fixture("google-benchmark/repetitions.json")),
    ("pytest-benchmark", fixture("pytest-benchmark/saved.json")),
    ("github-action-benchmark", '[{"name": "a", "unit": "ms", "value": 2, "range": "5%"}]'),
    ("bencher", json.dumps(RESULTS)),
]
JUNK = ["null", "[]", "{}", '"x"', '""', "NaN", "-1", "0", "1e999", "9" * 400, "true", "[{}]", "\n"]
ROUNDS = 40


def damage(text, rng):
    kind = rng.randrange(5)
    if kind == 0:
        return text[: rng.randrange(1, len(text))]
    if kind == 1:
        rows = text.splitlines(keepends=True)
        return "".join(rng.sample(rows, len(rows)))
    if kind == 2:
        return "".join(rng.choice('",|;\n{}[]:.0') if rng.random() < 0.01 else c for c in text)
    value = r'(?<=: )"[^"]*"|-?\d[\d.e+-]*'
    return re.sub(value, lambda m: rng.choice(JUNK) if rng.random() < 0.15 else m[0], text)


@pytest.mark.parametrize(("format", "text"), SAMPLES, ids=[name for name, _ in SAMPLES])
def test_damage_never_crashes(format, text, caplog):
    plugin, rng = registry().plugins[format], random.Random(1)
    [clean] = read({"results": text}).reports
    assert clean.format == format
    for _ in range(ROUNDS):
        reading = read({"results": damage(text, rng)}, format)
        assert "failed on" not in caplog.text
        assert "while recognising" not in caplog.text
        assert reading.reports or "results" in reading.unread[0].reason
        for parsed in reading.reports:
            if plugin.view:
                assert view_of(format, parsed.report)
            if plugin.explain:
                assert all(each.text for each in findings_of(format, clean.report, parsed.report))
