"""Native results, and the rules that every stored value follows."""

import pytest

from tests.support.parsing import FIXTURES


def one(value, **fields):
    return [{"metric": "step_time", "value": value, **fields}]


def test_defaults(api):
    api.results({"step_time": 1.5, "tokens_per_second": 9, "loss": 2})
    assert [(s["format"], s["role"], s["better"]) for s in api.items("/series")] == [
        ("native", "headline", "lower"),
        ("native", "headline", "higher"),
        ("native", "headline", "neither"),
    ]


def test_null_means_the_default(api):
    optional = ("benchmark", "unit", "better", "stddev", "role", "params", "scope", "min_change")
    api.results(one(1, **dict.fromkeys(optional)), key="r")
    api.results(one(1), 200, key="r")


def test_history_is_ordered_by_commit_time_then_time_then_key(api):
    api.results(one(4), key="late", time="2026-02-04")
    api.results(one(1), key="bisected", time="2026-02-09", commit_time="2026-02-01")
    api.results(one(3), key="b", time="2026-02-03T09:00:00+09:00")
    api.results(one(2), key="a", time="2026-02-03T00:00:00Z")
    assert api.values() == [1, 2, 3, 4]
    assert [run["key"] for run in api.items("/runs")] == ["late", "b", "a", "bisected"]
    point = api.items("/points")[0]
    assert (point["time"], point["order_time"]) == ("2026-02-09T00:00:00Z", "2026-02-01T00:00:00Z")


def test_spellings_of_a_param_are_one_series(api):
    for number, gpus in enumerate([8, 8.0, "8", "008"]):
        api.results(one(1, params={"gpus": gpus}), key=f"r{number}")
    api.results(one(1), key="r9", params={"gpus": "8"})
    assert [each["params"] for each in api.items("/series")] == [{"gpus": 8}, {"gpus": "008"}]


def test_a_series_keeps_its_first_unit(api):
    api.results(one(1000, unit="ms"), key="a")
    api.results(one(1.1, unit="s", stddev=0.02), key="b")
    held = api.results(one(7, unit="cycles"), key="c")
    assert [(p["value"], p["stddev"], p["unit"]) for p in api.items("/points")] == [
        (1000, None, "ms"),
        (1100, 20, "ms"),
    ]
    assert "held aside" in held["reports"][0]["warnings"][0]


def test_values_of_one_series_in_one_run_pool_into_their_median(api):
    for value in (10, 30):
        api.results(one(value), key="r")
    api.results(one(11) + one(12) + one(99), key="r")
    api.results(one(30), 200, key="r")
    assert [(p["value"], p["count"]) for p in api.items("/points")] == [(12, 5)]


def test_later_facts_move_the_runs_points(api):
    api.results(one(1), key="r")
    api.results({"loss": 2}, key="r", hardware="tpu", suite="llama", time="2026-01-05")
    api.results({"mfu": 3}, key="r")
    moved = [(p["suite"], p["hardware"], p["order_time"]) for p in api.items("/points")]
    assert moved == [("llama", "tpu", "2026-01-05T00:00:00Z")] * 3
    assert len(api.items("/series")) == 3


@pytest.mark.parametrize(
    ("fact", "first", "second"), [("hardware", "a", "b"), ("time", "2026-01-01", "2026-01-02")]
)
def test_two_given_values_conflict_and_store_nothing(api, fact, first, second):
    api.results(one(1), key="r", **{fact: first})
    assert first in api.results({"loss": 2}, 409, key="r", **{fact: second})["detail"]
    assert api.values() == [1]


def test_given_facts_beat_detected_ones_and_drop_those_of_another_commit(api):
    found = {"commit": "aaaaaaa", "commit_time": "2020-01-01", "branch": "dev", "env.cuda": "12"}
    api.results(one(1), key="r", detected=found)
    api.results(one(2), key="r", detected={"branch": "other"})
    assert api.get("/runs/r")["branch"] == "dev"
    api.results(one(3), key="r", commit="bbbbbbb", branch="main", environment={"cuda": 13})
    run = api.get("/runs/r")
    assert (run["commit"], run["commit_time"], run["branch"]) == ("bbbbbbb", None, "main")
    assert run["environment"] == {"cuda": "13"}


def test_ranks_with_different_environments_keep_both_values(api):
    for rank, host in enumerate(["n2", "n1", "n2"]):
        api.results(one(rank), key="r", environment={"host": host})
    assert api.get("/runs/r")["environment"] == {"host": "n1 | n2"}


def test_history_is_the_main_branch(api):
    for value, branch in enumerate([None, "main", "master", "fix/x"]):
        api.results(one(value), key=f"r{value}", branch=branch)
    assert api.values() == [0, 1, 2]
    assert api.values(branch="fix/*") == api.values(run="r3") == [3]
    assert api.values(branch="*") == [0, 1, 2, 3]
    api.call("PATCH", "", json={"main_branch": "fix/x"})
    assert api.values() == [0, 3]


def test_bad_json_is_refused_with_its_place(api):
    for body, words in (
        ('{"measurements": [{"metric": "a", "value": NaN}]}', "measurements[0].value"),
        ('{"measurements": [{"metric": "a", "value": 1e999}]}', "finite"),
        ('{"measurements": [{"metric": "a", "value": true}]}', "measurements[0].value"),
        ('{"measurements": [{"metric": "a", "valeu": 1}]}', "valeu"),
        ('{"measurements": [{"metric": "a", ', "Invalid JSON"),
        ("{}", "no measurements"),
        ("", "Invalid JSON"),
    ):
        assert words in api.call("POST", "/results", 422, content=body)["detail"]


def test_json_is_read_as_editors_save_it(api):
    body = '{"measurements": [{"metric": "größe", "value": 1}]}'
    api.call("POST", "/results", 201, content=body.encode())
    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        api.call("POST", "/results", 200, content=body.encode(encoding))
    assert [each["metric"] for each in api.items("/series")] == ["größe"]


def test_odd_text_and_huge_numbers_are_stored(api):
    params = {"a\x00": "b\x00", "seed": 2**70, "long": "x" * 9000}
    api.results([{"metric": "m\x00", "value": 1.7e308, "params": params}] * 2, labels={"\x00": "x"})
    [point] = api.items("/points")
    assert (point["metric"], point["value"]) == ("m\ufffd", 1.7e308)
    assert point["params"]["seed"] == str(2**70)


def test_the_same_json_as_a_file_continues_the_same_series(api):
    text = (FIXTURES / "native/results.json").read_text()
    api.call("POST", "/results", 201, content=text)
    key = api.upload({"results.json": text})["run"]["key"]
    assert (len(api.items("/series")), api.values(metric="step_time")) == (2, [412.5, 412.5])
    assert api.get(f"/runs/{key}")["environment"] == {"torch": "2.9.1"}
    with_facts = text.replace('"environment"', '"suite": "llama", "environment"')
    assert "the run's suite" in api.upload({"results.json": with_facts}, 422)["detail"]


def test_only_the_newest_run_of_the_main_branch_changes_a_series_traits(api):
    def post(better, role, **run):
        api.results([{"metric": "score", "value": 1, "better": better, "role": role}], **run)
        [series] = api.items("/series")
        return series["better"], series["role"]

    mine, other = ("lower", "headline"), ("higher", "diagnostic")
    assert post(*other, key="draft", branch="try") == other
    assert post(*mine, key="mended", branch="try") == mine
    assert post(*mine, key="first", time="2026-02-10") == mine
    assert post(*other, key="pull", branch="try") == mine
    assert post(*other, key="backfill", time="2026-02-01") == mine
    assert post(*other, key="second", time="2026-02-11") == other
