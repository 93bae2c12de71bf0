import pytest

from dse.kernel.model import Storage, Subscript
from tests.kernel.support import body, kinds, parse, shapes, subscripts, trips

EACH = "for (int i = 0; i < 8; i++)"


def test_operations_are_chained_and_addresses_are_free():
    kernel = body(f"{EACH} {{ int row = i * 4 + 1; x[i] = a[row] * b[row + 2] + 0.5f; }}")
    assert kinds(kernel) == "load load mul convert add store"
    assert [operation.inputs for operation in kernel.operations] == [(), (), (0, 1), (2,), (3,), (4,)]
    assert subscripts(kernel, "b") == [(Subscript(3, ((0, 4),)),)]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("b[i] = a[i] * a[i];", "load mul store"),
        ("b[i] = a[i] * 8 + a[i] / 3;", "load logic div add store"),
        ("x[i] = x[i] * (2.0f / 3);", "load mul store"),
        ("x[i] = sqrtf(x[i]) + expf(x[i]);", "load sqrt math add store"),
        ("b[i] = std::min(a[i], n);", "load compare select store"),
        ("b[i] = std::max({a[i], n, b[i]});", "load compare select load compare select store"),
        ("int v = 0; if (a[i] > 0) v = n; b[i] = v;", "load compare select store"),
        ("if (a[i] > 0) { int v = 0; v = n; }", "load compare"),
        ('printf("%d", i); std::cout << i << std::endl; assert(a[i] > 0); b[i] = 0;', "store"),
        ("auto twice = [&](int k) { return a[k] + n; }; b[i] = twice(i);", "load add store"),
    ],
)
def test_operation_kinds(code, expected):
    headers = "".join(f"#include <{name}>\n" for name in ("algorithm", "cassert", "cmath", "iostream"))
    assert kinds(body(f"{EACH} {{ {code} }}", headers)) == expected


def test_conditions_are_marked_and_constant_ones_pruned():
    kernel = body(f"{EACH} {{ if (a[i]) b[i] = 1; if (sizeof(int) == 2) x[i] = 0; }}")
    assert [(operation.kind, operation.conditional) for operation in kernel.operations] == [
        ("load", False),
        ("store", True),
    ]


def test_pointer_offsets_reach_through_helpers_and_give_extents():
    kernel = parse("""
        void row(float *to, const float *from) { for (int j = 0; j < 16; j++) *to++ = from[15 - j]; }
        void f(float *out, const float *in, int *unbounded, int n) {
            for (int i = 0; i < 4; i++) row(out + i * 16, &in[i * 32 + 1]);
            unbounded[n] = 0;
        }""")
    assert subscripts(kernel, "out") == [(Subscript(0, ((0, 16), (1, 1))),)]
    assert subscripts(kernel, "in") == [(Subscript(16, ((0, 32), (1, -1))),)]
    assert shapes(kernel) == {"out": (64,), "in": (113,), "unbounded": (None,)}


def test_a_running_index_and_a_flat_pointer_are_affine():
    kernel = body(f"int k = 0; int *flat = &m[0][0]; {EACH} for (int j = 0; j < 4; j++) flat[64 * i + j] = a[k++];")
    assert subscripts(kernel, "a") == [(Subscript(0, ((0, 4), (1, 1))),)]
    assert subscripts(kernel, "m") == [(Subscript(0, ((0, 1),)), Subscript(0, ((1, 1),)))]


def test_a_loaded_index_is_irregular():
    assert subscripts(body(f"{EACH} b[a[i] + i] = 0;"), "b") == [(Subscript(0, ((0, 1),), irregular=True),)]


def test_struct_members():
    code = """
        typedef struct { char key[32]; int rounds; } Context;
        struct Point { float x, y; };
        void f(Context *context, struct Point points[10]) {
            struct { short taps[4]; int count; } local;
            local.count = 4;
            for (int i = 0; i < local.count; i++) { local.taps[i] = context->key[i]; points[i].x = points[i].y; }
        }"""
    for name in ("k.c", "k.cpp"):
        kernel = parse(code, name)
        assert shapes(kernel) == {"points": (10,), "local.taps": (4,), "context->key": (32,)}
        assert [array.element_bits for array in kernel.arrays] == [64, 16, 8]
        assert trips(kernel) == [4]


def test_classes():
    kernel = parse("""
        template <int N> class Delay {
            int line[N], used;
        public:
            Delay(int count) : used(count) {}
            int push(int value) { for (int i = used - 1; i > 0; i--) line[i] = line[i - 1]; return line[0] = value; }
        };
        void f(int a[8]) { Delay<6> delay(5); for (int i = 0; i < 8; i++) a[i] = delay.push(a[i]); }""")
    assert [(loop.name, loop.trip_count) for loop in kernel.loops] == [("f.loop1", 8), ("push.loop1", 4)]
    assert shapes(kernel)["delay.line"] == (6,)


def test_storage():
    kernel = body(
        f"static int kept[8]; int table[2] = {{3, 4}}; {EACH} kept[i] = shared[i] = rom[i] + table[i & 1];",
        "const int rom[8] = {1}; int shared[8], unused[8];",
    )
    storage = {array.name: array.storage for array in kernel.arrays if array.storage is not Storage.ARGUMENT}
    assert storage == {"f.kept": "local", "shared": "global", "rom": "constant", "f.table": "constant"}


def test_copies_and_initialisers_are_loops_without_a_site():
    kernel = body("int sums[4][4] = {0}; memcpy(b, a + 8, 16 * sizeof(int)); memset(x, 0, 40);", "#include <string.h>")
    assert [(loop.name, loop.trip_count) for loop in kernel.loops] == [
        ("f.init_sums", 16),
        ("f.memcpy", 16),
        ("f.memset", 10),
    ]
    assert all(loop.implicit and loop.site is None for loop in kernel.loops)
    assert subscripts(kernel, "a") == [(Subscript(8, ((1, 1),)),)]
    assert not kernel.warnings


def test_vendor_numbers_and_streams():
    kernel = parse("""
        #include <ap_fixed.h>
        #include <hls_math.h>
        #include <hls_stream.h>
        void f(hls::stream<ap_uint<24>> &in, ap_fixed<12, 4> gain, hls::stream<ap_fixed<20, 8>> &out) {
            for (int i = 0; i < 8; i++) {
                ap_uint<24> word;
                in >> word;
                ap_fixed<10, 2> sample;
                sample.range() = word(9, 0);
                out.write(hls::sqrt(sample * gain));
            }
        }""")
    assert [(each.kind, each.bits, each.inputs) for each in kernel.operations] == [
        ("load", 24, ()),
        ("mul", 12, (0,)),
        ("sqrt", 22, (1,)),
        ("store", 20, (2,)),
    ]
    assert [(array.storage, array.element_bits) for array in kernel.arrays] == [("stream", 24), ("stream", 20)]


def test_vectors_work_on_every_lane():
    kernel = parse("""
        #include <hls_vector.h>
        void f(hls::vector<float, 4> *v, float *first) {
            for (int i = 0; i < 8; i++) { v[i] = v[i] * v[i]; first[i] = v[i][0]; }
        }""")
    assert kinds(kernel) == "load mul mul mul mul store load store"
    assert kernel.arrays[0].element_bits == 128


def test_standard_library_types():
    kernel = parse("""
        #include <array>
        #include <complex>
        void f(std::array<std::complex<float>, 8> &z, std::array<int, 4> &counts) {
            counts.fill(0);
            for (unsigned i = 0; i < z.size(); i++) z[i] = z[i] * z[0];
        }""")
    assert trips(kernel) == [4, 8]
    assert (kinds(kernel).count("mul"), kinds(kernel).count("add")) == (4, 2)
    assert len(kernel.calls) == 1


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("float s = 0; EACH s += x[i]; x[0] = s;", [("s", "add", 1, True)]),
        ("int s = 0; EACH { s += a[i]; b[i] = s; }", [("s", "add", 1, False)]),
        ("int s = 0; EACH s = s * 3 + a[i]; b[0] = s;", [("s", "mul add", 1, False)]),
        ("int s = 0; EACH if (a[i] > s) s = a[i]; b[0] = s;", [("s", "compare select", 1, True)]),
        ("int p = 0, q = 0; EACH { int r = p * a[i]; p = q; q = r; }", [("p", "mul", 2, False)]),
        ("int t; EACH { t = a[i]; b[i] = t + 1; }", []),
        ("EACH b[0] += a[i];", [("b", "load add store", 1, True)]),
        ("EACH a[i + 3] = a[i] * n;", [("a", "load mul store", 3, False)]),
        ("EACH a[i] = a[i + 1] * n;", []),
        ("EACH a[i] += n;", []),
        ("EACH a[2 * i + 1] = a[2 * i] + n;", []),
        ("EACH a[i + 8] = a[i] + n;", []),
        ("EACH b[a[i]]++;", [("b", "load add store", 1, False)]),
        ("EACH {\n#pragma HLS dependence variable=b inter false\nb[a[i]]++; }", []),
        ("EACH for (int j = 0; j < 8; j++) a[j * 8 + i] += n;", []),
        ("EACH for (int j = 0; j < 8; j++) a[j] += m[i][j];", [("a", "load add store", 1, True)]),
        ("EACH { b[0] = 0; for (int j = 0; j < 8; j++) b[0] += m[i][j]; a[i] = b[0]; }", []),
        (
            "EACH { for (int j = 0; j < 8; j++) b[j] = a[j]; for (int j = 0; j < 8; j++) a[j] = b[j] + n; }",
            [("a", "load store load add store", 1, False)],
        ),
    ],
)
def test_recurrences_of_the_outer_loop(code, expected):
    kernel = body(code.replace("EACH", EACH))
    found = [
        (
            each.variable,
            " ".join(kernel.operations[index].kind for index in each.operations),
            each.distance,
            each.reduction,
        )
        for each in kernel.loops[0].recurrences
    ]
    assert found == expected
