"""The constants that a function gets from its template arguments and its class, which pragmas may name."""

from collections.abc import Iterator

from clang.cindex import Cursor, CursorKind

from dse.kernel.frontend import libclang
from dse.kernel.frontend.libclang import kind_of

_TEMPLATES = (CursorKind.FUNCTION_TEMPLATE, CursorKind.CLASS_TEMPLATE)
_PARAMETERS = (
    CursorKind.TEMPLATE_TYPE_PARAMETER,
    CursorKind.TEMPLATE_NON_TYPE_PARAMETER,
    CursorKind.TEMPLATE_TEMPLATE_PARAMETER,
)
_RECORDS = (CursorKind.STRUCT_DECL, CursorKind.CLASS_DECL)


def constants_around(scope: Cursor | None) -> dict[str, int]:
    """By name. A type argument gives its own constants, as `CONFIG::reuse`. An inner scope hides an outer one."""
    if scope is None or kind_of(scope) == CursorKind.TRANSLATION_UNIT:
        return {}
    return constants_around(scope.semantic_parent) | dict(_members(scope)) | dict(_arguments(scope))


def _arguments(instance: Cursor) -> Iterator[tuple[str, int]]:
    template = libclang.template_of(instance)
    if template is None or kind_of(template) not in _TEMPLATES:
        return
    for place, parameter in enumerate(child for child in template.get_children() if kind_of(child) in _PARAMETERS):
        argument = libclang.template_argument(instance, place)
        if isinstance(argument, int):
            yield parameter.spelling, argument
        elif argument is not None:
            yield from ((f"{parameter.spelling}::{name}", value) for name, value in _members(argument))


def _members(record: Cursor) -> Iterator[tuple[str, int]]:
    """A class's static constants, those of its bases first. An instance lists none, so its template stands in."""
    if kind_of(record) not in _RECORDS:
        return
    for child in list(record.get_children()) or (libclang.template_of(record) or record).get_children():
        if kind_of(child) == CursorKind.CXX_BASE_SPECIFIER:
            base = child.type.get_canonical().get_declaration()
            yield from _members(base) if list(base.get_children()) else ()
        elif kind_of(child) == CursorKind.VAR_DECL and isinstance(value := libclang.constant_value(child), int):
            yield child.spelling, value
