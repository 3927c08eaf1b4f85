"""The kernels as the controller calls them: weighted samples, in any order, of any length."""

import numba
import numpy as np
import pytest

from amn_control import BSpline, Learner, Nlms, Rls, Ud
from amn_control.rules.update import commit, prepare

BASIS = BSpline([np.arange(50)])


@numba.njit
def offer(memory, indices, values, targets, weight, accept):
    spread = prepare(memory, np.int64(0), indices, values, len(indices), targets)
    return spread, accept and commit(memory, np.int64(0), indices, values, len(indices), weight)


def samples(count):
    random = np.random.default_rng(0)
    truth = random.normal(size=BASIS.size)
    for _ in range(count):
        indices = random.permutation(BASIS.size)[: random.integers(1, BASIS.size + 1)]
        values = random.normal(size=len(indices))
        yield indices, values, np.array([truth[indices] @ values]), truth


@pytest.mark.parametrize("kind", [Rls, Ud])
def test_weights_and_rejections_give_weighted_ridge_regression(kind):
    learner = Learner(BASIS, kind(10))
    information, moment = np.eye(BASIS.size) / 10, np.zeros(BASIS.size)
    for step, (indices, values, target, _) in enumerate(samples(90)):
        weight, accept = (0.0, 0.3, 1.0, 2.5)[step % 4], step % 3 != 0
        phi = np.bincount(indices, values, BASIS.size)
        error = target[0] - phi @ learner.weights
        spread, _ = offer(learner.memory, indices, values, target, weight, accept)
        assert spread == pytest.approx(phi @ np.linalg.solve(information, phi))
        assert learner.memory.errors[0] == pytest.approx(error)
        information += accept * weight * np.outer(phi, phi)
        moment += accept * weight * phi * target[0]
    np.testing.assert_allclose(learner.weights, np.linalg.solve(information, moment), atol=1e-9)


def test_replay_copes_with_samples_that_overrun_its_pool():
    learner = Learner(BASIS, Nlms(1, replay=5, capacity=100))
    for indices, values, target, _ in samples(1500):
        offer(learner.memory, indices, values, target, 1.0, True)
    np.testing.assert_allclose(learner.weights, next(samples(1))[3], atol=1e-4)


@pytest.mark.parametrize("rule", [Nlms(replay=2), Rls(), Ud()])
@pytest.mark.parametrize(
    "bad", [(np.nan, 1, 1), (1e200, 1, 1), (1, np.inf, 1), (1, 1, np.nan), (1, 1, -1)]
)
def test_a_bad_sample_changes_nothing(rule, bad):
    learner = Learner(BASIS, rule)
    learner.learn_one(0.5, 1)
    before = learner.copy()
    value, target, weight = np.array(bad, float)[:, None]
    assert not offer(learner.memory, np.array([0]), value, target, weight[0], True)[1]
    for each in (learner, before):
        each.learn_one(1.5, 2)
    np.testing.assert_equal(learner.to_contents(), before.to_contents())
