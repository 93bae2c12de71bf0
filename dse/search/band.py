"""HPEE on an HLS space. An arm is a starting design, and a unit of resource is one round of refinement around it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dse.directives import Rows
from dse.hpee import BandRunner, Bracket, Step
from dse.prediction import Floats
from dse.search.domain import Domain, first_places

ROUND_SIZE = 32
"""The designs that one round of refinement scores, all new to its arm."""
_DRAWN = 4 * ROUND_SIZE
_KEPT_BY_AN_ARM = 32
_STAY_WITH_BEST = 0.4
"""After a round with no gain, the others start from a runner-up, which gets an arm off a plateau or a local optimum."""
_MIXES = 12
_MIX_CHANCE = 0.6
_LEAST_GAIN = 1e-3

Loss = Callable[[Rows], Floats]
"""Scores a batch of designs with the surrogate; lower is better. It must pickle."""


@dataclass(frozen=True, slots=True)
class Finds:
    """Distinct designs and their losses, best first."""

    rows: Rows
    losses: Floats

    @classmethod
    def best_of(cls, parts: Sequence["Finds"], count: int) -> "Finds":
        losses = np.concatenate([part.losses for part in parts])
        order = np.argsort(losses, kind="stable")
        rows = np.concatenate([part.rows for part in parts])[order]
        kept = first_places(rows)[:count]
        return cls(rows[kept], losses[order][kept])


@dataclass(frozen=True, slots=True)
class Climb:
    """How far an arm has come."""

    finds: Finds
    scored: Rows
    centre: Rows
    """The design that the last round started from."""
    gains: Rows
    """The designs of that round that were better than it, best first."""


@dataclass(frozen=True, slots=True)
class Refinement:
    """Takes an arm further. Its loss is the best that it has reached, so more resource can only lower it."""

    domain: Domain
    loss: Loss
    seed: int

    def arms(self, starts: Rows) -> list[Climb]:
        """They are scored together, since a prediction of one design costs nearly as much as one of a round."""
        pairs = zip(starts[:, None], self.loss(starts)[:, None], strict=True)
        return [Climb(Finds(start, loss), start, start[0], start[:0]) for start, loss in pairs]

    def __call__(self, step: Step[Climb, Climb]) -> tuple[float, Climb]:
        rng = np.random.default_rng([self.seed, step.bracket.s, step.index, step.rung])
        climb = step.state or step.arm
        for _ in range(step.resource - step.spent):
            climb = self._round(climb, rng)
        return float(climb.finds.losses[0]), climb

    def _round(self, climb: Climb, rng: np.random.Generator) -> Climb:
        finds = climb.finds
        pick = 0 if len(climb.gains) else min(rng.geometric(_STAY_WITH_BEST), len(finds.rows)) - 1
        centre = finds.rows[pick]
        mixes = _new(self._mixes(climb, rng), climb.scored)[:_MIXES]
        rows = _new(np.concatenate([mixes, self.domain.around(centre, _DRAWN, rng)]), climb.scored)[:ROUND_SIZE]
        if not len(rows):
            return replace(climb, gains=rows)
        found = Finds.best_of([Finds(rows, self.loss(rows))], ROUND_SIZE)
        gains = found.rows[found.losses < finds.losses[pick] - _LEAST_GAIN]
        return Climb(
            Finds.best_of([finds, found], _KEPT_BY_AN_ARM), np.concatenate([climb.scored, rows]), centre, gains
        )

    def _mixes(self, climb: Climb, rng: np.random.Generator) -> Rows:
        """Designs that make several of the last round's gainful moves at once, since gains in separate loops add up.

        An arm so shows within a few rounds where it will end, which is what halving needs.
        """
        if len(climb.gains) < 2:
            return climb.gains[:0]
        mixes = np.tile(climb.centre, (ROUND_SIZE, 1))
        for gain in climb.gains[:_MIXES][::-1]:
            mixes = np.where((gain != climb.centre) & (rng.random((ROUND_SIZE, 1)) < _MIX_CHANCE), gain, mixes)
        return self.domain.nearest(mixes)


def _new(rows: Rows, scored: Rows) -> Rows:
    """The distinct rows that are not among the scored, in order."""
    both = np.concatenate([scored, rows])
    return both[[index for index in first_places(both) if index >= len(scored)]]


def search_band(runner: BandRunner, brackets: Sequence[Bracket], starts: Rows, refinement: Refinement) -> Finds:
    """Run the brackets from these starting designs, and gather what every arm had found when it stopped."""
    scores = runner(brackets, refinement.arms(starts), refinement)
    last = {(score.step.bracket.s, score.step.index): score.state.finds for score in scores}
    return Finds.best_of(list(last.values()), _KEPT_BY_AN_ARM * len(last))
