"""Integer values as linear forms over symbols, which is what subscripts and trip counts are read from."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import inf

_DEEPEST = 8
_WIDEST = 32


@dataclass(frozen=True, slots=True)
class Form:
    """`constant + sum(coefficient * symbol)`."""

    constant: int = 0
    terms: frozenset[tuple["Symbol", int]] = frozenset()

    @staticmethod
    def of(symbol: "Symbol") -> "Form":
        return Form(0, frozenset({(symbol, 1)}))

    @property
    def value(self) -> int | None:
        return None if self.terms else self.constant

    @property
    def symbol(self) -> "Symbol | None":
        """The symbol, if the form is nothing more."""
        if self.constant or len(self.terms) != 1:
            return None
        ((symbol, coefficient),) = self.terms
        return symbol if coefficient == 1 else None

    @property
    def loops(self) -> frozenset[int]:
        """The loops within which it may change."""
        return frozenset().union(*(symbol.loops for symbol, _ in self.terms))

    def coefficient(self, symbol: "Symbol") -> int:
        return dict(self.terms).get(symbol, 0)

    def only(self, keep: Callable[["Symbol"], bool]) -> "Form":
        """The terms whose symbols pass a test, without the constant."""
        return Form(0, frozenset(term for term in self.terms if keep(term[0])))

    def __add__(self, other: "Form | int") -> "Form":
        if isinstance(other, int):
            return Form(self.constant + other, self.terms)
        if not (self.terms and other.terms):
            return Form(self.constant + other.constant, self.terms or other.terms)
        sums = dict(self.terms)
        for symbol, coefficient in other.terms:
            sums[symbol] = sums.get(symbol, 0) + coefficient
        return Form(self.constant + other.constant, frozenset(term for term in sums.items() if term[1]))

    def __sub__(self, other: "Form | int") -> "Form":
        return self + other * -1

    def __mul__(self, factor: int) -> "Form":
        if factor == 1:
            return self
        return Form(self.constant * factor, frozenset((symbol, c * factor) for symbol, c in self.terms if factor))


@dataclass(frozen=True, slots=True)
class Counter:
    """A loop's iteration, from 0."""

    loop: int

    @property
    def loops(self) -> frozenset[int]:
        return frozenset({self.loop})


@dataclass(eq=False, slots=True)
class Unknown:
    """A value that only the running hardware knows."""

    loops: frozenset[int]
    low: float = -inf
    high: float = inf
    argument: bool = False
    """Whether it is a scalar argument of the top function."""


@dataclass(eq=False, slots=True)
class Carried:
    """A variable's value at the start of an iteration. What it is becomes known at the end of the loop's body."""

    loop: int
    loops: frozenset[int]
    initial: Form
    following: Form | None = None
    """Its value at the start of the next iteration."""
    solution: Form | None = None
    """The same value in terms of the loop's counter, if it moves by a fixed step."""


@dataclass(frozen=True, slots=True)
class Derived:
    """The result of an operator that is not linear."""

    operator: str
    left: Form
    right: Form
    loops: frozenset[int] = field(compare=False)
    depth: int = field(compare=False)


Symbol = Counter | Unknown | Carried | Derived


def _quotient(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


_FOLDS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "//": operator.floordiv,
    "%": lambda left, right: left - right * _quotient(left, right),
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<": operator.lt,
    "==": operator.eq,
    "!=": operator.ne,
    "&&": lambda left, right: bool(left and right),
    "||": lambda left, right: bool(left or right),
    "min": min,
    "max": max,
}


def fold(symbol: str, left: int, right: int) -> int | None:
    """An operator on constants as C has it, with `//` rounding down. None where the result is undefined."""
    undefined = (symbol in ("/", "//", "%") and right == 0) or (symbol in ("<<", ">>") and not 0 <= right <= 4096)
    if undefined or symbol not in _FOLDS or max(left.bit_length(), right.bit_length()) > 8192:
        return None
    return int(_FOLDS[symbol](left, right))


def combine(symbol: str, left: Form, right: Form) -> Form:
    """Applies an operator. Every ordering becomes `<`."""
    if symbol in (">", ">="):
        symbol, left, right = symbol.replace(">", "<"), right, left
    if symbol == "<=":
        symbol, right = "<", right + 1
    if not left.terms and not right.terms and (value := fold(symbol, left.constant, right.constant)) is not None:
        return Form(value)
    result = _linear(symbol, left, right) or _logical(symbol, left, right)
    if result is not None and len(result.terms) <= _WIDEST:
        return result
    depths = [each.depth for each, _ in left.terms | right.terms if isinstance(each, Derived)]
    depth, loops = 1 + max(depths, default=0), left.loops | right.loops
    return Form.of(Unknown(loops) if result or depth > _DEEPEST else Derived(symbol, left, right, loops, depth))


def _linear(symbol: str, left: Form, right: Form) -> Form | None:
    if symbol in ("+", "-"):
        return left + right if symbol == "+" else left - right
    if symbol == "*" and not left.terms:
        return right * left.constant
    factor = right.value
    if factor is not None and symbol in ("<<", ">>"):
        symbol, factor = "*" if symbol == "<<" else "//", fold("<<", 1, factor)
    if factor is not None and symbol == "*":
        return left * factor
    if factor and symbol in ("/", "//", "%") and all(coefficient % factor == 0 for _, coefficient in left.terms):
        quotient = Form(left.constant // factor, frozenset((each, c // factor) for each, c in left.terms))
        if symbol == "//" or left.constant % factor == 0:
            return Form() if symbol == "%" else quotient
    return None


def _logical(symbol: str, left: Form, right: Form) -> Form | None:
    """Decides comparisons and conditions whose unknown parts do not matter."""
    if symbol in ("<", "==", "!=", "min", "max") and left.terms == right.terms:
        value = fold(symbol, left.constant, right.constant) or 0
        return Form(value, left.terms if symbol in ("min", "max") else frozenset())
    if symbol in ("&&", "&") and 0 in (left.value, right.value):
        return Form()
    if symbol == "||" and (left.value or right.value):
        return Form(1)
    if symbol == "==" and right.value == 0 and isinstance(test := left.symbol, Derived):
        if test.operator == "||":
            return combine("&&", negation(test.left), negation(test.right))
        if opposite := {"<": ">=", "==": "!=", "!=": "=="}.get(test.operator):
            return combine(opposite, test.left, test.right)
    return None


def negation(condition: Form) -> Form:
    return combine("==", condition, Form())


def resolve(form: Form, known: dict[Symbol, Form] | None = None) -> Form:
    """Puts in the solution of each carried value that has one. `known` remembers symbols between calls."""
    known = {} if known is None else known
    result = Form(form.constant)
    for symbol, coefficient in form.terms:
        if symbol not in known:
            if isinstance(symbol, Derived):
                known[symbol] = combine(symbol.operator, resolve(symbol.left, known), resolve(symbol.right, known))
            elif isinstance(symbol, Carried) and symbol.solution is not None:
                known[symbol] = resolve(symbol.solution, known)
            else:
                known[symbol] = Form.of(symbol)
        result += known[symbol] * coefficient
    return result


def evaluate(form: Form, values: Mapping[Symbol, int | None]) -> int | None:
    """The value of a resolved form; None if it needs a symbol that has none."""
    total = form.constant
    for symbol, coefficient in form.terms:
        if isinstance(symbol, Derived):
            left, right = evaluate(symbol.left, values), evaluate(symbol.right, values)
            value = None if left is None or right is None else fold(symbol.operator, left, right)
        else:
            value = values.get(symbol)
        if value is None:
            return None
        total += coefficient * value
    return total
