"""Excluding runs, and merging what was renamed."""

from tests.support.nights import night, step_time


def merge(api, kind, old, new, status=200):
    return api.call("POST", "/merges", status, json={"kind": kind, "old": old, "new": new})


def test_an_excluded_run_leaves_history_until_it_is_put_back(api):
    for number in range(2):
        api.results(step_time(number), key=f"n{number}", time=night(number))
    assert api.call("PATCH", "/runs/n0", json={"excluded": True, "reason": "bad fan"})["excluded"]
    api.results({"loss": 7}, key="n0")
    assert (api.values(), api.values(run="n0")) == ([1], [0, 7])
    api.call("PATCH", "/runs/n0", json={"excluded": False})
    assert api.values() == [0, 1, 7]


def test_a_merged_series_is_reached_by_its_old_id_and_name(api):
    api.results([{"metric": "iter_time", "value": 1, "unit": "s"}], key="a", time=night(0))
    api.results([*step_time(2000), {"metric": "loss", "value": 5}], key="b", time=night(1))
    old, new, loss = (each["id"] for each in api.items("/series"))
    assert (
        "not convert"
        in api.call("POST", f"/series/{old}/merge", 409, json={"into": loss})["detail"]
    )
    api.call("POST", f"/series/{old}/merge", json={"into": new})
    api.results([{"metric": "iter_time", "value": 3, "unit": "s"}], key="c", time=night(2))
    assert [point["value"] for point in api.items(f"/series/{old}/points")] == [1000, 2000, 3000]
    assert [each["id"] for each in api.items("/series", metric="iter_time")] == [new]
    assert [each["id"] for each in api.items("/series")] == [new, loss]


def test_merged_hardware_keeps_all_history_under_both_names(api):
    failing = [{"name": "parity", "status": "fail"}]
    both = [*step_time(1), {"metric": "loss", "value": 5}]
    api.results(both, checks=failing, key="a", hardware="H100", time=night(0))
    api.results(step_time(2), key="b", hardware="h100", time=night(1))
    old, loss, new = (each["id"] for each in api.items("/series"))
    assert merge(api, "hardware", "H100", "h100") == {"runs": 1}
    api.results(step_time(3), key="c", hardware="H100", time=night(2))
    api.results({"loss": 5}, key="a", hardware="h100")
    assert {run["hardware"] for run in api.items("/runs", hardware="H100")} == {"h100"}
    assert [(s["id"], s["hardware"]) for s in api.items("/series")] == [
        (loss, "h100"),
        (new, "h100"),
    ]
    assert [point["value"] for point in api.items(f"/series/{old}/points")] == [1, 2, 3]
    assert [result["hardware"] for result in api.items("/checks")] == ["h100"]

    merge(api, "hardware", "h100", "H100")
    assert {each["hardware"] for each in api.items("/series")} == {"H100"}
    assert [point["value"] for point in api.items(f"/series/{new}/points")] == [1, 2, 3]


def test_a_suite_renamed_twice_keeps_its_series(api):
    api.results(step_time(1), key="a", suite="one", time=night(0))
    [before] = api.items("/series")
    merge(api, "suite", "one", "two")
    merge(api, "suite", "two", "three")
    api.results(step_time(2), key="b", suite="one", time=night(1))
    assert api.items("/series", suite="one") == [before | {"suite": "three"}]
    assert api.values(suite="two") == [1, 2]
    assert "'four'" in merge(api, "suite", "four", "one", 404)["detail"]
