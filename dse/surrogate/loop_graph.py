"""The features that designs give the loop-and-array graph, built for a whole batch at once.

Stored models depend on every number here and in `kernel_graph`: a change needs a new model format, with this one kept.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from dse.design import RESOURCES
from dse.directives import Directives, Partition, Pipeline, Rows
from dse.estimate import Estimate, Estimator
from dse.kernel.model import Kernel, OpKind, Storage
from dse.space import Space
from dse.surrogate.batch import Batch
from dse.surrogate.kernel_graph import bodies, build_graph, elements
from dse.surrogate.settings import Recipe
from dse.surrogate.targets import FIGURES
from dse.target import Target

_LOOP_KNOBS, _ARRAY_KNOBS, _LOOP_COUNTS, _ARRAY_COUNTS = 8, 4, 6, 2
_LOOP_ESTIMATES, _ARRAY_ESTIMATES, _TOTAL_ESTIMATES = 9, 4, 8
_COUNTED_FEATURES = _LOOP_KNOBS + _ARRAY_KNOBS + _LOOP_COUNTS + _ARRAY_COUNTS
DESIGN_FEATURES = _COUNTED_FEATURES + _LOOP_ESTIMATES + _ARRAY_ESTIMATES + _TOTAL_ESTIMATES

_LOG2_TYPICAL_COUNTS = (8.0, 8.0, 17.0, 16.0)
_LOG2_TOP_COSTS = (4.0, 0.0, 0.0, 10.0, 10.0)
_NOTHING = 2.0**-6
_LOG2_BRAM_BITS = 14.0


@dataclass(frozen=True, slots=True)
class _Counts:
    """What the pragmas ask for, in log2, each [designs, loops]."""

    flattened: np.ndarray
    unroll: np.ndarray
    left: np.ndarray
    """The iterations left after unrolling."""
    iterations: np.ndarray
    """The product of those along the nest."""
    copies: np.ndarray


class LoopGraph:
    def __init__(self, space: Space, target: Target, recipe: Recipe, constants: Mapping[str, Any]) -> None:
        self._space, kernel = space, space.kernel
        self._graph = build_graph(kernel, recipe.array_nodes)
        self._estimator = None
        if recipe.estimate_features:
            self._estimator = Estimator(kernel, space.flow, target.clock_ns, constants, target.tool_version)
        loops = range(len(kernel.loops))
        self._loops, self._arrays = slice(1, 1 + len(loops)), slice(1 + len(loops), None)
        self._trips = np.array([max(loop.mean_trips, 1) for loop in kernel.loops], np.float32)
        self._constant = np.array([loop.trip_count is not None for loop in kernel.loops])
        self._around = np.array([[outer in kernel.nest(inner) for inner in loops] for outer in loops], np.float32)
        self._moves = _moving_loops(kernel)
        self._body_costs, self._array_costs = _body_costs(kernel), _array_costs(kernel)

    def __call__(self, rows: Rows) -> Batch:
        directives = self._space.directives(rows)
        counts = self._count(directives)
        nodes = self._loops.stop + len(self._array_costs)
        features = np.zeros((DESIGN_FEATURES, len(rows), nodes), np.float32)
        banks = np.log2(directives.banks, dtype=np.float32)
        groups = [
            (self._loops, self._loop_knobs(directives, counts)),
            (self._arrays, _array_knobs(directives, banks)),
            (self._loops, self._loop_counts(counts)),
            (self._arrays, self._array_counts(counts, banks)),
        ]
        estimated = counted = self._counted_costs(counts, banks.sum(2))
        totals = np.log2(np.exp2(counted.astype(float)).sum(2))
        if self._estimator:
            estimate = self._estimator.estimate(directives)
            totals = _log2(np.stack([estimate.latency_cycles, *(estimate.resources[name] for name in RESOURCES)]))
            estimated = self._estimated_costs(estimate, counted, totals)
            groups += [
                (self._loops, _loop_estimates(estimate, counts)),
                (self._arrays, _array_estimates(estimate)),
                (slice(0, 1), _total_estimates(estimate, totals)),
            ]
        columns = ((where, column) for where, group in groups for column in group)
        for feature, (where, column) in zip(features, columns, strict=False):
            feature[:, where] = column
        by_node = {"features": features, "counted": counted, "estimated": estimated}
        designs = {name: _tensor(array[..., : len(self._graph.x)]) for name, array in by_node.items()}
        return Batch(self._graph, designs | {"totals": _tensor(totals)})

    def _count(self, directives: Directives) -> _Counts:
        flattened = directives.flattened(self._space.kernel, self._space.flow)
        asked = np.minimum(directives.unroll.astype(np.float32), np.ceil(self._trips))
        unroll = np.where(flattened & self._constant, self._trips, asked)
        left, unroll = np.log2(np.ceil(self._trips / unroll)), np.log2(unroll)
        return _Counts(flattened, unroll, left, left @ self._around, unroll @ self._around)

    def _loop_knobs(self, directives: Directives, counts: _Counts) -> list[np.ndarray]:
        unroll, pipeline = directives.unroll, directives.pipeline
        return [
            counts.unroll / 2,
            unroll > 1,
            (np.round(self._trips).astype(np.int64) % unroll != 0) & ~counts.flattened,
            (unroll & (unroll - 1)) != 0,
            np.log2(directives.tile, dtype=np.float32) / 2,
            (directives.tile > 1) & (directives.tile * unroll < self._trips),
            (pipeline == Pipeline.ON) | (pipeline == Pipeline.II_1),
            (pipeline == Pipeline.FLATTEN) | (pipeline == Pipeline.II_1),
        ]

    def _loop_counts(self, counts: _Counts) -> list[np.ndarray]:
        return [
            counts.flattened,
            counts.left == 0,
            counts.left / 4,
            counts.copies / 4,
            np.maximum(counts.iterations - counts.iterations.max(1, keepdims=True), -8) / 4 + 1,
            np.log2(np.exp2(np.minimum(counts.copies, 40)) @ self._around.T) / 4,
        ]

    def _array_counts(self, counts: _Counts, banks: np.ndarray) -> list[np.ndarray]:
        """The most elements that unrolled copies want at once, and how far the banks fall short of it."""
        wanted = np.zeros(banks.shape[:2], np.float32)
        for array, moves in enumerate(self._moves):
            wanted[:, array] = (counts.unroll @ moves).max(1, initial=0)
        return [wanted / 4, np.maximum(wanted - banks.sum(2), 0) / 4]

    def _counted_costs(self, counts: _Counts, banks: np.ndarray) -> np.ndarray:
        """[figures, designs, nodes], in log2: what each node would cost if costs were plain products."""
        costs = np.empty((FIGURES, len(banks), self._loops.stop + banks.shape[1]), np.float32)
        costs[:, :, 0] = np.array(_LOG2_TOP_COSTS)[:, None]
        costs[0, :, self._loops] = counts.iterations + self._body_costs[:, 0]
        costs[1:, :, self._loops] = counts.copies + self._body_costs.T[1:, None]
        costs[:, :, self._arrays] = self._array_costs.T[:, None]
        costs[1, :, self._arrays] = np.maximum(costs[1, :, self._arrays], banks)
        costs[3:, :, self._arrays] += banks
        return costs

    def _estimated_costs(self, estimate: Estimate, counted: np.ndarray, totals: np.ndarray) -> np.ndarray:
        costs = counted.copy()
        costs[0, :, self._loops] = _log2(estimate.loop_own_cycles)
        costs[2, :, self._loops] = _log2(estimate.loop_dsp)
        costs[3:, :, self._loops] = _log2(estimate.loop_lut)
        costs[0, :, self._arrays] = _log2(estimate.array_transfer_cycles)
        costs[1, :, self._arrays] = _log2(estimate.array_bram)
        # The top function takes what the estimate assigns to no node.
        costs[:, :, 0] = totals + _log2(1 - np.exp2(np.minimum(costs[:, :, 1:] - totals[..., None], 0)).sum(2))
        return costs


def _array_knobs(directives: Directives, banks: np.ndarray) -> list[np.ndarray]:
    kinds = [(directives.partition == kind).any(2) for kind in (Partition.BLOCK, Partition.COMPLETE)]
    return [banks.sum(2) / 2, banks[:, :, 0] / 4, *kinds]


def _loop_estimates(estimate: Estimate, counts: _Counts) -> list[np.ndarray]:
    return [
        _log2p(estimate.loop_ii) / 4,
        _log2p(estimate.loop_cycles) / 8,
        _log2(estimate.loop_own_cycles / estimate.latency_cycles[:, None]) / 3 + 1,
        (_log2(estimate.loop_unroll) - counts.unroll) / 2,
        _log2(estimate.loop_copies) / 4,
        estimate.loop_pipelined,
        estimate.loop_declined,
        _log2p(estimate.loop_dsp) / 6,
        _log2p(estimate.loop_lut / 256) / 6,
    ]


def _array_estimates(estimate: Estimate) -> list[np.ndarray]:
    return [
        _log2p(estimate.array_banks) / 4,
        _log2p(estimate.array_bram) / 4,
        _log2p(estimate.array_pressure) / 4,
        _log2(estimate.array_transfer_cycles / estimate.latency_cycles[:, None]) / 3 + 1,
    ]


def _total_estimates(estimate: Estimate, totals: np.ndarray) -> list[np.ndarray]:
    columns = [
        totals[0] / 8 - 2,
        *(np.maximum(total - typical, -6) / 3 for total, typical in zip(totals[1:], _LOG2_TYPICAL_COUNTS, strict=True)),
        _log2p(estimate.run_seconds) / 3 - 3,
        2 * estimate.rejection - 1,
        _log2(estimate.transfer_cycles / estimate.latency_cycles) / 3 + 1,
    ]
    return [np.clip(column, -4, 4)[:, None] for column in columns]


def _moving_loops(kernel: Kernel) -> list[np.ndarray]:
    """For each array, [loops, ways of accessing it]: 1 where the loop moves the index."""
    ways: list[set[frozenset[int]]] = [set() for _ in kernel.arrays]
    for access in (operation.access for operation in kernel.operations if operation.access):
        ways[access.array].add(frozenset(loop for subscript in access.subscripts for loop, _ in subscript.strides))
    loops = range(len(kernel.loops))
    return [np.array([[loop in way for way in found] for loop in loops], np.float32) for found in ways]


def _body_costs(kernel: Kernel) -> np.ndarray:
    """[loops, figures], in log2: rough costs of one iteration and of one copy."""
    costs = []
    for body in bodies(kernel)[1:]:
        multipliers = sum(3 * op.bits / 32 for op in body if op.kind is OpKind.MUL or (op.floating and not op.access))
        logic = 32 + sum(op.bits * (8 if op.floating and not op.access else 1) for op in body)
        costs.append([1 + len(body) ** 0.5, _NOTHING, multipliers, logic, logic])
    return _log2(np.array(costs))


def _array_costs(kernel: Kernel) -> np.ndarray:
    """[arrays, figures], in log2: rough costs of moving and of holding an array in one bank."""
    costs = []
    for array in kernel.arrays:
        bits = elements(array) * array.element_bits
        costs.append([bits / 512 * (array.storage is Storage.ARGUMENT), bits / 2**_LOG2_BRAM_BITS, 0, 64, 64])
    return _log2(np.array(costs).reshape(-1, FIGURES))


def _log2(values: np.ndarray) -> np.ndarray:
    return np.log2(np.clip(values, _NOTHING, 1e30), dtype=np.float32)


def _log2p(values: np.ndarray) -> np.ndarray:
    return _log2(1 + values)


def _tensor(array: np.ndarray) -> torch.Tensor:
    """With the first dimension moved to the end."""
    return torch.from_numpy(array).float().movedim(0, -1).contiguous()
