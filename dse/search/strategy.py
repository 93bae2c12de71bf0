"""The ask-and-tell search: it proposes one design at a time, and takes results in any order."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from dse.design import Design, Label, Point
from dse.directives import Rows
from dse.hpee import BandRunner
from dse.prediction import Predictor
from dse.search.domain import Domain
from dse.search.first import most_informative
from dse.search.history import History, Proposal
from dse.search.objective import Objective
from dse.search.outlook import Outlook
from dse.search.runs import Forecast, Origin, Run
from dse.search.settings import FirstDesigns, SearchSettings
from dse.search.shortlist import Shortlist

_FIRST_POOL = 512
_LAST_LOOK = 4096


class Strategy(ABC):
    """What the procedures share: the baseline, then the first designs, then a rule of their own."""

    default_first_runs: int

    def __init__(
        self,
        domain: Domain,
        predictor: Predictor,
        runner: BandRunner,
        objective: Objective,
        settings: SearchSettings,
        stored: Sequence[Design] = (),
    ) -> None:
        self.domain = domain
        self.objective = objective
        self.settings = settings
        self.history = History(domain, stored)
        self.shortlist = Shortlist(domain, self.history, runner, settings)
        self.first_runs = self.default_first_runs if settings.first_runs is None else settings.first_runs
        self._prior = predictor
        self._outlook: Outlook | None = None
        # A search that continues from stored labels must not draw the same designs as the one before it.
        self._rng = np.random.default_rng([settings.seed, len(self.history.runs)])

    def ask(self) -> Proposal | None:
        """The next design for the tool; None if it must wait for a result or, with none pending, has run out."""
        choice = self._baseline() or (self._first_design() if self._starting() else self._choose())
        if choice is None:
            return None
        row, origin = choice
        point = self.domain.baseline if origin is Origin.BASELINE else None
        forecast = Forecast.of(self.outlook().predictor.predict(row[None]), 0)
        proposal = Proposal(point or self.domain.point(row), origin, forecast)
        self.history.start(proposal)
        return proposal

    def tell(self, point: Point, label: Label | None) -> Run | None:
        """Take the label of a design that was asked for, or None if its run was lost."""
        if self._adapts():
            self._outlook = None
        return self.history.finish(point, label)

    def expected_gain(self) -> float:
        """The most that any design is expected to improve on the best, as a fraction; infinite if that is not known."""
        return math.inf

    def outlook(self) -> Outlook:
        if self._outlook is None:
            self._outlook = Outlook.after(self.history, self._prior, self.objective)
        return self._outlook

    @abstractmethod
    def _choose(self) -> tuple[Rows, Origin] | None:
        """The next design once the first ones have been asked for."""

    def _adapts(self) -> bool:
        return True

    def _starting(self) -> bool:
        return len(self.history.runs) + len(self.history.pending) < self.first_runs

    def _baseline(self) -> tuple[Rows, Origin] | None:
        if self.domain.baseline is None:
            return None
        rows = self.history.untaken(self.domain.space.encode([self.domain.baseline]))
        return (rows[0], Origin.BASELINE) if len(rows) else None

    def _first_design(self) -> tuple[Rows, Origin] | None:
        pool = self._untried(self.domain.sample(_FIRST_POOL, self._rng))
        if not len(pool):
            return None
        if self.settings.first_designs is FirstDesigns.RANDOM:
            return pool[0], Origin.FIRST
        return pool[most_informative(pool, self.outlook(), self.history, self.domain.geometry)], Origin.FIRST

    def _untried(self, rows: Rows) -> Rows:
        """Those of the rows that are new hardware or, if none is, whatever else the domain has left.

        Candidates that repeat hardware which has been tried come last of all.
        """
        if len(fresh := self.history.new_hardware(rows)):
            return fresh
        tried = len(self.history.runs) + len(self.history.pending)
        anywhere = self.domain.sample(_LAST_LOOK + 64 * tried, self._rng)
        fresh = self.history.new_hardware(anywhere)
        return (fresh if len(fresh) else self.history.untaken(anywhere))[:_FIRST_POOL]
