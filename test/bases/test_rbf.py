import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import xlogy

from amn_control import Rbf

FORMULAS = {
    "linear": lambda r, width: r,
    "cubic": lambda r, width: r**3,
    "gaussian": lambda r, width: np.exp(-(r**2) / (2 * width**2)),
    "thin_plate": lambda r, width: xlogy(r**2, r),
    "multiquadric": lambda r, width: np.sqrt(r**2 + width**2),
    "shifted_log": lambda r, width: np.log(r**2 + width**2),
}


@pytest.mark.parametrize("function", FORMULAS)
@pytest.mark.parametrize("normalise", [False, True])
def test_equals_the_formula(function, normalise):
    X, scales = np.random.default_rng(0).normal(size=(60, 2)), np.array([1, 3])
    centres = X[:15]  # so that some radii are 0
    widths = np.sort(cdist(centres / scales, centres / scales))[:, 1:3].mean(axis=1)
    expected = FORMULAS[function](cdist(X / scales, centres / scales), widths)
    if normalise:
        expected /= abs(expected).sum(axis=1, keepdims=True)
    basis = Rbf(centres, function=function, normalise=normalise, scales=scales)
    np.testing.assert_allclose(basis.design(X).toarray(), expected, atol=1e-12)


def test_normalised_gaussians_sum_to_one_far_away():
    basis = Rbf.on_grid([(0, 1)], 5, normalise=True)
    np.testing.assert_allclose(basis.design([-1e4, 1e4, 1e200]).toarray().sum(axis=1), 1)


def test_a_grid_counts_distance_in_steps():
    basis = Rbf.on_grid([(0, 1), (0, 300)], [2, 4])
    np.testing.assert_allclose(basis.centres, [(a, b) for a in (0, 1) for b in (0, 100, 200, 300)])
    np.testing.assert_allclose(basis.widths, 1)


@pytest.mark.parametrize("seed", range(5))
def test_k_means_finds_clusters_in_the_chosen_columns(seed):
    random = np.random.default_rng(seed)
    means = np.array([[0, 0], [0, 500], [1, 0], [1, 500], [2, 0], [2, 500]])
    X = np.repeat(means, 80, axis=0) + random.normal(size=(480, 2)) * [0.01, 5]
    basis = Rbf.from_data(np.column_stack([random.random(480), X]), 6, inputs=[1, 2])
    assert cdist(means / [1, 500], basis.centres / [1, 500]).min(axis=1).max() < 0.01


def test_k_means_sees_a_little_motion_in_a_long_rest():
    X = np.append(np.zeros(100_000), [1, 2, 3])
    np.testing.assert_allclose(np.sort(Rbf.from_data(X, 4).centres[:, 0]), [0, 1, 2, 3])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Rbf([0, 1], function="cone"), "gaussian, linear, cubic"),
        (lambda: Rbf([0, 1, 1]), "distinct"),
        (lambda: Rbf([0, 1], widths=[1, 0]), "widths must be above 0"),
        (lambda: Rbf.on_grid([(0, 1)] * 12, 10), "number of centres"),
        (lambda: Rbf.from_data([0, 1, 1, 1], 3), "distinct rows"),
    ],
)
def test_bad_arguments(build, message):
    with pytest.raises(ValueError, match=message):
        build()
