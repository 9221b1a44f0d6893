import pytest

from tests.plugins.xla.builders import (
    READ,
    STORY,
    SUMMARY,
    SYNC_FRAME,
    block,
    outcomes,
    prefixed,
    sizes,
    steps,
    texts,
    titled,
)
from tests.support.parsing import FIXTURES, findings_of, read, refusal_of, report_of, view_of

FORMAT = "xla-debug-log"
REAL = FIXTURES / FORMAT / "read-and-fallback.log"
LOG_FRAMES = ["log (/job/train.py:40)"]


def parsed(text, **options):
    return report_of(FORMAT, {"job.log": text}, **options)


def explained(before, after):
    return findings_of(FORMAT, parsed(before), parsed(after))


def test_real_log_with_a_read_and_a_fallback():
    report = report_of(FORMAT, REAL)
    names = ("compilations", "executions", "unique_graphs", "early_syncs", "unlowered_ops")
    assert [report.value(name) for name in names] == [3, 18, 3, 12, 1]
    calls = {
        m.params["site"]: m.value for m in report.measurements if m.metric == "site_host_calls"
    }
    assert calls == {"train.py:forward": 6, "train.py:log_loss": 6}
    assert outcomes(report, "no_early_sync") == [
        ("fail", {"site": "train.py:forward", "line": 24}),
        ("fail", {"site": "train.py:log_loss", "line": 40}),
    ]
    assert outcomes(report, "no_cpu_fallback") == [("fail", {"op": "aten::median.dim_values"})]
    assert report.warnings == []


@pytest.mark.parametrize("prefix", ["[default0]:", " 3: ", "2026-03-02T10:15:04.1234567Z [0] "])
def test_launcher_prefixes_change_nothing(prefix):
    report = parsed(prefixed(prefix, REAL.read_text().splitlines()))
    plain = parsed(REAL.read_text())
    assert (report.measurements, report.checks) == (plain.measurements, plain.checks)


def test_no_break_spaces_change_nothing():
    pasted = REAL.read_text().replace("  ", "\xa0\xa0").replace("Graph ", "Graph\xa0")
    assert parsed(pasted).measurements == parsed(REAL.read_text()).measurements


def test_interleaved_hosts_are_added_up_but_judged_apart():
    lines = [f"{host}: {line}" for line in steps(2).splitlines() for host in range(4)]
    report = parsed("\n".join(lines))
    assert (report.value("compilations"), report.value("executions")) == (4, 8)
    assert outcomes(report, "no_recompilation") == [("pass", {})]
    assert "4 files or processes" in report.warnings[0]
    assert findings_of(FORMAT, parsed(steps(2)), report) == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("user mark_step", "user_sync"),
        ("torch_xla.sync in parallel loader at step end", "parallel_loader"),
        ("mark_step when exiting a profiler StepTrace region", "step_trace"),
        ("torch_xla.compile", "torch_xla_compile"),
        (
            "torch_xla.compile clear the pending graph prior calling the target function",
            "compile_clear_pending",
        ),
        ("a reason of a later version", "other"),
    ],
)
def test_causes(text, cause):
    assert parsed(block("Compilation", cause=text)).value("cause_compilations", cause=cause) == 1


@pytest.mark.parametrize(
    ("frames", "site"),
    [
        ([SYNC_FRAME, "f (/v/site-packages/hf/trainer.py:9)", "go (/my (2)/a.py:3)"], "a.py:go"),
        ([SYNC_FRAME, "fit (/v/site-packages/hf/trainer.py:9)"], "trainer.py:fit"),
        ([SYNC_FRAME, "run (/usr/lib/python3.11/threading.py:9)", "f (<string>:1)"], "unknown"),
        ([], "unknown"),
    ],
)
def test_site_is_the_users_frame(frames, site):
    assert parsed(block("Compilation", frames=frames)).value("site_compilations", site=site) == 1


def test_level_one_knows_no_executions():
    report = parsed(block("Compilation") + sizes())
    assert [report.value(m) for m in ("executions", "early_syncs", "unlowered_ops")] == [None] * 3
    assert (
        outcomes(report, "no_early_sync") == outcomes(report, "no_cpu_fallback") == [("skip", {})]
    )
    assert (report.value("compilations"), report.value("max_intermediate_bytes")) == (1, 2**29)


def test_unexpected_block_is_neither_compiled_nor_executed():
    report = parsed(steps(1) + block("Unexpected Execution", "ff", READ, LOG_FRAMES))
    names = ("compilations", "executions", "unique_graphs", "unexpected_executions")
    assert [report.value(name) for name in names] == [1, 1, 1, 1]
    assert outcomes(report, "no_unexpected_execution") == [
        ("fail", {"site": "train.py:log", "line": 40})
    ]
    assert texts(titled(view_of(FORMAT, report), "Unexpected").rows[0])[::2] == ["train.py:40", 1]
    assert "train.py:40" in findings_of(FORMAT, parsed(steps(1)), report)[0].text


@pytest.mark.parametrize(
    ("count", "allowed", "status"), [(3, 3, "pass"), (4, 3, "fail"), (4, 4, "pass")]
)
def test_allowance(count, allowed, status):
    report = parsed(steps(count, recompile=True), allowed_repeats=allowed)
    assert outcomes(report, "no_recompilation")[0][0] == status


@pytest.mark.parametrize(
    ("tail", "warning", "compilations"),
    [
        (block("Compilation"), "stopped while compiling", 2),
        (block("Compilation").partition("train.py")[0], "closing rule", 1),
        (block("Compilation").partition("Compilation Analysis: ---")[0], "closing rule", 2),
        (sizes(), "no Compilation block before it", 1),
        (block("Compilation") + sizes("Unknown "), "Unknown", 2),
        (block("Compilation") + sizes("9.5").partition(".5")[0], "cut off", 2),
        (SUMMARY * 2, "several runs", 1),
    ],
)
def test_damage_is_warned_of(tail, warning, compilations):
    report = parsed(block("Compilation") + sizes() + tail)
    assert any(warning in text for text in report.warnings)
    assert report.value("compilations") == compilations
    assert report.value("max_intermediate_bytes") == 2**29


def test_cut_op_name_is_not_an_op():
    report = parsed(steps(1) + "pt-xla-profiler: Op(s) not lowered: aten::a.b, aten::nonz")
    assert outcomes(report, "no_cpu_fallback") == [("fail", {"op": "aten::a.b"})]


def test_series_and_failures_are_bounded():
    report = parsed("".join(steps(4, True, frames=[f"f{k} (/a.py:1)"]) for k in range(110)))
    assert sum(m.metric == "site_compilations" for m in report.measurements) == 30
    assert len(outcomes(report, "no_recompilation")) == 100
    assert report.value("compilations") == 440
    assert any("top 30 of 110" in text for text in report.warnings)


def test_other_logs_are_refused():
    log = {"job.log": "Correlation Analysis: done\n"}
    assert "no known format" in read(log).unread[0].reason
    assert "PT_XLA_DEBUG=1" in refusal_of(FORMAT, log)


def test_view_leads_to_the_line_and_its_stack():
    blocks = view_of(FORMAT, report_of(FORMAT, STORY / "after"))
    lines = titled(blocks, "By source line")
    assert texts(lines.rows[0]) == ["train.py:65", "train.py:main", "Explicit sync", 16, 16]
    assert "main (/opt/job/train.py:65)" in lines.rows[0][0].detail
    assert lines.marked == [0]
    assert "graph dump" in titled(blocks, "By cause").rows[0][-1]
    graphs = titled(blocks, "Graphs")
    assert len(graphs.rows) == 16
    assert texts(graphs.rows[-1])[:8] == ["5102461a", "", "train.py:65", 1, 1, 10, 15, "34.6 KiB"]
    order = titled(blocks, "Every compilation").blocks[0]
    assert [row[1] for row in order.rows] == ["Compiled", "Executed"] * 16


def test_new_read_is_blamed_and_no_fallback():
    after = steps(8) + steps(8, cause=READ, frames=LOG_FRAMES) + SUMMARY
    findings = explained(steps(8) + SUMMARY, after)
    assert findings[0].text.startswith(
        "A tensor read at train.py:40 runs the graph before the sync"
    )
    assert (findings[0].place, findings[0].strength) == ("train.py:40", 0.9)
    assert not any("fallback" in each.text for each in findings)


def test_fallback_is_new_only_if_the_earlier_log_would_have_shown_it():
    after = steps(8) + "pt-xla-profiler: Op(s) not lowered: aten::nonzero,  Please open an issue\n"
    assert "New CPU fallback: aten::nonzero" in explained(steps(8) + SUMMARY, after)[0].text
    assert explained(steps(8), after) == []


def test_size_below_the_logs_precision_is_not_shown_as_zero():
    small, large = (block("Compilation") + sizes(size) for size in ("0.000000", "1.0"))
    assert titled(view_of(FORMAT, parsed(small)), "Graphs").rows[0][-2] == "< 1 KiB"
    assert "went from < 1 KiB to 1 GiB" in explained(small, large)[0].text


def test_memory_growth():
    (finding,) = explained(block("Compilation") + sizes(), block("Compilation") + sizes("1.5"))
    assert "intermediate tensor size rose from 512 MiB to 1.50 GiB (+200%)" in finding.text


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (steps(8, True), steps(40, True)),
        (steps(8, cause=READ), steps(40, cause=READ)),
        (steps(5, True) + block("Execution") * 90, steps(5, True) + block("Execution") * 10),
        (steps(8, True), steps(8, True, frames=["renamed (/job/train.py:70)"])),
    ],
    ids=["longer run", "longer run with reads", "shorter run", "moved code"],
)
def test_what_did_not_change_is_not_blamed(before, after):
    assert explained(before, after) == explained(after, before) == []
