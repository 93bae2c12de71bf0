"""A program's parameters, and the configurations that they allow.

Samplers see a configuration as a *row*: for each parameter a position from 0 to 1, or NaN where it does not apply.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Value = bool | int | float | str
Configuration = Mapping[str, Value]
Floats = NDArray[np.float64]

_DIGITS = 5
"""The precision of a continuous value: finer than a timing can tell, and short enough to read in a command."""
_DRAWS = 40
_NEAR_STEP = 0.15


def spell(value: Value) -> str:
    """A value as the program receives it."""
    return json.dumps(value) if isinstance(value, bool) else str(value)


def identity(configuration: Configuration) -> str:
    return json.dumps(configuration, sort_keys=True)


@dataclass(frozen=True)
class Choice:
    values: tuple[Value, ...]

    @property
    def ordered(self) -> bool:
        """Whether neighbours in the list can be expected to behave alike."""
        numbers = [value for value in self.values if not isinstance(value, bool | str)]
        return list(self.values) in (sorted(numbers), sorted(numbers, reverse=True))

    def value(self, position: float) -> Value:
        return self.values[min(int(position * len(self.values)), len(self.values) - 1)]

    def position(self, value: Value) -> float:
        return ([spell(own) for own in self.values].index(spell(value)) + 0.5) / len(self.values)

    def snap(self, positions: Floats) -> Floats:
        count = len(self.values)
        return (np.minimum(np.floor(positions * count), count - 1) + 0.5) / count

    def describe(self) -> str:
        return ", ".join(spell(value) for value in self.values)


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool = False
    integer: bool = False

    ordered = True

    def value(self, position: float) -> Value:
        number = float(self._numbers(np.array(position)))
        if self.integer:
            return int(number)
        scale = min(number, self.high - self.low) if self.log else self.high - self.low
        return float(min(max(round(number, _DIGITS - 1 - math.floor(math.log10(scale))), self.low), self.high))

    def position(self, value: Value) -> float:
        return float(self._positions(np.array(float(value))))

    def snap(self, positions: Floats) -> Floats:
        return self._positions(self._numbers(positions)) if self.integer else positions

    def describe(self) -> str:
        kind = "whole numbers" if self.integer else "continuous"
        return f"{self.low:.12g} to {self.high:.12g}, {kind}{', on a log scale' if self.log else ''}"

    def _ends(self) -> Floats:
        """The ends of the scale. Each whole number owns the half unit on either side of it."""
        margin = 0.5 if self.integer else 0
        ends = np.array([self.low - margin, self.high + margin], dtype=float)
        return np.log(ends) if self.log else ends

    def _numbers(self, positions: Floats) -> Floats:
        start, end = self._ends()
        numbers = start + positions * (end - start)
        numbers = np.exp(numbers) if self.log else numbers
        return np.clip(np.round(numbers) if self.integer else numbers, self.low, self.high)

    def _positions(self, numbers: Floats) -> Floats:
        start, end = self._ends()
        return ((np.log(numbers) if self.log else numbers) - start) / (end - start)


@dataclass(frozen=True)
class Parameter:
    name: str
    domain: Choice | Range
    when: Mapping[str, tuple[Value, ...]] = field(default_factory=dict)
    """It applies only while each parameter named here has one of these values."""
    otherwise: Value | None = None
    """What the program is given while it does not apply. With None, its arguments are left out."""

    def describe(self) -> str:
        conditions = [f"{name} is {' or '.join(map(spell, values))}" for name, values in self.when.items()]
        return self.domain.describe() + (f"; when {' and '.join(conditions)}" if conditions else "")


class ParameterSpace:
    def __init__(self, parameters: Sequence[Parameter]) -> None:
        """Each parameter must come after those that it depends on."""
        self.parameters = tuple(parameters)
        self._columns = {parameter.name: column for column, parameter in enumerate(parameters)}

    @property
    def ordered(self) -> list[bool]:
        return [parameter.domain.ordered for parameter in self.parameters]

    def legal(self, positions: Floats) -> Floats:
        """The rows of the configurations in which some positions fall."""
        rows = np.empty_like(positions)
        for column, parameter in enumerate(self.parameters):
            rows[:, column] = parameter.domain.snap(positions[:, column])
            for name, values in parameter.when.items():
                other = self._columns[name]
                wanted = [self.parameters[other].domain.position(value) for value in values]
                met = np.isclose(rows[:, other, None], wanted, rtol=0, atol=1e-14).any(axis=1)
                rows[~met, column] = np.nan
        return rows

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Distinct rows, with every parameter drawn uniformly on its scale. A small space gives fewer than `count`."""
        rows = np.empty((0, len(self.parameters)))
        for _ in range(_DRAWS):
            drawn = self.legal(rng.random((2 * count + 16, len(self.parameters))))
            rows = distinct(np.concatenate([rows, drawn]))
            if len(rows) >= count:
                break
        return rows[:count]

    def near(self, rows: Floats, rng: np.random.Generator) -> Floats:
        """A row like each of those given: about two parameters are nudged, or drawn afresh."""
        fresh = rng.random(rows.shape)
        nudged = np.clip(rows + rng.normal(0, _NEAR_STEP, rows.shape), 0, 1)
        moved = np.where(np.array(self.ordered) & (rng.random(rows.shape) < 0.7), nudged, fresh)
        positions = np.where(rng.random(rows.shape) < 2 / (len(self.parameters) + 1), moved, rows)
        return self.legal(np.where(np.isnan(positions), fresh, positions))

    def configurations(self, rows: Floats) -> list[Configuration]:
        return [
            {p.name: p.domain.value(at) for p, at in zip(self.parameters, row, strict=True) if not math.isnan(at)}
            for row in rows.tolist()
        ]

    def rows(self, configurations: Sequence[Configuration]) -> Floats:
        rows = [
            [p.domain.position(values[p.name]) if p.name in values else math.nan for p in self.parameters]
            for values in configurations
        ]
        return np.array(rows, dtype=float).reshape(-1, len(self.parameters))


def distinct(rows: Floats) -> Floats:
    """The first of each repeated row, in their order."""
    first = np.unique(np.nan_to_num(rows, nan=-1), axis=0, return_index=True)[1]
    return rows[np.sort(first)]
