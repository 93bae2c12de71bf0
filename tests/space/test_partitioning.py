import pytest

from tests.space.kernels import space_of

OUTER, INNER, PIPELINE = "top.outer.unroll", "top.inner.unroll", "top.inner.pipeline"


@pytest.mark.parametrize(
    ("shape", "use", "point", "expected"),
    [
        ("[32][32]", "a[i][j]", {}, "none"),
        ("[32][32]", "a[i][j]", {PIPELINE: "on"}, "none"),
        ("[32][32]", "a[i][j]", {INNER: 4}, "cyclic factor=4 dim=2"),
        ("[32][32]", "a[j][i]", {INNER: 4}, "cyclic factor=4 dim=1"),
        ("[32][32]", "a[i][j]", {OUTER: 2, INNER: "full"}, "cyclic factor=2 dim=1 + complete dim=2"),
        ("[32][32]", "a[i][j]", {"top.outer.pipeline": "on"}, "complete dim=2"),
        ("[32]", "a[i]", {INNER: 4}, "none"),
        ("[32]", "a[31 - j]", {INNER: 4}, "cyclic factor=4 dim=1"),
        ("[64]", "a[2 * j] + a[2 * j + 1]", {INNER: 4}, "cyclic factor=8 dim=1"),
        ("[1024]", "a[i * 32 + j]", {INNER: 8}, "cyclic factor=8 dim=1"),
        ("[1024]", "a[j * 32 + i]", {INNER: 8}, "block factor=32 dim=1"),
        ("[36]", "a[j] + a[j + 1] + a[j + 2]", {}, "none"),
        ("[36]", "a[j] + a[j + 1] + a[j + 2]", {PIPELINE: "on"}, "cyclic factor=2 dim=1"),
        ("[256]", "a[b[j]]", {INNER: 4}, "none"),
        ("[8]", "a[b[j]]", {INNER: 4}, "complete dim=1"),
    ],
)
def test_the_partition_follows_the_accesses(shape, use, point, expected):
    space = space_of(f"""void top(int a{shape}, int b[32]) {{
        outer: for (int i = 0; i < 32; i++) inner: for (int j = 0; j < 32; j++) b[j] += {use};
    }}""")
    (repaired,) = space.decode(space.repair(space.encode([point])))
    assert repaired == repaired | point | {"top.a.partition": expected}


def test_only_ports_of_a_declared_size_are_partitioned():
    space = space_of("""typedef int row[8];
        void top(int *a, int b[], int *const c, row d, int e[8]) {
            for (int i = 0; i < 8; i++) a[i] = b[i] + c[i] + d[i] + e[i];
        }""")
    assert [knob.name for knob in space.knobs if knob.follows] == ["top.d.partition", "top.e.partition"]
