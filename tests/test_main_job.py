"""The main job, against a real server process: raw logs in, one alert out, unprompted."""

from tests.support.nccl_logs import nccl_log
from tests.support.nights import noisy
from tests.support.receivers import Webhook
from tests.support.server import Server, wait_for


def test_slower_runs_open_one_alert_that_is_posted_once(empty_database):
    flags = ("--evaluate-every", "0.2")
    with Webhook() as hook, Server(empty_database, "--notify", hook.url, *flags) as server:
        api = server.api
        for night in range(24):
            log = nccl_log(speed=noisy(1 if night < 20 else 0.9, night, 0.005))
            answer = api.call("POST", "/uploads", 201, content=log, params={"run": f"n{night}"})
        assert "peak_busbw" in server.http.get(answer["run"]["url"]).text

        wait_for(lambda: hook.bodies)
        api.call("POST", "/evaluate")
        [listed] = api.items("/alerts")
        alert = api.get(f"/alerts/{listed['id']}")
        affected = {(change["metric"], change["run"]) for change in alert["changes"]}
        assert affected == {(metric, "n20") for metric in ("peak_busbw", "avg_busbw", "time")}
        assert [(body["event"], body["alert"]["url"]) for body in hook.bodies] == [
            ("opened", f"{server.url}/p/test/alerts/{alert['id']}")
        ]
        assert "s3cret" not in server.log
