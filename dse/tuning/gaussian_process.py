"""Gaussian-process regression over rows of parameters, with a learned length scale for each."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.optimize import minimize

from dse.tuning.parameters import Floats

_FIT_STEPS = 15
_JITTER = 1e-3
"""The variance left to every observation however often it was repeated, as a share of the targets' variance."""
_LEVEL_VARIANCE = 10.0
_PRIOR_SPREAD = 2.0
_CHUNK_ROWS = 1000


class GaussianProcess:
    """A Matern 5/2 process, fitted by marginal likelihood.

    A target is the mean of `repeats` noisy readings. Targets in different `groups` share a shape, but each group has a
    level of its own, so only differences within a group count. Predictions are for the highest group.
    """

    def __init__(self, rows: Floats, ordered: Sequence[bool], targets: Floats, repeats: Floats, groups: Floats) -> None:
        self._rows, self._ordered, self._repeats = rows, ordered, repeats
        same = groups[:, None] == groups[None, :]
        self._highest = groups == groups.max()
        self._levels = _LEVEL_VARIANCE * same
        self._centre = targets[self._highest].mean()
        centred = targets - same @ targets / same.sum(axis=1)
        self._scale = centred.std() or 1.0
        self._targets = centred / self._scale

        self._prior = np.log([*[1.0] * len(ordered), 1.0, 0.05])
        bounds = [(start - 7, start + 7) for start in self._prior]
        fit = minimize(self._misfit, self._prior, jac=True, bounds=bounds, options={"maxiter": _FIT_STEPS})
        *self._weights, self._signal, noise = np.exp(fit.x)
        covariance = self._signal * _matern(self._distances(rows, self._weights))[0] + self._rest(noise)
        self._factor = np.linalg.cholesky(covariance)
        self._solved = cho_solve((self._factor, True), self._targets)

    def predict(self, rows: Floats) -> tuple[Floats, Floats]:
        """The mean and standard deviation of the noiseless value at each row."""
        means, variances = [], []
        for start in range(0, len(rows), _CHUNK_ROWS):
            shape = _matern(self._distances(rows[start : start + _CHUNK_ROWS], self._weights))[0]
            cross = self._signal * shape + _LEVEL_VARIANCE * self._highest
            explained = solve_triangular(self._factor, cross.T, lower=True, check_finite=False)
            means.append(cross @ self._solved)
            variances.append(self._signal + _LEVEL_VARIANCE - (explained**2).sum(axis=0))
        deviations = np.sqrt(np.maximum(np.concatenate(variances), 1e-9))
        return self._centre + self._scale * np.concatenate(means), self._scale * deviations

    def _gaps(self, rows: Floats) -> Iterator[Floats]:
        """For each parameter, the squared gaps from `rows` to the fitted ones. One that does not apply is mid-range."""
        for column, ordered in enumerate(self._ordered):
            ours, theirs = (np.nan_to_num(side[:, column], nan=0.5) for side in (rows, self._rows))
            gaps = np.subtract.outer(ours, theirs) ** 2
            yield gaps if ordered else np.sign(gaps)

    def _distances(self, rows: Floats, weights: Sequence[float]) -> Floats:
        total = np.zeros((len(rows), len(self._rows)))
        for weight, gaps in zip(weights, self._gaps(rows), strict=True):
            total += weight * gaps
        return np.sqrt(5 * total)

    def _rest(self, noise: float) -> Floats:
        return self._levels + np.diag(noise / self._repeats + _JITTER)

    def _misfit(self, logs: Floats) -> tuple[float, Floats]:
        """The negative log posterior of the weights, signal and noise, and its gradient in their logarithms."""
        *weights, signal, noise = np.exp(logs)
        shape, slope = _matern(self._distances(self._rows, weights))
        factor = cho_factor(signal * shape + self._rest(noise), lower=True, check_finite=False)
        inverse = cho_solve(factor, np.eye(len(shape)), check_finite=False)
        solved = inverse @ self._targets
        pull = (inverse - np.outer(solved, solved)) / 2
        sloped = signal * pull * slope
        gradient = [
            *(weight * np.vdot(sloped, gaps) for weight, gaps in zip(weights, self._gaps(self._rows), strict=True)),
            signal * np.vdot(pull, shape),
            noise * (pull.diagonal() / self._repeats).sum(),
        ]
        strayed = (logs - self._prior) / _PRIOR_SPREAD
        misfit = (self._targets @ solved + strayed @ strayed) / 2 + np.log(factor[0].diagonal()).sum()
        return misfit, np.array(gradient) + strayed / _PRIOR_SPREAD


def _matern(distances: Floats) -> tuple[Floats, Floats]:
    """The correlation at distances scaled by the root of 5, and its derivative in the unscaled squared distance."""
    decay = np.exp(-distances)
    return (1 + distances + distances**2 / 3) * decay, -5 / 6 * (1 + distances) * decay
