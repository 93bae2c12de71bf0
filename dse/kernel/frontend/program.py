"""Lowers functions and variables to the syntax tree, each once and only when it is used."""

from clang.cindex import Cursor, CursorKind

from dse.kernel.frontend import libclang
from dse.kernel.frontend.index import Index
from dse.kernel.frontend.statements import Statements
from dse.kernel.frontend.types import Types, is_constant, is_reference
from dse.kernel.model import Position
from dse.kernel.syntax import VOID, Constant, Function, Variable

_FUNCTIONS = (CursorKind.FUNCTION_DECL, CursorKind.CXX_METHOD, CursorKind.CONSTRUCTOR, CursorKind.CONVERSION_FUNCTION)


class Program:
    def __init__(self, index: Index) -> None:
        self.index = index
        self.types = Types()
        self.nodes = 0
        self.depth = 0
        self.warnings: list[tuple[Function, str]] = []
        self._functions: dict[int, Function] = {}
        self._variables: dict[int, Variable] = {}

    @property
    def statics(self) -> list[Variable]:
        return [variable for variable in self._variables.values() if variable.static]

    def function(self, declaration: Cursor) -> Function | None:
        """The function, or None if no unit has its body."""
        cursor = self._definition(declaration)
        if cursor is None:
            return None
        key = libclang.identity(cursor)
        if key not in self._functions:
            function = self._functions[key] = Function(
                name=cursor.spelling.partition("<")[0] if cursor.spelling[:8] != "operator" else "operator",
                position=self.index.position(cursor.location),
                result=self.types.of(cursor.result_type),
                span=range(cursor.extent.start.offset, cursor.extent.end.offset),
                returns_reference=is_reference(cursor.result_type),
                constructor=libclang.kind_of(cursor) == CursorKind.CONSTRUCTOR,
            )
            Statements(self, function).lower_definition(cursor)
        return self._functions[key]

    def variable(self, declaration: Cursor) -> Variable:
        static = libclang.has_static_storage(declaration)
        cursor = (self._definition(declaration) or declaration.canonical) if static else declaration
        key = libclang.identity(cursor)
        if key not in self._variables:
            owner = cursor.semantic_parent
            variable = self._variables[key] = Variable(
                name=cursor.spelling,
                type=self.types.of(cursor.type),
                position=self.index.position(cursor.location),
                function=owner.spelling if owner and libclang.kind_of(owner) in _FUNCTIONS else None,
                reference=is_reference(cursor.type),
                constant=is_constant(cursor.type),
                static=static,
            )
            if static:
                outside = Function("", variable.position, VOID, range(0))
                variable.initial = Statements(self, outside).expressions.initial_value(cursor, variable)
        return self._variables[key]

    def local_constant(self, name: str, position: Position) -> int | None:
        """The value of a constant declared in the function around a position."""
        for function in self._functions.values():
            if function.position and function.position.file == position.file and position.offset in function.span:
                for variable in function.variables:
                    if variable.name == name and not variable.assigned and isinstance(variable.initial, Constant):
                        return variable.initial.value if isinstance(variable.initial.value, int) else None
        return None

    def _definition(self, declaration: Cursor) -> Cursor | None:
        return declaration.get_definition() or self.index.definitions.get(declaration.get_usr())
