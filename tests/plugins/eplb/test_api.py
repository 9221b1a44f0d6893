"""The format through the API: files that reach a run in several uploads, and comparisons."""

import pytest

from tests.plugins.eplb.made_up import (
    BALANCEDNESS,
    LOADS,
    PLACEMENT,
    as_json,
    as_npy,
    detail_dump,
    drift,
)


def test_each_rank_can_push_its_own_dump(api):
    for rank, counts in ((1, [0, 0, 2, 2]), (0, [6, 2, 0, 0])):
        api.upload(detail_dump(rank, {1: [counts]}, [[0, 1, 0, 2]]), run="r")
    assert api.values(metric="balancedness") == [0.75]


def test_placement_sent_later_replaces_the_default_layout(api):
    api.upload({"loads.npy": as_npy(LOADS)}, run="r", format="eplb", option="gpus=2")
    api.upload({"location.json": as_json(physical_to_logical_map=PLACEMENT)}, run="r")
    [point] = api.items("/points", metric="balancedness")
    assert (point["params"], point["value"]) == (
        {"placement": "given"},
        pytest.approx(BALANCEDNESS),
    )


def test_file_sent_again_under_its_name_replaces_the_first(api):
    api.upload({"loads.json": as_json(logical_count=LOADS)}, run="r")
    answer = api.upload({"loads.json": as_json(logical_count=[[1, 2, 0, 0]] * 2)}, run="r")
    assert api.values(metric="routed_tokens") == [6]
    assert "more than once" in answer["reports"][0]["warnings"][0]


def test_comparison_leads_with_shifted_traffic(api):
    before, placement, after = drift()
    for run, loads in (("before", before), ("after", after)):
        api.upload({"a.json": as_json(weight=loads, phy2log=placement, num_gpus=8)}, run=run)
    cause = api.get("/compare", base="before", head="after")["findings"][0]
    assert cause["text"].startswith("Traffic shifted and no expert moved")
    assert "layer 4, GPU" in cause["text"]
