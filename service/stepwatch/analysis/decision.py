"""Whether a change is worth a message now, and if not, why.

Listing a change costs the reader nothing, and a message costs attention. Hundreds of series are
tested every night, so a message needs more than `detect_changes` asks for.
"""

import math
from dataclasses import dataclass
from typing import Literal, Protocol

from stepwatch.analysis.changes import Change
from stepwatch.analysis.evidence import MIN_RUNS
from stepwatch.analysis.leaps import LEAP_RUNS
from stepwatch.analysis.robust import reaches, relative_size

DEFAULT_MIN_CHANGE = 0.01
# The evidence that a message needs is this much for a lone series with a long history.
EVIDENCE_TO_SEND = 5.0
# It grows with the logarithm of the suite's size: each series is one more chance to be wrong.
CROWD_WEIGHT = 0.7
# And by this over the runs known: a young series has not yet shown all that its noise can do.
YOUTH_WEIGHT = 50.0
# Among more series than this, two outliers in a row are no rarity, so a lone leap that is
# ragged waits for a third run.
WIDE_SUITE = 100
# Three odd runs in a row happen somewhere on most nights.
RUNS_BEFORE, RUNS_AFTER = 5, 4
# In company, `MIN_RUNS` are enough for a step of this many times the noise. A fainter one waits:
# a few slow machines in a row move all series too.
PLAIN_CLARITY = 8.0
# A generous bound on the share of quiet series that show a change within five runs of any run.
CHANCE_SHARE = 0.005
# Company is more changed series than chance gives this often.
COMPANY_CHANCE = 1e-3

Objection = Literal["no_direction", "improvement", "diagnostic", "too_small"]
"""Why no number of further runs would make a message of a change."""


class Levels(Protocol):
    """A change, whether just detected or stored."""

    @property
    def before(self) -> float: ...
    @property
    def after(self) -> float: ...
    @property
    def exact(self) -> bool: ...


class Watched(Protocol):
    """A series. It `is_count` unless its whole numbers are only rounded, as times and rates are."""

    @property
    def better(self) -> str: ...
    @property
    def role(self) -> str: ...
    @property
    def min_change(self) -> float | None: ...
    @property
    def is_count(self) -> bool: ...


@dataclass(frozen=True)
class Decision:
    """`runs_needed` is how many more runs a change that is `waiting` must last."""

    reason: Literal["send", "short_history", "waiting", "uncertain"] | Objection
    runs_needed: int = 0

    @property
    def is_worth_a_message(self) -> bool:
        return self.reason == "send"


def decide(
    change: Change, series: Watched, *, companions: int = 0, suite_size: int = 1
) -> Decision:
    """Decide on a message. Ask again after each new run: evidence grows.

    `companions` is how many other series changed with it, of the `suite_size` in its first run.
    """
    if objection := objection_to(change, series):
        return Decision(objection)
    if change.exact and series.is_count:
        return Decision("send")
    has_company = is_corroborated(companions, suite_size)
    if change.is_leap:
        is_sure = has_company or suite_size <= WIDE_SUITE or not change.is_ragged
        missing = (LEAP_RUNS if is_sure else MIN_RUNS) - change.runs_after
        return Decision("waiting", missing) if missing > 0 else Decision("send")
    is_plain = has_company and abs(change.after - change.before) >= PLAIN_CLARITY * change.noise
    before, after = (MIN_RUNS, MIN_RUNS) if is_plain else (RUNS_BEFORE, RUNS_AFTER)
    if change.runs_before < before:
        return Decision("short_history")
    if change.runs_after < after:
        return Decision("waiting", after - change.runs_after)
    youth = YOUTH_WEIGHT / max(change.runs_before, change.runs_after)
    needed = EVIDENCE_TO_SEND + CROWD_WEIGHT * math.log(max(suite_size, 1)) + youth
    return Decision("send" if change.evidence >= needed else "uncertain")


def objection_to(change: Levels, series: Watched) -> Objection | None:
    if series.better == "neither":
        return "no_direction"
    if (change.after > change.before) == (series.better == "higher"):
        return "improvement"
    if series.role != "headline":
        return "diagnostic"
    return None if is_large_enough_to_matter(change, series.min_change) else "too_small"


def is_large_enough_to_matter(change: Levels, min_change: float | None = None) -> bool:
    """Does it reach `min_change`? Without one, that is 1%, or any change of an exact count."""
    if min_change is None:
        min_change = 0.0 if change.exact else DEFAULT_MIN_CHANGE
    return reaches(relative_size(change.before, change.after), min_change)


def is_corroborated(companions: int, suite_size: int) -> bool:
    """Did more other series change with it than chance explains in a suite of this size?"""
    expected = CHANCE_SHARE * max(suite_size - 1, companions)
    if companions <= expected:
        return False
    # Chernoff's bound on the tail of a Poisson count.
    return companions * (1 + math.log(expected / companions)) - expected < math.log(COMPANY_CHANCE)
