"""The gate."""

from tests.support.nights import night, noisy, steady_nights, step_time


def judge(api, key, value, **run):
    api.results(step_time(value), key=key, branch="feature", **run)
    return api.get(f"/runs/{key}/gate")


def test_noise_passes_and_a_regression_fails(api):
    steady_nights(api)
    assert judge(api, "same", 101)["verdict"] == "pass"
    assert judge(api, "faster", 80)["verdict"] == "pass"
    gate = judge(api, "slower", 110)
    assert (gate["verdict"], gate["baseline"]) == ("fail", "n19")
    assert "| regression |" in gate["markdown"] and "n19" in gate["baseline_note"]


def test_the_baseline_ends_at_the_merge_base(api):
    steady_nights(api, 10)
    for number in range(10, 20):
        api.results(step_time(noisy(80, number)), key=f"n{number}", time=night(number))
    api.results({"x": 1}, key="docs", suite="other", commit="abcdef0123", time=night(7.5))
    assert judge(api, "unknown-base", 100, base_commit="nowhere")["verdict"] == "fail"
    detected = {"base_commit": "fedcba9", "base_commit_time": night(6.5)}
    for key, facts, baseline in (
        ("run-there", {"base_commit": "c9"}, "n9"),
        ("other-suite-there", {"base_commit": "abcdef0"}, "n7"),
        ("time-known", {"detected": detected}, "n6"),
    ):
        gate = judge(api, key, 100, **facts)
        assert (gate["verdict"], gate["baseline"]) == ("pass", baseline)


def test_having_compared_nothing_is_never_a_pass(api):
    steady_nights(api, 10, hardware="h100")
    gate = judge(api, "elsewhere", 100, hardware="mi300x")
    assert (gate["verdict"], gate["baseline"]) == ("inconclusive", None)
    api.results({"other_time": 1}, key="other-series", branch="feature", hardware="h100")
    gate = api.get("/runs/other-series/gate")
    assert gate["verdict"] == "inconclusive"
    assert [row["verdict"] for row in gate["rows"]] == ["missing", "new"]


def test_a_failed_check_fails_and_its_text_stays_text(api):
    detail = "<img src=x> [a](http://b) @team | *c*"
    api.results(checks=[{"name": "parity", "status": "fail", "detail": detail}], key="r")
    gate = api.get("/runs/r/gate")
    assert gate["verdict"] == "fail"
    inert = "&lt;img src=x&gt; \\[a\\](http:\u2060//b) @\u2060team \\| \\*c\\*"
    assert f"- parity: {inert}\n" in gate["markdown"]
