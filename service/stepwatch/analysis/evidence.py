"""How much speaks for a step. One number decides both what is listed and what is sent."""

import math
from collections.abc import Sequence

import numpy as np

from stepwatch.analysis.contrast import REACH, Contrast
from stepwatch.analysis.modes import two_modes
from stepwatch.analysis.robust import Floats, relative_size

MIN_RUNS = 3
EVIDENCE_TO_LIST = 8.0
# Estimates of a step of 1%, the least that is sent, fall on both sides of it.
SMALLEST_STEP = 0.008
# Runs on each side, all equal, between which any difference is a step.
CONSTANT_RUNS = 8

# Each known run stands for a bell this wide, in units of the noise. Equal values are only
# rounded, so it is never narrower than a share of the level.
BELL_WIDTH, NARROWEST_BELL = 0.5, 0.001
# A machine's wandering makes steps too, but small ones. So a step under this size has to be surer.
SMALL_SIZE, SIZE_WEIGHT = 0.06, 4.5
# Runs that resemble their neighbours say less. Independent ones show some memory by chance.
CHANCE_MEMORY = 0.15

# Modes that can pass for a step: this far apart, this common, and with a gap this like its own.
_MODE_SEPARATION, _MODE_SHARE, _MODE_LIKENESS = 4.3, 0.12, 0.3
# In widths. The cube of this is still finite.
_FAR = 1e50


def evidence(found: Contrast) -> float:
    """Return the log odds of a step, against more of the scatter that the series had anyway."""
    if not found.score:
        return -math.inf
    size = min(relative_size(found.before, found.after), SMALL_SIZE)
    independence = (1 - max(0.0, found.memory - CHANCE_MEMORY)) ** 2
    return independence * _fit(found) + SIZE_WEIGHT * math.log(size / SMALL_SIZE)


def is_step(found: Contrast) -> bool:
    """Is this worth listing?"""
    if not found.noise and min(found.points_before, found.points_after) >= CONSTANT_RUNS:
        return bool(found.score)
    size = relative_size(found.before, found.after)
    return size >= SMALLEST_STEP and evidence(found) >= EVIDENCE_TO_LIST


def place_chances(forms: Sequence[Contrast], gap: float) -> Floats:
    """Return, for each of the nearest runs, the log chance that it is the last before a step.

    `forms` show the same runs, and have an equal say.
    """
    fits = np.cumsum(np.mean([_votes(form, gap) for form in forms], axis=0))[:-1]
    chances: Floats = fits - np.logaddexp.reduce(fits)
    return chances


def _votes(found: Contrast, gap: float) -> Floats:
    """Return each run's log odds of being at the old level."""
    earlier, later = np.array(found.earlier[-REACH:]), np.array(found.later[:REACH])
    distances = np.concatenate((earlier, later))[:, None] - np.concatenate((earlier, later - gap))
    # A run is no witness for itself.
    np.fill_diagonal(distances, math.inf)
    width = _width(found)
    return _log_densities(distances, width) - _log_densities(distances - gap, width)


def _fit(found: Contrast) -> float:
    """How much better do the shorter side's runs fit the longer side's, once moved by the gap?

    The longer side is taken as it is, with its outliers, modes and ticks. A run that lands where
    it has often been says little, and an outlier that lies elsewhere takes nothing away.
    """
    known, tried = np.array(found.earlier), np.array(found.later[:REACH])
    gap, width = found.gap, _width(found)
    if len(tried) > len(known):
        known, tried, gap = tried, known, -gap
    distances = tried[:, None] - known
    gains = _log_densities(distances - gap, width) - _log_densities(distances, width)
    # The known runs are only a sample too.
    return float(gains.sum()) * len(known) / (len(known) + len(tried))


def _width(found: Contrast) -> float:
    level = max(abs(found.before), abs(found.after))
    return max(BELL_WIDTH * found.noise, NARROWEST_BELL * level, 1 / _FAR)


def _log_densities(distances: Floats, width: float) -> Floats:
    """Add up each row's bells: Student's t with two degrees of freedom, for benchmarks' tails."""
    spread = 2 + np.square(np.minimum(np.abs(distances) / width, _FAR))
    densities: Floats = np.log((1 / (spread * np.sqrt(spread))).sum(axis=1))
    return densities


def is_other_mode(found: Contrast, past: Sequence[float]) -> bool:
    """Is a brief step only the gap between the two modes that `past`, the level before, had?"""
    if found.points_before >= REACH or min(found.points_before, found.points_after) >= REACH / 2:
        return False
    modes = two_modes(np.array(past), _MODE_SEPARATION)
    if modes is None or min(modes.share, 1 - modes.share) <= _MODE_SHARE:
        return False
    return abs(abs(found.gap) / modes.gap - 1) < _MODE_LIKENESS
