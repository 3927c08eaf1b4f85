import numpy as np
import pytest
from networks import BASES, CUBE, data

from amn_control import BSpline, Learner, Lms, Nlms, Products, Rbf, StochasticApproximation

LINEAR = Products([[0], [1]])


def textbook(rule, design, targets, prior):
    weights, support = np.zeros((2, design.shape[1]))
    for phi, target in zip(design, targets, strict=True):
        error = target - phi @ weights
        error = np.sign(error) * max(abs(error) - rule.dead_zone, 0)
        rate = rule.rate if isinstance(rule, Lms) else rule.rate / (phi @ (prior * phi))
        weights += rate / (1 + support / getattr(rule, "half_life", np.inf)) * error * prior * phi
        if rule.initialise:
            weights[(support == 0) & (phi > 0)] = target
        support += abs(phi)
    return weights


@pytest.mark.parametrize("kind", [Lms, Nlms, StochasticApproximation])
@pytest.mark.parametrize("options", [{}, {"dead_zone": 0.1}, {"initialise": True}])
@pytest.mark.parametrize("name", ["bspline", "sum"])
def test_equals_the_dense_formula(kind, options, name):
    basis, rule, (X, Y) = BASES[name], kind(0.3, **options), data(300, outputs=2)
    prior = np.random.default_rng(0).uniform(0.2, 1, basis.size)
    learner = Learner(basis, rule, 2, prior)
    learner.learn_many(X, Y)
    for weights, y in zip(learner.weights.T, Y.T, strict=True):
        expected = textbook(rule, basis.design(X).toarray(), y, prior)
        np.testing.assert_allclose(weights, expected, atol=1e-12)


def test_lms_checks_its_bound():
    learner = Learner(LINEAR, Lms(0.1))
    with pytest.raises(ValueError, match=r"row 1: .* unstable: it must be below 0.08"):
        learner.learn_many([[1, 0], [3, 4]], [1, 1])
    assert learner.weights.tolist() == [0.1, 0]
    for unstable, after in (("limit", 1), ("allow", 2.5)):
        learner = Learner(LINEAR, Lms(0.1, unstable=unstable))
        learner.learn_one([3, 4], 1)
        assert learner.predict_one([3, 4]) == pytest.approx(after)


def test_a_sample_that_one_output_refuses_teaches_none():
    learner = Learner(LINEAR, Lms(1), 2, [[1, 1], [9, 9]])
    with pytest.raises(ValueError, match="unstable"):
        learner.learn_one([1, 0], [1, 1])
    assert not learner.weights.any()


def test_initialising_keeps_weights_that_were_set():
    learner = Learner(BSpline([[0, 1]]), Nlms(0.5, initialise=True))
    learner.weights[0] = 4
    learner.learn_one(0.5, 2)
    assert learner.weights.tolist() == [4, 2]


def test_a_sample_far_from_every_gaussian_does_no_harm():
    for distance in np.linspace(1, 6, 30):
        learner = Learner(Rbf.on_grid(CUBE, 3), Nlms())
        learner.learn_one([distance, 0.5, 0.5], 1.0)
        assert abs(learner.weights).max() < 10


def path_error(rule):
    """The error over a slow path, along which successive samples are nearly parallel."""
    X = 0.5 + 0.5 * np.sin(np.arange(1500)[:, None] * [0.011, 0.007, 0.017])
    y = np.sin(3 * X.sum(axis=1))
    learner = Learner(BASES["mixed_orders"], rule)
    learner.learn_many(X, y)
    return np.std(learner.predict(X) - y)


def test_replay_reduces_interference():
    assert path_error(Nlms(replay=10)) < 0.5 * path_error(Nlms())


@pytest.mark.parametrize("reopen", [False, True])
def test_replay_lets_go_of_old_samples(reopen):
    X = np.random.default_rng(0).normal(size=(100, 2))
    learner = Learner(LINEAR, Nlms(1, replay=10, capacity=1000 if reopen else 50))
    learner.learn_many(X, X @ [1, 2])
    if reopen:
        learner.reopen([1, 1])
    learner.learn_many(X, X @ [-3, 4])
    np.testing.assert_allclose(learner.weights, [-3, 4])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Nlms(2), "rate must be above 0 and below 2"),
        (lambda: Nlms(dead_zone=-1), "dead_zone must be 0 or more"),
        (lambda: Lms(np.nan), "rate"),
        (lambda: Lms(unstable="clip"), "refuse, limit, allow"),
        (lambda: Learner(LINEAR, Nlms), "rule must be"),
        (lambda: Learner(LINEAR, Nlms(), prior=[1, -1]), "negative"),
        (lambda: Learner(LINEAR, Nlms(), 3, np.ones((2, 2))), r"shape \(3, 2\)"),
        (lambda: Learner(LINEAR, Nlms(replay=1, capacity=10**9)), "the limit is 4 GiB"),
    ],
)
def test_bad_arguments(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_a_setting_cannot_be_changed_to_no_effect():
    with pytest.raises(AttributeError, match="rate is fixed"):
        Nlms().rate = 0.1
