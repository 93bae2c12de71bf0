"""Picks the steps that need hardware, and connects them."""

from dse.kernel.analysis.forms import Carried, Counter, Derived, Form, Symbol, Unknown
from dse.kernel.analysis.ranges import Ranges
from dse.kernel.analysis.trace import Register, Source, Step, Trace


class Datapath:
    """Counters, affine addresses and selections that nothing uses are left out."""

    def __init__(self, trace: Trace, ranges: Ranges) -> None:
        self._ranges = ranges
        used = _used(trace)
        self.steps = [step for step in trace.steps if step in used and not self._is_free(step)]
        self.index = {step: index for index, step in enumerate(self.steps)}
        self._producers: dict[Source, tuple[Source, ...]] = {}
        self.inputs = {step: self.producers(step.inputs) for step in self.steps}
        """For each step, the kept steps and the carried registers that feed it."""

    def producers(self, sources: tuple[Source, ...]) -> tuple[Source, ...]:
        """Looks through what needs no hardware. A register comes with what gave it its first value."""
        found: dict[Source, None] = {}
        for source in sources:
            if source not in self._producers:
                if isinstance(source, Register):
                    self._producers[source] = (
                        *(() if source.is_induction else (source,)),
                        *self.producers(source.initial),
                    )
                else:
                    self._producers[source] = (source,) if source in self.index else self.producers(source.inputs)
            found |= dict.fromkeys(self._producers[source])
        return tuple(found)

    def _is_free(self, step: Step) -> bool:
        if step.result is None:
            return False
        result = self._ranges.resolve(step.result)
        if result.value is not None:
            return True
        if step.control and step.loop is not None:
            test = result.symbol
            return isinstance(test, Derived) and (test.left - test.right).coefficient(Counter(step.loop)) != 0
        return all(self._is_regular(symbol) for symbol, _ in step.result.terms)

    def _is_regular(self, symbol: Symbol) -> bool:
        if isinstance(symbol, Carried):
            return symbol.solution is not None and (symbol.following != Form.of(symbol) or self._is_affine(symbol))
        return self._is_affine(symbol)

    def _is_affine(self, symbol: Symbol) -> bool:
        terms = self._ranges.resolve(Form.of(symbol)).terms
        return all(isinstance(each, Counter) or (isinstance(each, Unknown) and each.argument) for each, _ in terms)


def _used(trace: Trace) -> set[Source]:
    pending: list[Source] = [*trace.results, *(step for step in trace.steps if not step.optional)]
    used: set[Source] = set()
    while pending:
        source = pending.pop()
        if source not in used:
            used.add(source)
            pending += source.inputs if isinstance(source, Step) else (*source.initial, *source.following)
    return used
