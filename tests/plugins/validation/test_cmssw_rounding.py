"""No correct run fails, and a fault that rounding cannot hide always does."""

from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from stepwatch_plugins.validation.cmssw.rounding import proven_drift
from tests.plugins.validation import sink
from tests.support.parsing import report_of

quick = settings(max_examples=150, deadline=None, derandomize=True)


def near_a_rounding_edge(low, high):
    edges = st.integers(low * 100, high * 100 - 1).map(lambda step: step / 100 + 0.005)
    return st.tuples(edges, st.floats(-1e-6, 1e-6)).map(sum)


def between(low, high):
    return st.floats(low, high) | near_a_rounding_edge(low, high)


def probabilities(count):
    """Values that sum to 1 within the sink's limit, often with all but one rounding one way."""
    weights = st.lists(st.floats(0.001, 1), min_size=count, max_size=count)
    spread = weights.map(lambda each: [weight / sum(each) for weight in each[1:]])
    edges = st.lists(st.integers(0, 100 // count - 1), min_size=count - 1, max_size=count - 1)
    leaning = st.builds(
        lambda steps, lean: [step / 100 + lean for step in steps],
        edges,
        st.sampled_from([0.004999, 0.005001]),
    )
    return st.builds(
        lambda rest, miss: [1 - sum(rest) + miss, *rest], spread | leaning, st.floats(-9e-5, 9e-5)
    )


correct_rows = st.fixed_dictionaries(
    {
        "particle": st.tuples(between(0, 1), between(0, 1), between(0, 1)),
        "output": between(-3, 3) | st.floats(-6e4, 6e4),
        "fp16_error": st.floats(-0.009999, 0.009999) | st.sampled_from([-0.009999, 0.009999]),
        "minibatch_error": st.floats(-1e-5, 1e-5),
        "regression": between(4, 5),
        "classes": probabilities(3),
    }
)


def statuses(text):
    report = report_of("cmssw-inspection", {"cmsRun.log": text})
    return {check.name: check.status for check in report.checks}


@quick
@given(st.lists(correct_rows, min_size=1, max_size=6), probabilities(10))
def test_no_correct_run_fails(rows, logits):
    event = (
        sink.particles([row["particle"] for row in rows])
        + sink.simple_net([row["output"] for row in rows])
        + sink.simple_net([row["output"] + row["minibatch_error"] for row in rows])
        + sink.fp16([row["output"] * (1 + row["fp16_error"]) for row in rows])
        + sink.masked_net([row["particle"][0] + row["particle"][2] for row in rows])
        + sink.multi_head([(row["regression"], *row["classes"]) for row in rows])
        + sink.image()
        + sink.logits(logits)
    )
    assert set(statuses(sink.log(event)).values()) == {"pass"}


@quick
@given(between(-50, 50), between(-50, 50))
@example(0.1249, 0.1251)
@example(0.001, 0.03)
def test_proven_drift_is_never_above_the_true_drift(reference, candidate):
    proven = proven_drift(Decimal(f"{reference:.2f}"), Decimal(f"{candidate:.2f}"))
    difference = abs(Fraction(reference) - Fraction(candidate))
    assert Fraction(proven) * abs(Fraction(reference)) <= difference * (1 + Fraction(1, 10**20))


@quick
@given(between(-50, 50), st.floats(0, 5), st.sampled_from([-1, 1]))
def test_drift_that_rounding_cannot_hide_always_fails(reference, excess, sign):
    fp16 = reference + sign * (0.01 * abs(reference) + 0.0202 + excess)
    found = statuses(sink.log(sink.simple_net([reference]) + sink.fp16([fp16])))
    assert found["fp16_matches_fp32"] == "fail"


def _pair(table):
    return lambda value: sink.simple_net([2.0]) + table([value])


@pytest.mark.parametrize(
    ("check", "event", "last_pass", "first_fail"),
    [
        ("inputs_in_range", lambda value: sink.particles([(0.5, value, 0.5)]), 1.0, 1.01),
        ("inputs_in_range", lambda value: sink.particles([(value, 0.5, 0.5)]), -0.0, -0.01),
        ("regression_in_range", lambda value: sink.multi_head([(value, 0, 0, 1)]), 4.0, 3.99),
        ("regression_in_range", lambda value: sink.multi_head([(value, 0, 0, 1)]), 5.0, 5.01),
        (
            "classification_sums_to_one",
            lambda value: sink.multi_head([(4, 0, 0, value)]),
            0.99,
            0.98,
        ),
        ("logits_sum_to_one", lambda value: sink.logits([value] + [0.1] * 9), 0.15, 0.16),
        ("fp16_matches_fp32", _pair(sink.fp16), 2.03, 2.04),
        ("minibatch_matches_full", _pair(sink.simple_net), 2.01, 2.02),
        (
            "masked_net_equals_pt_plus_phi",
            lambda value: sink.particles([(0.12, 0.9, 0.5)]) + sink.masked_net([value]),
            0.63,
            0.64,
        ),
    ],
)
def test_each_rule_fails_one_hundredth_past_its_last_pass(check, event, last_pass, first_fail):
    values = (last_pass, first_fail, float("nan"), float("inf"))
    found = [statuses(sink.log(event(value)))[check] for value in values]
    assert found == ["pass", "fail", "fail", "fail"]
