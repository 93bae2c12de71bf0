"""The default procedure: adapt after every result, and let three kinds of choice take turns."""

import math
from dataclasses import dataclass

import numpy as np

from dse.directives import Rows
from dse.prediction import Floats, Prediction
from dse.search.geometry import distances
from dse.search.guard import Guard
from dse.search.outlook import Outlook, is_trustworthy
from dse.search.runs import Origin
from dse.search.settings import Goal
from dse.search.strategy import Strategy

_TURNS = (Origin.SURROGATE, Origin.NEIGHBOUR, Origin.SURROGATE, Origin.GUARD)
_TURNS_IN_DOUBT = (Origin.SURROGATE, Origin.GUARD, Origin.NEIGHBOUR, Origin.GUARD)
_SHORTLIST = 512
_LEADERS = 3
_AROUND = 32
_FRESH = 64
_GUARD_POOL = 1024
_PERSONAL_SPACE = 0.2
_SAY = {Origin.SURROGATE: 0.2, Origin.NEIGHBOUR: 0.3, Origin.GUARD: 1.0}
_VALID_SAY = 0.3


@dataclass(frozen=True, slots=True)
class Jury:
    """The loss of a design when the guard has a say, from 0 to 1, beside the surrogate. It pickles, for a band."""

    outlook: Outlook
    guard: Guard
    say: float

    def __call__(self, rows: Rows) -> Floats:
        return -self.outlook.acquisition.log_gain(self._predict(rows))

    def _predict(self, rows: Rows) -> Prediction:
        local = self.guard.predict(rows)
        if self.say == 1:
            return local
        learned = self.outlook.predictor.predict(rows)
        return Prediction(
            log2_latency=learned.log2_latency + self.say * (local.log2_latency - learned.log2_latency),
            log2_latency_std=learned.log2_latency_std + self.say * (local.log2_latency_std - learned.log2_latency_std),
            utilization=learned.utilization,
            log2_utilization_std=learned.log2_utilization_std,
            p_valid=learned.p_valid * local.p_valid**_VALID_SAY,
        )


class Adaptive(Strategy):
    default_first_runs = 6

    def _starting(self) -> bool:
        """With more slots than first designs, the slots that open before any result get first designs too."""
        return super()._starting() or not self.history.runs

    def _choose(self) -> tuple[Rows, Origin] | None:
        trusted = is_trustworthy(self.history.runs, self.objective)
        origin = self._turn(_TURNS if trusted else _TURNS_IN_DOUBT)
        guard = Guard.fit(self.domain.geometry, self.history.rows, self.history.labels, self.objective)
        jury = Jury(self.outlook(), guard, _SAY[origin] if trusted or origin is Origin.SURROGATE else 1)
        pool = self._untried(self._pool(origin, jury))
        if not len(pool):
            return None
        losses = jury(pool)
        if origin is Origin.SURROGATE:
            self.shortlist.replace(pool[np.argsort(losses, kind="stable")[:_SHORTLIST]])
            self._expect(losses.min())
        return pool[np.argmin(losses + self._crowding(pool))], origin

    def _turn(self, turns: tuple[Origin, ...]) -> Origin:
        origins = [run.origin for run in self.history.runs] + [proposal.origin for proposal in self.history.pending]
        return turns[sum(origin in turns for origin in origins) % len(turns)]

    def _pool(self, origin: Origin, jury: Jury) -> Rows:
        """The designs that this kind of choice is made among."""
        leaders = self._leaders()
        if origin is Origin.NEIGHBOUR:
            return self._around(leaders[:1])
        if origin is Origin.GUARD:
            return np.concatenate([self._around(leaders), self.domain.sample(_GUARD_POOL, self._rng)])
        if self.shortlist.wants_band():
            self.shortlist.refill(jury, leaders, self._rng)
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
        return np.concatenate([self.domain.around(row, _AROUND, self._rng) for row in rows])

    def _crowding(self, pool: Rows) -> Floats:
        """A run in flight is about to tell most of what a design close to it could."""
        apart = distances(self.domain.geometry.place(pool), self.history.pending_places())
        return -np.log1p(-0.99 * np.exp(-apart / _PERSONAL_SPACE)).sum(axis=1)

    def _expect(self, least_loss: float) -> None:
        """A gain in log2 is turned into a fraction. One in hypervolume is a fraction already."""
        if len(self.outlook().acquisition.front):
            self.expected_gain = math.exp(-least_loss) * (1 if self.objective.goal is Goal.PARETO else math.log(2))
