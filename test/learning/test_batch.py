import tracemalloc

import numpy as np
import pytest
from scipy.sparse import identity
from scipy.sparse.linalg import cg

from amn_control import BSpline, Cmac, Learner, Nlms, Rbf, Rls, Ud, learn_batch

BASES = {
    "few active": lambda: BSpline([np.linspace(0, 1, 14)] * 2),
    "all active": lambda: Rbf.on_grid([(0, 1)] * 2, 5),
    "hashed": lambda: Cmac([(0, 1)] * 2, cells=32, generalisation=4, memory=101),
    "sparse equations": lambda: BSpline([np.linspace(0, 1, 60)] * 2),
}


def data(rows, seed=0, reach=1.0):
    random = np.random.default_rng(seed)
    X = random.uniform(0, reach, (rows, 2))
    return X, np.sin(5 * X) + X[:, ::-1] + random.normal(0, 0.05, X.shape)


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize("rule", [Rls, Ud])
@pytest.mark.parametrize("own_priors", [False, True])
def test_rls_goes_on_as_if_it_had_learned_every_row(basis, rule, own_priors):
    basis = BASES[basis]()
    prior = None
    if own_priors:
        prior = np.random.default_rng(1).choice([0, 0.1, 1], (2, basis.size))
    batch, online = (Learner(basis, rule(50.0), 2, prior) for _ in range(2))
    batch.weights = online.weights = np.full((basis.size, 2), 0.3)
    X, Y = data(200, reach=0.6)
    learn_batch(batch, [(X[:70], Y[:70]), (X[:0], Y[:0]), (X[70:], Y[70:])])
    online.learn_many(X, Y)
    np.testing.assert_allclose(batch.weights, online.weights, atol=1e-7)
    np.testing.assert_allclose(
        batch.learn_many(*data(50, 1)), online.learn_many(*data(50, 1)), 1e-6, 1e-7
    )
    np.testing.assert_allclose(batch.variance(X), online.variance(X), 1e-6, 1e-9)


def test_a_large_lattice_satisfies_the_ridge_equations():
    basis = BSpline([np.linspace(0, 1, 80)] * 2)
    learner = Learner(basis, Rls(10.0, budget=150), 2)
    X, Y = data(20_000)
    learn_batch(learner, [(X, Y)])
    A = basis.design(X)
    np.testing.assert_allclose(A.T @ (Y - A @ learner.weights), learner.weights / 10, atol=1e-9)
    functions, covariance = learner.covariance()
    assert len(functions) == 150
    precision = A.T @ A + identity(basis.size) / 10
    column, _ = cg(precision, (np.arange(basis.size) == functions[140]).astype(float))
    np.testing.assert_allclose(covariance[140], column[functions], atol=1e-4)


def test_functions_never_activated_keep_their_weights():
    learner = Learner(BSpline([np.linspace(0, 1, 11)]), Nlms())
    learner.weights[:] = 7
    x = np.linspace(0, 0.45, 5000)
    learn_batch(learner, [(x, 2 * x)])
    np.testing.assert_allclose(learner.predict([0.2, 0.8]), [0.4, 7], atol=0.02)
    assert not learner.support[6:].any()


def test_no_rows_leave_the_prior():
    learner = Learner(BASES["few active"](), Rls(5.0))
    learn_batch(learner, [])
    assert learner.variance([[0, 0]]) == pytest.approx(5)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (([[0, np.nan]], [[1, 1]]), "finite"),
        (([[0, 0]], [[1]]), "shape"),
        (([[0, 0]] * 2, [[1e308, 1]] * 2), "overflow"),
    ],
)
def test_a_bad_chunk_changes_nothing(bad, message):
    learner = Learner(BASES["few active"](), Rls(), 2)
    with pytest.raises(ValueError, match=message):
        learn_batch(learner, [data(20), bad])
    assert not learner.weights.any()


def test_memory_does_not_grow_with_the_rows():
    def peak(chunks):
        learner = Learner(BASES["few active"](), Rls(), 2)
        tracemalloc.start()
        learn_batch(learner, (data(5000, seed) for seed in range(chunks)))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(40) < 1.2 * peak(4)
