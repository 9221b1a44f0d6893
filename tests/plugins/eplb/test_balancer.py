import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from stepwatch_plugins.eplb import balance
from stepwatch_plugins.eplb.balancer import rebalance
from tests.plugins.eplb.plain_balancer import place_layer

quick = settings(max_examples=60, deadline=None, derandomize=True)


@st.composite
def problems(draw):
    nodes, groups = draw(st.integers(1, 3)), draw(st.integers(1, 6))
    gpus, experts = nodes * draw(st.integers(1, 4)), groups * draw(st.integers(1, 4))
    slots = (-(-experts // gpus) + draw(st.integers(0, 3))) * gpus
    counts = st.integers(0, 5) | st.integers(0, 2**40)
    loads = draw(arrays(np.int64, (draw(st.integers(1, 3)), experts), elements=counts))
    return loads.astype(float), slots, gpus, groups, nodes


@quick
@given(problems())
def test_every_expert_is_placed_and_load_is_conserved(problem):
    loads, slots, gpus, *_ = problem
    placement = rebalance(*problem)
    assert placement.shape == (len(loads), slots)
    assert all(set(row) == set(range(loads.shape[1])) for row in placement.tolist())
    slot_loads = balance.split_evenly(loads, placement)
    assert balance.per_device(slot_loads, gpus).sum(axis=1) == pytest.approx(loads.sum(axis=1))
    assert balance.fold_to_experts(slot_loads, placement, loads.shape[1]) == pytest.approx(loads)


@quick
@given(problems())
def test_agrees_slot_for_slot_with_the_rules_in_plain_python(problem):
    loads, *sizes = problem
    assert rebalance(*problem).tolist() == [place_layer(row, *sizes) for row in loads.tolist()]


@quick
@given(problems().filter(lambda problem: problem[3] % problem[4] == 0))
def test_hierarchical_policy_keeps_each_group_on_one_node(problem):
    loads, _, _, groups, nodes = problem
    for row in rebalance(*problem) // (loads.shape[1] // groups):
        assert sum(len(set(node)) for node in row.reshape(nodes, -1).tolist()) == groups


def test_worked_example():
    # Spare slots go to expert 0 (60), then to it again (30 against 20). Of 20, 20, 20, 20, 10, 10
    # each GPU gets two twenties and a ten.
    assert rebalance(np.array([[60.0, 10, 20, 10]]), 6, 2).tolist() == [[0, 0, 1, 2, 0, 3]]


@pytest.mark.parametrize(("slots", "gpus"), [(2, 2), (5, 2)])
def test_impossible_sizes_are_refused(slots, gpus):
    with pytest.raises(ValueError, match="slots must hold"):
        rebalance(np.ones((1, 4)), slots, gpus)


def test_moves_count_new_experts_on_a_gpu_and_not_reordering():
    before = np.array([[0, 1, 2, 3, 4, 5]])
    assert balance.experts_moved(before, np.array([[2, 1, 0, 5, 4, 3]]), 2) == 0
    assert balance.experts_moved(before, np.array([[3, 3, 0, 1, 2, 4]]), 2) == 3
