"""A Gaussian process on the network's errors, with a covariance that is meta-learned.

Gradient steps move the whole prediction. The process adds what they cannot: it reproduces the labels, corrects
designs that resemble them, and says how unsure it is of the rest. There is one process for each output.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from dse.surrogate.batch import Batch, Reading
from dse.surrogate.targets import FIGURES, OUTPUTS, VALID, from_logs, log_errors, to_logs

_KNOB_METRIC_OF_OUTPUT = [0, 1, 1, 1, 1, 2]  # Latency, the resources and validity each weigh the knobs their way.
_KNOB_METRICS = 3
_NODE_SIZE = 4
_SUMMARY_SIZE = 6
_LEAST_NOISE = 0.03
_IGNORED = 1e6  # The noise variance of an unknown target.
_LOGIT_SLOPE = 4.0


@dataclass(frozen=True, slots=True)
class Places:
    """Where designs lie in the spaces that the covariance measures. Each tensor is [outputs or metrics, designs, ·]."""

    knobs: Tensor
    """Knob values, each scaled by its relevance."""
    nodes: Tensor
    """Each node's state, weighted by its share of the figure: an error in a loop matters where that loop dominates."""
    summary: Tensor
    """The predictions themselves and the pooled state."""
    amplitude: Tensor
    noise: Tensor


@dataclass(frozen=True, slots=True)
class Posterior:
    places: Places
    whitener: Tensor
    """[outputs, labels, labels]: the inverse of the covariance's Cholesky factor."""
    whitened_errors: Tensor


class ResidualProcess(nn.Module):
    def __init__(self, width: int, knob_features: int) -> None:
        super().__init__()
        self.relevance = nn.Linear(width, _KNOB_METRICS * knob_features)
        self.node = nn.Linear(width, _NODE_SIZE)
        self.summary = nn.Linear(width + OUTPUTS, OUTPUTS * _SUMMARY_SIZE)
        self.scales = nn.Linear(width + FIGURES - 1, 2 * OUTPUTS)
        self.log_weights = nn.Parameter(torch.tensor([0.0, -1.5, -1.5, -1.5, -2.0, -2.0, -2.0]).repeat(OUTPUTS, 1))

    def condition(self, hidden: Batch, reading: Reading, targets: Tensor) -> Posterior:
        places = self._place(hidden, reading)
        missed = _LOGIT_SLOPE * (targets[:, VALID] - reading.values[:, VALID].sigmoid())
        known = ~targets.isnan().T
        errors = torch.cat([-log_errors(reading.values, targets), missed[:, None]], 1).T * known
        noise = torch.where(known, places.noise[..., 0].square(), _IGNORED)
        covariance = self._covariance(places, places, places).double() + torch.diag_embed(noise)
        identity = torch.eye(len(targets), dtype=covariance.dtype, device=covariance.device)
        whitener = torch.linalg.solve_triangular(torch.linalg.cholesky(covariance), identity, upper=False)
        whitener = whitener.to(errors.dtype)
        return Posterior(places, whitener, whitener @ errors[..., None])

    def correct(self, hidden: Batch, reading: Reading, posterior: Posterior | None) -> tuple[Tensor, Tensor]:
        """The corrected values, and the standard deviation of each figure in log space."""
        places = self._place(hidden, reading)
        if posterior is None:
            variance = self._variance(places, None)
            return reading.values, (variance + places.noise[..., 0].square()).sqrt().T[:, :FIGURES]
        whitened = posterior.whitener @ self._covariance(posterior.places, places, posterior.places)
        shift = (whitened * posterior.whitened_errors).sum(1).T
        variance = (self._variance(places, posterior.places) - whitened.square().sum(1)).clamp(min=0)
        values = from_logs(to_logs(reading.values) + shift[:, :FIGURES], reading.values[:, VALID] + shift[:, VALID])
        return values, (variance + places.noise[..., 0].square()).sqrt().T[:, :FIGURES]

    def _place(self, hidden: Batch, reading: Reading) -> Places:
        assert reading.shares is not None
        state, knobs, pooled = (hidden.designs[name] for name in ("state", "knobs", "pooled"))
        count, nodes, _ = state.shape
        relevance = self.relevance(state).sigmoid().view(count, nodes, _KNOB_METRICS, -1)
        shares = torch.cat([reading.shares, reading.shares[..., 1:].mean(2, keepdim=True)], 2)
        logs = to_logs(reading.values)
        summary = self.summary(torch.cat([pooled, logs, reading.values[:, VALID, None]], 1))
        scales = functional.softplus(self.scales(torch.cat([pooled, logs[:, 1:] / 4], 1))).T[..., None]
        return Places(
            knobs=(relevance * knobs[:, :, None]).permute(2, 0, 1, 3).flatten(2),
            nodes=(shares.permute(2, 0, 1)[..., None] * self.node(state)).flatten(2),
            summary=summary.view(count, OUTPUTS, -1).transpose(0, 1),
            amplitude=scales[:OUTPUTS] + 0.1,
            noise=0.3 * scales[OUTPUTS:] + _LEAST_NOISE,
        )

    def _covariance(self, left: Places, right: Places, labelled: Places) -> Tensor:
        """[outputs, left, right]: a constant, rational-quadratic terms at several ranges, and two linear terms."""
        constant, near, far, by_nodes, by_summary, node_slope, slope = self.log_weights.exp().T[..., None, None]
        centre = labelled.summary.mean(1, keepdim=True)
        summaries = left.summary - centre, right.summary - centre
        knob_distance = _squared_distance(left.knobs, right.knobs)[_KNOB_METRIC_OF_OUTPUT]
        local = (
            near / (1 + 4 * knob_distance).square()
            + far / (1 + knob_distance / 4)
            + by_nodes / (1 + 4 * _squared_distance(left.nodes, right.nodes))
            + by_summary / (1 + _squared_distance(*summaries))
        )
        return (
            left.amplitude * right.amplitude.mT * (constant + local)
            + node_slope * (left.nodes @ right.nodes.mT)
            + slope * (summaries[0] @ summaries[1].mT)
        )

    def _variance(self, places: Places, labelled: Places | None) -> Tensor:
        """[outputs, designs]: the diagonal of the covariance."""
        weights = self.log_weights.exp()
        variance = places.amplitude[..., 0].square() * weights[:, :5].sum(1, keepdim=True)
        variance = variance + weights[:, 5:6] * places.nodes.square().sum(2)
        if labelled is None:
            return variance
        return variance + weights[:, 6:] * (places.summary - labelled.summary.mean(1, keepdim=True)).square().sum(2)


def _squared_distance(left: Tensor, right: Tensor) -> Tensor:
    lengths = left.square().sum(2, keepdim=True) + right.square().sum(2, keepdim=True).mT
    return torch.baddbmm(lengths, left, right.mT, alpha=-2).clamp(min=0)
