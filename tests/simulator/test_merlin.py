from dse.target import Flow
from tests.simulator import kernels
from tests.simulator.kernels import COLUMN_SUMS, ROWS, STEPS


def estimate(text, knobs=None, **options):
    return kernels.estimate(text, Flow.MERLIN, knobs, **options)


def test_innermost_loops_are_pipelined_unasked_and_arguments_are_copied():
    result = estimate(ROWS)
    assert result.loop_pipelined.tolist() == [[False, True]]
    assert (result.array_transfer_cycles >= 256 * 128 / 16).all()
    assert result.latency_cycles[0] > 256 * 128 + result.transfer_cycles[0] / 2


def test_a_short_inner_loop_is_unrolled_unasked():
    result = estimate(ROWS.replace("128", "4"))
    assert result.loop_unroll.tolist() == [[1, 4]]
    assert result.loop_pipelined.tolist() == [[True, False]]


def test_flatten_unrolls_the_inner_loops_and_partitions_to_suit():
    plain, flat = estimate(ROWS), estimate(ROWS, {"row.pipeline": "flatten"})
    assert flat.array_banks.tolist() == [[128, 128]]
    assert flat.latency_cycles[0] < plain.latency_cycles[0] / 4
    assert flat.resources["DSP"][0] > 20 * plain.resources["DSP"][0]


def test_parallel_copies_an_independent_outer_loop():
    result = estimate(ROWS, {"row.parallel": 8})
    assert result.loop_copies.tolist() == [[8, 8]]
    assert result.latency_cycles[0] < estimate(ROWS).latency_cycles[0] / 2


def test_a_carried_dependence_makes_merlin_decline():
    plain = estimate(STEPS)
    for knobs in ({"step.parallel": 4}, {"step.pipeline": "on"}):
        result = estimate(STEPS, knobs)
        assert result.loop_declined.tolist() == [[True, False, False]]
        assert result.latency_cycles[0] > 0.8 * plain.latency_cycles[0]
    assert estimate(STEPS, {"step.parallel": 4}).rejection[0] > plain.rejection[0]


def test_a_coarse_pipeline_overlaps_the_inner_loops():
    text = """void top(float a[64][256], float b[64][256], float c[64][256]) {
      row: for (int i = 0; i < 64; i++) {
        one: for (int j = 0; j < 256; j++) b[i][j] = a[i][j] + 1.0f;
        two: for (int j = 0; j < 256; j++) c[i][j] = b[i][255 - j] + 1.0f;
      }
    }"""
    assert estimate(text, {"row.pipeline": "on"}).latency_cycles[0] < 0.95 * estimate(text).latency_cycles[0]


def test_tiling_rows_shrinks_the_buffers_and_tiling_columns_copies_them_again_and_again():
    assert estimate(ROWS, {"row.tile": 4}).array_bram.sum() < estimate(ROWS).array_bram.sum()
    assert estimate(COLUMN_SUMS, {"col.tile": 4}).transfer_cycles[0] > 20 * estimate(COLUMN_SUMS).transfer_cycles[0]


def test_each_tool_version_takes_the_nearest_older_calibration():
    def latency(version):
        return estimate(COLUMN_SUMS, tool_version=version).latency_cycles[0]

    assert latency("2017.4") == latency("2018.3") == latency("2019.2")
    assert latency("2020.2") == latency("2025.1") == latency("nightly") == latency(None) != latency("2018.3")
