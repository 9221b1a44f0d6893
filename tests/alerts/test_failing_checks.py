"""Alerts for checks."""


def test_a_check_alerts_at_once_and_once_for_each_spell(job, hook):
    job.run(checks={"parity": "pass"})
    job.run(checks={"parity": "fail"})
    [alert] = job.alerts()
    assert (alert["kind"], alert["title"]) == ("check", "The check parity fails on h100")
    for checks in ({"parity": "fail"}, {"parity": "skip"}, {"other": "pass"}, {"parity": "fail"}):
        job.run(checks=checks)
    assert (job.states(), hook.events) == (["open"], ["opened"])
    job.run(checks={"parity": "pass"})
    job.run(checks={"parity": "fail"})
    assert (job.states(), hook.events) == (["resolved", "open"], ["opened", "resolved", "opened"])


def test_a_regression_that_began_with_it_joins_and_changes_its_kind(job, hook):
    job.steady(step_time=100, checks={"parity": "pass"})
    job.run(5, step_time=115, checks={"parity": "fail"})
    [alert] = job.alerts()
    assert (alert["kind"], len(alert["changes"]), len(alert["checks"])) == ("regression", 1, 1)
    assert hook.events == ["opened", "updated"]


def test_a_pass_without_params_resolves_it(job, hook):
    for status, params in (("fail", {"site": "a"}), ("pass", {})):
        job.clock.advance(hours=1)
        job.api.results(checks=[{"name": "sync", "status": status, "params": params}])
        job.evaluate()
    assert hook.events == ["opened", "resolved"]


def test_a_dismissed_alert_does_not_swallow_a_check_that_fails_afterwards(job, hook):
    job.run(checks={"a": "pass", "b": "pass"})
    job.run(checks={"a": "fail", "b": "pass"})
    job.api.call("PATCH", f"/alerts/{job.alerts()[0]['id']}", json={"state": "dismissed"})
    job.run(checks={"a": "fail", "b": "fail"})
    assert (job.states(), hook.events) == (["dismissed", "open"], ["opened", "opened"])


def test_side_branches_raise_nothing_and_imports_send_nothing(job, hook):
    job.run(checks={"a": "fail"}, run={"branch": "feature"})
    assert job.alerts() == []
    job.run(checks={"a": "fail"}, run={"notify": False})
    job.run(checks={"a": "fail"})
    job.run(checks={"a": "pass"})
    assert ([alert["history"] for alert in job.alerts()], hook.events) == ([True], [])
    problem = job.api.call("PATCH", f"/alerts/{job.alerts()[0]['id']}", 409, json={"state": "open"})
    assert "has recovered" in problem["detail"]


def test_a_flaky_check_goes_quiet_until_it_stays_broken(job, hook):
    for status in ["pass", "fail"] * 5 + ["fail"]:
        job.run(checks={"parity": status})
    assert job.states() == ["resolved", "resolved"]
    job.run(checks={"parity": "fail"})
    assert (job.states()[2:], hook.events[4:]) == (["open"], ["opened"])
