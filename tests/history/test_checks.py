"""Check history."""

from tests.support.nights import night


def post(api, number, *checks, **run):
    sent = [{"name": name, "status": status, "params": params} for name, status, params in checks]
    api.results(checks=sent, key=f"n{number}{run.get('hardware', '')}", time=night(number), **run)


def states(api, *fields):
    found = api.items("/checks/states")
    return [tuple(state[name] for name in fields) for state in found]


def test_first_failing_run_outlasts_skips_absence_and_a_moving_line(api):
    post(api, 0, ("sync", "pass", {"site": "a"}))
    for number in range(1, 25):
        post(api, number, ("sync", "fail", {"site": "a", "line": number}))
    post(api, 25, ("sync", "skip", {"site": "a"}))
    post(api, 26, ("other", "pass", {}))
    fields = ("name", "status", "first_failing_run", "last_passing_run", "flaky")
    assert states(api, *fields)[0] == ("sync", "fail", "n1", "n0", False)
    assert api.items("/checks", name="sync", run="n7")[0]["line"] == "7"


def test_a_pass_without_params_clears_failures_of_its_name_and_upload_params(api):
    for gpus in (8, 16):
        post(api, 0, ("sync", "fail", {"site": "a"}), params={"gpus": gpus})
    post(api, 1, ("sync", "pass", {}), params={"gpus": 8})
    by_params = {str(params): status for params, status in states(api, "params", "status")}
    assert by_params == {
        "{'gpus': 8, 'site': 'a'}": "pass",
        "{'gpus': 16, 'site': 'a'}": "fail",
        "{'gpus': 8}": "pass",
    }


def test_within_a_run_fail_wins(api):
    for status in ("pass", "fail", "skip"):
        post(api, 0, ("parity", status, {}))
    assert [result["status"] for result in api.items("/checks")] == ["fail"]


def test_flaky_checks_are_marked_on_their_own_hardware(api):
    for number, status in enumerate(["pass", "fail", "pass", "fail", "pass"]):
        post(api, number, ("parity", status, {}), hardware="a")
        post(api, number, ("parity", "fail" if number == 1 else "pass", {}), hardware="b")
    assert states(api, "hardware", "status", "flaky") == [("a", "pass", True), ("b", "pass", False)]
    first = api.get("/checks", status=200, hardware="a", limit=3)
    rest = api.items("/checks", hardware="a", cursor=first["next"])
    assert [result["run"] for result in first["items"] + rest] == [f"n{n}a" for n in range(5)]
