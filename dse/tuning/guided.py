"""The model-guided sampler: fills a bracket with what the runs so far suggest is fast, under the cap, and sound."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import log_ndtr, ndtr

from dse.tuning.gaussian_process import GaussianProcess
from dse.tuning.parameters import Configuration, Floats, ParameterSpace, distinct, identity
from dse.tuning.runs import Goal, Run, mean_of
from dse.tuning.search import Findings, sample_uniformly

UNIFORM_SHARE = 0.15
"""Of each bracket, so that a wrong model cannot shut out a region."""
MIN_OBSERVATIONS = 8
MAX_OBSERVATIONS = 400
POOL_ROWS = 2000
ELITE_ROWS = 30

_Observation = list[Run]
"""The runs of one configuration at one size."""


def sample_by_model(
    space: ParameterSpace, count: int, findings: Findings, rng: np.random.Generator
) -> list[Configuration]:
    """Uniform until there is enough to learn from, as in the first bracket; then by expected improvement."""
    observations = _observations(findings)
    if sum(runs[0].ok for runs in observations) < MIN_OBSERVATIONS:
        return sample_uniformly(space, count, findings, rng)
    promise = _Promise(space, observations, findings.goal)
    rows = space.sample(max(POOL_ROWS, 2 * count), rng)
    promises = promise(rows)
    for _ in range(2):
        elite = np.concatenate([rows[np.argsort(-promises)[:ELITE_ROWS]], promise.leaders])
        near = space.near(elite[rng.integers(len(elite), size=POOL_ROWS // 2)], rng)
        grown = distinct(np.concatenate([rows, near]))
        if len(grown) > len(rows):
            rows, promises = grown, np.concatenate([promises, promise(grown[len(rows) :])])

    settled = {identity(score.step.arm) for score in findings.scores if score.final or _dropped(score.state, findings)}
    favoured = space.configurations(rows[np.argsort(-promises)[: count + len(settled)]])
    favoured.sort(key=lambda configuration: identity(configuration) in settled)
    drawn = sample_uniformly(space, int(count * UNIFORM_SHARE), findings, rng) + favoured
    return list({identity(configuration): configuration for configuration in drawn}.values())[:count]


def _dropped(runs: Sequence[Run], findings: Findings) -> bool:
    return not findings.goal.allows(runs[-1])


def _observations(findings: Findings) -> list[_Observation]:
    """Past the limit, the latest and those that had the most resource are kept."""
    grouped: dict[tuple[str, int | None], _Observation] = defaultdict(list)
    for run in findings.runs:
        grouped[run.request.key[:2]].append(run)
    return sorted(grouped.values(), key=lambda runs: runs[0].request.size or len(runs))[-MAX_OBSERVATIONS:]


class _Promise:
    """The log of a row's expected improvement, times its chances of staying under the cap and of not failing."""

    def __init__(self, space: ParameterSpace, observations: Sequence[_Observation], goal: Goal) -> None:
        self._space = space
        sound = [runs for runs in observations if runs[0].ok]
        positive = all(run.figure is None or run.figure > 0 for runs in sound for run in runs)
        self._figure = self._fit(sound, lambda run: run.figure, logarithm=positive)
        self._limits: list[tuple[GaussianProcess, float]] = []
        if goal.power_cap_w is not None and any(goal.over_cap(runs[-1]) for runs in sound):
            metered = [runs for runs in sound if runs[0].power_w is not None]
            self._limits.append((self._fit(metered, lambda run: run.power_w), goal.power_cap_w))
        if len(sound) < len(observations):
            self._limits.append((self._fit(observations, lambda run: float(not run.ok)), 0.5))

        allowed = self._rows([runs for runs in sound if goal.allows(runs[-1])] or sound)
        expected = self._figure.predict(allowed)[0]
        self._to_beat = expected.min()
        self.leaders = allowed[np.argsort(expected)[: ELITE_ROWS // 3]]

    def __call__(self, rows: Floats) -> Floats:
        mean, deviation = self._figure.predict(rows)
        z = np.maximum((self._to_beat - mean) / deviation, -30)
        promise = np.log(deviation * (z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)))
        for model, limit in self._limits:
            mean, deviation = model.predict(rows)
            promise += log_ndtr((limit - mean) / deviation)
        return promise

    def _rows(self, observations: Sequence[_Observation]) -> Floats:
        return self._space.rows([runs[0].request.configuration for runs in observations])

    def _fit(
        self, observations: Sequence[_Observation], reading: Callable[[Run], float | None], logarithm: bool = False
    ) -> GaussianProcess:
        means = np.array([mean_of([reading(run) for run in runs]) for runs in observations], dtype=float)
        repeats = np.array([len(runs) for runs in observations], dtype=float)
        sizes = np.array([runs[0].request.size or 0 for runs in observations], dtype=float)
        targets = np.log(means) if logarithm else means
        return GaussianProcess(self._rows(observations), self._space.ordered, targets, repeats, sizes)
