"""A model with no prior: it knows only this kernel's labels, so it cannot share the surrogate's mistakes."""

from collections.abc import Sequence

import numpy as np

from dse.design import Label
from dse.prediction import Floats
from dse.search.acquisition import Belief, log_costs
from dse.search.geometry import distances
from dse.search.objective import Objective

_LENGTH = 1.0
_NOISE = 0.1
_MOST_LABELS = 300


def standings(labels: Sequence[Label], objective: Objective, area_weight: float) -> Floats:
    """Each label's place from 0 (best) to 1, with failures last and designs that do not fit just before them.

    Places, unlike cycles, are on one scale for every kernel and are not swayed by an outlier.
    """
    costs = log_costs(labels, objective)
    contenders = objective.contenders(labels)
    places = np.where(np.isfinite(costs[:, 0]), 0.9, 1.0)
    if contenders:
        places[contenders] = 0.7 * _ranks(costs[contenders] @ [1 - area_weight, area_weight])
    elif objective.max_latency is not None:
        within_caps = [index for index, label in enumerate(labels) if label.fits(objective.max_util)]
        places[within_caps] = 0.7 * _ranks(costs[within_caps, 0])
    return places


def _ranks(values: Floats) -> Floats:
    return np.searchsorted(np.sort(values), values) / max(len(values), 1)


class LocalModel:
    """A Gaussian process over the designs' places in the geometry."""

    def __init__(self, places: Floats, values: Floats) -> None:
        """Of very many labels, it keeps the lowest values and an even spread of the rest."""
        if len(values) > _MOST_LABELS:
            order, half = np.argsort(values, kind="stable"), _MOST_LABELS // 2
            kept = order[[*range(half), *np.linspace(half, len(order) - 1, half, dtype=int)]]
            places, values = places[kept], values[kept]
        self._places = places
        self._mean, self._std = float(values.mean()), max(float(values.std()), 0.1)
        self._inverse = np.linalg.inv(self._similarity(places) + _NOISE * np.eye(len(places)))
        self._weights = self._inverse @ (values - self._mean)

    def believe(self, places: Floats) -> Belief:
        similarity = self._similarity(places)
        explained = ((similarity @ self._inverse) * similarity).sum(axis=1)
        return Belief(self._mean + similarity @ self._weights, self._std * np.sqrt(np.maximum(1 - explained, 0)))

    def _similarity(self, places: Floats) -> Floats:
        return np.exp(-distances(places, self._places) / _LENGTH)
