"""From slower runs to one alert, and through its life."""

from datetime import timedelta

import pytest

from tests.support.nights import noisy
from tests.support.parsing import FIXTURES


def triage(job, alert, **body):
    return job.api.call("PATCH", f"/alerts/{alert['id']}", json=body)


def test_series_that_slow_together_are_one_alert_and_one_message(job, hook):
    job.steady(step_time=100, throughput=50, latency=7, run={"environment": {"nccl": "2.27"}})
    job.run(6, step_time=110, throughput=45, latency=7, run={"environment": {"nccl": "2.28"}})
    [alert] = job.alerts()
    assert (alert["kind"], alert["state"], alert["history"]) == ("regression", "open", False)
    changes = {(each["metric"], each["run"], each["regression"]) for each in alert["changes"]}
    assert changes == {("step_time", "n20", True), ("throughput", "n20", True)}
    assert "on h100, with 1 more series, between c19 and c20." in alert["summary"]
    assert [each["text"] for each in alert["findings"]] == ["nccl changed: 2.27 → 2.28."]
    assert len(alert["unaffected_series"]) == 1
    assert hook.events == ["opened"]
    assert hook.bodies[0]["alert"].keys() == alert.keys()


def test_a_slow_down_under_the_machines_noise_shows_beside_the_runs_other_series(job, hook):
    for night in range(36):
        busy = noisy(1, night, 0.1)
        rates = {f"throughput_{number}": 50 / busy for number in range(4)}
        step_time = 100 * busy * (1.15 if night >= 30 else 1)
        job.run(evaluate=night >= 29, step_time=step_time, **rates)
    [alert] = job.alerts()
    assert [(each["metric"], each["run"]) for each in alert["changes"]] == [("step_time", "n30")]
    assert hook.events == ["opened"]


def test_improvements_diagnostics_and_side_branches_are_listed_at_most(job, hook):
    def night(level, **run):
        measurements = [
            {"metric": "step_time", "value": noisy(200 - level, job.night)},
            {"metric": "loss", "value": noisy(level, job.night)},
            {"metric": "load_time", "value": noisy(level, job.night), "role": "diagnostic"},
        ]
        job.api.results(measurements, key=f"n{job.night}", time=job.clock.now, **run)
        job.night += 1
        job.clock.advance(minutes=1)

    for level in [100] * 20 + [120] * 5:
        night(level)
    for _ in range(8):
        night(50, branch="feature")
    job.evaluate()
    changes = {
        each["metric"]: (each["run"], each["regression"]) for each in job.api.items("/changes")
    }
    assert changes == {
        "step_time": ("n20", False),
        "loss": ("n20", False),
        "load_time": ("n20", True),
    }
    assert (job.alerts(), hook.events) == ([], [])


def test_other_hardware_updates_the_alert_and_a_later_cause_opens_its_own(job, hook):
    fleet = ("h100", "mi300x", "tpu")
    job.steady(hardware=fleet, step_time=100)
    job.run(2, hardware=fleet, step_time={"h100": 120, "mi300x": 100, "tpu": 100})
    job.run(8, hardware=fleet, step_time={"h100": 120, "mi300x": 120, "tpu": 100})
    job.run(5, hardware=fleet, step_time=120)
    assert [alert["hardware"] for alert in job.alerts()] == [["h100", "mi300x"], ["tpu"]]
    assert job.alerts()[1]["shared"] == ["tpu only"]
    assert hook.events == ["opened", "updated", "opened"]


def test_it_resolves_when_the_level_returns_and_a_relapse_is_a_new_alert(job, hook):
    job.steady(step_time=100)
    job.run(6, step_time=115)
    triage(job, job.alerts()[0], state="acknowledged")
    job.run(8, step_time=100)
    assert (job.states(), hook.events) == (["resolved"], ["opened", "resolved"])
    job.run(6, step_time=115)
    assert job.states() == ["resolved", "open"]
    assert hook.events == ["opened", "resolved", "opened"]


@pytest.mark.parametrize(
    ("dialect", "state"),
    [("postgresql", "accepted"), ("sqlite", "dismissed"), ("sqlite", "resolved")],
)
def test_a_closed_alert_stays_closed_but_hides_no_further_regression(job, hook, state):
    job.steady(step_time=100)
    job.run(4, step_time=115)
    alert = triage(job, job.alerts()[0], state=state, note="New tokenizer.")
    assert [(each["action"], each["note"]) for each in alert["activity"]][1:] == [
        (state, "New tokenizer.")
    ]
    job.run(12, step_time=115)
    assert (job.states(), hook.events) == ([state], ["opened"])
    job.run(4, step_time=135)
    assert (job.states(), hook.events) == ([state, "open"], ["opened", "opened"])


def test_a_late_run_narrows_the_range_and_the_alert_keeps_its_identity(job, hook):
    job.steady(step_time=100)
    between = job.clock.now + timedelta(hours=12)
    job.run(4, step_time=115)
    [before] = job.alerts()
    job.api.results({"step_time": 115}, hardware="h100", commit="mid", commit_time=between, key="b")
    job.evaluate()
    [after] = job.alerts()
    assert (after["id"], after["first_bad_run"]) == (before["id"], "b")
    assert (after["last_good_commit"], after["first_bad_commit"]) == ("c19", "mid")
    assert hook.events == ["opened"]


def test_an_exact_count_alerts_on_its_first_worse_run(job, hook):
    def night(count):
        job.clock.advance(days=1)
        job.api.results([{"metric": "syncs", "value": count, "unit": "count", "better": "lower"}])

    for _ in range(20):
        night(4000)
    night(4001)
    job.evaluate()
    assert [alert["title"] for alert in job.alerts()] == ["syncs rose from 4,000 to 4,001"]
    night(4000)
    job.evaluate()
    assert hook.events == ["opened", "resolved"]


def test_slow_drift_is_reported_once(job, hook):
    job.steady(30, step_time=100)
    for night in range(70):
        job.run(step_time=100 + night / 5, evaluate=night % 2)
    assert (job.states(), hook.events) == (["open"], ["opened"])
    assert [change["kind"] for change in job.api.items("/changes")] == ["drift"]
    assert "on h100, since about c3" in job.alerts()[0]["summary"]


@pytest.mark.parametrize("how", ["notify", "age"])
def test_history_is_listed_but_never_sent(job, hook, how):
    for number, level in enumerate([100] * 20 + [120] * 10 + [100] * 20 + [130] * 5):
        age = timedelta(days=8 if how == "age" else 0, minutes=100 - number)
        values = {"step_time": noisy(level, number)}
        job.api.results(values, hardware="h100", time=job.clock.now - age, notify=how != "notify")
    job.evaluate()
    job.run(2, step_time=130)
    assert [(each["state"], each["history"]) for each in job.alerts()] == [
        ("resolved", True),
        ("open", True),
    ]
    assert (len(job.api.items("/changes")), hook.events) == (3, [])


def test_a_change_outlasts_the_window_and_can_still_resolve(job, hook):
    job.steady(step_time=100)
    job.run(4, step_time=115)
    for _ in range(3):
        job.steady(75, step_time=115)
    assert [change["run"] for change in job.api.items("/changes")] == ["n20"]
    job.run(4, step_time=100)
    assert (job.states(), hook.events) == (["resolved"], ["opened", "resolved"])


def test_excluding_bad_runs_ends_the_alert_and_undoing_it_brings_it_back(job, hook):
    job.steady(step_time=100)
    job.run(4, step_time=115)
    for excluded, state in ((True, "resolved"), (False, "open")):
        for night in range(20, 24):
            job.api.call("PATCH", f"/runs/n{night}", json={"excluded": excluded})
        job.evaluate()
        assert [alert["state"] for alert in job.alerts(kind="regression")] == [state]
        assert len(job.api.items("/changes")) == (not excluded)
    assert [body["event"] for body in hook.bodies if body["alert"]["kind"] != "silence"] == [
        "opened"
    ]


def test_a_merge_keeps_triage_and_sends_nothing(job, hook):
    job.steady(5, hardware=["H100"], step_time=100)
    job.steady(step_time=100, checks={"parity": "pass"})
    job.run(4, step_time=115, checks={"parity": "fail"})
    [alert] = job.alerts(kind="regression")
    triage(job, alert, state="acknowledged")
    sent = list(hook.events)
    for kind, old, new in (("hardware", "h100", "H100"), ("suite", "default", "llama")):
        job.api.call("POST", "/merges", json={"kind": kind, "old": old, "new": new})
        job.evaluate()
    [merged] = job.alerts(state=["open", "acknowledged"])
    assert (merged["id"], merged["suite"], merged["hardware"]) == (alert["id"], "llama", ["H100"])
    assert [each["resolved"] for each in merged["changes"] + merged["checks"]] == [False, False]
    assert [each for each in hook.events if each != "resolved"] == sent


@pytest.mark.parametrize(
    ("story", "cause"), [("xla-story", "train.py:65"), ("comm-story", "Transformer.layers.1.mlp")]
)
def test_the_cause_is_among_the_first_findings_and_in_the_message(job, hook, story, cause):
    job.api.call(
        "POST", "/channels", json={"name": "text", "url": hook.url.replace("http", "json")}
    )
    for night in range(24):
        side, level = ("before", 100) if night < 20 else ("after", 130)
        job.run(step_time=level, evaluate=False)
        if night > 10:
            job.api.upload(FIXTURES / story / side, run=f"n{night}")
    job.evaluate()
    [alert] = job.alerts()
    assert alert["title"].startswith("step_time rose")
    assert cause in " ".join(finding["text"] for finding in alert["findings"][:3])
    [text] = [body["title"] + body["message"] for body in hook.bodies if "message" in body]
    assert cause in text and "c19 and c20" in text and len(text) < 1000


def test_a_short_recovery_does_not_hide_a_regression_that_stays(job, hook):
    job.steady(step_time=100)
    job.run(8, step_time=112)
    job.run(3, step_time=100)
    job.run(3, step_time=112)
    assert (job.states(), hook.events) == (["resolved"], ["opened", "resolved"])
    job.run(9, step_time=112)
    assert (job.states(), hook.events) == (["open"], ["opened", "resolved", "opened"])
    job.run(6, step_time=100)
    assert (job.states(), hook.events) == (["resolved"], ["opened", "resolved"] * 2)


def post_counts(job, counts):
    for count in counts:
        job.clock.advance(days=1)
        job.api.results([{"metric": "syncs", "value": count, "unit": "count", "better": "lower"}])
        job.evaluate()


def test_one_good_run_does_not_hide_a_count_that_stays_worse(job, hook):
    post_counts(job, [18] * 12 + [20] * 6 + [18] + [20] * 6)
    assert (job.states(), hook.events) == (["open"], ["opened", "resolved", "opened"])


def test_a_series_that_steps_twice_is_still_one_series(job):
    post_counts(job, [10] * 20 + [20, 21])
    [alert] = job.alerts()
    assert len(alert["changes"]) == 2
    assert alert["title"] == "syncs rose from 10 to 20"


def test_one_commit_is_one_alert_however_late_other_hardware_runs_it(job, hook):
    for hardware in ("h100", "mi300x"):
        for number, level in enumerate([100] * 20 + [112] * 4):
            job.clock.advance(minutes=1)
            values = {"step_time": noisy(level, number)}
            job.api.results(values, hardware=hardware, commit=f"c{number}")
    job.evaluate()
    assert [sorted(alert["hardware"]) for alert in job.alerts()] == [["h100", "mi300x"]]
    assert hook.events == ["opened"]


def test_a_regression_is_sent_when_its_baseline_arrives_after_it(job, hook):
    for age, level in enumerate([112] * 4 + [100] * 20):
        time = job.clock.now - timedelta(hours=age)
        job.api.results({"step_time": noisy(level, age)}, time=time)
        job.evaluate()
    assert ([each["history"] for each in job.alerts()], hook.events) == ([False], ["opened"])


def test_a_slight_step_is_sent_though_each_run_is_completed_by_a_second_upload(job, hook):
    for number, level in enumerate([100] * 40 + [102.2] * 30):
        job.clock.advance(days=1)
        job.api.results({"step_time": noisy(level, number)}, key=f"n{number}")
        job.api.results({"nodes": 2}, key=f"n{number}", commit_time=job.clock.now - timedelta(1))
        if number >= 40:
            job.evaluate()
        if number == 52:
            assert job.alerts() == []
    assert ([each["history"] for each in job.alerts()], hook.events) == ([False], ["opened"])
