import random

import pytest

from tests.kernel.support import body, parse, trips


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("for (int i = 3; i <= 20; i += 4) a[i] = 0;", [5]),
        ("for (int i = 63; i >= 0; i--) a[i] = 0;", [64]),
        ("for (int i(0); i != 12; i = i + 3) a[i] = 0;", [4]),
        ("for (int i = 0; 10 > i && i < 7; ++i) a[i] = 0;", [7]),
        ("for (int i = 0, j = 9; i < j; i++, j--) a[i] = a[j];", [5]),
        ("for (int i = 5; i < 5; i++) a[i] = 0;", [0]),
        ("unsigned char i = 16; while (i--) a[i] = 0;", [16]),
        ("int i; for (i = 8; --i;) a[i] = 0;", [7]),
        ("int i = 0; for (; i < 9;) a[i++] = 0;", [9]),
        ("int i = 0; do a[i] = 0; while (++i < 6);", [6]),
        ("int i = 9; do { a[i] = 0; } while (++i < 6);", [1]),
        ("for (int s = 1; s < 64; s *= 2) a[s] = 0;", [6]),
        ("for (int s = 32; s; s >>= 1) a[s] = 0;", [6]),
        ("int half = 64 / 2, count = half - 2; for (int i = 0; i < count; i++) a[i] = 0;", [30]),
        ("int i; for (i = 0; i < 10; i++) a[i] = 0; for (; i < 14; i++) b[i] = 0;", [10, 4]),
        ("for (int t = 0; t < 64; t += 8) for (int i = t; i < t + 8; i++) a[i] = 0;", [8, 8]),
        ("for (int t = 0; t < 64; t += 8) for (int i = t; i < (t + 8 < 64 ? t + 8 : 64); i++) a[i] = 0;", [8, 8]),
        ("for (int i = n; i < n + 4; i++) a[i] = 0;", [4]),
        ("for (int *p = a; p < a + 20; p += 2) *p = 0;", [10]),
        ("int local[5]; for (int &item : local) item = n;", [5]),
        ("for (int i = 0; i < 8; i++) { if (a[i]) continue; b[i] = 0; }", [8]),
        ("for (int i = 0; i < 8; i++) switch (a[i]) { case 1: b[i] = 0; break; default: b[i] = 1; }", [8]),
        ("for (int i = 0; i < 8; i++) do { a[i] = 0; } while (0);", [8]),
        ("for (int i = 0; i < 8; i++) if (a[i]) break;", [None]),
        ("for (int i = 0; i < 8; i++) if (a[i]) i++;", [None]),
        ("int count = 4; if (n) count = 8; for (int i = 0; i < count; i++) a[i] = 0;", [None]),
    ],
)
def test_trip_counts(code, expected):
    assert trips(body(code)) == expected


def test_trip_counts_agree_with_counting():
    rng = random.Random(0)
    ranges = [range(rng.randint(-9, 30), rng.randint(-9, 30), rng.choice([-5, -2, -1, 1, 3, 7])) for _ in range(60)]
    loops = [
        f"for (int i = {r.start}; i {'<' if r.step > 0 else '>'} {r.stop}; i += {r.step}) a[0] = i;" for r in ranges
    ]
    assert trips(body("\n".join(loops))) == [len(r) for r in ranges]


def test_each_call_has_its_own_bound_under_one_name():
    kernel = body(
        "zero(a, 8); zero(b, 2 * 8);", "void zero(int *p, int count) { for (int i = 0; i < count; i++) p[i] = 0; }"
    )
    assert [(loop.name, loop.trip_count, loop.call) for loop in kernel.loops] == [
        ("zero.loop1", 8, 1),
        ("zero.loop1", 16, 2),
    ]


def test_a_bound_changed_through_a_reference_is_not_constant():
    kernel = body(
        "int count = 4; for (int i = 0; i < count; i++) set(count, a[i]);",
        "void set(int &to, int value) { to = value; }",
    )
    assert trips(kernel) == [None]


@pytest.mark.parametrize(
    ("code", "most", "mean"),
    [
        ("for (int i = 0; i < 10; i++) for (int j = 0; j <= i; j++) m[i][j] = 0;", 10, 5.5),
        ("for (int i = 0; i < 10; i++) for (int j = i + 1; j < 10; j++) m[i][j] = 0;", 9, 4.5),
        ("for (int i = 0; i < 4; i++) for (int j = 0; j < i; j++) for (int k = 0; k < j; k++) a[k] = 0;", 2, 4 / 6),
        ("for (int s = 1; s < 16; s *= 2) for (int j = 0; j < s; j++) a[j] = 0;", 8, 3.75),
        ("for (int i = 0; i < n; i++) a[i] = 0;", 64, 64),
        ("assert(n <= 20); for (int i = 0; i < n; i++) a[0] += i;", 20, 20),
        ("for (int i = 0; i < 8; i++) if (a[i]) break;", 8, 8),
        ("for (int i = 0; i < n; i++) {\n#pragma HLS loop_tripcount min=2 max=MOST*2 avg=7\na[i] = 0; }", 40, 7),
        ("for (int i = 0; i < 16; i++) for (int j = b[i]; j < b[i + 1]; j++) a[j] = 0;", None, 4),
        ("int count = n ? 4 : 8; for (int i = 0; i < count; i++) a[0] += i;", 8, 8),
        ("while (a[0]) a[0] = b[a[0]];", None, 32),
    ],
)
def test_bounds_and_estimates(code, most, mean):
    loop = body(code, "#include <assert.h>\n#define MOST 20").loops[-1]
    assert (loop.trip_count, loop.max_trips, loop.mean_trips) == (None, most, pytest.approx(mean, abs=1e-5))


def test_templates_and_arbitrary_precision_counters():
    kernel = parse("""
        #include <ap_int.h>
        template <int N> void clear(int *p) { for (ap_uint<7> i = 0; i < N; i++) p[i] = 0; }
        extern "C" void f(int *a) { clear<4>(a); clear<100>(a); }""")
    assert trips(kernel) == [4, 100]
    assert kernel.arrays[0].shape == (100,)
