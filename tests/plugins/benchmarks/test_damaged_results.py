"""Damage to the layouts of result files that tests/fixtures lacks."""

import json

import pytest

from tests.plugins.benchmarks.serving_samples import block, lines, record
from tests.plugins.benchmarks.test_bencher import RESULTS
from tests.plugins.benchmarks.test_mlperf import training
from tests.plugins.benchmarks.test_table import SAVED, STEPS
from tests.support.damage import assert_survives_damage

SAMPLES = [
    *(("table", SAVED[name]) for name in ("thousands commas", "sep line", "markdown", "units row")),
    ("table", STEPS),
    ("llm-serving", block() + block(20, 1500)),
    ("llm-serving", lines(record(), record(20, 1500, run_number=0, seqs=8))),
    ("mlperf-log", training()),
    ("github-action-benchmark", '[{"name": "a", "unit": "ms", "value": 2, "range": "5%"}]'),
    ("bencher", json.dumps(RESULTS)),
]


@pytest.mark.parametrize(("format", "text"), SAMPLES, ids=[name for name, _ in SAMPLES])
def test_damage_never_crashes(format, text, caplog):
    assert_survives_damage(format, [{"results": text}], caplog)
