import pytest

from stepwatch.sdk import Figure, Selector, Table
from tests.plugins.validation import sink
from tests.support.parsing import FIXTURES, findings_of, read, refusal_of, report_of, view_of

FORMAT = "cmssw-inspection"
PAIRING = (
    "fp16_size_matches",
    "fp16_matches_fp32",
    "masked_net_equals_pt_plus_phi",
    "minibatch_matches_full",
)
HEALTHY = sink.log(sink.healthy_event(), sink.healthy_event())


def parsed(text):
    return report_of(FORMAT, {"cmsRun.log": text})


def fixture(name):
    return report_of(FORMAT, FIXTURES / FORMAT / f"{name}.log")


def having(report, status):
    return {check.name: check.detail for check in report.checks if check.status == status}


def drifting(fp16):
    return parsed(sink.log(sink.simple_net([1.0, 8.0]) + sink.fp16([1.0, fp16])))


def test_healthy_job_passes_every_check():
    report = parsed(HEALTHY)
    assert len(having(report, "pass")) == 9
    assert report.warnings == []
    assert (report.value("events"), report.value("streams_ok")) == (2, 1)
    assert report.value("fp16_proven_rel_diff") == 0
    assert report.value("output_mean", collection="multi_head_net") == 4.3
    assert report.value("collection_size", collection="logits_minibatch") == 4


def test_drift_is_measured_and_placed():
    report = fixture("fp16-drift-abort")
    assert report.value("fp16_proven_rel_diff") == pytest.approx(0.05 / 0.525)
    assert report.value("fp16_max_abs_diff") == 0.06
    failed = having(report, "fail")
    assert list(failed) == ["fp16_matches_fp32", "job_completed"]
    assert failed["fp16_matches_fp32"].startswith("event 2, row 2: FP16 gives 0.58 and FP32 0.52")


def test_ok_line_does_not_excuse_drift_from_a_negative_reference():
    assert list(having(fixture("fp16-drift-negative-reference"), "fail")) == ["fp16_matches_fp32"]


def test_sizes_must_match():
    report = parsed(sink.log(sink.simple_net([0.5], size=35) + sink.fp16([0.5], size=34)))
    assert having(report, "fail") == {
        "fp16_size_matches": "event 1: FP16 gives 34 outputs and FP32 35"
    }


def test_empty_collections_have_nothing_to_test():
    report = fixture("empty-collections")
    assert list(having(report, "pass")) == ["fp16_size_matches", "job_completed"]
    assert report.value("collection_size", collection="masked_net") == 0
    assert report.value("output_mean") is None
    assert [warning[:25] for warning in report.warnings] == ["Every collection is empty"]


def test_interleaved_streams_are_not_paired():
    report = fixture("two-streams")
    assert tuple(having(report, "skip")) == PAIRING
    assert report.value("fp16_proven_rel_diff") is None
    assert report.value("output_mean", collection="simple_net") is None
    assert report.value("collection_size", collection="simple_net_minibatch") is None
    assert "regression_in_range" in having(report, "pass")


def test_rows_without_their_header_show_interleaving():
    (head, rows), (other_head, other_rows) = (
        table.split("\n\n", 1) for table in (sink.simple_net([0.1]), sink.fp16([0.9]))
    )
    report = parsed(sink.log(f"{head}\n{other_head}\n{other_rows}{rows}"))
    assert "Several streams" in report.warnings[0]


def test_abort_fails_a_pairing_check_even_when_streams_interleave():
    text = sink.log("", sink.healthy_event() * 2, end=sink.abort("diff < 1e-2"))
    assert list(having(parsed(text), "fail")) == ["fp16_matches_fp32", "job_completed"]


@pytest.mark.parametrize(
    ("last_table", "expression", "failing"),
    [
        ("", "0.0 <= particles.const_view().pt()[idx]", ["inputs_in_range"]),
        ("", "n == simple_net_runtimeFP16.const_view().metadata().size()", ["fp16_size_matches"]),
        ("", "masked_net.const_view().reco_pt()[idx] == x", ["masked_net_equals_pt_plus_phi"]),
        ("", "4.0 <= r && r <= 5.0", ["regression_in_range"]),
        ("", "buffer != nullptr", []),
        (sink.logits([0.1] * 10), "std::abs(sum - 1.0) < 1e-4", ["logits_sum_to_one"]),
        (sink.multi_head([(4, 1, 0, 0)]), "std::abs(sum - 1.0)", ["classification_sums_to_one"]),
        (
            sink.masked_net([0.5]),
            "std::abs(sum - 1.0) < 1e-4",
            ["classification_sums_to_one", "logits_sum_to_one"],
        ),
    ],
)
def test_abort_fails_the_check_that_it_names(last_table, expression, failing):
    report = parsed(sink.log(last_table, end=sink.abort(expression)))
    assert list(having(report, "fail")) == [*failing, "job_completed"]
    assert report.value("assertion_failures") == 1


def test_abort_may_begin_inside_a_row():
    cut = sink.simple_net([0.25, 0.75]).partition("0.75")[0] + "0.7"
    report = parsed(sink.log(cut, end=sink.abort("diff < 1e-2")))
    assert report.value("output_mean", collection="simple_net") == 0.25
    assert "fp16_matches_fp32" in having(report, "fail")


def test_stderr_may_be_a_file_of_its_own():
    out = sink.log(sink.logits([0.1] * 10), end="")
    report = report_of(FORMAT, {"job.err": sink.abort("std::abs(sum - 1.0)"), "job.out": out})
    assert list(having(report, "fail")) == ["logits_sum_to_one", "job_completed"]


def test_fatal_exception_fails_the_job_despite_an_ok_line():
    text = sink.log(sink.healthy_event(), end=f"----- Begin Fatal Exception ---\n{sink.OK}")
    assert list(having(parsed(text), "fail")) == ["job_completed"]


def test_a_cut_anywhere_fails_nothing_but_completion():
    for end in range(len(HEALTHY) // 2, HEALTHY.index("[INFO]"), 19):
        report = parsed(HEALTHY[:end])
        assert list(having(report, "fail")) == ["job_completed"], end
        assert having(report, "skip") == {}, end


def test_a_log_without_its_start_pairs_only_whole_events():
    report = parsed(HEALTHY[HEALTHY.index("|     0 |    0.40") :])
    assert len(having(report, "pass")) == 9
    assert report.value("events") == 1


@pytest.mark.parametrize(
    "message",
    [
        "Begin processing the 2nd record. Run 1, Event 2\n",
        "%MSG-w Memory:  PostModule\n|     0 |    9.99 |\n%MSG\n",
    ],
)
def test_framework_messages_may_fall_inside_any_line(message):
    expected = parsed(HEALTHY)
    for at in range(0, len(HEALTHY) // 2, 41):
        report = parsed(HEALTHY[:at] + message + HEALTHY[at:])
        assert (report.measurements, report.checks) == (expected.measurements, expected.checks), at


def test_launcher_prefixes_and_windows_line_ends_change_nothing():
    dressed = "".join(f" 0: {line}\r\n" for line in HEALTHY.splitlines())
    assert parsed(dressed).measurements == parsed(HEALTHY).measurements


def test_jobs_in_one_log_may_print_different_collections():
    report = parsed(sink.log(sink.logits([0.1] * 10)) + HEALTHY)
    assert len(having(report, "pass")) == 9
    killed = parsed(sink.log(sink.healthy_event(), end="") + HEALTHY)
    assert list(having(killed, "fail")) == ["job_completed"]


def test_unknown_collections_are_skipped_with_a_warning():
    jets = sink.simple_net([7.0]).replace("SimpleNet", "Jet")
    report = parsed(
        sink.log(sink.simple_net([0.5]) + jets + sink.simple_net([9], 1, "runtimeBF16"))
    )
    assert report.value("output_mean", collection="simple_net") == 0.5
    assert having(report, "fail") == {}
    assert "JetCollection (SerialSync), SimpleNetCollection (runtimeBF16)" in report.warnings[0]


def test_nan_stays_out_of_the_metrics():
    text = sink.log(sink.simple_net([0.5, 0.7]) + sink.fp16([0.5, 9.0])).replace("9.00", "-nan")
    report = parsed(text)
    assert report.value("output_mean", collection="simple_net_fp16") == 0.5
    assert report.value("fp16_max_abs_diff") == 0
    assert list(having(report, "fail")) == ["fp16_matches_fp32"]


def test_a_gpu_backend_is_the_accelerator():
    text = sink.log(sink.particles([(0, 0, 0)], backend="CudaAsync") + sink.simple_net([0.5]))
    assert parsed(text).environment == {
        "accelerator": "CudaAsync",
        "backends": "CudaAsync, SerialSync",
    }


def test_production_mode_is_refused_with_the_way_out():
    assert "--environment 1 or 2" in refusal_of(
        FORMAT, {"a.log": "Begin processing the 1st record"}
    )


def test_other_logs_are_left_alone():
    assert (
        "no known format"
        in read({"a.log": "names: Collection[str]\n--- EVENT: 3 ---\n"}).unread[0].reason
    )


def test_view_opens_on_a_late_fault_and_marks_its_row():
    def event(last):
        return sink.simple_net([0.5] * 250) + sink.fp16([0.5] * 249 + [last])

    report = parsed(sink.log(*[event(0.5)] * 24, event(0.9)))
    blocks = view_of(FORMAT, report, event="junk")
    selector = next(block for block in blocks if isinstance(block, Selector))
    assert selector.choices[selector.value] == "event 25 (first fault)"
    assert len(selector.choices) == 21
    table = blocks[-1]
    assert [table.rows[at][:4] for at in table.marked] == [["249", "0.50", "0.90", "77.22%"]]


def test_view_draws_channels_and_logits():
    blocks = view_of(FORMAT, parsed(HEALTHY))
    image, logits, _ = (block for block in blocks if isinstance(block, Figure))
    assert [channel["z"][3][4] for channel in image.data] == [0.034, 0.134, 0.234]
    assert logits.data[0]["y"] == [0.1] * 10
    masked = next(block for block in blocks if getattr(block, "title", "").startswith("Masked"))
    assert masked.rows[0] == ["0", "0.75", "0.75"]


def test_view_shows_no_table_that_interleaving_may_have_mislabelled():
    blocks = view_of(FORMAT, fixture("two-streams"))[2:]
    titles = [block.title.split(" on ")[0] for block in blocks if isinstance(block, Table)]
    assert titles == ["Particles", "Particles", "Multi-head net", "Multi-head net"]


def test_explain_names_drift_that_is_still_within_the_limit():
    (found,) = findings_of(FORMAT, drifting(8.0), drifting(8.05))
    assert found.text == (
        "Proven FP16 drift grew from 0% to 0.49% at event 1, row 1, still under the 1% limit. "
        "Printed outputs differ by up to 0.05."
    )


def test_explain_names_a_newly_failing_check():
    (found,) = findings_of(FORMAT, drifting(8.0), drifting(9.0))
    assert found.text.startswith("fp16_matches_fp32 now fails: event 1, row 1: FP16 gives 9.00")
    assert findings_of(FORMAT, drifting(9.0), drifting(9.0)) == []


def test_explain_names_another_backend_and_size():
    before = parsed(sink.log(sink.particles([(0, 0, 0)], 35)))
    after = parsed(sink.log(sink.particles([(0, 0, 0)], 70, "CudaAsync")))
    assert [found.text for found in findings_of(FORMAT, before, after)] == [
        "The backend changed from SerialSync to CudaAsync for particles.",
        "The size changed from 35 to 70 for particles.",
    ]
