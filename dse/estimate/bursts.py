"""Merlin's transfers between off-chip arguments and the on-chip buffers that it adds.

An argument is copied whole before or after the kernel, unless a tiled loop moves through it. Then each tile copies the
range of addresses that it touches, gaps included, which is why tiling a loop over columns costs so much.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from dse.estimate.accesses import Walk, lanes_of, shape_of
from dse.estimate.constants import Timing
from dse.estimate.nest import Floats, Nest, ceil, column
from dse.kernel.model import Array, Kernel, Storage

if TYPE_CHECKING:
    from dse.estimate.plan import Plan

BUFFER_BITS = 8 * 1024 * 1024
"""Merlin copies a larger argument piece by piece."""


@dataclass(frozen=True, slots=True)
class Transfers:
    read_cycles: Floats
    """[bodies, designs]: for one tile of the loop, or for body 0 once."""
    write_cycles: Floats
    array_cycles: Floats
    """[arrays, designs]: over the whole kernel."""
    buffer_elements: Floats
    """[arrays, designs]."""


@dataclass(frozen=True, slots=True)
class _Site:
    """A body at which an argument may be copied."""

    body: int
    array: int
    reads: bool
    writes: bool
    span: float
    """The range of addresses that one iteration touches."""
    stride: float
    """How far each further iteration extends it."""
    elements: int
    lanes: int
    """The elements in one beat of the bus."""
    walks: list[Walk]


class Bursts:
    """The places where a kernel's arguments can be copied. Columns are [sites, 1]."""

    def __init__(self, kernel: Kernel, nest: Nest, inside: list[list[Walk]]) -> None:
        sites = [
            _site(body, array, kernel.arrays[array], [walk for walk in walks if walk.array == array], nest)
            for body, walks in enumerate(inside)
            for array in sorted({w.array for w in walks if body == 0 or (w.moves_with(body) and not w.irregular)})
            if kernel.arrays[array].storage is Storage.ARGUMENT
        ]
        self._body = np.array([site.body for site in sites], dtype=int)
        self._span = column(site.span for site in sites)
        self._stride = column(site.stride for site in sites)
        self._elements = column(site.elements for site in sites)
        self._lanes = column(site.lanes for site in sites)
        self._whole = column((site.body == 0 for site in sites), bool)
        self._directions = column(site.reads + site.writes for site in sites)
        at_body = np.arange(nest.size)[:, None] == self._body
        self._reads_at = at_body * np.array([float(site.reads) for site in sites])
        self._writes_at = at_body * np.array([float(site.writes) for site in sites])
        self._of_array = (np.arange(len(kernel.arrays))[:, None] == [site.array for site in sites]).astype(float)

        self._gapped = self._span > 2 * self._stride
        self._flat = column((len(kernel.arrays[site.array].shape) == 1 and site.span > 1 for site in sites), bool)
        self._uniform = column((all(w.strides == site.walks[0].strides for w in site.walks) for site in sites), bool)
        self._fits = self._whole | column((site.span <= _limit(kernel, site) for site in sites), bool)
        self._forced = column((_is_forced(site, sites, kernel, nest) for site in sites), bool)

        # A site is needed while some walk of its own is not served by a site further in.
        needs = [(index, site, walk) for index, site in enumerate(sites) for walk in site.walks]
        numbers = {(site.body, site.array): index for index, site in enumerate(sites)}
        self._served_by = np.zeros((len(needs), len(sites)), dtype=np.float32)
        self._needs_of = np.zeros((len(sites), len(needs)), dtype=np.float32)
        for need, (index, site, walk) in enumerate(needs):
            inner = [body for body in nest.paths[walk.body] if body > site.body and walk.moves_with(body)]
            self._served_by[need, [numbers[body, site.array] for body in inner if not walk.irregular]] = 1
            self._needs_of[index, need] = 1

    def transfers(self, plan: "Plan", entries: Floats, timing: Timing) -> Transfers:
        """Time the copies, given each loop's iterations over the whole kernel."""
        tile = np.maximum(plan.tile, 1)
        tiled, strip = plan.tiled[self._body], plan.tile[self._body] > 0
        refetched = plan.outlined[self._body] & self._gapped & self._uniform & ~tiled
        offered = (
            tiled | (strip & ~self._gapped) | refetched | self._whole | (self._forced & ~plan.dissolved[self._body])
        )
        offered &= self._fits
        unserved = self._served_by @ offered.astype(np.float32) == 0
        active = offered & (self._needs_of @ unserved.astype(np.float32) > 0)
        span = np.minimum(self._span + self._stride * (tile * plan.unroll - 1)[self._body], self._elements)
        share = np.where(self._gapped, timing["gapped_lanes"], np.where(self._flat, timing["tile_lanes"], 1))
        share = np.where(self._whole, 1, np.minimum(np.where(refetched, timing["declined_lanes"], share), 1))
        bursts = active * np.where(refetched, tile[self._body], 1)
        beats = (
            bursts
            * ceil(span / self._lanes**share)
            * np.where(self._whole | self._gapped | self._flat, 1, timing["row_beat"])
        )
        latency = np.where(np.arange(len(tile))[:, None] == 0, timing["burst_cycles"], timing["tile_burst_cycles"])

        def cycles(at_body: Floats) -> Floats:
            # The bursts of different arrays wait for the bus together.
            count, arrays = at_body @ bursts, np.maximum(at_body @ active, 1)
            return at_body @ beats + latency * count / arrays * (1 + timing["further_burst"] * (arrays - 1))

        each = (beats + bursts * latency[self._body]) * self._directions
        return Transfers(
            read_cycles=cycles(self._reads_at),
            write_cycles=cycles(self._writes_at),
            array_cycles=self._of_array @ (each * (entries / tile)[self._body]),
            buffer_elements=self._of_array @ (active * span),
        )


def _limit(kernel: Kernel, site: _Site) -> float:
    return BUFFER_BITS / max(kernel.arrays[site.array].element_bits, 1)


def _is_forced(site: _Site, sites: list[_Site], kernel: Kernel, nest: Nest) -> bool:
    """Whether the argument is too large for one buffer, and this is the outermost loop of which an iteration fits."""
    around = [s for s in sites if s.array == site.array and s.body in (0, *nest.paths[site.body][:-1])]
    return bool(nest.children[site.body]) and site.span <= _limit(kernel, site) < min(other.span for other in around)


def _site(body: int, index: int, array: Array, walks: list[Walk], nest: Nest) -> _Site:
    shape = shape_of(array)
    pitches = [math.prod(shape[dimension + 1 :]) for dimension in range(len(shape))]

    def stride(walk: Walk, loop: int) -> int:
        return sum(pitch * strides.get(loop, 0) for pitch, strides in zip(pitches, walk.strides, strict=False))

    def span(walk: Walk) -> float:
        inner = sum(stride(walk, loop) * (nest.trips[loop, 0] - 1) for loop in nest.paths[walk.body] if loop > body)
        offsets = sum(pitch * (o[-1] - o[0]) for pitch, o in zip(pitches, walk.offsets, strict=False))
        return math.prod(shape) if walk.irregular else 1 + inner + offsets

    return _Site(
        body,
        index,
        reads=not all(walk.stores for walk in walks),
        writes=any(walk.stores for walk in walks),
        span=max(map(span, walks)),
        stride=max(stride(walk, body) for walk in walks),
        elements=math.prod(shape),
        lanes=lanes_of(array),
        walks=walks,
    )
