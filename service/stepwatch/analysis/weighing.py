"""The steps of a series and of its calmer forms, each with what speaks for and against it."""

from collections.abc import Sequence, Set
from typing import NamedTuple

from stepwatch.analysis.contrast import Contrast
from stepwatch.analysis.evidence import evidence, place_chances
from stepwatch.analysis.robust import Floats
from stepwatch.analysis.run_factors import calmer_forms
from stepwatch.analysis.steps import contrast_at, find_steps

# Estimates of one change, from different nights or forms, lie within this many runs of each other.
SAME_CHANGE_RUNS = 5
# Of a step in a calmer form, each noisier one must show this share, or it is the peers that moved.
SHOWN_SHARE = 0.5
# And one of them this much of its own noise, since chance gives half of a small step easily.
SHOWN_DEVIATIONS = 0.6
# A run shows a step's new level if it has gone this share of the way there.
ARRIVED_SHARE = 1 / 3
# A message blames a commit, so doubt about the first changed run counts against it.
DOUBT_WEIGHT = 20.0
# From this many times the noise on, only an odd run beside a step leaves doubt, which no run ends.
PLACED_CLARITY = 3.5
# A faint step that has lasted this long is worth knowing of, wherever it began.
PATIENCE_RUNS = 50


class Weighed(NamedTuple):
    """`stragglers` is how many of the runs after a step have stayed near the old level."""

    evidence: float
    doubt: float = 0.0
    stragglers: int = 0

    @property
    def balance(self) -> float:
        return self.evidence - self.doubt


def weighed_steps(array: Floats, peers: Floats | None) -> dict[int, Weighed]:
    """Return the steps in order, by index, each as the form that shows it best has it."""
    calmer = [] if peers is None else calmer_forms(array, peers)
    forms = [form.tolist() for form in (array, *calmer)]
    plain = find_steps(array)
    steps = {
        at: _weigh(found, _sides(forms, at, plain.keys() - {at})) for at, found in plain.items()
    }
    for number, form in enumerate(calmer, 1):
        for index, found in find_steps(form).items():
            near = [at for at in steps if abs(at - index) <= SAME_CHANGE_RUNS]
            sides = _sides(forms, index, steps.keys() - near)
            if len(near) > 1 or not _is_shown(found, sides[:number]):
                continue
            weighed = _weigh(found, sides)
            if all(weighed.balance > steps[at].balance for at in near):
                for at in near:
                    del steps[at]
                steps[index] = weighed
    return dict(sorted(steps.items()))


def _sides(forms: Sequence[list[float]], index: int, others: Set[int]) -> list[Contrast]:
    """Compare the two sides of `index` in each form, up to the nearest of the other steps."""
    start = max((at for at in others if at < index), default=0)
    stop = min((at for at in others if at > index), default=len(forms[0]))
    return [contrast_at(form, start, index, stop) for form in forms]


def _is_shown(found: Contrast, noisier: Sequence[Contrast]) -> bool:
    is_own = all(each.gap / found.gap >= SHOWN_SHARE for each in noisier)
    return is_own and any(each.clarity >= SHOWN_DEVIATIONS for each in noisier)


def _weigh(found: Contrast, sides: Sequence[Contrast]) -> Weighed:
    """`sides` are the two sides of the step in each form, the plain values first."""
    plain, doubt = sides[0], 0.0
    if plain.clarity < PLACED_CLARITY and len(plain.later) < PATIENCE_RUNS:
        doubt = -DOUBT_WEIGHT * float(place_chances(sides, found.gap)[plain.points_before - 1])
    mark = found.before + found.gap * ARRIVED_SHARE
    stragglers = sum((each > mark) != (found.gap > 0) for each in found.later)
    return Weighed(evidence(found), doubt, stragglers)
