import json

import pytest

from tests.support.parsing import FIXTURES, findings_of, refusal_of, report_of

FORMAT = "google-benchmark"
TEXT = (FIXTURES / FORMAT / "repetitions.json").read_text()


def of_entries(entries, **context):
    document = {"context": {"num_cpus": 2, **context}, "benchmarks": entries}
    return report_of(FORMAT, {"r.json": json.dumps(document)})


def old_style(entry):
    return {k: v for k, v in entry.items() if k not in ("run_name", "run_type", "aggregate_name")}


@pytest.mark.parametrize("style", [dict, old_style])
@pytest.mark.parametrize("kinds", [("iteration",), ("aggregate",), ("iteration", "aggregate")])
def test_repetitions_give_the_tools_own_mean_and_deviation(kinds, style):
    entries = json.loads(TEXT)["benchmarks"]
    report = of_entries([style(each) for each in entries if each["run_type"] in kinds])
    assert [(m.metric, m.unit, m.better, m.role) for m in report.measurements] == [
        ("real_time", "us", "lower", "headline"),
        ("cpu_time", "us", "lower", "diagnostic"),
        ("flops", "", "neither", "diagnostic"),
        ("items_per_second", "items/s", "higher", "diagnostic"),
    ]
    found = report.measurements[0]
    assert (found.benchmark, found.count) == ("BM_gemm/n:128/real_time", 3)
    assert (found.value, found.stddev) == pytest.approx((135.1207248, 6.91580669))


def test_errors_and_complexity_rows_give_no_times():
    report = report_of(FORMAT, FIXTURES / FORMAT / "complexity-and-error.json")
    assert {m.benchmark for m in report.measurements} == {
        f"BM_sort/{n}" for n in (512, 4096, 32768)
    }
    assert [(c.params, c.status, c.detail) for c in report.checks if c.status != "pass"] == [
        ({"benchmark": "BM_cuda_gemm"}, "fail", "no CUDA device found")
    ]
    assert report.environment["google_benchmark"] == "1.9.5"
    assert (report.environment["hosts"], report.environment["cpus"]) == ("node-01", "2")


def test_skips_nan_counters_and_context():
    report = of_entries(
        [
            {"name": "BM_a", "skipped": True, "skip_message": "no AVX", "real_time": 0},
            {
                "name": "BM_mean",
                "real_time": 5,
                "RealTime": 7,
                "misses": float("nan"),
                "label": "3",
            },
        ],
        library_build_type="debug",
        gpu="NVIDIA A100",
        api_key="SECRET",
    )
    assert [(m.benchmark, m.metric, m.value, m.stddev) for m in report.measurements] == [
        ("BM_mean", "real_time", 5, None),
        ("BM_mean", "RealTime", 7, None),
    ]
    assert [(c.status, c.detail) for c in report.checks] == [("skip", "no AVX"), ("pass", "")]
    assert report.environment["accelerator"] == "NVIDIA A100"
    assert "api_key" not in report.environment
    assert "debug build" in report.warnings[0]


def test_console_output_around_the_json_is_ignored():
    report = report_of(FORMAT, {"out.log": f"[info] Running ./bench\n{TEXT}done\n"})
    assert report.value("real_time") == pytest.approx(135.1207248)


def test_a_crash_keeps_the_whole_entries():
    report = report_of(FORMAT, {"r.json": TEXT[: TEXT.index("127.44") + 2]})
    assert report.measurements[0].count == 2
    assert "after 2 entries" in report.warnings[0]
    assert "not valid JSON" in refusal_of(FORMAT, {"r.json": TEXT[: TEXT.index("real_time")]})


def test_waiting_is_told_from_computing():
    def timed(real, cpu, unit="us"):
        return of_entries([{"name": "BM_a", "real_time": real, "cpu_time": cpu, "time_unit": unit}])

    [finding] = findings_of(FORMAT, timed(100, 50), timed(0.15, 0.051, "ms"))
    assert "real_time +50.0%, cpu_time +2.0%" in finding.text
    assert findings_of(FORMAT, timed(100, 50), timed(150, 100)) == []
