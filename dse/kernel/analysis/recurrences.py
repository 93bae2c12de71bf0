"""Finds the cycles that a loop carries, through scalars and through arrays."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from dse.kernel.analysis.datapath import Datapath
from dse.kernel.analysis.dependences import Dependences
from dse.kernel.analysis.trace import Element, LoopRun, Memory, Register, Source, Step
from dse.kernel.model import OpKind, Pragma, Storage

_MOST_PAIRS = 2_000
"""Past this many pairs of a store and a load on one array, each is taken to depend on the other."""
_ACCUMULATING: tuple[set[OpKind], ...] = ({OpKind.ADD}, {OpKind.MUL}, {OpKind.LOGIC}, {OpKind.COMPARE}, set())


@dataclass(frozen=True, slots=True)
class Cycle:
    variable: str
    steps: tuple[Step, ...]
    memory: Memory | None
    distance: int
    reduction: bool


class Cycles:
    """Of one loop, with the loops inside it. `elements` has the resolved element of every access."""

    def __init__(self, run: LoopRun, datapath: Datapath, elements: Mapping[Step, Element], tests: Dependences) -> None:
        self._run = run
        self._datapath = datapath
        self._elements = elements
        self._tests = tests
        self._steps = [step for step in datapath.steps if run.first_step <= step.serial < run.end_step]
        self._users: dict[Source, list[Step]] = defaultdict(list)
        self._accesses: dict[Memory, list[Step]] = defaultdict(list)
        for step in self._steps:
            for source in datapath.inputs[step]:
                self._users[source].append(step)
            if step.element and step.element.memory.storage is not Storage.STREAM:
                self._accesses[step.element.memory].append(step)
        self._readers = self._later_readers()

    def find(self, pragmas: tuple[Pragma, ...]) -> list[Cycle]:
        """`pragmas` are those in force in the loop, of which `dependence ... false` rules an array out."""
        waivers = {pragma for pragma in pragmas if _waives(pragma)}
        cycles = list(self._scalar_cycles())
        for memory, accesses in self._accesses.items():
            private = memory.loop is not None and memory.loop >= self._run.index
            if not private and not waivers.intersection(memory.pragmas):
                cycles += self._array_cycles(memory, accesses)
        return cycles

    def _scalar_cycles(self) -> Iterator[Cycle]:
        registers = [each for each in self._run.registers if not each.is_induction]
        feeds = {each: self._datapath.producers(each.following) for each in registers}
        # For each register, the chain by which its value reaches each register of the next iteration.
        links: dict[Register, dict[Register, tuple[Step, ...]]] = {}
        for start in registers:
            reached = self._reach([start], through_memory=False)
            links[start] = {end: chain for end in registers if (chain := _longest(reached, feeds[end])) is not None}
        seen: set[frozenset[Step]] = set()
        for register in registers:
            chain, distance = _round_trip(register, links)
            if chain and frozenset(chain) not in seen:
                seen.add(frozenset(chain))
                reduction = distance == 1 and self._accumulates(chain, register)
                yield Cycle(register.name, chain, None, distance, reduction)

    def _array_cycles(self, memory: Memory, accesses: list[Step]) -> Iterator[Cycle]:
        elements, tests = self._elements, self._tests
        stores = [step for step in accesses if step.kind is OpKind.STORE]
        loads = [step for step in accesses if step.kind is OpKind.LOAD]
        groups: dict[tuple[int, bool], tuple[dict[Step, None], dict[Step, None]]] = defaultdict(lambda: ({}, {}))
        if len(stores) * len(loads) > _MOST_PAIRS:
            groups[1, False] = dict.fromkeys(loads), dict.fromkeys(stores)
            loads = []
        for load in loads:
            if any(self._hides(store, load) for store in stores):
                continue
            for store in stores:
                if distance := tests.distance(elements[store], elements[load]):
                    in_place = elements[store] == elements[load] and tests.stays(elements[load])
                    starts, ends = groups[distance, in_place]
                    starts[load] = ends[store] = None
        for (distance, in_place), (starts, ends) in sorted(groups.items()):
            direct = _longest(self._reach(starts, through_memory=False), ends)
            if chain := direct or _longest(self._reach(starts, through_memory=True), ends):
                reduction = in_place and bool(direct) and self._accumulates(chain, None)
                yield Cycle(memory.path, chain, memory, distance, reduction)

    def _hides(self, store: Step, load: Step) -> bool:
        """Whether the load only ever sees what the store wrote earlier in the same iteration."""
        certain = store.serial < load.serial and not store.conditional
        return certain and self._tests.covers(self._elements[store], self._elements[load])

    def _later_readers(self) -> dict[Step, list[Step]]:
        """For each store, the loads of the same array in later loops: how data passes from one loop to the next."""
        readers: dict[Step, list[Step]] = defaultdict(list)
        for accesses in self._accesses.values():
            latest: Step | None = None
            for step in accesses:
                if step.kind is OpKind.STORE:
                    latest = step
                elif latest and latest.loop != step.loop:
                    readers[latest].append(step)
        return readers

    def _reach(self, starts: Iterable[Source], through_memory: bool) -> dict[Source, tuple[int, Source | None]]:
        """All that depends on the starts, each with the length of its longest chain and the link before it."""
        reached: dict[Source, tuple[int, Source | None]] = dict.fromkeys(starts, (0, None))
        pending, found = list(reached), set(reached)
        onward: dict[Source, list[Step]] = {}
        while pending:
            source = pending.pop()
            readers = self._readers.get(source, []) if through_memory and isinstance(source, Step) else []
            onward[source] = [*self._users.get(source, ()), *readers]
            pending += (fresh := set(onward[source]) - found)
            found |= fresh
        for source in sorted(found, key=lambda each: each.serial if isinstance(each, Step) else -1):
            for user in onward[source]:
                if reached.get(user, (-1,))[0] <= reached[source][0]:
                    reached[user] = reached[source][0] + 1, source
        return reached

    def _accumulates(self, chain: tuple[Step, ...], register: Register | None) -> bool:
        """Whether a chain applies one associative operator, and nothing else in the loop sees its partial results."""
        kinds = {step.kind for step in chain} - {OpKind.LOAD, OpKind.STORE, OpKind.SELECT}
        if kinds not in _ACCUMULATING or (register and any(step.element for step in chain)):
            return False
        partial = [
            source for source in (register, *chain) if source and getattr(source, "kind", None) is not OpKind.COMPARE
        ]
        return all(
            user in chain or user.kind is OpKind.SELECT for source in partial for user in self._users.get(source, ())
        )


def _longest(reached: Mapping[Source, tuple[int, Source | None]], ends: Iterable[Source]) -> tuple[Step, ...] | None:
    link: Source | None = max((end for end in ends if end in reached), key=lambda end: reached[end][0], default=None)
    if link is None:
        return None
    chain = []
    while isinstance(link, Step):
        chain.append(link)
        link = reached[link][1]
    return tuple(reversed(chain))


def _round_trip(
    start: Register, links: Mapping[Register, Mapping[Register, tuple[Step, ...]]]
) -> tuple[tuple[Step, ...], int]:
    """The steps by which a value returns to its register in the fewest iterations, and how many those are."""
    frontier: dict[Register, tuple[Step, ...]] = {start: ()}
    visited = {start}
    for distance in range(1, len(links) + 1):
        frontier = {end: chain + link for each, chain in frontier.items() for end, link in links[each].items()}
        if frontier.get(start):
            return frontier[start], distance
        frontier = {each: chain for each, chain in frontier.items() if each not in visited}
        visited.update(frontier)
    return (), 0


def _waives(pragma: Pragma) -> bool:
    words = {word.lower() for option in pragma.options for word in option}
    return pragma.name == "dependence" and "false" in words and "intra" not in words
