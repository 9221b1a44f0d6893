"""Whether a contrast is a step. docs/detection.md says how the weights were chosen."""

import math
from collections.abc import Sequence

import numpy as np

from stepwatch.analysis.contrast import REACH, Contrast, levels
from stepwatch.analysis.modes import two_modes
from stepwatch.analysis.odds import log_odds
from stepwatch.analysis.robust import relative_size

MIN_RUNS = 3
MAX_STREAK_CHANCE = 1e-5
MIN_WEIGHT = 21.5
_PLAIN_WEIGHT = 18.0
# As fractions of the level: a step this large, in noise this steady, needs less evidence.
LARGE, STEADY = 0.035, 0.015
# Runs on each side, all equal, between which any difference is a step.
_CONSTANT_RUNS = 8
# From this many runs on, a stretch is a level whatever some of them do.
_ESTABLISHED_RUNS = 12
_FIRST_RUNS = 4


def is_step(found: Contrast, *, is_first: bool) -> bool:
    """Does a contrast pass every test? `is_first` tells that no step comes before it."""
    size = relative_size(found.before, found.after)
    shorter = min(found.points_before, found.points_after)
    if not found.score or found.streak_chance > MAX_STREAK_CHANCE:
        return False
    if not found.noise and shorter >= _CONSTANT_RUNS:
        return True
    # A step that brings a new scatter with it is never clear, however large and lasting.
    if shorter >= 15 and size >= 0.05 and found.score >= 4.2 and found.streak_chance <= 1e-9:
        return True
    # Estimates of a step of 1%, the least that is sent, fall on both sides of it.
    if size < (0.008 if found.clarity > 3.3 else 0.009):
        return False
    return _holds(found) and _weight(found, size, is_first) >= MIN_WEIGHT


def is_plain(found: Contrast) -> bool:
    """Is this a large step in a steady series? One that is also young needs less evidence."""
    size, noise, level = relative_size(found.before, found.after), found.noise, abs(found.before)
    return (
        ((size >= 0.06 and noise <= 0.032 * level) or (size >= LARGE and noise <= STEADY * level))
        and found.order >= 0.96
        and found.streak_chance <= 1e-3
        and _weight(found, size, is_first=True) >= _PLAIN_WEIGHT
    )


def is_other_mode(found: Contrast, past: Sequence[float]) -> bool:
    """Is a brief step only the gap between the two modes that `past`, the level before, had?"""
    if found.points_before >= REACH or min(found.points_before, found.points_after) >= 20:
        return False
    modes = two_modes(np.array(past), separation=4.3)
    if modes is None or min(modes.share, 1 - modes.share) <= 0.12:
        return False
    return abs(abs(found.after - found.before) / modes.gap - 1) < 0.3


def _holds(found: Contrast) -> bool:
    """Tell a short level from outliers, or a second mode, that happen to come close together."""
    gap = found.after - found.before
    if found.points_after <= len(found.earlier):
        shares = [(value - found.before) / gap for value in found.later[:REACH]]
    else:
        shares = [(found.after - value) / gap for value in reversed(found.earlier)]
    if sum(share > 0.5 for share in shares) < MIN_RUNS:
        return False
    # Where the noise could explain it, a run back at the other level says nothing.
    is_telling = len(shares) < _ESTABLISHED_RUNS and found.clarity > 4
    return not is_telling or min(shares[:_FIRST_RUNS]) >= 0.25


def _weight(found: Contrast, size: float, is_first: bool) -> float:
    """Add up the evidence. A machine's wandering makes steps too, but faint, small and short."""
    index = len(found.earlier)
    before, after, errors = levels(found.earlier, found.later[:REACH])
    tamed = [error + (before if at < index else after) for at, error in enumerate(errors)]
    weight = (
        min(log_odds(tamed, index), 25.0)
        + 9.5 * math.log(min(found.clarity, 12.0))
        + 3 * math.log(found.points_after)
        + 2 * math.log(min(size / 0.08, 1.0))
    )
    if not is_first:
        # Its place and the level before it rest on another estimate.
        return weight - 4
    # A job's first runs have shown little of its noise.
    return weight - 30 if index < 5 and found.clarity < 20 else weight
