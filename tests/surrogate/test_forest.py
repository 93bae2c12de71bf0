import numpy as np
import pytest

from dse.surrogate.forest import Forest

FEATURES = np.linspace(0, 1, 40, dtype=np.float32)[:, None]


def outputs(latency, share=0.1):
    latency, share = np.broadcast_arrays(np.asarray(latency, float), share)
    return np.column_stack([latency, share, share, share, share, np.ones(len(latency))])


STEP = outputs(np.where(FEATURES[:, 0] < 0.5, 10, 14), np.where(FEATURES[:, 0] < 0.5, 0.1, 0.3))
RAMP = outputs(10 + 4 * FEATURES[:, 0], 0.1 + 0.2 * FEATURES[:, 0])


def test_trees_sharpen_a_step_that_the_network_smooths():
    blended = Forest.grow(FEATURES[::2], STEP[::2]).blend(FEATURES[1::2], RAMP[1::2])
    before, after = (abs(values - STEP[1::2]).mean(0)[:5] for values in (RAMP[1::2], blended))
    assert (after < 0.7 * before).all()


def test_a_label_that_the_network_has_right_stays_right():
    assert Forest.grow(FEATURES, RAMP).blend(FEATURES, RAMP) == pytest.approx(RAMP)


def test_what_lies_beyond_the_labels_is_left_to_the_network():
    blended = Forest.grow(FEATURES, STEP).blend(FEATURES[[0, -1, -1]], outputs([6, 20, 20], [0.02, 0.9, 6]))
    assert blended[:, 0] == pytest.approx([6, 20, 20])
    assert blended[:2, 1] == pytest.approx([0.02, 0.9])
    assert 1 < blended[2, 1] < 6


@pytest.mark.parametrize("targets", [STEP[:0], STEP[:1], STEP[:5], np.full((5, 6), np.nan)])
def test_labels_that_tell_nothing_apart_change_nothing(targets):
    assert np.array_equal(Forest.grow(FEATURES[: len(targets)], targets).blend(FEATURES, RAMP), RAMP)
