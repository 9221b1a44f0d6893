"""Counts per slot, in a file for each rank."""

import pytest

from tests.plugins.eplb.made_up import as_json, detail_dump, statistics, statuses
from tests.support.parsing import refusal_of, report_of, view_of

ONE_LAYER = [[0, 1, 0, 2]]


def test_detail_dumps_add_ranks_and_do_not_split_replicas_evenly():
    files = detail_dump(1, {10: [[0, 0, 2, 1]], 9: [[0, 0, 0, 1]]}, ONE_LAYER)
    files |= detail_dump(0, {9: [[4, 1, 0, 0]], 10: [[2, 1, 0, 0]]}, ONE_LAYER)
    report = report_of("eplb", files)
    assert report.value("balancedness", placement="given") == 6 / 8
    assert report.value("step_balancedness") == pytest.approx((3 / 5 + 1) / 2)
    assert (report.value("logical_experts"), report.value("expert_skew")) == (3, pytest.approx(2))
    assert report.warnings == []


def test_per_token_dump_is_tallied_and_its_prompt_goes_nowhere():
    secret = 918273
    routing = {1: [[[0, 1, -1], [0, 3, -1]]]}
    files = detail_dump(0, routing, ONE_LAYER, "topk_ids_of_layer", input_ids=[secret, secret])
    report = report_of("eplb", files, gpus=2)
    assert (report.value("routed_tokens"), report.value("balancedness")) == (
        4,
        pytest.approx(2 / 3),
    )
    assert str(secret) not in repr((report, view_of("eplb", report)))
    stored = b"".join(report.attachments.values())
    assert str(secret).encode() not in stored
    assert secret.to_bytes(4, "little") not in stored


@pytest.mark.parametrize("options", [{}, {"gpus": 4}])
def test_missing_rank_is_not_read_as_an_idle_gpu(options):
    files = detail_dump(0, {1: [[5, 0, 0, 0]]}, ONE_LAYER)
    files |= detail_dump(3, {1: [[0, 0, 0, 5]]}, ONE_LAYER)
    report = report_of("eplb", files, **options)
    assert report.value("balancedness") is None
    assert "2 of 4 ranks are missing" in report.warnings[0]


def test_two_recordings_of_one_rank_are_not_added_up():
    [content] = statistics({"1_3": [1, 2]}).values()
    files = {"prefill/rank0.safetensors": content, "decode/rank0.safetensors": content}
    assert "both hold step 1 of rank 0" in refusal_of("eplb", files)


def test_statistics_go_by_number_and_skip_other_keys():
    rank = {"100_3": [3, 1], "99_10": [1, 1], "cooccurrence_3": [9, 9], "100_3_raw": [9, 9]}
    files = statistics(rank, rank) | {
        "meta_info.json": as_json(num_experts=2, num_experts_per_token=1)
    }
    report = report_of("eplb", files)
    assert report.value("layer_balancedness", placement="given", layer=3) == pytest.approx(2 / 3)
    assert report.value("layer_balancedness", layer=10) == 1
    assert (report.value("routed_tokens"), report.value("recorded_steps")) == (12, 2)
    assert (report.checks, report.warnings) == ([], [])


def config(slots):
    return {"c.yaml": f"initial_global_assignments:\n  3: {slots}\nnum_slots: {len(slots)}\n"}


def test_statistics_as_wide_as_the_slots_count_slots():
    files = statistics({"1_3": [6, 1, 0, 0]}, {"1_3": [0, 0, 2, 1]}) | config([0, 1, 0, 2])
    report = report_of("eplb", files)
    assert report.value("balancedness") == pytest.approx(5 / 7)
    assert report.value("expert_skew") == pytest.approx(2.4)


def test_statistics_as_wide_as_the_experts_take_no_gpus_from_the_ranks():
    files = statistics({"1_3": [6, 1, 0]}, {"1_3": [2, 0, 1]}) | config([0, 1, 0, 2])
    assert report_of("eplb", files).value("balancedness") is None
    assert report_of("eplb", files, gpus=2).value("balancedness") == 1


def test_statistics_without_spare_slots_warn_and_count_slots():
    files = statistics({"1_3": [3, 3, 0, 0]}, {"1_3": [0, 0, 1, 1]}) | config([0, 2, 1, 3])
    report = report_of("eplb", files)
    assert report.value("balancedness") == pytest.approx(4 / 6)
    assert "could count either" in report.warnings[0]


def test_statistics_of_another_width_do_not_match():
    report = report_of("eplb", statistics({"1_3": [1] * 5}) | config([0, 1, 0, 2]))
    assert (statuses(report)["shapes_match"], report.value("expert_skew")) == ("fail", None)


def test_online_config_gives_gpu_figures_and_none_for_experts():
    files = statistics({"1_3": [3, 3, 0, 0]}, {"1_3": [0, 0, 1, 1]})
    report = report_of("eplb", files | {"c.yaml": "num_slots: 4\nlayer_updates_per_iter: 1\n"})
    assert report.value("balancedness") == pytest.approx(4 / 6)
    assert (report.value("expert_skew"), report.value("logical_experts")) == (None, None)
    assert view_of("eplb", report)
