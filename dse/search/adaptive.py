"""The default procedure: adapt after every result, and let three kinds of choice take turns."""

import math

import numpy as np

from dse.directives import Rows
from dse.prediction import Floats
from dse.search.geometry import distances
from dse.search.guard import LocalModel, standings
from dse.search.runs import Origin
from dse.search.settings import Goal
from dse.search.strategy import Strategy

_TURNS = (Origin.SURROGATE, Origin.NEIGHBOUR, Origin.SURROGATE, Origin.GUARD)
_SHORTLIST = 512
_LEADERS = 3
_AROUND = 32
_FRESH = 64
_GUARD_POOL = 1024
_PERSONAL_SPACE = 0.2


class Adaptive(Strategy):
    default_first_runs = 6

    def _starting(self) -> bool:
        """With more slots than first designs, the slots that open before any result get first designs too."""
        return super()._starting() or not self.history.runs

    def _choose(self) -> tuple[Rows, Origin] | None:
        standing = standings(self.history.labels, self.objective, self._area_weight())
        leaders = self.history.rows[np.argsort(standing, kind="stable")[:_LEADERS]]
        origin = self._turn()
        if origin is Origin.SURROGATE:
            pool, value = self._rank_shortlist(leaders)
        elif origin is Origin.NEIGHBOUR:
            pool, value = self._rank_neighbours(leaders)
        else:
            pool, value = self._rank_without_prior(leaders, standing)
        return (pool[np.argmax(value + self._log_room(pool))], origin) if len(pool) else None

    def _turn(self) -> Origin:
        origins = [run.origin for run in self.history.runs] + [proposal.origin for proposal in self.history.pending]
        return _TURNS[sum(origin in _TURNS for origin in origins) % len(_TURNS)]

    def _rank_shortlist(self, leaders: Rows) -> tuple[Rows, Floats]:
        loss = self.outlook().gain_loss
        if self.shortlist.wants_band():
            self.shortlist.refill(loss, leaders, self._rng)
        waiting = self.shortlist.designs()
        newcomers = [self._around(leaders), self._around(waiting[:2]), self.domain.sample(_FRESH, self._rng)]
        pool = self._untried(np.concatenate([waiting, *newcomers]))
        if not len(pool):
            return pool, np.zeros(0)
        losses = loss(pool)
        self.shortlist.replace(pool[np.argsort(losses, kind="stable")[:_SHORTLIST]])
        if len(self.outlook().acquisition.front):
            self.expected_gain = math.exp(-losses.min()) * (1 if self.objective.goal is Goal.PARETO else math.log(2))
        return pool, -losses

    def _rank_neighbours(self, leaders: Rows) -> tuple[Rows, Floats]:
        pool = self._untried(self._around(leaders[:1]))
        return pool, -self.outlook().gain_loss(pool) if len(pool) else np.zeros(0)

    def _rank_without_prior(self, leaders: Rows, standing: Floats) -> tuple[Rows, Floats]:
        pool = self._untried(np.concatenate([self._around(leaders), self.domain.sample(_GUARD_POOL, self._rng)]))
        belief = LocalModel(self.history.labelled_places(), standing).believe(self.domain.geometry.place(pool))
        return pool, np.log(belief.shortfall(standing.min()) + 1e-300)

    def _around(self, rows: Rows) -> Rows:
        return np.concatenate([rows[:0], *(self.domain.around(row, _AROUND, self._rng) for row in rows)])

    def _log_room(self, pool: Rows) -> Floats:
        """A run in flight is about to tell most of what a design close to it could."""
        apart = distances(self.domain.geometry.place(pool), self.history.pending_places())
        return np.log1p(-0.99 * np.exp(-apart / _PERSONAL_SPACE)).sum(axis=1)

    def _area_weight(self) -> float:
        """For the whole front, each choice aims at another part of it."""
        goal = self.objective.goal
        return float(self._rng.random()) if goal is Goal.PARETO else float(goal is Goal.AREA)
