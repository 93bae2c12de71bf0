"""The options that a loop's knobs get when the user lists none. Merlin's follow AutoDSE's spaces."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from dse.directives import Pipeline
from dse.kernel.model import Kernel
from dse.space.codes import FULL
from dse.space.names import Aspect
from dse.target import Flow

_INNER_UNROLL, _INNER_FULL = 64, 128
_OUTER_UNROLL = 32
_VARIABLE_UNROLL = 8
_PARALLEL, _PARALLEL_FULL = 32, 512
_TILE = 8


@dataclass(frozen=True, slots=True)
class Steered:
    """What the loops that share a knob have in common."""

    trip_count: int | None
    max_trips: int | None
    innermost: bool

    @classmethod
    def of(cls, kernel: Kernel, loops: Sequence[int]) -> "Steered":
        trips = {kernel.loops[loop].trip_count for loop in loops}
        limits = [kernel.loops[loop].trip_count or kernel.loops[loop].max_trips or 0 for loop in loops]
        return cls(
            trip_count=trips.pop() if len(trips) == 1 else None,
            max_trips=max(limits) if limits and all(limits) else None,
            innermost=not any(kernel.children(loop) for loop in loops),
        )


def loop_codes(aspect: Aspect, flow: Flow, loops: Steered, slot: bool) -> tuple[int, ...]:
    """The codes of a loop knob's options. A slot shows that the user wants a choice, so it may get more."""
    if aspect is Aspect.PIPELINE:
        return _pipelines(flow, loops, slot)
    factors = {Aspect.UNROLL: _unrolls, Aspect.PARALLEL: _parallels, Aspect.TILE: _tiles}[aspect](loops, slot)
    return tuple(sorted({1, *factors}))


def bank_counts(extent: int | None) -> tuple[int, ...]:
    """The options of a slot for a partition's factor."""
    most = min(extent or _VARIABLE_UNROLL, _INNER_UNROLL)
    return tuple(sorted({1, *_powers_of_two(most), *_divisors(extent or 1, most)}))


def _pipelines(flow: Flow, loops: Steered, slot: bool) -> tuple[int, ...]:
    if not slot and loops.innermost and loops.trip_count in (0, 1):
        return (Pipeline.OFF,)
    if flow is Flow.VITIS:
        return (Pipeline.OFF, Pipeline.ON)
    if not loops.innermost:
        return (Pipeline.OFF, Pipeline.ON, Pipeline.FLATTEN)
    # Merlin pipelines innermost loops by itself.
    return (Pipeline.OFF, Pipeline.ON) if slot else (Pipeline.OFF,)


def _unrolls(loops: Steered, slot: bool) -> Iterable[int]:
    trips = loops.trip_count
    if trips is None:
        return _powers_of_two(min(loops.max_trips or _VARIABLE_UNROLL, _VARIABLE_UNROLL))
    most, most_full = (_INNER_UNROLL, _INNER_FULL) if loops.innermost else (_OUTER_UNROLL, _OUTER_UNROLL)
    full = [trips if slot else FULL] if 1 < trips <= most_full else []
    return [*_powers_of_two(min(most, trips // 2)), *_divisors(trips, min(most, trips // 2)), *full]


def _parallels(loops: Steered, slot: bool) -> Iterable[int]:
    trips = loops.trip_count
    if trips is None:
        return _powers_of_two(min(loops.max_trips or (_VARIABLE_UNROLL if slot else 1), _PARALLEL))
    full = [trips] if 1 < trips <= _PARALLEL_FULL else []
    return [*_powers_of_two(min(trips, _PARALLEL)), *_divisors(trips, min(trips, _PARALLEL)), *full]


def _tiles(loops: Steered, slot: bool) -> Iterable[int]:
    trips = loops.trip_count
    if not slot and (trips is None or loops.innermost):
        return []
    whole = [trips] if trips and trips.bit_count() > 1 and trips <= _PARALLEL_FULL else []
    return [*_powers_of_two(min(loops.max_trips or _TILE, _TILE)), *whole]


def _powers_of_two(most: int) -> list[int]:
    return [1 << power for power in range(most.bit_length())]


def _divisors(number: int, most: int) -> list[int]:
    return [divisor for divisor in range(1, most + 1) if number % divisor == 0]
