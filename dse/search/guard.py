"""A predictor with no prior: it knows only this kernel's labels, so it cannot share the surrogate's mistakes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dse.design import RESOURCES, Label
from dse.directives import Rows
from dse.prediction import UTILIZATION_FLOOR, Floats, Prediction
from dse.search.acquisition import log2_share, log_costs
from dse.search.geometry import Geometry, distances
from dse.search.objective import Objective

_NOISE = 0.05
_MOST_LABELS = 300
_LEAST_STD = 0.5
_SLOW = 5.0
"""In log2 cycles over those wanted."""
_LEAST_CHANCE = 0.03


@dataclass(frozen=True, slots=True)
class Process:
    """A Gaussian process over the designs' places in the geometry, for several figures at once."""

    places: Floats
    inverse: Floats
    weights: Floats
    mean: Floats
    std: Floats

    @classmethod
    def fit(cls, places: Floats, values: Floats) -> "Process":
        """`values` is [places, figures]."""
        known = values if len(values) else np.zeros((1, values.shape[1]))
        mean, std = known.mean(axis=0), np.maximum(known.std(axis=0), _LEAST_STD)
        inverse = np.linalg.inv(_similarity(places, places) + _NOISE * np.eye(len(places))).astype(np.float64)
        return cls(places, inverse, inverse @ (values - mean), mean, std)

    def at(self, places: Floats) -> tuple[Floats, Floats]:
        """The mean and the standard deviation, each [places, figures]."""
        similarity = _similarity(places, self.places)
        unexplained = np.maximum(1 - ((similarity @ self.inverse) * similarity).sum(axis=1, keepdims=True), 0)
        return self.mean + similarity @ self.weights, self.std * np.sqrt(unexplained)


def _similarity(places: Floats, others: Floats) -> Floats:
    return np.exp(-distances(places, others))


@dataclass(frozen=True, slots=True)
class Guard:
    """To it, a design is not valid if it misses the clock or has too much URAM, which the surrogate cannot foresee."""

    geometry: Geometry
    figures: Process
    validity: Process

    @classmethod
    def fit(cls, geometry: Geometry, rows: Rows, labels: Sequence[Label], objective: Objective) -> "Guard":
        kept = _most_telling(labels, objective)
        places, labels = geometry.place(rows[kept]), [labels[index] for index in kept]
        cycles = log_costs(labels, objective)[:, 0]
        timed = np.isfinite(cycles)
        # How slow the slow designs are does not matter, and would drown the differences among the others.
        wanted = np.log2(objective.max_latency) if objective.max_latency else cycles.min(initial=np.inf)
        shares = [[label.utilization.get(name, 0) for name in RESOURCES] for label in labels]
        figures = np.column_stack(
            [np.minimum(cycles, wanted + _SLOW), log2_share(np.reshape(shares, (-1, len(RESOURCES))))]
        )
        valid = timed & ~_spoiled(labels, objective)
        return cls(geometry, Process.fit(places[timed], figures[timed]), Process.fit(places, valid[:, None] * 1.0))

    def predict(self, rows: Rows) -> Prediction:
        places = self.geometry.place(rows)
        mean, std = self.figures.at(places)
        return Prediction(
            log2_latency=mean[:, 0],
            log2_latency_std=std[:, 0],
            utilization=np.exp2(mean[:, 1:]) - UTILIZATION_FLOOR,
            log2_utilization_std=std[:, 1:],
            p_valid=self.validity.at(places)[0][:, 0].clip(_LEAST_CHANCE, 1),
        )


def _spoiled(labels: Sequence[Label], objective: Objective) -> np.ndarray:
    spoiled = (label.missed_clock or label.utilization.get("URAM", 0) > objective.max_util for label in labels)
    return np.fromiter(spoiled, bool, len(labels))


def _most_telling(labels: Sequence[Label], objective: Objective) -> list[int]:
    """All of a few labels. Of very many, the best and an even spread of the rest."""
    if len(labels) <= _MOST_LABELS:
        return list(range(len(labels)))
    order, half = objective.ranking(labels), _MOST_LABELS // 2
    return order[:half] + [order[index] for index in np.linspace(half, len(order) - 1, half, dtype=int)]
