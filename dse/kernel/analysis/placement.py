"""Decides which loop or function each of the user's pragmas belongs to."""

from collections import defaultdict
from collections.abc import Mapping

from dse.kernel.frontend.text import SourceText
from dse.kernel.model import Position, Pragma
from dse.kernel.syntax import Function, Repetition


class Placement:
    """An HLS pragma belongs to the innermost body around it; an ACCEL pragma to what follows it.

    Owners are known by position, so that all instances of a template share their pragmas.
    """

    def __init__(self, pragmas: list[Pragma], functions: list[Function], texts: Mapping[str, SourceText]) -> None:
        self.pragmas = tuple(pragmas)
        self.functions = functions
        self._within: dict[Position | None, list[Pragma]] = defaultdict(list)
        self._owned: dict[Position | None, list[Pragma]] = defaultdict(list)
        for pragma in pragmas:
            text = texts[pragma.position.file]
            offset = text.next_token(pragma.end) if pragma.dialect == "ACCEL" else pragma.position.offset
            around = [each for each in functions if _holds(each, pragma.position.file, offset)]
            if around:
                function = min(around, key=lambda each: len(each.span))
                loop = _loop_of(pragma, function, offset)
                self._within[function.position].append(pragma)
                self._owned[(loop or function).position].append(pragma)

    def owned_by(self, owner: Function | Repetition) -> tuple[Pragma, ...]:
        return tuple(self._owned.get(owner.position, ()))

    def naming_variables(self, function: Function) -> list[Pragma]:
        return [
            each for each in self._within.get(function.position, ()) if each.option("variable") or each.option("port")
        ]


def _holds(owner: Function | Repetition, file: str, offset: int) -> bool:
    return owner.position is not None and owner.position.file == file and offset in owner.span


def _loop_of(pragma: Pragma, function: Function, offset: int) -> Repetition | None:
    around = [loop for loop in function.loops if _holds(loop, pragma.position.file, offset)]
    if pragma.dialect == "ACCEL":
        following = [loop for loop in around if loop.position and offset <= loop.position.offset]
        return following[0] if following else None
    entered = [loop for loop in around if loop.position and loop.position.offset < offset]
    return entered[-1] if entered else None
