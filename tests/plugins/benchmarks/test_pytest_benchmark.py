import json

import pytest

from tests.support.parsing import FIXTURES, refusal_of, report_of

FORMAT = "pytest-benchmark"
TEXT = (FIXTURES / FORMAT / "saved.json").read_text()


def test_times_are_seconds_under_the_full_name():
    report = report_of(FORMAT, {"r.json": TEXT})
    assert [(m.metric, m.value, m.stddev, m.role) for m in report.measurements] == [
        ("mean_time", pytest.approx(5.80535e-6), pytest.approx(6.599517e-6), "diagnostic"),
        ("median_time", pytest.approx(4.148e-6), None, "headline"),
        ("min_time", pytest.approx(4.058e-6), None, "diagnostic"),
    ]
    assert {(m.benchmark, m.unit, m.count, len(m.params)) for m in report.measurements} == {
        ("test_kernels.py::test_matmul[32-float32]", "s", 20, 0)
    }
    facts = {"cpu": "AMD EPYC", "cpus": "2", "python": "3.11.7", "pytest_benchmark": "5.3.1"}
    assert facts.items() <= report.environment.items()


def test_one_round_has_no_deviation():
    report = report_of(FORMAT, {"r.json": TEXT.replace('"rounds": 20', '"rounds": 1')})
    assert report.measurements[0].stddev is None


def test_an_entry_without_times_is_reported():
    document = json.loads(TEXT)
    document["benchmarks"].append({"fullname": "test_x"})
    report = report_of(FORMAT, {"r.json": json.dumps(document, sort_keys=True)})
    assert len(report.measurements) == 3
    assert "benchmark 2 (test_x)" in report.warnings[0]


def test_a_file_without_tests_is_refused():
    text = json.dumps(json.loads(TEXT) | {"benchmarks": []})
    assert "r.json has no timed tests" in refusal_of(FORMAT, {"r.json": text})
