import numpy as np
import pytest

from stepwatch_plugins.eplb.balancer import rebalance
from tests.plugins.eplb.made_up import LOADS, PLACEMENT, as_json, detail_dump, drift
from tests.support.parsing import findings_of, report_of

BEFORE, FITTED, AFTER = drift()
UNFITTED = np.tile(np.arange(72) % 64, (6, 1))


def run(loads=None, placement=None, **options):
    return report_of("eplb", {"a.json": as_json(weight=loads, phy2log=placement)}, **options)


def test_shifted_traffic_is_named_with_its_layer_gpu_expert_and_remedy():
    before, after = run(BEFORE, FITTED, gpus=8), run(AFTER, FITTED, gpus=8)
    cause, cost = findings_of("eplb", before, after)
    expert = BEFORE[4].argmin()
    gpu = FITTED[4].tolist().index(expert) // 9
    assert cause.text.startswith("Traffic shifted and no expert moved")
    assert (
        f"from {before.value('balancedness'):.3f} to {after.value('balancedness'):.3f}"
        in cause.text
    )
    assert f"layer 4, GPU {gpu}: expert {expert} (1 replica)" in cause.text
    assert f"would reach {after.value('rebalanced_balancedness'):.3f}" in cause.text
    assert (cause.place, 0.9 <= cause.strength <= 0.95) == (f"layer 4, GPU {gpu}", True)
    assert len(cause.text) < 250
    assert "expert copies for 432 slots" in cost.text


def test_reordering_within_gpus_is_no_move():
    reordered = FITTED.reshape(6, 8, 9)[:, :, ::-1].reshape(6, 72)
    findings = findings_of("eplb", run(BEFORE, FITTED, gpus=8), run(AFTER, reordered, gpus=8))
    assert "no expert moved" in findings[0].text


@pytest.mark.parametrize(
    ("loads", "placement", "lead"),
    [
        (BEFORE, UNFITTED, "The placement changed"),
        (AFTER, np.argsort(np.tile(BEFORE, 2)[:, :72]) % 64, "Both traffic and placement"),
        (
            AFTER,
            np.roll(FITTED, 9, axis=1),
            "Traffic shifted and the new placement mattered little",
        ),
    ],
)
def test_causes_are_told_apart(loads, placement, lead):
    findings = findings_of("eplb", run(BEFORE, FITTED, gpus=8), run(loads, placement, gpus=8))
    assert findings[0].text.startswith(lead)


def test_rebalance_is_credited():
    after = run(AFTER, rebalance(AFTER, 72, 8), gpus=8)
    [finding] = findings_of("eplb", run(AFTER, FITTED, gpus=8), after)
    assert finding.text.startswith("The placement changed")
    assert "rose" in finding.text


def test_uneven_replicas_are_blamed_on_neither():
    reports = [
        report_of("eplb", detail_dump(0, {1: [counts]}, [[0, 1, 0, 2]]), gpus=2)
        for counts in ([4, 1, 4, 1], [8, 1, 0, 1])
    ]
    assert findings_of("eplb", *reports)[0].text.startswith("Replicas share")


def test_like_traffic_is_only_context_and_the_same_is_nothing():
    before = run(BEFORE, FITTED, gpus=8)
    alike = BEFORE * np.random.default_rng(1).normal(1, 0.03, BEFORE.shape)
    assert [each.strength for each in findings_of("eplb", before, run(alike, FITTED, gpus=8))] == [
        0.3
    ]
    assert findings_of("eplb", before, run(BEFORE * 3, FITTED, gpus=8)) == []


@pytest.mark.parametrize(
    ("before", "after", "text"),
    [
        ({"loads": [[3, 1]]}, {"loads": [[1, 1]]}, "25% of the load went to other experts"),
        ({"loads": LOADS}, {"loads": [[1, 1]]}, "from 2 MoE layers × 4 experts to 1 MoE layer"),
        ({"loads": LOADS, "gpus": 2}, {"loads": LOADS, "gpus": 4}, "4 GPUs instead of 2"),
        ({"placement": [[0, 1]]}, {"placement": [[1, 0]]}, "2 of 2 slots"),
        ({"placement": [[0, 1]], "gpus": 2}, {"placement": [[1, 0]], "gpus": 2}, "2 expert copies"),
        ({"placement": [[0, 1]]}, {"placement": [[1, 1]]}, "now fails every_expert_placed"),
        (
            {"loads": LOADS, "placement": PLACEMENT, "gpus": 2},
            {"loads": LOADS, "gpus": 2},
            "later run came without a placement",
        ),
    ],
)
def test_partial_inputs_say_only_what_they_show(before, after, text):
    [finding] = findings_of("eplb", run(**before), run(**after))
    assert text in finding.text
