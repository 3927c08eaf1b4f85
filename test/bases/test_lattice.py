import numpy as np
import pytest
from scipy.interpolate import BSpline as ScipySpline

from amn_control import BSpline, Constant, GaussianAxis, Lattice, Products, Sum, Term

KNOTS = np.array([-2, -1.9, -0.3, 0, 0.01, 1.5, 4])
INSIDE = np.append(np.random.default_rng(0).uniform(-2, 4, 300), KNOTS)
ORDERS = pytest.mark.parametrize("order", [1, 2, 3, 4])


def scipy_splines(order, knots=KNOTS):
    padded = np.pad(knots, order - 1, mode="edge")
    return ScipySpline(padded, np.eye(len(knots) + order - 2), order - 1)


def dense(basis, X):
    return basis.design(X).toarray()


@ORDERS
@pytest.mark.parametrize("knots", [KNOTS, np.linspace(-2, 4, 14), KNOTS[[0, -1]]])
def test_splines_equal_scipy(order, knots):
    x = np.append(INSIDE, knots)
    values = dense(BSpline([knots], order), x)
    np.testing.assert_allclose(values, scipy_splines(order, knots)(x), atol=1e-13)
    assert values.min() >= 0


@ORDERS
def test_periodic_splines_equal_scipy(order):
    size, degree = len(KNOTS) - 1, order - 1
    repeated = np.concatenate([KNOTS[:-1] - 6, KNOTS[:-1], KNOTS + 6])
    wrapped = np.eye(size)[np.arange(size + degree) % size]
    reference = ScipySpline(repeated[size - degree : 2 * size + order], wrapped, degree, "periodic")
    x = np.random.default_rng(1).uniform(-30, 30, 500)
    np.testing.assert_allclose(
        dense(BSpline([KNOTS], order, periodic=True), x), reference(x), atol=1e-11
    )


@ORDERS
def test_outside_the_range(order):
    reference, x, edges = scipy_splines(order), np.array([-5.0, 4.5]), KNOTS[[0, -1]]
    held = reference(edges)
    np.testing.assert_allclose(dense(BSpline([KNOTS], order), x), held, atol=1e-14)
    assert not dense(BSpline([KNOTS], order, outside="zero"), x).any()
    np.testing.assert_allclose(dense(BSpline([KNOTS], order, outside="zero"), edges), held)
    tangent = held + (x - edges)[:, None] * reference(edges, nu=1)
    np.testing.assert_allclose(dense(BSpline([KNOTS], order, outside="linear"), x), tangent)


def test_tensor_product_is_in_c_order_on_the_chosen_inputs():
    X = np.random.default_rng(0).uniform(-2, 4, (50, 4))
    basis = BSpline([KNOTS] * 3, [3, 2, 4], inputs=[3, 0, 1])
    factors = [scipy_splines(3)(X[:, 3]), scipy_splines(2)(X[:, 0]), scipy_splines(4)(X[:, 1])]
    expected = np.einsum("ni,nj,nk->nijk", *factors)
    assert (basis.shape, basis.max_active) == (expected.shape[1:], 24)
    np.testing.assert_allclose(dense(basis, X), expected.reshape(50, -1), atol=1e-14)


def test_gaussian_sets():
    widths = np.linspace(0.5, 1, len(KNOTS))
    plain = np.exp(-0.5 * ((INSIDE[:, None] - KNOTS) / widths) ** 2)
    raw, normalised = (Lattice([GaussianAxis(KNOTS, widths, flag)]) for flag in (False, True))
    np.testing.assert_allclose(dense(raw, INSIDE), plain, atol=1e-15)
    np.testing.assert_allclose(dense(normalised, INSIDE), plain / plain.sum(1)[:, None], atol=1e-14)
    np.testing.assert_allclose(dense(normalised, [-1e3, 1e200]).sum(axis=1), 1)
    periodic = Lattice([GaussianAxis(KNOTS, widths, period=7)])
    np.testing.assert_allclose(dense(periodic, INSIDE + 14), dense(periodic, INSIDE), atol=1e-12)


def test_sums_terms_and_products():
    X = np.random.default_rng(0).uniform(-2, 4, (50, 4))
    a, b, c, _ = X.T
    spline = BSpline([KNOTS], inputs=[1])
    sine = (0, "sin", 0.5, 2)
    products = Products([[], [(2, "tanh")], [sine, 1, 1, (2, "cos")], [sine, 1, (0, "versine")]])
    basis = Sum([spline, Constant(), Term(spline, (0, 2)), Term(products, 1)], inputs=4)
    common = np.sin((a - 0.5) / 2) * b
    listed = np.column_stack([a**0, np.tanh(c), common * b * np.cos(c), common * (1 - np.cos(a))])
    hats = scipy_splines(2)(b)
    expected = [hats, np.ones((50, 1)), hats * (a * c)[:, None], listed * b[:, None]]
    for where, block in zip(basis.slices, expected, strict=True):
        np.testing.assert_allclose(dense(basis, X)[:, where], block, atol=1e-13)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: BSpline(KNOTS), "one array for each input"),
        (lambda: BSpline([[0, 1, 1]]), "increasing"),
        (lambda: BSpline([[0, np.nan]]), "finite"),
        (lambda: BSpline([KNOTS], 5), "from 1 to 4"),
        (lambda: BSpline([[0, 1e300]]), "span of the knots"),
        (lambda: BSpline([KNOTS], [2, 2]), "one value or 1"),
        (lambda: BSpline([KNOTS], outside="wrap"), "hold, zero, linear"),
        (lambda: BSpline([KNOTS], inputs=[0, 1]), "1 column"),
        (lambda: BSpline([KNOTS], inputs=[-1]), "inputs must be a whole number"),
        (lambda: BSpline([[0, 1, 2]], 3, periodic=True), "needs 4 knots"),
        (lambda: BSpline([KNOTS] * 21), "the limit is"),
        (lambda: Products([[(0, "exp")]]), "value, sin, cos, versine, tanh"),
        (lambda: Products([0, 1]), "list of factors"),
        (lambda: Sum([]), "number of terms"),
        (lambda: Sum([Term(Constant(), 3)], inputs=2), "reads input 3, but inputs is"),
    ],
)
def test_bad_arguments(build, message):
    with pytest.raises(ValueError, match=message):
        build()
