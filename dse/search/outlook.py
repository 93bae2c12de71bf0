"""The surrogate's view of the search at one moment: adapted to the labels so far, and held to its record."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dse.directives import Rows
from dse.prediction import Floats, Predictor
from dse.search.acquisition import Acquisition
from dse.search.history import History
from dse.search.objective import Objective
from dse.search.runs import Run

_PRIOR_RUNS = 4
_LARGEST_SURPRISE = 3.0
_RECENT_RUNS = 64
_LEAST_AGREEMENT = 0.2


@dataclass(frozen=True, slots=True)
class Outlook:
    """It pickles, so it can go into the loss of a band."""

    predictor: Predictor
    acquisition: Acquisition

    @classmethod
    def after(cls, history: History, prior: Predictor, objective: Objective) -> "Outlook":
        """The surrogate learns the objective's metric as if it were latency."""
        rows, labels = history.lessons()
        taught = [replace(label, latency_cycles=objective.cycles(label)) for label in labels]
        acquisition = Acquisition.after(history.labels, objective, overconfidence(history.runs, objective))
        return cls(prior.adapt(rows, taught) if taught else prior, acquisition)

    def plain_loss(self, rows: Rows) -> Floats:
        """The predicted cost, with no regard to uncertainty. Designs that are unlikely to be usable come last."""
        prediction = self.predictor.predict(rows)
        doubt = np.maximum(math.log(0.5) - self.acquisition.log_usable(prediction), 0)
        return self.acquisition.predicted_cost(prediction) + np.where(doubt > 0, 1000 + 10 * doubt, 0)


def overconfidence(runs: Sequence[Run], objective: Objective) -> float:
    """How many times larger the surrogate's errors have been than it said beforehand; never less than 1."""
    surprises = [
        min(abs(math.log2(cycles / run.forecast.cycles)) / run.forecast.log2_std, _LARGEST_SURPRISE)
        for run in runs
        if run.forecast and run.forecast.log2_std > 0 and (cycles := objective.cycles(run.label))
    ]
    mean_square = (_PRIOR_RUNS + sum(surprise**2 for surprise in surprises)) / (_PRIOR_RUNS + len(surprises))
    return max(math.sqrt(mean_square), 1)


def is_trustworthy(runs: Sequence[Run], objective: Objective) -> bool:
    """Whether the surrogate's forecasts have put the designs in order better than by chance, as far as can be told.

    Pairs of designs count by how far apart their cycles are, up to a factor of 2.
    """
    pairs = [(run.forecast.cycles, cycles) for run in runs if run.forecast and (cycles := objective.cycles(run.label))]
    said, measured = np.log2(pairs[-_RECENT_RUNS:]).reshape(-1, 2).T
    gaps = np.clip(measured[:, None] - measured, -1, 1)
    agreement = (np.sign(said[:, None] - said) * gaps).sum()
    return bool(agreement + _PRIOR_RUNS >= _LEAST_AGREEMENT * np.abs(gaps).sum())
