import numpy as np
import pytest
from numpy.testing import assert_allclose

from amn_control import BSpline, Products, Sum
from amn_control.bases.basis import Basis
from amn_control.bases.reserved import Lagged


@pytest.mark.parametrize(
    ("kind", "formula"),
    [
        ("abs", np.abs),
        ("step", lambda z: z / np.sqrt(1 + z**2)),
        ("bell", lambda z: 1 / (1 + z**2 / 2) ** 2),
    ],
)
def test_a_factor_follows_its_formula_alone_and_in_a_product(kind, formula):
    factor = (1, kind, 0.5, 0.2)
    basis = Basis.from_spec(Products([[factor], [0, factor]]).to_spec())
    X = np.random.default_rng(0).normal(size=(50, 2))
    expected = formula((X[:, 1] - 0.5) / 0.2)
    assert_allclose(basis.design(X).toarray().T, [expected, X[:, 0] * expected], rtol=1e-12)


def test_lagged_has_a_weight_for_each_product_and_lag_and_is_zero_when_steady():
    lagged = Lagged(Products([[0], [0, 2]]), [0.01, 0.05, 0.2])
    basis = Basis.from_spec(Sum([lagged, Products([[1]])]).to_spec())
    assert (basis.inputs, basis.terms[0].basis.lags) == (3, [0.01, 0.05, 0.2])
    assert basis.design([[2.0, 3.0, 4.0]]).toarray().tolist() == [[0, 0, 0, 0, 0, 0, 3]]


@pytest.mark.parametrize(
    ("basis", "lags", "message"),
    [(BSpline([[0, 1]]), [0.1], "needs Products"), (Products([[0]]), [0.1, 0.0], "lags")],
)
def test_lagged_refuses_what_it_cannot_filter(basis, lags, message):
    with pytest.raises(ValueError, match=message):
        Lagged(basis, lags)
