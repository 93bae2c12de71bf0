"""What a run of the interpreter leaves: loops, memories, calls and steps, still in terms of symbols."""

from dataclasses import dataclass, field

from dse.kernel.analysis.forms import Carried, Form
from dse.kernel.model import OpKind, Position, Pragma, Storage
from dse.kernel.syntax import Function, Repetition, Type, Variable


@dataclass(eq=False, slots=True)
class Memory:
    """An array or a stream."""

    variable: Variable
    path: str
    """The variable's name, with the members that lead to the array."""
    shape: tuple[int | None, ...]
    item: Type
    storage: Storage
    call: int
    loop: int | None
    """The innermost loop within which it is declared."""
    owner_rank: int = 0
    """For a member of an array of structs, how many of the dimensions are that array's."""
    initialised: bool = False
    members: dict[str, "Memory"] = field(default_factory=dict)
    pragmas: list[Pragma] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Element:
    """A place in a memory."""

    memory: Memory
    indices: tuple[Form, ...]
    member: str = ""
    """The scalar member, if the element is a struct."""


@dataclass(eq=False, slots=True)
class Step:
    """An operator that ran. It becomes an operation unless it turns out to need no hardware."""

    serial: int
    kind: OpKind
    bits: int
    floating: bool
    loop: int | None
    call: int
    line: int
    conditional: bool
    inputs: tuple["Source", ...]
    element: Element | None = None
    result: Form | None = None
    """Set for integer arithmetic."""
    optional: bool = False
    """Whether it exists only if its result is used, as where two branches meet."""
    control: bool = False
    """Whether it belongs to a loop's test."""


@dataclass(eq=False, slots=True)
class Register:
    """A variable as a loop carries it from one iteration to the next."""

    name: str
    symbols: tuple[Carried, ...]
    """One for a number; one for each dimension for a pointer."""
    initial: tuple["Source", ...]
    following: tuple["Source", ...] = ()

    @property
    def is_induction(self) -> bool:
        return all(symbol.solution is not None for symbol in self.symbols)


Source = Step | Register
"""Where a value comes from."""


@dataclass(eq=False, slots=True)
class LoopRun:
    """One elaborated loop."""

    index: int
    syntax: Repetition
    position: Position
    parent: int | None
    call: int
    conditional: bool
    first_step: int
    end_step: int = 0
    implicit: bool = False
    condition: Form = field(default_factory=lambda: Form(1))
    exits: list[Form | None] = field(default_factory=list)
    """The condition of each `break` or `return` in it; None where that is not a single test."""
    registers: list[Register] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class CallRun:
    function: Function
    position: Position
    caller: int | None
    loop: int | None


@dataclass(slots=True)
class Trace:
    calls: list[CallRun] = field(default_factory=list)
    loops: list[LoopRun] = field(default_factory=list)
    memories: list[Memory] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    results: list[Source] = field(default_factory=list)
    """What is used other than by a step: conditions, and what the top function leaves behind."""
    warnings: list[str] = field(default_factory=list)

    def nest(self, loop: int | None) -> tuple[int, ...]:
        """A loop and the loops around it, outermost first."""
        return () if loop is None else (*self.nest(self.loops[loop].parent), loop)
