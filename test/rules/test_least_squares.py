import numpy as np
import pytest
from networks import BASES, data

from amn_control import BSpline, Learner, Products, Rls, Ud

BOTH = pytest.mark.parametrize("kind", [Rls, Ud])


def ridge(design, targets, variances):
    covariance = np.linalg.inv(design.T @ design + np.diag(1 / variances))
    return covariance @ design.T @ targets, covariance


def linear(size):
    return Products([[column] for column in range(size)])


@BOTH
@pytest.mark.parametrize("name", BASES)
def test_equals_ridge_regression_after_any_number_of_samples(kind, name):
    basis, (X, Y) = BASES[name], data(200, outputs=2)
    prior = np.random.default_rng(0).uniform(0.1, 2, basis.size)
    learner, design = Learner(basis, kind(50), 2, prior), basis.design(X).toarray()
    ends = [1, 2, 7, 8, 9, 16, 21, 68, 131, 200]
    for start, end in zip([0, *ends], ends, strict=False):
        learner.learn_many(X[start:end], Y[start:end])
        weights, covariance = ridge(design[:end], Y[:end], 50 * prior)
        np.testing.assert_allclose(learner.weights, weights, atol=1e-8)
        functions, matrix = learner.covariance()
        np.testing.assert_allclose(matrix, covariance[np.ix_(functions, functions)], atol=1e-8)
        spread = np.einsum("ni,ij,nj->n", design, covariance, design)
        np.testing.assert_allclose(learner.variance(X)[:, 1], spread, atol=1e-8)
        ratios = (covariance.diagonal() / (50 * prior))[design[:end].any(axis=0)]
        assert learner.health() == pytest.approx((len(ratios), ratios.min(), ratios.max()))


@BOTH
def test_each_output_has_its_own_prior(kind):
    basis, (X, Y) = BASES["sum"], data(100, outputs=3)
    prior = np.random.default_rng(0).choice([0, 0.1, 1], (3, basis.size))
    learner, design = Learner(basis, kind(), 3, prior), basis.design(X).toarray()
    learner.learn_many(X, Y)
    for output, used in enumerate(prior > 0):
        weights, _ = ridge(design[:, used], Y[:, output], 1e3 * prior[output, used])
        np.testing.assert_allclose(learner.weights[used, output], weights, atol=1e-7)
        assert learner.health(output).visited == design[:, used].any(axis=0).sum()


@BOTH
def test_starts_from_a_batch_solution(kind):
    basis, (X, y) = BASES["bspline"], data(150)
    design, variances = basis.design(X).toarray(), np.full(basis.size, 1e3)
    weights, covariance = ridge(design[:15], y[:15], variances)
    seen = np.flatnonzero(design[:15].any(axis=0))[::-1]
    learner = Learner(basis, kind())
    learner.learn_many(X, -y)
    learner.start_from(weights, covariance[np.ix_(seen, seen)], seen)
    with pytest.raises(ValueError, match="positive definite"):
        learner.start_from(0 * weights, -covariance)
    learner.learn_many(X[15:], y[15:])
    np.testing.assert_allclose(learner.weights, ridge(design, y, variances)[0], atol=1e-7)


@BOTH
def test_reopening_adds_variance_up_to_the_prior(kind):
    learner = Learner(BASES["bspline"], kind(10))
    learner.learn_many(*data(301))
    functions, before = learner.covariance()
    amounts = np.resize([0, 0.5, 100], learner.basis.size)
    learner.reopen(amounts)
    added = np.minimum(amounts[functions], 10 - before.diagonal())
    np.testing.assert_allclose(learner.covariance()[1], before + np.diag(added), atol=1e-10)


@BOTH
@pytest.mark.parametrize("budget", [0, 13, 40])
def test_past_the_budget_only_variances_are_kept(kind, budget):
    basis, (X, y) = BASES["bspline"], data(400)
    learner = Learner(basis, kind(10, budget=budget))
    learner.learn_many(X, y)
    kept = np.eye(basis.size)
    rows, _ = learner.covariance()
    kept[np.ix_(rows, rows)] = 1
    weights, covariance = np.zeros(basis.size), 10 * np.eye(basis.size)
    for phi, target in zip(basis.design(X).toarray(), y, strict=True):
        gain = covariance @ phi / (1 + phi @ covariance @ phi)
        weights += gain * (target - phi @ weights)
        covariance -= np.outer(gain, covariance @ phi) * kept
    assert len(rows) == budget
    np.testing.assert_allclose(learner.weights, weights, atol=1e-9)
    assert np.std(learner.predict(X) - y) < 0.2 * y.std()


@BOTH
def test_forgetting_tracks_drift_like_the_textbook(kind):
    random = np.random.default_rng(0)
    X = random.normal(size=(6000, 10))
    clean = (X * np.cumsum(0.01 * random.normal(size=X.shape), axis=0)).sum(axis=1)
    y = clean + 0.5 * random.normal(size=len(X))
    weights, covariance, textbook = np.zeros(10), 1e3 * np.eye(10), []
    for phi, target in zip(X, y, strict=True):
        textbook.append(phi @ weights)
        along = covariance @ phi
        weights += along * (target - textbook[-1]) / (0.99 + phi @ along)
        covariance = (covariance - np.outer(along, along) / (0.99 + phi @ along)) / 0.99
    ours = Learner(linear(10), kind(forgetting=0.99)).learn_many(X, y)
    assert np.std((ours - clean)[1000:]) == pytest.approx(np.std((textbook - clean)[1000:]), 0.1)


@BOTH
@pytest.mark.parametrize("jitter", [0, 1e-4])
@pytest.mark.parametrize("forgetting", [0.9, 0.999])
def test_standing_still_does_not_wind_up(kind, jitter, forgetting):
    random, (X, y) = np.random.default_rng(0), data(1000)
    learner = Learner(BASES["sum"], kind(forgetting=forgetting))
    before = np.std((learner.learn_many(X, y) - y)[500:])
    still = X[0] + jitter * random.normal(size=(100_000, 3))
    learner.learn_many(still, y[0] + 0.01 * random.normal(size=len(still)))
    assert 0 < learner.health().smallest <= learner.health().largest <= 1 + 1e-6
    assert np.linalg.eigvalsh(learner.covariance()[1]).min() > 0
    assert np.std(learner.learn_many(X, y) - y) < 1.2 * before


@BOTH
@pytest.mark.parametrize("budget", [0, 4096])
def test_forgetting_follows_a_change_in_a_lattice_with_a_tight_prior(kind, budget):
    X = np.random.default_rng(0).random((20_000, 2))
    y = np.sin(3 * X[:, 0]) * X[:, 1]
    learner = Learner(BSpline([np.linspace(0, 1, 8)] * 2), kind(1, 0.99, budget))
    learner.learn_many(X, y)
    learner.learn_many(X[:10_000], -y[:10_000])
    assert np.std(learner.predict(X) + y) < 0.1 * y.std()


@BOTH
@pytest.mark.parametrize("unit", [1e4, 1e6, 1e9])
def test_inputs_in_large_units_keep_the_covariance_positive(kind, unit):
    random = np.random.default_rng(0)
    X = random.normal(1, 1, (1000, 12))
    y = X @ random.normal(size=12)
    learner = Learner(linear(12), kind())
    learner.learn_many(unit * X, y + 0.01 * random.normal(size=len(y)))
    assert np.std(learner.predict(unit * X) - y) < 0.003
    assert learner.health().smallest > 0


def test_ud_holds_on_ill_conditioned_data_where_the_plain_form_degrades():
    random = np.random.default_rng(0)
    X = random.normal(size=(1000, 1)) + 1e-9 * random.normal(size=(1000, 6))
    y = X[:, 2] + 1e9 * (X[:, 0] - X[:, 1]) + 0.01 * random.normal(size=len(X))
    best = np.linalg.lstsq(np.vstack([X, 1e-11 * np.eye(6)]), np.pad(y, (0, 6)), rcond=None)[0]
    errors = {}
    for kind in (Rls, Ud):
        learner = Learner(linear(6), kind(1e22))
        learner.learn_many(X, y)
        errors[kind] = abs(learner.predict(X) - X @ best).max()
    assert errors[Ud] < 1e-4
    assert errors[Rls] > 1e-2


@pytest.mark.parametrize(
    "options", [{"forgetting": 0}, {"forgetting": 1.1}, {"initial_covariance": 0}, {"budget": 1e6}]
)
def test_bad_arguments(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        Rls(**options)
