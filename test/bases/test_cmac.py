import numpy as np
import pytest

from amn_control import Cmac, Learner, Nlms

SQUARE = [(0, 1), (-2, 2)]


def points(rows):
    return np.random.default_rng(0).uniform(*np.transpose(SQUARE), (rows, 2))


@pytest.mark.parametrize("overlays", [1, 4, 7])
def test_neighbours_share_one_tile_less_for_each_cell_between_them(overlays):
    basis = Cmac([(0, 30)], cells=30, generalisation=overlays)
    active = basis.design(np.arange(30) + 0.5).toarray() * overlays
    apart = abs(np.arange(30)[:, None] - np.arange(30))
    np.testing.assert_allclose(active @ active.T, np.maximum(overlays - apart, 0))


@pytest.mark.parametrize("field", ["binary", "linear", "smooth"])
def test_equals_the_textbook_overlays(field):
    X, cells = points(200), np.array([20, 13])
    basis = Cmac(SQUARE, cells, 8, field)
    place = ((X - [0, -2]) / [1, 4] * cells)[:, None] + np.outer(range(8), [1, 3]) % 8
    tile, across = np.divmod(place / 8, 1)
    tent = 1 - abs(2 * across - 1)
    height = {"binary": tent**0, "linear": tent, "smooth": 3 * tent**2 - 2 * tent**3}[field].prod(2)
    design = basis.design(X)
    expected = np.arange(8) * 12 + tile[..., 0] * 3 + tile[..., 1]
    np.testing.assert_array_equal(design.indices.reshape(-1, 8), expected)
    np.testing.assert_allclose(design.data, (height / height.sum(1)[:, None]).ravel(), atol=1e-7)


def test_holds_outside_and_wraps_when_periodic():
    basis = Cmac(SQUARE, 16, 4, "smooth", periodic=[True, False])
    near = basis.design([[1 - 1e-9, 2], [1e-9, 2], [-3 + 1e-9, 50]]).toarray()
    np.testing.assert_allclose(near[1:], near[[0, 0]], atol=1e-6)


def test_hashing_bounds_memory_and_spreads_tiles_evenly():
    basis = Cmac([(0, 1)] * 20, 1000, 16, memory=1000)
    assert (basis.size, basis.hashed) == (992, True)
    design = basis.design(np.random.default_rng(0).random((6200, 20)))
    hits = np.bincount(design.indices, minlength=basis.size)
    assert hits.std() == pytest.approx(np.sqrt(hits.mean()), rel=0.15)
    assert not Cmac(SQUARE, 8, 4, memory=1000).hashed


def test_a_hashed_lattice_learns_the_part_that_is_visited():
    X = points(20_000)
    y = np.sin(3 * X[:, 0]) * X[:, 1]
    learner = Learner(Cmac([(-500, 500)] * 2, 32_000, 16, "smooth", memory=2**15), Nlms())
    assert np.std((learner.learn_many(X, y) - y)[-2000:]) < 0.05 * y.std()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ranges": [(1, 0)]}, "low < high"),
        ({"field": "round"}, "binary, linear, smooth"),
        ({"memory": 3}, "memory must be a whole number from 8"),
        ({"cells": 10, "periodic": True}, "multiple of 8"),
        ({"ranges": SQUARE * 6}, "hashed Cmac"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        Cmac(**{"ranges": SQUARE} | options)
