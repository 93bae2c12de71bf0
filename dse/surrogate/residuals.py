"""A Gaussian process on the network's errors, with a covariance that is meta-learned.

Gradient steps move the whole prediction. The process adds what they cannot: it reproduces the labels, corrects
designs that resemble them, and says how unsure it is of the rest. There is one process for each output.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from dse.surrogate.batch import Batch, Reading
from dse.surrogate.loop_graph import DESIGN_FEATURES
from dse.surrogate.targets import FIGURES, OUTPUTS, VALID, from_logs, log_errors, to_logs

_METRIC_OF_OUTPUT = [0, 1, 1, 1, 1, 2]  # Latency, the resources and validity each weigh the features their way.
_METRICS = 3
_NODE_SIZE = 6
_SUMMARY_SIZE = 6
_LEAST_NOISE = 0.03
_JITTER = 1e-9  # Keeps the factorisation whole even where wild weights make the covariance dwarf the noise.
_IGNORED = 1e6  # The noise variance of an unknown target.
_LOGIT_SLOPE = 4.0
_EVIDENCE_STEP = 0.3
_PRIOR_LABELS = 6
"""How many labels it takes for a kernel's own errors to count as much as the trained scale of errors."""


@dataclass(frozen=True, slots=True)
class Places:
    """Where designs lie in the spaces that the covariance measures. Each tensor is [outputs or metrics, designs, ·]."""

    features: Tensor
    """Each node's knobs and their consequences, scaled by their relevance."""
    nodes: Tensor
    """Each node's state, weighted by its share of the figure: an error in a loop matters where that loop dominates."""
    summary: Tensor
    """The predictions themselves and the pooled state."""
    noise: Tensor
    """The variance that no label explains."""


@dataclass(frozen=True, slots=True)
class Posterior:
    places: Places
    weights: Tensor
    """[outputs, terms]: the weight of each term of the covariance, as adapted to this kernel."""
    whitener: Tensor
    """[outputs, labels, labels]: the inverse of the covariance's Cholesky factor."""
    whitened_errors: Tensor
    scale: Tensor
    """[outputs, 1]: how much larger this kernel's errors are than expected, which makes it a Student-t process."""


class ResidualProcess(nn.Module):
    def __init__(self, width: int, adapt_covariance: bool) -> None:
        super().__init__()
        self.relevance = nn.Linear(width, _METRICS * DESIGN_FEATURES)
        nn.init.constant_(self.relevance.bias, -1.4)
        self.node = nn.Linear(width, _NODE_SIZE)
        self.summary = nn.Linear(width + OUTPUTS, OUTPUTS * _SUMMARY_SIZE)
        self.noise = nn.Linear(width + FIGURES - 1, OUTPUTS)
        self.log_weights = nn.Parameter(torch.tensor([-0.4, -2.0, -2.0, -2.0, -2.4, -2.0, -2.0]).repeat(OUTPUTS, 1))
        self.log_step_factors = nn.Parameter(torch.zeros_like(self.log_weights)) if adapt_covariance else None

    def condition(self, hidden: Batch, reading: Reading, targets: Tensor) -> Posterior:
        places = self._place(hidden, reading)
        missed = _LOGIT_SLOPE * (targets[:, VALID] - reading.values[:, VALID].sigmoid())
        known = ~targets.isnan().T
        errors = torch.cat([-log_errors(reading.values, targets), missed[:, None]], 1).T * known
        noise = torch.diag_embed(torch.where(known, places.noise, _IGNORED))
        # In single precision, rounding in the distances could outweigh the noise and break the factorisation.
        exact = Places(*(tensor.double() for tensor in (places.features, places.nodes, places.summary, places.noise)))
        terms, errors = _terms(exact, exact), errors.double()[..., None]

        def solve(weights: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            covariance = _weigh(terms, weights)
            jitter = torch.diag_embed(_JITTER * covariance.diagonal(dim1=1, dim2=2))
            factor = torch.linalg.cholesky(covariance + noise + jitter)
            whitener = torch.linalg.solve_triangular(factor, torch.eye(len(targets)).to(factor), upper=False)
            whitened = whitener @ errors
            scale = (_PRIOR_LABELS + whitened.square().sum(1)) / (_PRIOR_LABELS + known.sum(1, keepdim=True))
            return whitener, whitened, scale

        weights = self.log_weights.exp()
        if self.log_step_factors is not None:
            slopes = (weights * _evidence_slopes(terms, *solve(weights))).to(weights).clamp(-4, 4)
            weights = weights * (_EVIDENCE_STEP * (3 * self.log_step_factors).exp() * slopes).clamp(-4, 4).exp()
        return Posterior(places, weights, *(tensor.to(weights) for tensor in solve(weights)))

    def correct(self, hidden: Batch, reading: Reading, posterior: Posterior | None) -> tuple[Tensor, Tensor]:
        """The corrected values, and the standard deviation of each figure in log space."""
        places = self._place(hidden, reading)
        if posterior is None:
            return reading.values, (_variance(places, None, self.log_weights.exp()) + places.noise).sqrt().T[
                :, :FIGURES
            ]
        whitened = posterior.whitener @ _weigh(_terms(posterior.places, places), posterior.weights)
        shift = (whitened * posterior.whitened_errors).sum(1).T
        variance = (_variance(places, posterior.places, posterior.weights) - whitened.square().sum(1)).clamp(min=0)
        values = from_logs(to_logs(reading.values) + shift[:, :FIGURES], reading.values[:, VALID] + shift[:, VALID])
        return values, ((variance + places.noise) * posterior.scale).sqrt().T[:, :FIGURES]

    def _place(self, hidden: Batch, reading: Reading) -> Places:
        assert reading.shares is not None
        state, pooled = hidden.designs["state"], hidden.designs["pooled"]
        relevance = self.relevance(hidden.designs["fixed"][0]).sigmoid().unflatten(1, (_METRICS, -1)).transpose(0, 1)
        shares = reading.shares.permute(2, 0, 1)
        logs = to_logs(reading.values)
        summary = self.summary(torch.cat([pooled, logs, reading.values[:, VALID, None]], 1))
        noise = 0.3 * functional.softplus(self.noise(torch.cat([pooled, logs[:, 1:] / 4], 1))) + _LEAST_NOISE
        features = hidden.designs["features"] * relevance[:, None]
        features[0] *= 2 * (shares[0, ..., None] + 0.05).sqrt()
        return Places(
            features=features.flatten(2),
            nodes=(torch.cat([shares, shares[1:].mean(0, keepdim=True)])[..., None] * self.node(state)).flatten(2),
            summary=summary.unflatten(1, (OUTPUTS, -1)).transpose(0, 1),
            noise=noise.square().T,
        )


def _terms(labelled: Places, others: Places) -> list[Tensor]:
    """The terms of the covariance, each [outputs, labelled, others].

    They are a constant; rational quadratics in the features (near and far), the nodes and the summary; and linear
    terms in the last two.
    """
    centre = labelled.summary.mean(1, keepdim=True)
    _, distance = _compare(labelled.features, others.features)
    node_product, node_distance = _compare(labelled.nodes, others.nodes)
    summary_product, summary_distance = _compare(labelled.summary - centre, others.summary - centre)
    return [
        distance.new_ones(1, 1, 1),
        (1 + 4 * distance).pow(-2)[_METRIC_OF_OUTPUT],
        (1 + distance / 4).reciprocal()[_METRIC_OF_OUTPUT],
        (1 + 4 * node_distance).reciprocal(),
        (1 + summary_distance).reciprocal(),
        node_product,
        summary_product,
    ]


def _weigh(terms: list[Tensor], weights: Tensor) -> Tensor:
    covariance = terms[0].new_zeros(())
    for term, weight in zip(terms, weights.to(terms[0]).T[..., None, None], strict=True):
        covariance = covariance.addcmul(term, weight)
    return covariance


def _variance(places: Places, labelled: Places | None, weights: Tensor) -> Tensor:
    """[outputs, designs]: the diagonal of the covariance."""
    stationary, node_slope, slope = weights.split([5, 1, 1], 1)
    variance = stationary.sum(1, keepdim=True) + node_slope * _squared_lengths(places.nodes)
    if labelled is None:
        return variance
    return variance + slope * _squared_lengths(places.summary - labelled.summary.mean(1, keepdim=True))


def _evidence_slopes(terms: list[Tensor], whitener: Tensor, whitened: Tensor, scale: Tensor) -> Tensor:
    """[outputs, terms]: the gradient of the labels' log-likelihood in each term's weight."""
    solved = whitener.mT @ whitened
    sensitivity = (solved @ solved.mT / scale[..., None] - whitener.mT @ whitener) / 2
    return torch.stack([(sensitivity * term).sum((1, 2)) for term in terms], 1)


def _compare(left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
    """The inner products and the squared distances of all pairs."""
    products = left @ right.mT
    lengths = _squared_lengths(left)[..., None] + _squared_lengths(right)[:, None]
    return products, lengths.sub(products, alpha=2).clamp(min=0)


def _squared_lengths(vectors: Tensor) -> Tensor:
    return torch.linalg.vector_norm(vectors, dim=2).square()
