"""Small kernels, and a way to estimate one design of each."""

from functools import cache

from dse.estimate import Estimator
from dse.kernel.parse import parse_kernel
from dse.kernel.sources import Sources
from dse.space import build_space

SCALE = """
void top(float x[1024], float y[1024]) {
  each: for (int i = 0; i < 1024; i++) y[i] = 3.0f * x[i];
}"""

SUM = """
void top(TYPE x[1024], TYPE y[1]) {
  TYPE sum = 0;
  each: for (int i = 0; i < 1024; i++) sum += x[i];
  y[0] = sum;
}"""

ROWS = """
void top(float a[256][128], float b[256][128]) {
  row: for (int i = 0; i < 256; i++) {
    col: for (int j = 0; j < 128; j++) b[i][j] = a[i][j] * a[i][j] + 1.0f;
  }
}"""

COLUMN_SUMS = """
void top(double a[128][128], double sums[128]) {
  col: for (int j = 0; j < 128; j++) {
    double sum = 0;
    row: for (int i = 0; i < 128; i++) sum += a[i][j];
    sums[j] = sum;
  }
}"""

STEPS = """
void top(double a[256]) {
  double b[256];
  step: for (int t = 0; t < 64; t++) {
    there: for (int i = 1; i < 255; i++) b[i] = a[i - 1] + a[i + 1];
    back: for (int i = 1; i < 255; i++) a[i] = b[i - 1] + b[i + 1];
  }
}"""

CHAIN = """
static void first(int x[512], int t[512]) { each: for (int i = 0; i < 512; i++) t[i] = x[i] + 1; }
static void second(int t[512], int y[512]) { each: for (int i = 0; i < 512; i++) y[i] = t[i] + 2; }
void top(int x[512], int y[512]) {
  //PRAGMA
  int t[512];
  first(x, t);
  second(t, y);
}"""

RAGGED = """
void top(int starts[65], float x[512], float y[64]) {
  row: for (int i = 0; i < 64; i++) {
    float sum = 0;
    item: for (int j = starts[i]; j < starts[i + 1]; j++) sum += x[j];
    y[i] = sum;
  }
}"""


@cache
def space_of(text, flow):
    return build_space(parse_kernel(Sources((("kernel.c", text.encode()),), ("kernel.c",), "top")), flow)


def estimate(text, flow, knobs=None, clock_ns=4.0, **options):
    """The estimate of one design. Knobs of the top function need no `top.` before their names."""
    space = space_of(text, flow)
    point = {name if name.count(".") > 1 else f"top.{name}": value for name, value in (knobs or {}).items()}
    return Estimator(space.kernel, flow, clock_ns, **options).estimate(space.directives(space.encode([point])))
