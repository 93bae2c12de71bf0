"""HPEE on an HLS space. An arm is a starting design, and a unit of resource is one round of refinement around it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from dse.directives import Rows
from dse.hpee import BandRunner, Bracket, Step
from dse.prediction import Floats
from dse.search.domain import Domain, first_places

ROUND_SIZE = 32
"""The neighbours that one round of refinement scores."""
_KEPT_BY_AN_ARM = 32
_STAY_WITH_BEST = 0.4
"""The other rounds start from a runner-up, which gets an arm off a plateau or a local optimum."""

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
class Refinement:
    """Takes an arm further. Its loss is the best that it has reached, so more resource can only lower it."""

    domain: Domain
    loss: Loss
    seed: int

    def __call__(self, step: Step[Rows, Finds]) -> tuple[float, Finds]:
        rng = np.random.default_rng([self.seed, step.bracket.s, step.index, step.rung])
        finds = step.state or Finds(step.arm[None], self.loss(step.arm[None]))
        for _ in range(step.resource - step.spent):
            centre = finds.rows[min(rng.geometric(_STAY_WITH_BEST), len(finds.rows)) - 1]
            rows = self.domain.around(centre, ROUND_SIZE, rng)
            finds = Finds.best_of([finds, Finds(rows, self.loss(rows))], _KEPT_BY_AN_ARM)
        return float(finds.losses[0]), finds


def search_band(runner: BandRunner, brackets: Sequence[Bracket], starts: Rows, refinement: Refinement) -> Finds:
    """Run the brackets from these starting designs, and gather what every arm had found when it stopped."""
    scores = runner(brackets, list(starts), refinement)
    last = {(score.step.bracket.s, score.step.index): score.state for score in scores}
    return Finds.best_of(list(last.values()), _KEPT_BY_AN_ARM * len(last))
