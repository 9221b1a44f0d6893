"""What differs between two evaluations."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stepwatch.sdk import Finding, Report, counted
from stepwatch_plugins.validation.findings import MAX_NAMED, finding, short_name, some_names
from stepwatch_plugins.validation.lm_eval.scores import Score, score_text, scores_of, task_facts

_CLEAR_STANDARD_ERRORS = 2


@dataclass(frozen=True)
class _Pair:
    was: Score
    now: Score

    @property
    def loss(self) -> float:
        change = self.now.value - self.was.value
        return change if self.now.better == "lower" else -change

    @property
    def standard_errors(self) -> float | None:
        """The change over the standard error of a difference of two independent scores."""
        if self.was.stderr is None or self.now.stderr is None:
            return None
        error = math.hypot(self.was.stderr, self.now.stderr)
        return abs(self.loss) / error if error else None

    @property
    def rank(self) -> tuple[bool, float]:
        """Clear changes first, by standard errors; the others by their relative size."""
        size = self.standard_errors or 0
        if size >= _CLEAR_STANDARD_ERRORS:
            return True, size
        return False, abs(self.loss) / max(abs(self.was.value), abs(self.now.value))


def explain(before: Report, after: Report) -> list[Finding]:
    earlier, later = scores_of(before), scores_of(after)
    old_models, new_models = ({score.model for score in scores} for scores in (earlier, later))
    # A checkpoint's path is often the model's name, so two lone models are compared regardless.
    is_renamed = len(old_models) == len(new_models) == 1 and old_models != new_models
    pairs = _pairs(earlier, later, is_renamed)
    findings = [*_losses(pairs), *_changed_tasks(pairs, before, after)]
    if is_renamed:
        was, now = short_name(earlier[0].model, 90), short_name(later[0].model, 90)
        findings.append(finding(f"The model changed from {was} to {now}.", 0.6))
    tasks = {score.task for score in later}
    if gone := list(dict.fromkeys(score.task for score in earlier if score.task not in tasks)):
        findings.append(finding(f"No longer scored: {some_names(gone)}.", 0.3))
    return findings


def _pairs(earlier: Sequence[Score], later: Sequence[Score], is_renamed: bool) -> list[_Pair]:
    """Pair each score with its own series, or else with its task's under other shots or limit."""

    def key(score: Score) -> tuple[str, ...]:
        return "" if is_renamed else score.model, score.task, score.metric, score.filter

    candidates: dict[tuple[str, ...], list[Score]] = {}
    for score in earlier:
        candidates.setdefault(key(score), []).append(score)
    return [
        _Pair(min(found, key=lambda was: (was.shots, was.limit) != (now.shots, now.limit)), now)
        for now in later
        if (found := candidates.get(key(now)))
    ]


def _losses(pairs: Sequence[_Pair]) -> Iterator[Finding]:
    # A group has no shots of its own, but its score moves with those of its tasks.
    reshot = any(pair.was.shots != pair.now.shots for pair in pairs)
    alike = [
        pair
        for pair in pairs
        if (pair.was.shots, pair.was.limit) == (pair.now.shots, pair.now.limit)
        and (pair.now.shots or not reshot)
    ]
    worse = sorted((pair for pair in alike if pair.loss > 0), key=lambda pair: pair.rank)[::-1]
    for pair in worse[:MAX_NAMED]:
        was, now, size = pair.was, pair.now, pair.standard_errors
        text = (
            f"{short_name(now.measure, 50)} on {short_name(now.task)} "
            f"{'rose' if now.better == 'lower' else 'fell'} from {score_text(was.value)} to "
            f"{score_text(now.value)}"
        )
        if size is None:
            yield finding(f"{text}.", 0.5, now.task)
        elif size >= _CLEAR_STANDARD_ERRORS:
            yield finding(f"{text}, by {size:,.1f} standard errors.", 0.7, now.task)
        else:
            yield finding(f"{text}, still within two standard errors.", 0.3, now.task)
    if len(worse) > MAX_NAMED:
        better = sum(pair.loss < 0 for pair in alike)
        text = f"Of {counted(len(alike), 'score')}, {len(worse):,} got worse and {better:,} better."
        yield finding(text, 0.4)


def _changed_tasks(pairs: Sequence[_Pair], before: Report, after: Report) -> Iterator[Finding]:
    old_facts, new_facts = task_facts(before), task_facts(after)
    changes: dict[str, dict[str, None]] = {}
    for pair in pairs:
        was, now = (
            old_facts[pair.was.model][pair.was.task],
            new_facts[pair.now.model][pair.now.task],
        )
        hashes, versions = ((was[key], now[key]) for key in ("prompts_hash", "version"))
        if pair.was.shots != pair.now.shots:
            change = f"The shots changed from {pair.was.shots or '?'} to {pair.now.shots or '?'}"
        elif pair.was.limit != pair.now.limit:
            change = f"--limit went from {pair.was.limit or 'none'} to {pair.now.limit or 'none'}"
        elif all(versions) and versions[0] != versions[1]:
            change = f"The task version changed from {versions[0]} to {versions[1]}"
        elif all(hashes) and hashes[0] != hashes[1]:
            change = "The hash of the questions, prompts and targets changed"
        else:
            continue
        changes.setdefault(change, {})[pair.now.task] = None
    for change, tasks in list(changes.items())[:MAX_NAMED]:
        yield finding(f"{change} for {some_names(list(tasks), 2)}.", 0.9, next(iter(tasks)))
