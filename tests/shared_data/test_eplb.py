"""The EPLB formats on real loads, against DeepSeek's own balancer and a story of drift."""

import json
from functools import cache
from pathlib import Path

import pytest

from stepwatch_plugins.eplb import balance
from stepwatch_plugins.eplb.balancer import rebalance
from stepwatch_plugins.eplb.loads.snapshot import Snapshot
from tests.support.parsing import findings_of, report_of

SHARED = Path(__file__).parents[3] / "shared"
STORY = SHARED / "stories" / "eplb-drift"
NUMBERS = json.loads((STORY / "numbers.json").read_text())
REFERENCE = json.loads((SHARED / "eplb" / "eplb-reference.json").read_text())["results"]


@cache
def loads_of(case):
    return Snapshot.of(report_of("eplb", SHARED / "samples" / "eplb" / case / "input")).loads


@cache
def story(name):
    return report_of("eplb", STORY / name, **NUMBERS["options"])


@pytest.mark.parametrize("wanted", REFERENCE, ids=lambda each: f"{each['case']}-{each['gpus']}")
def test_balancer_matches_the_reference(wanted):
    loads = loads_of(wanted["case"])
    placement = rebalance(
        loads, *(wanted[key] for key in ("num_replicas", "gpus", "groups", "nodes"))
    )
    score = balance.score(loads, placement, wanted["gpus"])
    assert score == pytest.approx(wanted["balancedness"], abs=1e-3)


def test_balancer_gives_the_readme_placement_exactly():
    readme = json.loads((SHARED / "samples/eplb/deepseek-readme/input/eplb.json").read_text())
    assert rebalance(loads_of("deepseek-readme"), 16, 8, 4, 2).tolist() == readme["phy2log"]


@pytest.mark.parametrize("name", ["before", "control", "after", "rebalanced"])
@pytest.mark.parametrize(
    "metric", ["balancedness", "balancedness_weighted", "balancedness_min", "node_balancedness"]
)
def test_story_figures(name, metric):
    assert story(name).value(metric) == pytest.approx(NUMBERS[name][metric], abs=1e-6)


def test_story_blames_traffic_and_prices_the_remedy():
    cause, cost = findings_of("eplb", story("before"), story("after"))
    for fact in ("no expert moved", "13%", "0.975 to 0.655", "layer 34, GPU 19", "reach 0.977"):
        assert fact in cause.text
    assert "expert 1 (1 replica) went from 0.64% to 2.10%" in cause.text
    assert 0.9 <= cause.strength <= 0.95
    assert len(cause.text) < 250
    assert "16,372 expert copies for 16,704 slots" in cost.text
    assert "1.49×" in cost.text


def test_story_control_is_only_context():
    assert [each.strength for each in findings_of("eplb", story("before"), story("control"))] == [
        0.3
    ]


def test_story_rebalance_is_a_placement_change():
    [finding] = findings_of("eplb", story("after"), story("rebalanced"))
    assert finding.text.startswith("The placement changed (16,372 expert copies)")


def test_story_through_the_api(api):
    options = [f"{name}={value}" for name, value in NUMBERS["options"].items()]
    for name in ("before", "after"):
        api.upload(STORY / name, run=name, option=options)
    answer = api.get("/compare", base="before", head="after")
    [row] = [each for each in answer["rows"] if each["metric"] == "balancedness"]
    assert (round(row["base"], 3), round(row["head"], 3)) == (0.975, 0.655)
    cause = answer["findings"][0]
    assert cause["format"] == "eplb"
    for fact in ("no expert moved", "layer 34, GPU 19", "reach 0.977"):
        assert fact in cause["text"]
