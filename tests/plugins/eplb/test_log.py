import statistics

import pytest

from stepwatch.sdk import Figure, Table
from tests.support.damage import assert_survives_damage
from tests.support.parsing import findings_of, refusal_of, report_of, view_of


def sglang(value, tokens=752):
    return (
        "[2026-01-05 10:00:01 DP0 TP0 EP0] [Expert Balancedness] forward_pass_id=1 "
        f"current_pass_balancedness={value:.3f} last_10_average_balancedness=0.111  "
        f"gpu_physical_count_sum={tokens}\n"
    )


def manager(message, ranks=("DP0 TP0 EP0", "DP1 TP1 EP1", "TP10")):
    return "".join(f"[2026-01-05 10:00:02.250 {rank}] [EPLBManager] {message}\n" for rank in ranks)


def vllm(value, head=" 40 for model org/a: b:", tail=", steps until the next rearrangement: 6"):
    return (
        f"\x1b[36m(Worker_DP0_EP0 pid=4)\x1b[0m INFO 12-01 09:30:00 [e.py:8] EPLB step:{head} "
        f"avg_tokens={value * 100:.2f}, max_tokens={100 if value else 0}, "
        f"balancedness={value:.4f}{tail}\r\n"
    )


def engine(version):
    return f"Initializing a V1 LLM engine (v{version}) with config: model='x'\n"


def log(*lines):
    return report_of("eplb-log", {"server.log": "".join(lines)})


SGLANG = (
    *(sglang(1, 0), sglang(0.5), sglang(0.6)),
    *(manager("rebalance start"), manager("rebalance end time=1.500s"), sglang(0.9)),
    *(manager("rebalance start"), manager("Skipped ep rebalancing: current GPU utilization 0.91")),
    *(
        manager("rebalance start"),
        manager("rebalance end"),
        sglang(0.8),
        manager("rebalance start"),
    ),
)
VLLM = (
    *(engine("0.35.0"), "Rearranging experts (async mode) (profile)...\n"),
    *(
        "Rearranged experts  (profile)  in 9.00 s.\n",
        vllm(0),
        vllm(0.5),
        vllm(0.3, " 40 for model d:"),
    ),
    "Rearranging experts (async mode) ...\n",
    vllm(0.6, tail=", async rearrangement in progress: 9/26 layers committed"),
    "Async EPLB rearranged 26/26 layers of org/a: b in 1.20 s.\n",
    *("Async EPLB rearranged 1/1 layers of d in 0.30 s.\n", vllm(0.9)),
    *("Rearranging experts sync mode ...\n", "[EPLB] Skip rearrange: imbalance 1.04 -> 1.03\n"),
    *("Rearranged experts   in 7.00 s.\n", "Rearranging experts ...\n"),
    *("Rearranged experts in 2.50 seconds.\n", "Rearranging experts ...\n"),
)


def test_sglang_counts_one_rank_and_no_idle_pass():
    report = log(*SGLANG)
    assert {each.metric: each.value for each in report.measurements} == pytest.approx(
        {
            "logged_balancedness": 0.7,
            "logged_balancedness_median": 0.7,
            "logged_balancedness_min": 0.5,
            "balancedness_samples": 4,
            "idle_samples": 1,
            "balancedness_before_rebalance": 0.55,
            "balancedness_after_rebalance": 0.85,
            "rebalances": 2,
            "rebalances_skipped": 1,
            "rebalance_time": 1.5,
        }
    )
    assert report.measurements[0].stddev == pytest.approx(statistics.stdev([0.5, 0.6, 0.9, 0.8]))


def test_untagged_rank_counts_whatever_the_launcher_calls_it():
    line = "[pod/EP8 main] [2026-01-05 10:00:02] [EPLBManager] rebalance end time=2.000s\n"
    assert log(sglang(0.5), line).value("rebalances") == 1


def test_vllm_keeps_models_apart_and_counts_finished_rearrangements():
    report = log(*VLLM)
    assert report.value("balancedness_before_rebalance", model="org/a: b") == pytest.approx(0.55)
    assert report.value("balancedness_after_rebalance", model="org/a: b") == 0.9
    assert report.value("idle_samples", model="org/a: b") == 1
    assert report.value("logged_balancedness", model="d") == 0.3
    assert report.value("balancedness_after_rebalance", model="d") is None
    assert [report.value(each) for each in ("rebalances", "rebalances_skipped")] == [2, 1]
    assert report.value("rebalance_time", engine="vllm") == 2
    assert (report.environment, report.warnings) == ({"vllm": "0.35.0"}, [])


@pytest.mark.parametrize(
    ("start", "head", "warns"),
    [
        (engine("0.10.0"), "", False),
        (engine("0.10.1"), "", True),
        (engine("0.11.2.dev4+gabc"), " 2500:", True),
        (engine("0.27.1"), " 1 for model m:", True),
        (engine("0.28.0"), " 1 for model m:", False),
        (engine("0.1.dev99"), "", True),
        ("", " 2500:", True),
        ("", " 1 for model m:", False),
    ],
)
def test_vllm_releases_with_the_wrong_figure_get_a_warning(start, head, warns):
    report = log(start, vllm(0.5, head, ""))
    assert (report.value("logged_balancedness"), bool(report.warnings)) == (0.5, warns)


@pytest.mark.parametrize("line", [sglang(0.125), vllm(0.125, tail="")])
def test_no_cut_of_a_line_gives_another_value(line):
    for end in range(line.index("alancedness=") - 1, len(line)):
        report = log(line, line[:end] + "\n", line[:end] + line)
        assert report.value("logged_balancedness_min") == 0.125
        assert report.value("idle_samples") == 0
        assert bool(report.warnings) == (report.value("balancedness_samples") < 4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (sglang(1, 0), "without tokens"),
        (sglang(0.5)[:-20], "cut short"),
        ("ok", "log_balancedness"),
    ],
)
def test_log_without_a_sample_is_refused(text, cause):
    assert cause in refusal_of("eplb-log", {"server.log": text})


def test_view_marks_rebalances_between_their_samples():
    blocks = view_of("eplb-log", log(*SGLANG))
    [(samples, marks)] = [each.data for each in blocks if isinstance(each, Figure)]
    assert samples["y"] == [0.5, 0.6, 0.9, 0.8]
    assert marks["x"] == [2.5, 2.5, None, 3.5, 3.5, None]
    [table] = [each for each in blocks if isinstance(each, Table)]
    assert table.rows[0] == [2, "2026-01-05 10:00:02", "1.50 s", "0.550", "0.900"]


def test_long_log_is_thinned_without_losing_its_dip():
    blocks = view_of("eplb-log", log(sglang(0.9) * 2001, sglang(0.1), sglang(0.9) * 500))
    [(lowest, _, means)] = [each.data for each in blocks if isinstance(each, Figure)]
    assert (len(means["x"]), len(means["text"])) == (626, 626)
    assert means["x"][lowest["y"].index(0.1)] == 2001


END = manager("rebalance end time=1.000s")


@pytest.mark.parametrize(
    ("before", "after", "text"),
    [
        (SGLANG, [sglang(0.5)], "fell from 0.700 to 0.500, with 0 rebalances instead of 2"),
        ([END, sglang(0.9)], [sglang(0.5), END, sglang(0.9)], "passes before it"),
        ([END, sglang(0.9)], [END, sglang(0.7)], "after the first rebalance it went from 0.900"),
        ([END, sglang(0.9)], [END.replace("1.0", "3.0"), sglang(0.9)], "takes 3 s instead of 1 s"),
        ([engine("0.27.1"), vllm(0.9)], [engine("0.28.0"), vllm(0.6)], "no change in balance"),
        (SGLANG, VLLM, "different engines"),
    ],
)
def test_explanations(before, after, text):
    [finding] = findings_of("eplb-log", log(*before), log(*after))
    assert text in finding.text


def test_like_logs_need_no_explanation():
    assert findings_of("eplb-log", log(sglang(0.9)), log(sglang(0.89))) == []


def test_damaged_log_of_both_engines_is_shown_whatever_the_selection(caplog):
    assert_survives_damage(
        "eplb-log", [{"a.log": "".join(SGLANG + VLLM)}], caplog, {"model": "junk"}
    )
