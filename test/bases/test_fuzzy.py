import numpy as np
import pytest

from amn_control import (
    FuzzyVariable,
    GaussianAxis,
    Learner,
    NeuroFuzzy,
    Rls,
    SplineAxis,
    takagi_sugeno,
)
from amn_control.bases.fuzzy import name_sets, set_centres

SPEED = FuzzyVariable.triangular("speed", {"fast": 2, "slow": 0, "medium": 0.5})
LOAD = FuzzyVariable.gaussian("load", {"light": 0, "heavy": 1}, widths=0.5)


def test_a_rule_fires_by_the_product_of_its_memberships():
    gaussians = np.exp(-(np.array([0.2, 0.8]) ** 2) / (2 * 0.5**2))
    expected = np.outer([0.5, 0.5, 0], gaussians / gaussians.sum())
    assert SPEED.sets == ("slow", "medium", "fast")
    fired = NeuroFuzzy([SPEED, LOAD]).design([[0.25, 0.2]]).toarray()
    assert fired.reshape(3, 2) == pytest.approx(expected)


def test_takagi_sugeno_learns_a_slope_for_each_rule_and_keeps_its_names(tmp_path):
    X = np.random.default_rng(0).uniform(0, 2, (300, 2))
    y = np.interp(X[:, 0], [0, 0.5, 2], [1, 4, 2]) * X[:, 1] + 7
    learner = Learner(takagi_sugeno(NeuroFuzzy([SPEED]), inputs=[1]), Rls(1e8))
    learner.learn_many(X, y)
    learner.save(tmp_path / "model.npz")
    loaded = Learner.load(tmp_path / "model.npz")
    assert loaded.weights == pytest.approx([7, 7, 7, 1, 4, 2], abs=1e-5)
    assert loaded.basis.terms[0].basis.variables[0].sets == SPEED.sets


@pytest.mark.parametrize(
    ("axis", "names"),
    [
        (SplineAxis([-1, 0, 0.1, 1]), "negative, zero, small positive, large positive"),
        (SplineAxis([-1, 0, 1], order=1), "negative, positive"),
        (SplineAxis([2, 3], order=3), "low, medium, high"),
        (GaussianAxis([5, 1, 3], 1), "high, low, medium"),
        (
            SplineAxis([0, 1, 2, 3, 4, 4.001]),
            "zero, about 1, about 2, about 3, about 4, about 4.001",
        ),
    ],
)
def test_sets_are_named_by_where_they_lie(axis, names):
    assert ", ".join(name_sets(axis)) == names


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_each_set_has_its_own_name_and_is_strongest_at_its_centre(order, periodic):
    for cells in range(4, 20):
        axis = SplineAxis(np.linspace(-np.pi, np.pi, cells + 1), order, periodic)
        strongest = FuzzyVariable("q", axis).memberships(set_centres(axis)).argmax(axis=1)
        assert strongest.tolist() == list(range(axis.size))


@pytest.mark.parametrize("order", [2, 3, 4])
def test_weights_become_confidences_and_return_without_loss(order):
    effort = FuzzyVariable("effort", SplineAxis([-9, -1, 0.5, 2, 10], order))
    weights = np.r_[-9, 10, np.random.default_rng(order).uniform(-9, 10, 50)]
    confidences = effort.to_confidences(weights)
    assert confidences.min() >= 0
    assert confidences.sum(axis=1) == pytest.approx(1)
    assert effort.to_weights(confidences) == pytest.approx(weights, abs=1e-13)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SPEED.to_confidences([3.0]), "span 0 to 2"),
        (lambda: LOAD.to_confidences([0.5]), "without loss"),
        (lambda: SPEED.to_weights([[0, 0, 0]]), "one above 0"),
        (lambda: FuzzyVariable("v", SplineAxis([0, 1]), ["Low", "low"]), "2 distinct set names"),
        (lambda: FuzzyVariable("v", [0, 1]), "SplineAxis"),
        (lambda: NeuroFuzzy(["speed"]), "FuzzyVariable"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
