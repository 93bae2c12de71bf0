"""The default procedure: adapt after every result, and let three kinds of choice take turns."""

import math
from collections import deque
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dse.directives import Rows
from dse.prediction import Floats
from dse.search.geometry import repulsion
from dse.search.guard import Guard
from dse.search.outlook import Outlook, is_trustworthy
from dse.search.runs import Origin
from dse.search.settings import Goal
from dse.search.strategy import Strategy

_TURNS = (Origin.SURROGATE, Origin.NEIGHBOUR, Origin.SURROGATE, Origin.GUARD)
_TURNS_IN_DOUBT = (Origin.SURROGATE, Origin.GUARD, Origin.NEIGHBOUR, Origin.GUARD)

_SHORTLIST = 512
_LEADERS = 3
_AROUND_EACH = 32
_FRESH = 512

_SECOND_OPINION = 0.45
"""The power of the other predictor's chance of validity. Each overrates the designs that it likes best."""
_PATIENCE = 3
"""The looks at the shortlist in a row that must promise little before the search expects little."""


@dataclass(frozen=True, slots=True)
class Judge:
    """The loss of a design: less the more is expected of it, by the surrogate or the guard. It pickles, for a band."""

    outlook: Outlook
    guard: Guard
    by_guard: bool

    def __call__(self, rows: Rows) -> Floats:
        learned, local = self.outlook.predictor.predict(rows), self.guard.predict(rows)
        leading, other = (local, learned) if self.by_guard else (learned, local)
        agreed = replace(leading, p_valid=leading.p_valid * other.p_valid**_SECOND_OPINION)
        return -self.outlook.acquisition.log_gain(agreed)


class Adaptive(Strategy):
    default_first_runs = 6

    def expected_gain(self) -> float:
        return max(self._recent_gains)

    @cached_property
    def _recent_gains(self) -> deque[float]:
        return deque([math.inf], _PATIENCE)

    def _starting(self) -> bool:
        """With more slots than first designs, the slots that open before any result get first designs too."""
        return super()._starting() or not self.history.runs

    def _choose(self) -> tuple[Rows, Origin] | None:
        history = self.history
        trusted = is_trustworthy(history.runs, self.objective)
        origin = self._turn(_TURNS if trusted else _TURNS_IN_DOUBT)
        by_guard = origin is Origin.GUARD or (origin is Origin.NEIGHBOUR and not trusted)
        guard = Guard.fit(self.domain.geometry, history.rows, history.labels, self.objective)
        judge = Judge(self.outlook(), guard, by_guard)
        pool = self._untried(self._pool(origin, judge))
        if not len(pool):
            return None
        losses = judge(pool)
        if origin is Origin.SURROGATE:
            self.shortlist.replace(pool[np.argsort(losses, kind="stable")[:_SHORTLIST]])
        if origin is (Origin.SURROGATE if trusted else Origin.GUARD):
            self._note_gain(math.exp(-losses.min()))
        return pool[np.argmin(losses + self._crowding(pool))], origin

    def _turn(self, turns: tuple[Origin, ...]) -> Origin:
        origins = [run.origin for run in self.history.runs] + [proposal.origin for proposal in self.history.pending]
        return turns[sum(origin in turns for origin in origins) % len(turns)]

    def _pool(self, origin: Origin, judge: Judge) -> Rows:
        """The designs that this kind of choice is made among."""
        leaders = self._leaders()
        if origin is Origin.NEIGHBOUR:
            return self._around(leaders[:1])
        if origin is Origin.GUARD:
            return np.concatenate([self._around(leaders), self.domain.sample(_FRESH, self._rng)])
        if self.shortlist.wants_band():
            self.shortlist.refill(judge, leaders, self._rng)
        waiting = self.shortlist.designs()
        nearby = self._around(np.concatenate([leaders, waiting[:2]]))
        return np.concatenate([waiting, nearby, self.domain.sample(_FRESH, self._rng)])

    def _leaders(self) -> Rows:
        """The best designs so far. For the whole front, each choice starts from other designs on it."""
        labels = self.history.labels
        front = self.objective.front(labels) if self.objective.goal is Goal.PARETO else []
        order = self._rng.permutation(front) if front else self.objective.ranking(labels)
        return self.history.rows[order[:_LEADERS]]

    def _around(self, rows: Rows) -> Rows:
        return np.concatenate([self.domain.around(row, _AROUND_EACH, self._rng) for row in rows])

    def _crowding(self, pool: Rows) -> Floats:
        """The added loss of lying close to a run in flight, which will tell much the same, or to a useless design."""
        places = self.domain.geometry.place(pool)
        useless = np.delete(self.history.labelled_places(), self.objective.contenders(self.history.labels), axis=0)
        in_flight = repulsion(places, self.history.pending_places(), strength=0.99, reach=0.2)
        return in_flight + repulsion(places, useless, strength=0.9, reach=0.3)

    def _note_gain(self, gain: float) -> None:
        """A gain in log2 is turned into a fraction. One in hypervolume is a fraction already."""
        if len(self.outlook().acquisition.front):
            self._recent_gains.append(gain if self.objective.goal is Goal.PARETO else 2**gain - 1)
