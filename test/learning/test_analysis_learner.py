import numpy as np
import pytest

from amn_control import BSpline, Learner, Lms, Nlms, Products, Rls
from amn_control.learning import analysis
from amn_control.learning.analysis_learner import capture_zone, footprint, update_errors

LATTICE = BSpline([np.linspace(0, 1, 20)] * 2)


def test_errors_before_and_after_an_update_leave_the_learner_alone():
    X, Y = np.random.default_rng(0).random((2, 30, 2))
    learner = Learner(LATTICE, Nlms(0.25), outputs=2)
    before, after = update_errors(learner, X, Y)
    capture_zone(learner, X, Y)
    assert before == pytest.approx(Y - learner.learn_many(X, Y))
    assert after == pytest.approx(0.75 * before)


def test_gradient_noise_is_the_covariance_of_an_lms_step():
    X, noise = np.random.default_rng(0).random((200, 2)), np.random.default_rng(1).normal(size=200)
    learner, steps = Learner(Products([[0], [1]]), Lms(0.1)), []
    for sample in zip(X, noise, strict=True):
        learner.reset()
        learner.learn_one(*sample)
        steps.append(learner.weights.copy())
    expected = np.cov(np.transpose(steps), bias=True)
    assert 0.1**2 * analysis.gradient_noise(noise, X) == pytest.approx(expected)


@pytest.mark.parametrize("rate", [0.1, 1.0])
def test_the_capture_radius_predicts_how_far_weights_wander(rate):
    rng = np.random.default_rng(0)
    x, noise = rng.random(4000), rng.normal(size=(4000, 300))
    learner = Learner(BSpline([np.linspace(0, 1, 6)]), Nlms(rate), outputs=300)
    learner.learn_many(x, noise)
    radius = analysis.capture_radius(noise[:, 0], learner.basis.design(x), rate)
    assert learner.weights.std() == pytest.approx(radius, rel=0.2)


@pytest.mark.parametrize("rule", [Nlms(), Nlms(replay=5), Rls()])
def test_the_footprint_is_close_to_what_a_learner_takes(rule):
    def taken(part):
        return part.nbytes if isinstance(part, np.ndarray) else sum(map(taken, part))

    learner = Learner(LATTICE, rule, 3, np.ones((3, 400)))
    assert footprint([20, 20], rule, 3, shared=False) == footprint(LATTICE, rule, 3, shared=False)
    assert footprint(LATTICE, rule, 3, False).bytes == pytest.approx(taken(learner.memory), rel=0.1)


def test_an_impossible_lattice_can_still_be_counted():
    functions, needed = footprint([10] * 21, Nlms())
    assert functions == 10**21 < needed
