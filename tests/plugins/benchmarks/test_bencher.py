import json

import pytest

from tests.support.parsing import read, refusal_of, report_of

RESULTS = {
    "load": {
        "latency": {"value": 88.0, "lower_value": 87.4, "upper_value": 88.9},
        "file-size": {"value": 2048},
        "peak-memory": {"value": 5},
        "instructions": {"value": 7},
        "throughput": {"value": None},
    },
    "flaky-bencher-ignore": {"Throughput": {"value": 3}},
}


def test_measures_have_their_units_and_directions():
    report = report_of("bencher", {"r.json": json.dumps(RESULTS)})
    assert [
        (m.benchmark, m.metric, m.value, m.unit, m.better, m.role) for m in report.measurements
    ] == [
        ("load", "latency", 88, "ns", "lower", "headline"),
        ("load", "file_size", 2048, "bytes", "lower", "headline"),
        ("load", "peak_memory", 5, "", "lower", "headline"),
        ("load", "instructions", 7, "", "neither", "diagnostic"),
        ("flaky", "throughput", 3, "ops/s", "higher", "diagnostic"),
    ]
    assert report.measurements[0].stddev is None
    assert "throughput of load" in report.warnings[0]


def test_the_option_directs_only_other_measures():
    report = report_of("bencher", {"r.json": json.dumps(RESULTS)}, better="higher")
    assert [m.better for m in report.measurements[:4]] == ["lower", "lower", "higher", "higher"]


def test_a_file_longer_than_the_recognised_head():
    results = {f"case {n}": {"latency": {"value": n}} for n in range(2500)}
    assert len(report_of("bencher", {"r.json": json.dumps(results)}).measurements) == 2500


@pytest.mark.parametrize(
    "document",
    [
        {"a": {"b": {"value": "text"}}},
        {"a": {"b": {"value": 1}}, "version": 2},
        {"a": {"value": 1}},
    ],
)
def test_other_nested_json_is_not_taken(document):
    assert read({"r.json": json.dumps(document)}).claims == []


def test_a_file_without_measures_is_refused():
    assert "no measure with a finite value" in refusal_of("bencher", {"r.json": "{}"})
