import math

import pytest

from stepwatch.sdk import canonical_params, canonical_value, describe_params, param_text, params_key


@pytest.mark.parametrize(
    ("given", "value"),
    [(8, 8), (8.0, 8), ("8", 8), ("8.0", 8), ("0.5", 0.5), ("1e-05", 1e-5), (-0.0, 0)]
    + [("true", True), (math.inf, "inf"), (2**60, str(2**60))]
    + [(text, text) for text in ("007", "2.10", "inf", "1e5", "+8", "", "١٢")],
)
def test_a_value_has_one_form_that_survives_being_typed(given, value):
    found = canonical_value(given)
    assert (found, type(found)) == (value, type(value))
    assert canonical_value(param_text(found)) == found


def test_keys_ignore_order_form_and_unknown_values():
    assert params_key({"b": "8", "a": "x", "c": None}) == params_key({"a": "x", "b": 8.0})
    assert params_key({"a": True}) != params_key({"a": 1})


def test_params_are_described_in_order():
    assert describe_params(canonical_params({"gpus": "8", "amp": True})) == "amp=true, gpus=8"
