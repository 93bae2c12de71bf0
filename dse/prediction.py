"""What a surrogate says about a batch of designs. Nothing here imports torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from dse.design import Label
from dse.directives import Rows

Floats = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Prediction:
    log2_latency: Floats
    """[designs]."""
    log2_latency_std: Floats
    """[designs]: the standard deviation of the error."""
    utilization: Floats
    """[designs, RESOURCES]: fractions of the part."""
    log2_utilization_std: Floats
    """[designs, RESOURCES]: the standard deviation of log2(utilization + UTILIZATION_FLOOR)."""
    p_valid: Floats
    """[designs]: the chance that the tool finishes and gives a latency."""


UTILIZATION_FLOOR = 0.01
"""Public labels are in whole percent, so smaller shares cannot be told apart."""

Z_90 = 1.6449
"""A 90% interval reaches this many standard deviations to each side."""


class Predictor(Protocol):
    """A surrogate bound to one space and target. It is immutable and can be sent to another process."""

    def adapt(self, rows: Rows, labels: Sequence[Label]) -> "Predictor":
        """A predictor that starts afresh from the trained weights and learns from these labels, failures too."""

    def predict(self, rows: Rows) -> Prediction: ...
