import numpy as np
import pytest

from dse.pareto import front_indices, hypervolume


@pytest.mark.parametrize("seed", range(5))
def test_the_front_is_what_pairwise_comparison_leaves(seed):
    points = np.random.default_rng(seed).integers(0, 12, (40, 2))
    unbeaten = {tuple(p) for p in points if not any((q <= p).all() and (q < p).any() for q in points)}
    assert [tuple(points[index]) for index in front_indices(points)] == sorted(unbeaten)


def test_of_equal_points_the_earliest_stays():
    assert front_indices([(2, 2), (1, 1), (1, 1)]) == [1]


@pytest.mark.parametrize("seed", range(5))
def test_hypervolume_counts_the_dominated_cells(seed):
    points = np.random.default_rng(seed).integers(0, 12, (6, 2))
    cells = sum(any((p <= (x, y)).all() for p in points) for x in range(10) for y in range(9))
    assert hypervolume(points, (10, 9)) == cells


def test_no_points_have_no_front_and_no_volume():
    assert front_indices([]) == []
    assert hypervolume([], (1, 1)) == 0
