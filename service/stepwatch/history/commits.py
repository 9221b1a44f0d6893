"""The commits between a good run and a bad one: which are suspect, and which to run next."""

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile

from stepwatch.db import commits, runs
from stepwatch.db.store import Tx
from stepwatch.notation.wording import short_commit
from stepwatch.records import Commit, Run, is_commit_hash
from stepwatch.sdk import counted, list_some, shorten
from stepwatch.sdk.grid_headers import snake_case

MOST_IN_A_RANGE = 500
_PATHS_SHOWN = 20
_MOST_QUOTED = 3
_PATH = re.compile(r"[\w./@+-]+")
_FILE = re.compile(r".+\.[A-Za-z]\w*")
_INSTALLED = {"site-packages", "dist-packages"}


@dataclass
class RangeCommit:
    """A commit of a range, with the files that it `touches` among those that evidence names."""

    id: str
    subject: str
    time: datetime | None
    touches: list[str]
    paths: list[str]
    path_count: int | None


@dataclass
class CommitRange:
    """The commits after a good one, up to and with a bad one; the suspect ones first."""

    items: list[RangeCommit]
    is_complete: bool
    summary: str
    next_commit: str | None


class Suspects:
    """The files that evidence points to: by their path, or as a module of the file's name."""

    def __init__(self, texts: Iterable[str], places: Iterable[str]) -> None:
        words = (word.rstrip(".") for text in texts for word in _PATH.findall(text))
        self._files: dict[str, list[tuple[int, list[str]]]] = {}
        for rank, path in enumerate(dict.fromkeys(filter(_FILE.fullmatch, words))):
            parts = [part for part in path.split("/") if part not in ("", ".", "..")]
            self._files.setdefault(parts[-1], []).append((rank, parts))
        self._module_rank = sum(map(len, self._files.values()))
        modules = (place for place in places if re.fullmatch(r"[\w.]+", place))
        self._modules = {
            f"{snake_case(re.sub(r'_[0-9]+$', '', each.rpartition('.')[2]))}.py" for each in modules
        }

    def rank(self, path: str) -> int | None:
        """Return how early a path of the repository is named; None if it is not."""
        parts = path.split("/")
        ranks = (rank for rank, named in self._files.get(parts[-1], ()) if _is_same(named, parts))
        return min(ranks, default=self._module_rank if parts[-1] in self._modules else None)


def _is_same(named: Sequence[str], path: Sequence[str]) -> bool:
    """A job's paths begin wherever its code was put, so only their ends can agree."""
    if _INSTALLED & set(named):
        return len(path) > 1 and named[-2:] == path[-2:]
    return min(len(named), len(path)) == 1 or named[-2:] == path[-2:]


def commits_between(
    tx: Tx, project_id: int, place: tuple[str, str], good: str, bad: str, suspects: Suspects
) -> CommitRange | None:
    """Return the range for a suite and hardware, or None if no client told of its commits."""
    good = good.lower() if is_commit_hash(good.lower()) else good
    tip = commits.find(tx, project_id, bad)
    if tip is None or tip.id.startswith(good):
        return None
    # No hash begins with a space, so a name such as `1` stops nothing.
    stop = good if is_commit_hash(good) else " "
    line = commits.line_from(tx, project_id, tip, stop, MOST_IN_A_RANGE)
    is_complete = (line[-1].parent or "").startswith(stop)
    if not is_complete:
        line = _since(line, runs.at_commit(tx, project_id, good)[:1])
    ranks = [
        {path: rank for path in each.paths if (rank := suspects.rank(path)) is not None}
        for each in line
    ]
    ranked = sorted(
        zip(line, ranks, strict=True),
        key=lambda pair: (not pair[1], min(pair[1].values(), default=0)),
    )
    items = [_item(commit, sorted(named, key=named.__getitem__)) for commit, named in ranked]
    tried = commits.tried(tx, project_id, *place, [each.id for each in line])
    following = _next(line, {each.id for each in items if each.touches}, tried, is_complete)
    return CommitRange(items, is_complete, _summary(items, is_complete), following)


def _since(line: Sequence[Commit], good: Sequence[Run]) -> list[Commit]:
    """Cut a line that never meets the good commit, as after a forced push, at that one's time."""
    newer = takewhile(lambda each: bool(good and each.time and each.time > good[0].at), line[1:])
    return [line[0], *newer]


def _item(commit: Commit, touches: list[str]) -> RangeCommit:
    paths = list(dict.fromkeys([*touches, *commit.paths]))[:_PATHS_SHOWN]
    return RangeCommit(
        commit.id, commit.subject, commit.time, touches[:_PATHS_SHOWN], paths, commit.path_count
    )


def _next(
    line: Sequence[Commit], suspect: Container[str], tried: Container[str], is_complete: bool
) -> str | None:
    """Halve the suspects, or else all. The newest is known to be bad, so its parent tests it."""
    ids = [each.id for each in line]
    if not is_complete:
        # Only a run of the oldest known parent tells whether the unknown ones matter.
        ids += filter(None, [line[-1].parent])
    pool = [index for index, each in enumerate(ids) if each in suspect]
    aim = pool[len(pool) // 2] if pool else len(ids) // 2 if is_complete else len(ids)
    untried = [index for index in range(1, len(ids)) if ids[index] not in tried]
    return ids[min(untried, key=lambda index: abs(index - aim))] if untried else None


def _summary(items: Sequence[RangeCommit], is_complete: bool) -> str:
    suspect = [each for each in items if each.touches]
    names = list(dict.fromkeys(path for each in suspect for path in each.touches))
    named = names[:2] if suspect[1:] else names[:1]
    files = " or ".join(shorten(name, 60, keep_end=True) for name in named)
    files += " or another named file" if suspect[1:] and names[2:] else ""
    shown = suspect or items
    quoted = [f'"{shorten(e.subject, 72)}" ({short_commit(e.id)})' for e in shown[:_MOST_QUOTED]]
    listed = list_some(quoted, _MOST_QUOTED, len(shown))
    noun = "commit" if is_complete else "known commit"
    if len(items) == 1:
        return f"The only {noun} in between{f' touches {files}' if suspect else ''}: {listed}."
    if not suspect:
        return f"The {counted(len(items), noun)} in between: {listed}."
    touch = f"{len(suspect):,} touch" if suspect[1:] else "one touches"
    return f"Of the {counted(len(items), noun)} in between, {touch} {files}: {listed}."


def next_words(commit: str | None) -> str:
    return f"Run {short_commit(commit)} next." if commit else ""
