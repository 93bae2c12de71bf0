"""An analytical model of both flows: the simulator's labels, and features for the surrogate."""

from dse.estimate.constants import Constants, default_constants
from dse.estimate.estimator import Estimate, Estimator

__all__ = ["Constants", "Estimate", "Estimator", "default_constants"]
