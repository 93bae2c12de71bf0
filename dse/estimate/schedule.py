"""Cycles: the II and depth of each block, then the latency of each loop from the innermost out."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from dse.estimate.bursts import Transfers
from dse.estimate.constants import Timing
from dse.estimate.datapath import REFERENCE_CLOCK_NS, unit_cycles
from dse.estimate.memory import Memory
from dse.estimate.nest import Floats, ceil
from dse.estimate.plan import Blocks, Plan, is_ragged
from dse.estimate.profile import Profile

_FEW_ITERATIONS = 3


@dataclass(frozen=True, slots=True)
class Pace:
    """The timing of each block by itself, [bodies, designs]."""

    ii: Floats
    """The cycles between iterations if the block is pipelined."""
    depth: Floats
    """The cycles of one iteration, without the loops inside."""
    turns: Floats
    """How many of its operations can take turns on one core."""


@dataclass(frozen=True, slots=True)
class Schedule:
    cycles: Floats
    """[bodies, designs]: for one entry; for a dissolved loop, those of the loops left inside it."""
    step: Floats
    """[bodies, designs]: the cycles between iterations."""
    own_cycles: Floats
    """[bodies, designs]: the kernel's latency, shared out among the bodies."""
    interval: Floats
    """[designs]."""


def pace_blocks(
    profile: Profile, plan: Plan, blocks: Blocks, memory: Memory, timing: Timing, clock_ns: float | Floats
) -> Pace:
    datapath = profile.datapath
    delays = unit_cycles(timing, clock_ns)
    path, chain = datapath.path @ delays, datapath.chain @ delays
    ragged = is_ragged(profile.nest, plan, blocks)

    # A long iteration cannot keep all its ports busy at once.
    ports = ceil(memory.pressure) + np.floor(
        np.minimum(memory.other_pressure, 2 * memory.pressure) * timing["port_rest"] + 1e-6
    )
    recurrence = chain * _chains_an_iteration(profile, plan, timing)
    recurrence *= (REFERENCE_CLOCK_NS / clock_ns) ** timing["recurrence_clock"]
    ii = np.maximum(np.maximum(ports, np.rint(recurrence)), 1)

    # Conditional stores of unrolled copies cannot be told apart, and with few iterations left they run in turn.
    guarded = datapath.branches & (plan.unroll > 1)
    in_order = (blocks.iterations <= _FEW_ITERATIONS) * path * plan.unroll * timing["branch_serial"]
    ii = np.where(guarded, np.maximum(ii, np.rint(np.maximum(plan.unroll * timing["branch_ii"], in_order))), ii)
    ii *= np.where(ragged, timing["ragged_ii"], 1)

    # Unrolled copies of a recurrence run in turn, unless it is a sum that is regrouped into a tree.
    chained = (datapath.carries & ~plan.regrouped) * (plan.unroll - 1)
    links = plan.regrouped * np.log2(plan.unroll) * timing["tree_level"] + chained * timing["chain_link"]
    closing = datapath.declares_reduction * ~plan.dissolved * timing["reduction_cycles"]
    # Outside a pipeline, so do copies with a branch between them: to choose a bank, to leave the loop, or an `if`.
    split = np.maximum((memory.mux_inputs > 0) * timing["split_copies"], datapath.branches * timing["split_branch"])
    split = np.maximum(split, ragged * timing["split_exit"]) * ~blocks.of_owner(plan.pipelined)
    in_series = split * (blocks.block_copies - 1)
    in_turn = plan.has_loops & ~plan.concurrent
    own = np.where(in_turn, path * plan.unroll, path + np.maximum(chain * links, path * in_series) + closing)
    compute = blocks.sum_by_owner(own)
    waiting = np.maximum(memory.pressure - 1, 0) * np.where(in_turn, plan.unroll, 1)
    depth = np.maximum(compute, waiting) + timing["port_overlap"] * np.minimum(compute, waiting)

    in_line = 1 + blocks.sum_by_owner(np.maximum(chained * ~plan.has_loops, in_series))
    turns = np.where(plan.pipelined, ii, np.maximum(memory.pressure, in_line))
    return Pace(ii, np.where(ragged, depth * timing["ragged_depth"], depth), turns)


def _chains_an_iteration(profile: Profile, plan: Plan, timing: Timing) -> Floats:
    """How many times its recurrence a pipelined iteration must wait. Partial sums shorten a declared reduction."""
    datapath = profile.datapath
    rolled = np.where(profile.perfect[profile.nest.parent], timing["flat_reduction"], timing["declared_reduction"])
    partial = np.where(plan.unroll > 1, timing["unrolled_reduction"], rolled)
    serial = np.where(datapath.reduces, timing["plain_reduction"], timing["recurrence"]) * plan.unroll
    return np.where(plan.regrouped, np.where(datapath.declares_reduction, partial, 1), serial)


class Scheduler:
    """Times the loops of one batch of designs. A loop takes `iterations * step + fill` cycles."""

    def __init__(
        self, profile: Profile, plan: Plan, blocks: Blocks, pace: Pace, transfers: Transfers | None, timing: Timing
    ) -> None:
        self._profile, self._plan, self._blocks, self._transfers, self._timing = (
            profile,
            plan,
            blocks,
            transfers,
            timing,
        )
        self._pace = pace
        sequential = np.where(plan.dissolved, 0, pace.depth + timing["iteration_cycles"])
        self._step = np.where(plan.pipelined, pace.ii, sequential)
        self._fill = np.where(plan.pipelined, np.maximum(pace.depth - pace.ii, 0) + timing["pipeline_cycles"], 0)
        self._flat = plan.pipelined & (plan.tile == 0)
        """Whether the loop is one unbroken pipeline."""
        self._inner = np.zeros_like(self._step)
        self._cycles = np.zeros_like(self._step)

        slowdown = np.where(profile.by_columns, timing["column_copies"], timing["concurrent_copies"])
        self._repeats = np.where(plan.concurrent, plan.unroll ** timing["copy_contention"] * slowdown, plan.unroll)
        declined = np.where(profile.by_columns, timing["declined_columns"], timing["declined_unroll"])
        self._repeats *= np.where(plan.declined_unroll, declined, 1)

    def run(self) -> Schedule:
        nest = self._profile.nest
        for body in reversed(range(nest.size)):
            if nest.children[body]:
                self._add_inner_loops(body)
            self._cycles[body] = self._entry_cycles(body)
        interval = self._cycles[0] + 1
        if nest.top_pipelined:
            interval = np.where(self._plan.pipelined[0], self._pace.ii[0], interval)
        elif 0 in nest.dataflow and nest.children[0]:
            interval = self._cycles[nest.children[0]].max(axis=0) + 1
        return Schedule(self._cycles, self._step, self._share_out(), interval)

    def _add_inner_loops(self, body: int) -> None:
        plan, nest, timing = self._plan, self._profile.nest, self._timing
        children = nest.children[body]
        inner = self._in_order(children) * self._repeats[body]
        step = self._step[body] + inner
        if body in nest.dataflow or plan.staged[body].any():
            slowest = np.maximum(self._cycles[children].max(axis=0) * self._repeats[body], self._step[body])
            if body in nest.dataflow:
                # Processes joined by streams overlap within an iteration; those joined by buffers, only across them.
                total = self._cycles[children].sum(axis=0) * self._repeats[body] + self._step[body]
                self._fill[body] += np.where(
                    plan.has_loops[body], self._step[body] if nest.streaming else total - slowest, 0
                )
                step = slowest
            else:
                overlapped = (slowest + timing["stage_rest"] * (step - slowest)) * timing["stage"] + timing[
                    "stage_cycles"
                ]
                self._fill[body] += plan.staged[body] * overlapped * timing["stage_fill"]
                step = np.where(plan.staged[body], overlapped, step)
        if self._profile.perfect[body, 0]:
            (child,) = children
            flat = self._flat[child] & (plan.unroll[body] == 1) & ~plan.dissolved[body]
            step = np.where(flat, self._blocks.iterations[child] * self._step[child], step)
            self._fill[body] = np.where(flat, self._fill[child], self._fill[body])
            self._flat[body] |= flat & (plan.tile[body] == 0)
        self._step[body], self._inner[body] = step, inner

    def _in_order(self, siblings: list[int]) -> Floats:
        """The cycles of sibling loops, of which independent ones partly overlap."""
        if len(siblings) == 1:
            return self._cycles[siblings[0]]
        finish: dict[int, Floats] = {}
        for loop in siblings:
            before = [finish[earlier] for earlier in self._profile.waits_for.get(loop, ())]
            finish[loop] = self._cycles[loop] + (reduce(np.maximum, before) if before else 0)
        critical = reduce(np.maximum, finish.values())
        return critical + self._timing["call_rest"] * (self._cycles[siblings].sum(axis=0) - critical)

    def _entry_cycles(self, body: int) -> Floats:
        iterations, step, fill = self._blocks.iterations[body], self._step[body], self._fill[body]
        cycles = iterations * step + fill
        if self._transfers is None:
            return cycles
        reads, writes = self._transfers.read_cycles[body], self._transfers.write_cycles[body]
        if body == 0:
            return cycles + (reads + writes) * self._timing["whole_transfer"]
        cycles = cycles + iterations * (reads + writes) * np.where(
            self._plan.staged[body], self._timing["staged_rows"], 1
        )
        tile = self._plan.tile[body]
        if not tile.any():
            return cycles
        # Tiles are double-buffered: reading, computing and writing overlap, and the slowest sets the pace.
        compute = (tile * step + fill) * self._timing["tile_compute"]
        slowest = np.maximum(compute, np.maximum(reads, writes))
        rest = compute + reads + writes - slowest
        tiles = ceil(iterations / np.maximum(tile, 1))
        tiled = tiles * (slowest + self._timing["tile_rest"] * rest) + self._timing["tile_fill"] * rest
        return np.where(tile > 0, tiled, cycles)

    def _share_out(self) -> Floats:
        nest = self._profile.nest
        inside = np.minimum(self._blocks.iterations * self._inner / np.maximum(self._cycles, 1), 1)
        siblings = (nest.parent == np.arange(nest.size)[:, None]) & nest.is_loop.T
        among = self._cycles / np.maximum(siblings.astype(float) @ self._cycles, 1e-9)[nest.parent]
        share = among * inside[nest.parent]
        share[0] = self._cycles[0]
        return nest.product_around(share) * (1 - inside)
