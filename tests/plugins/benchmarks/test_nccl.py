import re
from pathlib import Path

import pytest

from stepwatch.sdk import Figure, Selector
from tests.support.nccl_logs import SIZES, nccl_log
from tests.support.parsing import findings_of, read, refusal_of, report_of, view_of

FORMAT = "nccl-tests"
LOG = nccl_log()
UNNAMED = re.sub(r"# Collective test.*\n", "", LOG)
ROW = re.compile(r"^( +\d+ +\d+ +float +sum +-1)(.{33})(.{33})$", re.MULTILINE)
START = (
    "# nThread 1 nGpus 2 minBytes 1024 maxBytes 1048576 step: 2(factor) validation: 1\n"
    "#   Rank  0 Pid 7 on a device  0 [0x07] A100\n"
    "#   Rank  1 Pid 8 on b device  0 [0000:2f:00.0] \n"
)
END = "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 9.5\n"
GROUP = " time algbw busbw #wrong"


def parsed(text, name="job.log", **options):
    return report_of(FORMAT, {name: text}, **options)


def statuses(report):
    return {check.name: check.status for check in report.checks}


def test_example_log():
    report = report_of(FORMAT, Path(__file__).parents[3] / "examples" / "all_reduce.log")
    job = {"dtype": "float", "gpus": 8, "nodes": 1}
    assert [(m.metric, m.value, m.params) for m in report.measurements if m.role == "headline"] == [
        ("peak_busbw", 478.31, job),
        ("avg_busbw", 163.444, {**job, "min_bytes": 8, "max_bytes": 2**33}),
        ("time", 32.4, {**job, "size_bytes": 8, "placement": "out-of-place"}),
        ("time", 31.9, {**job, "size_bytes": 8, "placement": "in-place"}),
    ]
    assert {m.benchmark for m in report.measurements} == {"all_reduce"}
    assert len(report.measurements) == 2 + 4 * len(SIZES)
    assert report.value("busbw", size_bytes=2**23, placement="in-place") == 234.66
    assert statuses(report) == {"data_correct": "pass", "completed": "pass"}
    assert report.environment == {
        "accelerator": "NVIDIA H100 80GB HBM3",
        "hosts": "node-01",
        "nccl": "2.28.7",
        "nccl_tests": "2.17.6",
    }
    assert not report.warnings


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("type redop root" + GROUP * 2, "float none -1 100.0 10.49 10.5 0 200.0 5.24 5.2 N/A"),
        (
            "type redop" + " time algbw busbw error" * 2,
            "float sum 100 10.49 10.5 5e-07 200 5.24 5.2 5e-07",
        ),
        (
            "type redop" + " time algbw busbw error" * 2,
            "float 100.0 10.49 10.5 N/A 200.0 5.24 5.2 N/A",
        ),
        (
            "type root" + " time algbw busbw error" * 2,
            "float 0 100 10.49 10.5 0e+00 200 5.24 5.2 0e+00",
        ),
        ("type" + " cputime algbw busbw #wrong" * 2, "float 1e+02 10.49 10.5 0 2.0e+02 5.24 5.2 0"),
        (
            "type redop root" + f"{GROUP} i_min i_max i_p99 i_cv%" * 2,
            "float sum -1 100 10.49 10.5 0 91 92 93 1.2 200 5.24 5.2 0 94 95 96 1.3",
        ),
        (
            f"type redop root{GROUP * 2} timestamp",
            "float sum -1 100 10.49 10.5 0 200 5.24 5.2 0 2026-03-02 10:15:04",
        ),
        ("", "float sum -1 100 10.49 10.5 0 200 5.24 5.2 0"),
    ],
)
def test_layouts(header, row):
    table = (f"# size count {header}\n" if header else "") + f"0 0 {row}\n1048576 262144 {row}\n"
    report = parsed(START + table + END, "sendrecv.log")
    cells = [(m.metric, m.params["placement"], m.value) for m in report.measurements[2:]]
    assert cells == [
        ("busbw", "out-of-place", 10.5),
        ("time", "out-of-place", 100),
        ("busbw", "in-place", 5.2),
        ("time", "in-place", 200),
    ]
    assert report.measurements[0].params == {"dtype": "float", "gpus": 2, "nodes": 2}
    assert statuses(report)["data_correct"] == "pass"


def test_rccl_with_one_placement():
    table = f"# in-place\n# size count type redop root{GROUP}\n1024 256 half max -1 9 0.11 0.11 0\n"
    report = parsed("rccl-tests: Version develop:a78\nRCCL version : 2.26.6-HEAD\n" + START + table)
    assert report.value("time", placement="in-place", op="max", dtype="half") == 9
    assert report.value("time", placement="out-of-place") is None
    assert report.environment["rccl"] == "2.26.6"


@pytest.mark.parametrize("host", ["node-01", "30aa1", "12345"])
@pytest.mark.parametrize(
    "noise",
    [
        "{}:13:14 [0] NCCL INFO AllReduce: 8 Bytes -> Algo 1\n{}:13:15 [1] NCCL INFO 7\n",
        "\n[2026-03-02 10:15:04] {}:13:14 [0] net.cc:12 NCCL WARN retrying\n",
    ],
)
@pytest.mark.parametrize("prefix", ["", "[1,0]<stdout>:", " 0: "])
def test_rows_cut_by_debug_output_are_rejoined(host, noise, prefix):
    noise = noise.replace("{}", host)
    text = ROW.sub(lambda row: noise.join(row.groups()) + noise, LOG.replace("node-01", host))
    report = parsed("".join(prefix + line for line in text.splitlines(keepends=True)))
    assert report.measurements == parsed(LOG).measurements
    assert not report.warnings
    assert statuses(report)["data_correct"] == "pass"


def test_mpich_tags_inside_rows():
    text = ROW.sub(lambda row: "[0] ".join(row.groups()) + "[0] ", LOG)
    report = parsed("".join(f"[0] {line}" for line in text.splitlines(keepends=True)))
    assert report.measurements == parsed(LOG).measurements


@pytest.mark.parametrize(
    ("text", "name", "options", "collective"),
    [
        (LOG, "allgather.log", {}, "all_reduce"),
        (LOG, "a.log", {"collective": "AllGather"}, "all_gather"),
        ("$ mpirun ./all_reduce_perf -b 8\n" + UNNAMED, "gather.log", {}, "all_reduce"),
        (UNNAMED, "gather/nccl-AllReduce.log", {}, "all_reduce"),
        (UNNAMED, "reduce_scatter/1.log", {}, "reduce_scatter"),
        (UNNAMED, "a.log", {}, "unknown"),
    ],
    ids=range(6),
)
def test_collective_name(text, name, options, collective):
    report = parsed(text, name, **options)
    assert {m.benchmark for m in report.measurements} == {collective}
    doubted = collective in ("unknown", "reduce_scatter", "all_gather")
    assert any("option collective" in warning for warning in report.warnings) == doubted


def test_each_echoed_command_names_its_own_run():
    report = parsed(f"+ ./all_reduce_perf\n{UNNAMED}+ ./all_gather_perf\n{UNNAMED}")
    peaks = [m.benchmark for m in report.measurements if m.metric == "peak_busbw"]
    assert peaks == ["all_reduce", "all_gather"]


def test_repeats_are_averaged():
    (peak,) = [m for m in parsed(LOG + nccl_log(0.5)).measurements if m.metric == "peak_busbw"]
    assert (peak.value, peak.stddev) == pytest.approx((478.31 * 0.75, 478.31 * 0.25), abs=0.01)


def test_average_over_several_types_belongs_to_none_of_them():
    report = parsed(ROW.sub(lambda row: f"{row[0]}\n{row[0].replace('float', 'int32')}", LOG))
    assert report.value("avg_busbw", dtype="all") == 163.444
    assert report.value("peak_busbw", dtype="int32") == 478.31


def test_long_sweep_is_thinned_but_its_peak_is_not():
    sizes = range(2**20, 201 * 2**20, 2**20)
    report = parsed(nccl_log(lambda size: 9 if size == 2 * 2**20 else 1, sizes=sizes))
    kept = sorted({m.params["size_bytes"] for m in report.measurements if m.metric == "time"})
    assert (len(kept), kept[0], kept[-1]) == (64, sizes[0], sizes[-1])
    assert report.value("peak_busbw") == pytest.approx(92.76 * 9, rel=1e-3)
    assert "200 message sizes" in report.warnings[0]


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("232.59       0", "232.59  3.35544e+07", "fail"),
        ("0 OK", "2 FAILED", "fail"),
        ("validation: 1", "validation: 0", "skip"),
    ],
)
def test_data_correct(old, new, status):
    assert statuses(parsed(LOG.replace(old, new)))["data_correct"] == status


def test_crash_keeps_whole_rows_only():
    cut = LOG[: LOG.index("234.66") + 2]
    report = parsed(cut + "\nnode-01: Test NCCL failure common.cu:401 'unhandled system error'\n")
    assert report.value("peak_busbw") == 92.76
    assert report.value("avg_busbw") is None
    assert statuses(report)["completed"] == "fail"
    assert "after 2 MiB" in report.warnings[0]
    assert '"node-01: Test NCCL failure common.cu:401' in report.warnings[0]
    assert "1 cut or garbled row" in report.warnings[1]


def test_one_crashed_repeat_fails_the_check():
    assert statuses(parsed(LOG[: LOG.index("# Using")] + LOG))["completed"] == "fail"


def test_no_rows_is_refused_with_the_error():
    reason = refusal_of(FORMAT, {"a.log": START + "a: Test CUDA failure util.cu:9 'no device'\n"})
    assert "a.log has no nccl-tests result rows" in reason
    assert "no device" in reason


def test_values_that_are_not_finite_give_no_measurement():
    report = parsed(LOG.replace("478.31", "   inf").replace("163.444", "-nan"))
    assert (report.value("peak_busbw"), report.value("avg_busbw")) == (477.43, None)


def debug_output(*messages):
    return "".join(f"node-01:1:1 [0] NCCL INFO {message}\n" for message in messages)


def test_debug_output_reveals_versions_and_the_network_in_use():
    debug = debug_output(
        "cudaDriverVersion 12080",
        "NCCL version 2.29.2+cuda13.1",
        "NET/IB : Using [0]mlx5_0:1/IB",
        "Using network Socket",
    )
    wanted = {"cuda_driver": "12.8", "nccl": "2.29.2", "cuda": "13.1", "nccl_network": "Socket"}
    assert wanted.items() <= parsed(debug + LOG).environment.items()
    assert "no known format" in read({"a.log": debug}).unread[0].reason


def test_view_draws_the_chosen_collective():
    report = parsed(LOG + nccl_log(0.5).replace("all_reduce", "broadcast"))
    selector = view_of(FORMAT, report, sweep="junk")[0]
    assert isinstance(selector, Selector)
    blocks = view_of(FORMAT, report, sweep=list(selector.choices)[1])
    bandwidth, time = (block for block in blocks if isinstance(block, Figure))
    assert bandwidth.data[1]["x"] == list(SIZES)
    assert bandwidth.data[1]["y"][-1] == 239.16
    assert time.data[0]["y"][0] == 64.8


def texts(before, after):
    return [finding.text for finding in findings_of(FORMAT, parsed(before), parsed(after))]


def test_findings_name_the_sizes_that_slowed():
    (text,) = texts(LOG, nccl_log(lambda size: 0.8 if size >= 2**25 else 1))
    assert "slower for messages of 32 MiB to 8 GiB: time +25.0%, against +0.0%" in text
    (text,) = texts(LOG, nccl_log(1.25))
    assert "faster at every message size (8 B to 8 GiB): time -20.0%" in text


def test_noise_gives_no_finding():
    assert texts(LOG, nccl_log(0.97)) == []
    assert texts(LOG, nccl_log(lambda size: 0.5 if size == 512 else 1)) == []


def test_finding_names_a_changed_transport():
    logs = [debug_output(f"Using network {name}") + LOG for name in ("IB", "Socket")]
    assert texts(*logs) == ["NCCL's network transport changed from IB to Socket."]
    assert texts(LOG, logs[1]) == []
