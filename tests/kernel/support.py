"""Short ways to parse a kernel and to look at its model."""

from dse.kernel.parse import parse_kernel
from dse.kernel.sources import Sources


def parse(code, name="k.cpp", top=None):
    content = code.encode() if isinstance(code, str) else code
    return parse_kernel(Sources(((name, content),), (name,), top))


def body(statements, before="", name="k.cpp"):
    """A kernel with a few arrays and an unknown `n` to hand."""
    return parse(
        f"{before}\nvoid f(int a[64], int b[64], float x[64], int m[64][64], int n) {{\n{statements}\n}}", name, "f"
    )


def trips(kernel):
    return [loop.trip_count for loop in kernel.loops]


def kinds(kernel):
    return " ".join(operation.kind for operation in kernel.operations)


def shapes(kernel):
    return {array.variable: array.shape for array in kernel.arrays}


def subscripts(kernel, variable):
    accesses = [operation.access for operation in kernel.operations if operation.access]
    return [access.subscripts for access in accesses if kernel.arrays[access.array].variable == variable]
