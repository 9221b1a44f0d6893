"""Deleting runs and projects."""

from sqlalchemy import func, select
from typer.testing import CliRunner

from stepwatch.cli.main import app as cli
from stepwatch.db.tables import metadata
from tests.support.api import Api
from tests.support.nccl_logs import nccl_log
from tests.support.nights import night, steady_nights, step_time


def row_counts(ctx):
    with ctx.store.read() as tx:
        return {
            name: tx.scalar(select(func.count()).select_from(table))
            for name, table in metadata.tables.items()
            if name != "heartbeats"
        }


def states(api, kind="regression"):
    api.call("POST", "/evaluate")
    return [alert["state"] for alert in api.items("/alerts", kind=kind)]


def regress(api):
    steady_nights(api)
    for number in range(20, 25):
        api.results(step_time(150 + number / 10), key=f"n{number}", time=night(number))


def test_a_run_takes_its_files_but_not_those_that_another_has_too(api, ctx):
    api.upload({"a.log": nccl_log()}, run="kept")
    api.call("POST", "/evaluate")
    before = row_counts(ctx)
    api.upload({"a.log": nccl_log(), "b.txt": "its own"}, run="gone", suite="other")
    api.call("DELETE", "/runs/gone", 204)
    api.call("POST", "/evaluate")
    assert row_counts(ctx) == before
    assert api.http.get(api.get("/runs/kept")["files"][0]["url"]).text == nccl_log()
    api.call("DELETE", "/runs/gone", 404)
    api.upload({"a.log": nccl_log()}, 201, run="gone")


def test_series_are_judged_again(api, clock):
    clock.advance(days=-15)
    regress(api)
    assert states(api) == ["open"]
    api.call("DELETE", "/runs/n20", 204)
    assert api.http.get(
        api.items("/alerts")[0]["url"].replace("/p/", "/api/v1/projects/")
    ).is_success
    assert states(api) == ["open"]
    assert [change["run"] for change in api.items("/changes")] == ["n21"]
    for number in range(21, 25):
        api.call("DELETE", f"/runs/n{number}", 204)
    assert states(api) == ["resolved"]
    assert (api.items("/changes"), len(api.values())) == ([], 20)


def test_an_alert_ends_with_the_only_run_of_its_check(api):
    api.results(checks=[{"name": "ok", "status": "fail"}], key="only")
    assert states(api, "check") == ["open"]
    api.call("DELETE", "/runs/only", 204)
    assert states(api, "check") == ["resolved"]
    assert api.http.get("/p/test").status_code == 200


def test_a_project_leaves_no_row_and_takes_none_of_another(api, ctx):
    other = Api(api.http, "other")
    other.upload({"a.log": nccl_log()})
    other.call("POST", "/evaluate")
    before = row_counts(ctx)
    regress(api)
    api.upload({"a.log": nccl_log()}, suite="nccl")
    assert "open" in states(api)
    api.call("DELETE", "", 204)
    assert row_counts(ctx) == before
    api.call("DELETE", "", 404)


def test_nothing_is_deleted_unasked_or_unnamed():
    for arguments, words in [
        (["run", "r1"], "--yes"),
        (["project", "test"], "--yes"),
        (["project", "", "--yes"], "not valid"),
        (["run", "..", "--yes"], "not valid"),
    ]:
        done = CliRunner().invoke(cli, ["delete", *arguments, "--url", "http://"])
        assert words in str(done.exception)
