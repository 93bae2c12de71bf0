"""The first designs, chosen for what they teach the surrogate."""

import numpy as np

from dse.directives import Rows
from dse.search.geometry import Geometry, clearance
from dse.search.history import History
from dse.search.outlook import Outlook


def most_informative(pool: Rows, outlook: Outlook, history: History, geometry: Geometry) -> int:
    """A label teaches most if the tool finishes, the surrogate is unsure, and no design like it has been tried.

    It also matters more among the designs that could win than among the slow ones.
    """
    prediction = outlook.predictor.predict(pool)
    tried = np.concatenate([history.labelled_places(), history.pending_places()])
    apart = np.minimum(clearance(geometry.place(pool), tried), 1)
    rank = outlook.acquisition.predicted_cost(prediction).argsort(kind="stable").argsort()
    value = (
        np.log(prediction.p_valid + 1e-9)
        + outlook.acquisition.log_within_caps(prediction)
        + np.log(prediction.log2_latency_std + 0.1)
        + np.log(apart + 1e-3)
        - np.log(rank / len(pool) + 0.1)
    )
    return int(value.argmax())
