"""A nightly job, and a receiver of its alerts."""

import pytest

from tests.support.nights import noisy
from tests.support.receivers import Webhook


class Job:
    """Posts one run a night, `n0`, `n1`, ..., and moves the clock with them."""

    def __init__(self, api, clock):
        self.api = api
        self.clock = clock
        self.night = 0

    def run(self, nights=1, *, evaluate=True, hardware=("h100",), noise=0.01, run=None, **levels):
        """A level is a number, or a mapping from hardware. `checks` is a name-to-status mapping."""
        checks = [{"name": name, "status": each} for name, each in levels.pop("checks", {}).items()]
        for _ in range(nights):
            self.clock.advance(days=1)
            for place in hardware:
                key = f"n{self.night}" + ("" if place == "h100" else f"-{place}")
                values = {
                    metric: noisy(
                        level[place] if isinstance(level, dict) else level, metric + key, noise
                    )
                    for metric, level in levels.items()
                }
                facts = {"key": key, "hardware": place, "commit": f"c{self.night}", **(run or {})}
                self.api.results(values, checks=checks, **facts)
            self.night += 1
            if evaluate:
                self.evaluate()

    def steady(self, nights=20, **arguments):
        self.run(nights, evaluate=False, **arguments)
        self.evaluate()

    def evaluate(self):
        return self.api.call("POST", "/evaluate")

    def alerts(self, **query):
        """Return alerts in full, oldest first."""
        listed = reversed(self.api.items("/alerts", **query))
        return [self.api.get(f"/alerts/{alert['id']}") for alert in listed]

    def states(self):
        return [alert["state"] for alert in self.alerts()]


@pytest.fixture
def hook():
    with Webhook() as receiver:
        yield receiver


@pytest.fixture
def job(api, ctx, clock, hook):
    ctx.settings.notify = [hook.url]
    return Job(api, clock)
