"""Pragmas, and the places where the text can be rewritten."""

import pytest

from tests.kernel.support import body, parse


def text_of(kernel, start, end):
    return kernel.sources.files[0][1][start:end].decode()


@pytest.mark.parametrize(
    ("loop", "expected", "braced"),
    [
        ("for (int i = 0; i < 8; i++) { a[i] = 0; }", "{ a[i] = 0; }", True),
        ("for (int i = 0; i < 8; i++) a[i] = ';' /* ; */ ;", "a[i] = ';' /* ; */ ;", False),
        ("while (n--) if (a[n]) b[n] = 0; else { b[n] = 1; }", "if (a[n]) b[n] = 0; else { b[n] = 1; }", False),
        (
            "while (n--) for (int j = 0; j < 8; j++) a[j] = SAME(n);",
            "for (int j = 0; j < 8; j++) a[j] = SAME(n);",
            False,
        ),
        ("while (n--) CLEAR(a[n]);", "CLEAR(a[n]);", False),
        ("do a[n] = 0; while (n--);", "a[n] = 0;", False),
        ("while (a[n--]);", ";", False),
    ],
)
def test_loop_sites(loop, expected, braced):
    kernel = body(f"outer: inner: {loop} b[0] = 0;", "#define SAME(v) v\n#define CLEAR(v) do { v = 0; } while (0)")
    first = kernel.loops[0]
    assert (text_of(kernel, first.site.body_start, first.site.body_end), first.site.braced) == (expected, braced)
    assert text_of(kernel, first.site.start, first.position.offset) == "outer: inner: "
    assert (first.name, first.labels) == ("f.inner", ("outer", "inner"))


@pytest.mark.parametrize("code", ["EACH(i) a[i] = 0;", "SAME(while (n--) a[n] = 0;)", "while (n--) BOTH(n);"])
def test_a_loop_shaped_by_a_macro_is_named_in_a_warning(code):
    macros = "#define EACH(i) for (int i = 0; i < 8; i++)\n#define SAME(v) v\n#define BOTH(i) a[i] = 0; b[i] = 0"
    kernel = body(code, macros)
    assert kernel.loops[0].site is None
    assert [warning.partition(",")[0] for warning in kernel.warnings] == ["k.cpp:5: loop f.loop1 cannot be rewritten"]


def test_offsets_count_the_bytes_as_saved():
    content = (
        b"\xef\xbb\xbf#pragma ACCEL kernel\r\nvoid f(int a[8]) { // caf\xe9\r\n\tint local[4];\r\n"
        b"\tfor (int i = 0; i < 8; i++) {\r\n#pragma HLS unroll \\\r\n factor=2 // \xff\r\n"
        b"\t\ta[i] = local[i];\r\n\t}\r\n}\r\n"
    )
    kernel = parse(content, "k.c")
    (loop,), (pragma,) = kernel.loops, kernel.loops[0].pragmas
    assert (loop.position.line, loop.position.offset) == (4, content.index(b"for"))
    assert content[pragma.position.offset : pragma.end] == b"#pragma HLS unroll \\\r\n factor=2"
    assert [array.site.offset for array in kernel.arrays] == [content.index(b"{") + 1, content.index(b";") + 1]
    assert [each.name for each in kernel.calls[0].pragmas] == ["kernel"]


def test_pragmas_find_their_owners():
    kernel = parse("""
        const int LANES = 4;
        void helper(int *p) {
            #pragma HLS inline off
            #pragma HLS array_partition variable=p cyclic factor = LANES / 2
            #pragma ACCEL PIPELINE auto{P}
            named: for (int i = 0; i < 8; i++) {
                for (int j = 0; j < 8; j++) p[j] = i;
                #pragma HLS UNROLL factor=auto{U}
            }
        }
        void f(int *a) {
            #pragma HLS INTERFACE mode=m_axi port=a
            #pragma HLS dataflow
            // #pragma HLS pipeline
            /*
            #pragma HLS pipeline
            */
            #if 0
            #pragma HLS pipeline
            #endif
            helper(a);
        }""")
    assert len(kernel.pragmas) == 6
    assert [[each.name for each in call.pragmas] for call in kernel.calls] == [["dataflow"], ["inline"]]
    assert [[each.options for each in loop.pragmas] for loop in kernel.loops] == [
        [(("", "auto{P}"),), (("factor", "auto{U}"),)],
        [],
    ]
    (array,) = kernel.arrays
    assert array.off_chip
    assert {each.name: each.number("factor") for each in array.pragmas} == {"array_partition": 2, "interface": None}


def test_pragmas_written_through_macros_count():
    macros = "#define TEXT(x) _Pragma(#x)\n#define PRAGMA(x) TEXT(x)\n"
    macros += '#define FACTOR 4\n#define FAST _Pragma("HLS pipeline II=2")'
    kernel = body("for (int i = 0; i < 8; i++) {\nPRAGMA(HLS unroll factor=FACTOR)\nFAST\na[i] = 0; }", macros)
    assert [(each.name, each.numbers) for each in kernel.loops[0].pragmas] == [
        ("unroll", (("factor", 4),)),
        ("pipeline", (("ii", 2),)),
    ]


def test_namesakes_are_numbered():
    kernel = body(
        "{ int t[2]; g(t); } { int t[4]; g(x); }",
        "void g(int *p) { while (*p) p++; }\nvoid g(float *p) { while (*p) p++; }",
    )
    assert [loop.name for loop in kernel.loops] == ["g.loop1", "g.loop1_2"]
    assert [array.name for array in kernel.arrays[-2:]] == ["f.t", "f.t_2"]


def test_a_carriage_return_alone_ends_a_line():
    kernel = parse("void f(int *a) {\rwhile (*a) {\r#pragma HLS pipeline\ra++; }\r}")
    assert [(each.name, each.position.line) for each in kernel.loops[0].pragmas] == [("pipeline", 3)]


def test_each_instance_of_a_template_has_its_own_pragma_values():
    kernel = parse("""
        namespace config { constexpr int LANES = 2; }
        struct Base { static const int reuse = 1; };
        struct Fast : Base { static const int reuse = 8; };
        struct Slow : Base {};
        template <class Config, int U> void add(int a[64]) {
            const int twice = 2 * U;
            for (int i = 0; i < 64; i++) {
                #pragma HLS unroll factor=U
                #pragma HLS pipeline II=Config::reuse
                #pragma HLS loop_tripcount max=(twice * config::LANES)
                a[i]++;
            }
        }
        template <int W> struct Row {
            static const int step = 3;
            void clear(int *a) { for (int i = 0; i < 64; i++) {
                #pragma HLS unroll factor=(W + step)
                a[i] = 0; } }
        };
        void f(int a[64]) { add<Fast, 4>(a); add<Slow, 16>(a); Row<5> row; row.clear(a); }""")
    numbers = [[number for pragma in loop.pragmas for _, number in pragma.numbers] for loop in kernel.loops]
    assert numbers == [[4, 8, 16], [16, 1, 64], [8]]
    assert (len(kernel.pragmas), kernel.warnings) == (4, ())


def test_a_factor_that_cannot_be_worked_out_is_named():
    kernel = body("for (int i = 0; i < 8; i++) {\n#pragma HLS unroll factor=lanes(2)\na[i] = 0; }")
    assert [warning.partition(",")[0] for warning in kernel.warnings] == [
        "k.cpp:4: factor=lanes(2) cannot be worked out"
    ]
