"""The places where Merlin can copy off-chip arguments to and from the on-chip buffers that it adds."""

import math
from dataclasses import dataclass

import numpy as np

from dse.estimate.accesses import Walk, lanes_of, shape_of
from dse.estimate.nest import Nest, column
from dse.kernel.model import Array, Kernel, Storage

BUFFER_BITS = 8 * 1024 * 1024
"""Merlin copies a larger argument piece by piece."""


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
        self.body = np.array([site.body for site in sites], dtype=int)
        self.span = column(site.span for site in sites)
        self.stride = column(site.stride for site in sites)
        self.elements = column(site.elements for site in sites)
        self.lanes = column(site.lanes for site in sites)
        self.whole = column((site.body == 0 for site in sites), bool)
        self.directions = column(site.reads + site.writes for site in sites)
        at_body = np.arange(nest.size)[:, None] == self.body
        self.reads_at = at_body * np.array([float(site.reads) for site in sites])
        self.writes_at = at_body * np.array([float(site.writes) for site in sites])
        self.of_array = (np.arange(len(kernel.arrays))[:, None] == [site.array for site in sites]).astype(float)

        self.gapped = self.span > 2 * self.stride
        """Whether an iteration reaches far beyond the next one, as when it walks down a column."""
        self.flat = column((len(kernel.arrays[site.array].shape) == 1 and site.span > 1 for site in sites), bool)
        """Whether an iteration takes a range of a one-dimensional array."""
        self.uniform = column((all(w.strides == site.walks[0].strides for w in site.walks) for site in sites), bool)
        """Whether all the walks through the array move alike."""
        self.fits = self.whole | column((site.span <= _limit(kernel, site) for site in sites), bool)
        self.forced = column((_is_forced(site, sites, kernel, nest) for site in sites), bool)
        self._find_needs(sites, nest)

    def _find_needs(self, sites: list[_Site], nest: Nest) -> None:
        """A need is one walk of one site. A site further in can serve it instead."""
        needs = [(index, site, walk) for index, site in enumerate(sites) for walk in site.walks]
        numbers = {(site.body, site.array): index for index, site in enumerate(sites)}
        self.served_by = np.zeros((len(needs), len(sites)), dtype=np.float32)
        self.needs_of = np.zeros((len(sites), len(needs)), dtype=np.float32)
        for need, (index, site, walk) in enumerate(needs):
            inner = [body for body in nest.paths[walk.body] if body > site.body and walk.moves_with(body)]
            self.served_by[need, [numbers[body, site.array] for body in inner if not walk.irregular]] = 1
            self.needs_of[index, need] = 1


def _limit(kernel: Kernel, site: _Site) -> float:
    return BUFFER_BITS / max(kernel.arrays[site.array].element_bits, 1)


def _is_forced(site: _Site, sites: list[_Site], kernel: Kernel, nest: Nest) -> bool:
    """Whether the argument is too large for one buffer, and this is the outermost loop of which an iteration fits."""
    if site.elements <= _limit(kernel, site):
        return False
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
