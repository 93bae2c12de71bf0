"""How far apart two designs are, judged by their pragmas alone."""

import numpy as np
from scipy.spatial.distance import cdist

from dse.directives import Pipeline, Rows
from dse.prediction import Floats
from dse.space import Space

_DOUBLING_OF_UNROLL = 0.5
_TILING = 0.3
_DOUBLING_OF_TILE = 0.15
_DOUBLING_OF_BANKS = 0.15
_MOST_REPELLING = 8


class Geometry:
    """Places designs so that switching one loop's pipeline is as large a step as unrolling it four times as far."""

    def __init__(self, space: Space, typical: Rows) -> None:
        """Distances are in units of the mean distance between the `typical` designs."""
        self._space = space
        self._scale = 1.0
        sample = self.place(typical)
        self._scale = float(distances(sample, sample).mean()) or 1.0

    def place(self, rows: Rows) -> Floats:
        """[designs, coordinates]."""
        directives = self._space.directives(rows)
        columns = [
            *((directives.pipeline == mode) / 2 for mode in Pipeline),
            _DOUBLING_OF_UNROLL * np.log2(np.maximum(directives.unroll, 1)),
            _TILING * (directives.tile > 1) + _DOUBLING_OF_TILE * np.log2(np.maximum(directives.tile, 1)),
            _DOUBLING_OF_BANKS * np.log2(np.maximum(directives.banks, 1)).sum(axis=2),
        ]
        return np.hstack(columns) / self._scale


def distances(places: Floats, others: Floats) -> Floats:
    """[places, others]."""
    return cdist(places, others, "cityblock")


def clearance(places: Floats, others: Floats) -> Floats:
    """The distance from each place to the nearest of the others; infinite if there are none."""
    return distances(places, others).min(axis=1, initial=np.inf)


def repulsion(places: Floats, others: Floats, strength: float, reach: float) -> Floats:
    """Minus the log of what is left of a place's worth when each of the nearest others takes a share of it.

    The share is `strength` at no distance, and falls by e with every `reach`.
    """
    nearest = np.sort(distances(places, others), axis=1)[:, :_MOST_REPELLING]
    return -np.log1p(-strength * np.exp(-nearest / reach)).sum(axis=1)
