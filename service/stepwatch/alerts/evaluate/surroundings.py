"""What a series' runs say beside its own values: their hosts, and the noise that they share."""

from collections.abc import Sequence

import numpy as np

from stepwatch.analysis.robust import Floats
from stepwatch.analysis.run_factors import MIN_PEERS, gaps_from_level
from stepwatch.db import points, runs, series
from stepwatch.db.points import Position, Window
from stepwatch.db.store import Tx
from stepwatch.records import HOST, Run, Series

# Points read on each side of the pending ones; it is why a new run's cost is bounded.
CONTEXT_POINTS = 200
# The series of a run that stand for all of them.
MOST_PEERS = 24
# Runs whose peers stay in memory. Series come by id, and so mostly suite by suite.
_MOST_RUNS_KEPT = 32

Stretch = tuple[Position, Position]


class _Peers:
    """How much worse than its level each of some series was in each run."""

    def __init__(self, members: Sequence[tuple[Series, Window]]) -> None:
        self._ids = [of.id for of, _ in members]
        self._run_ids = np.unique([row[1] for _, window in members for row in window.rows])
        self._gaps = np.full((len(members), len(self._run_ids)), np.nan)
        for gaps, (of, window) in zip(self._gaps, members, strict=True):
            _, run_ids, values = zip(*window.rows, strict=True)
            gaps[self._run_ids.searchsorted(run_ids)] = _sign(of) * gaps_from_level(values)

    def beside(self, of: Series, run_ids: Sequence[int]) -> Floats:
        """Return the others' gaps in a series' runs, and in its direction."""
        places = np.minimum(self._run_ids.searchsorted(run_ids), len(self._run_ids) - 1)
        gaps = self._gaps[np.not_equal(self._ids, of.id)][:, places]
        return np.where(self._run_ids[places] == run_ids, _sign(of) * gaps, np.nan)


def _sign(of: Series) -> int:
    return 1 if of.better == "lower" else -1


class Surroundings:
    """Reads for the scans of one evaluation, and only once what several of them need."""

    def __init__(self) -> None:
        self._runs: dict[int, Run] = {}
        self._hosts: dict[int, str | None] = {}
        self._peers: dict[tuple[int, Stretch], _Peers | None] = {}
        self._read_as_peer: dict[tuple[int, Stretch], Window] = {}

    def window(self, tx: Tx, series_id: int, stretch: Stretch) -> Window:
        """Return a series' points in and around a stretch, in the order of history."""
        if known := self._read_as_peer.pop((series_id, stretch), None):
            return known
        window = points.window(tx, series_id, *stretch, CONTEXT_POINTS, CONTEXT_POINTS)
        rows = window.rows
        if len({row[0] for row in rows}) < len(rows):
            self._runs |= runs.by_ids(tx, (row[1] for row in rows if row[1] not in self._runs))
            rows.sort(key=lambda row: self._runs[row[1]].order)
        return window

    def hosts(self, tx: Tx, run_ids: Sequence[int]) -> list[str | None]:
        if unknown := [each for each in run_ids if each not in self._hosts]:
            self._hosts |= runs.environment_values(tx, unknown, HOST)
        return [self._hosts.get(each) for each in run_ids]

    def peers(self, tx: Tx, of: Series, window: Window, stretch: Stretch) -> Floats | None:
        """Return what `detect_changes` takes as `peers`: other series of its newest run."""
        if not _can_share(of, window):
            return None
        key = (window.rows[-1][1], stretch)
        if key not in self._peers:
            if len(self._peers) >= _MOST_RUNS_KEPT:
                self._peers, self._read_as_peer = {}, {}
            self._peers[key] = self._read_peers(tx, key[0], stretch, {of.id: window})
        peers = self._peers[key]
        return peers.beside(of, [row[1] for row in window.rows]) if peers else None

    def _read_peers(
        self, tx: Tx, run_id: int, stretch: Stretch, known: dict[int, Window]
    ) -> _Peers | None:
        ids = sorted(series_id for _, series_id in points.series_in(tx, [run_id]))
        if len(ids) <= MIN_PEERS:
            return None
        # Many series have no direction, so more are looked at than are needed.
        some = series.by_ids(tx, _spread(ids, MOST_PEERS**2))
        directed = [each for each in sorted(some) if some[each].better != "neither"]
        members = []
        for each in _spread(directed, MOST_PEERS):
            window = known.get(each) or self.window(tx, each, stretch)
            if each not in known:
                self._read_as_peer[each, stretch] = window
            if _can_share(some[each], window):
                members.append((some[each], window))
        return _Peers(members) if len(members) >= MIN_PEERS else None


def _spread(ids: Sequence[int], count: int) -> Sequence[int]:
    """Return up to `count` ids from all over the list, so that no one benchmark speaks for all."""
    return ids if len(ids) <= count else [ids[at * len(ids) // count] for at in range(count)]


def _can_share(of: Series, window: Window) -> bool:
    """Tell whether a series can be worse by a factor. One that mostly repeats itself cannot."""
    values = [row[2] for row in window.rows]
    return of.better != "neither" and 2 * len(set(values)) > len(values) > 0 and min(values) > 0
