"""Histories that end in an alert, and pages as callers with less than an admin's scope see them."""

from contextlib import contextmanager
from datetime import timedelta
from typing import get_args

from fastapi import Request

from stepwatch.api.dependencies import Here, InProject
from tests.plugins.xla.builders import STORY
from tests.support.api import START
from tests.support.pages import steady

MARKUP = "\"'></script><img src=x class=live>[a](/live)|<a href=/live>&lt;"
GOOD_NIGHTS = 16


def send_nights(api, measure, bad=4, now=START, prefix="n", **facts):
    """Send good nights, then `bad` ones up to `now`. `measure(level, is_bad)` and any callable
    fact, such as `environment(is_bad)`, say what a night sends."""
    count = GOOD_NIGHTS + bad
    for night, level in enumerate(steady(100, count)):
        is_bad = night >= GOOD_NIGHTS
        given = {name: each(is_bad) if callable(each) else each for name, each in facts.items()}
        time = now - timedelta(days=count - 1 - night)
        run = {"key": f"{prefix}{night}", "commit": f"c{night}", "time": time} | given
        api.results(measure(level, is_bad), **run)


def slower(level, is_bad):
    return [{"metric": "step_time", "value": level * (1.2 if is_bad else 1), "unit": "ms"}]


def unchanged(level, _is_bad):
    return slower(level, False)


def the_alert(api, **query):
    api.call("POST", "/evaluate")
    [alert] = api.items("/alerts", **query)
    return alert["id"]


def recompilation(api, now=START):
    """A job on `tpu` gets slower in the run `n16`, which recompiles; on `h100` it holds."""
    send_nights(api, slower, now=now, hardware="tpu")
    send_nights(api, unchanged, now=now, prefix="h", hardware="h100")
    for run, side in (("n15", "before"), ("n16", "after")):
        files = (path for path in (STORY / side).iterdir() if path.suffix != ".csv")
        api.upload({path.name: path.read_bytes() for path in files}, run=run)
    return the_alert(api)


def marked_up(api, now=START):
    """An alert, a mute and a rule in which every name that a user can give is `MARKUP`."""

    def measure(level, is_bad):
        names = dict.fromkeys(("benchmark", "unit"), MARKUP)
        both = {**names, "better": "lower", "params": {MARKUP: MARKUP}}
        return [
            {**both, "metric": MARKUP, "value": level * (1.2 if is_bad else 1)},
            {**both, "metric": f"{MARKUP} held", "value": level},
            {**both, "metric": f"{MARKUP} {is_bad}", "value": 1, "role": "diagnostic"},
        ]

    def checks(is_bad):
        named = {"name": MARKUP, "detail": MARKUP, "params": {MARKUP: MARKUP}}
        return [{**named, "status": "fail" if is_bad else "pass"}]

    settings = {"main_branch": MARKUP, "repository_url": f"https://x.test/{MARKUP}"}
    api.call("PATCH", "", json=settings)
    send_nights(
        api,
        measure,
        now=now,
        checks=checks,
        commit=lambda is_bad: f"{MARKUP}{is_bad}",
        environment=lambda is_bad: {MARKUP: f"{MARKUP}{is_bad}"},
        **dict.fromkeys(("suite", "hardware", "branch"), MARKUP),
    )
    alert_id = the_alert(api)
    api.call("PATCH", f"/alerts/{alert_id}", json={"note": MARKUP})
    api.call("POST", "/mutes", json={"reason": MARKUP, "expires": "1d"})
    rule = {"filter": f"metric={MARKUP.replace('&', '%26')}x", "maximum": 1, "unit": MARKUP}
    api.call("POST", "/rules", json=rule)
    api.call("POST", "/retire", json={"suite": MARKUP})
    return alert_id


@contextmanager
def scoped(app, scope):
    """Give requests this scope, as a token would."""

    async def in_project(request: Request, project: str):
        request.state.scope = scope
        return InProject(app.state.ctx, project, request)

    dependency = get_args(Here)[1].dependency
    app.dependency_overrides[dependency] = in_project
    try:
        yield
    finally:
        del app.dependency_overrides[dependency]
