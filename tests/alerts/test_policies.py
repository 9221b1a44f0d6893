"""Mutes and rules."""

from tests.support.receivers import Webhook


def add(job, path, status=201, **body):
    return job.api.call("POST", path, status, json=body)


def test_a_mute_holds_the_message_until_it_expires(job, hook):
    add_mute = {"filter": "hardware=h1*&metric=step_time", "reason": "New fans.", "expires": "6d"}
    job.steady(step_time=100)
    add(job, "/mutes", **add_mute)
    job.run(5, step_time=115)
    assert ([alert["muted"] for alert in job.alerts()], hook.events) == ([True], [])
    job.run(2, step_time=115)
    assert (job.api.items("/mutes"), hook.events) == ([], ["opened"])


def test_what_ends_while_muted_is_never_sent_and_the_rest_is(job, hook):
    job.run(checks={"a": "pass"})
    mute = add(job, "/mutes", filter="hardware=h100", reason="Repairs.", expires="2w")
    job.run(checks={"a": "fail"})
    job.run(checks={"a": "pass"})
    job.run(checks={"a": "fail"}, hardware=["tpu"])
    job.api.call("DELETE", f"/mutes/{mute['id']}", 204)
    job.evaluate()
    assert [(body["event"], body["alert"]["hardware"]) for body in hook.bodies] == [
        ("opened", ["tpu"])
    ]


def test_a_slip_in_a_policy_is_refused(job):
    job.run(step_time=1)
    for path, body, words in (
        ("/mutes", {"filter": "hardwre=h100", "reason": "x", "expires": "1d"}, "hardwre"),
        ("/mutes", {"filter": "h100", "reason": "x", "expires": "1d"}, "h100"),
        ("/mutes", {"reason": " ", "expires": "1d"}, "reason"),
        ("/mutes", {"reason": "x", "expires": "2020-01-01"}, "future"),
        ("/rules", {"filter": "branch=x", "maximum": 1}, "branch"),
        ("/rules", {"filter": "metric=x"}, "sets nothing"),
        ("/rules", {"channel": "nope"}, "nope"),
        ("/channels", {"name": "x", "url": "gopher://s3cret"}, "Apprise"),
    ):
        detail = add(job, path, 422, **body)["detail"]
        assert words in detail and "s3cret" not in detail


def test_a_limit_alerts_at_once_in_its_own_unit_and_fails_the_gate(job, hook):
    def night(seconds):
        job.clock.advance(days=1)
        key = job.api.results([{"metric": "step_time", "value": seconds, "unit": "s"}])["run"][
            "key"
        ]
        job.evaluate()
        return job.api.get(f"/runs/{key}/gate")["verdict"]

    night(1.0)
    add(job, "/rules", filter="metric=step_*", maximum=1500, unit="ms")
    assert [night(1.6), night(1.7)] == ["fail", "fail"]
    assert "above its limit of 1.50 s" in job.alerts()[0]["title"]
    night(1.4)
    assert hook.events == ["opened", "resolved"]


def test_rules_override_direction_role_and_size_without_a_message(job, hook):
    job.steady(step_time=100, loss=100, latency=100)
    add(job, "/rules", filter="metric=step_time", min_change=0.2)
    add(job, "/rules", filter="metric=latency", role="diagnostic")
    job.run(5, step_time=115, loss=115, latency=115)
    assert job.alerts() == []
    rule = add(job, "/rules", filter="metric=loss", better="lower")
    job.evaluate()
    job.run(step_time=115, loss=115, latency=115)
    [alert] = job.alerts()
    assert ([change["metric"] for change in alert["changes"]], alert["history"]) == (["loss"], True)
    job.api.call("DELETE", f"/rules/{rule['id']}", 204)
    job.evaluate()
    assert (job.states(), hook.events) == (["resolved"], [])


def test_a_rule_sends_its_alerts_to_its_channel_too(job, hook):
    with Webhook() as pager:
        add(job, "/channels", 200, name="pager", url=pager.url, every_alert=False)
        add(job, "/rules", filter="suite=prod", channel="pager")
        for suite, status in (("dev", "fail"), ("prod", "fail"), ("prod", "pass")):
            job.run(checks={"a": status}, run={"suite": suite})
        assert (hook.events, pager.events) == (
            ["opened", "opened", "resolved"],
            ["opened", "resolved"],
        )
