"""The library beside its peers, each in its best form. Ratios above 1 are in our favour."""

from collections.abc import Callable
from importlib.util import find_spec

import numpy as np
import padasip
from _timing import best_times, duration, one_by_one
from river import linear_model, optim
from scipy.interpolate import NdBSpline
from scipy.linalg.blas import daxpy, ddot, dsymv, dsyr

from amn_control import BSpline, Cmac, Learner, Nlms, Rls

RANDOM = np.random.default_rng(0)


def data(rows: int) -> tuple[np.ndarray, np.ndarray]:
    X = RANDOM.random((rows, 3))
    return X, np.sin(3 * X[:, 0]) * X[:, 1] + X[:, 2] ** 2


def lattice(*shape: int, order: int = 2) -> BSpline:
    return BSpline([np.linspace(0, 1, size - order + 2) for size in shape], order)


def compare(
    work: str, rows: int, ours: Callable, peers: dict[str, Callable], rounds: int = 7
) -> None:
    mine, *theirs = best_times(ours, *peers.values(), rounds=rounds)
    for peer, seconds in zip(peers, theirs, strict=True):
        print(
            f"{work:42} {duration(mine / rows):>9}   {peer:24} {duration(seconds / rows):>9}"
            f" {seconds / mine:7.1f}x",
            flush=True,
        )


def spline_nlms() -> None:
    X, y = data(2000)
    basis, targets = lattice(8, 8, 8), y.tolist()
    sparse = [dict(zip(*(part.tolist() for part in basis.activate(x)), strict=True)) for x in X]
    nlms = padasip.filters.FilterNLMS(basis.size, mu=0.5, w="zeros")
    sgd = linear_model.LinearRegression(optim.SGD(0.5), intercept_lr=0)
    peers = {
        "padasip NLMS": one_by_one(nlms.adapt, targets, basis.design(X).toarray()),
        "river SGD": one_by_one(sgd.learn_one, sparse, targets),
    }
    ours = one_by_one(Learner(basis, Nlms(0.5)).learn_one, X, targets)
    compare("learn_one, B-spline NLMS, 512 weights", len(X), ours, peers, rounds=25)


def cmac() -> None:
    X, y = data(2000)
    work = "learn_one, CMAC, 16 overlays"
    learner = Learner(Cmac([(0, 1)] * 3, cells=7 * 16, generalisation=16), Nlms(0.5))
    ours = one_by_one(learner.learn_one, X, y.tolist())
    if not find_spec("PyFixedReps"):
        mine = duration(best_times(ours, rounds=25)[0] / len(X))
        print(f"{work:42} {mine:>9}   PyFixedReps is not installed: its wheels end at Python 3.12")
        return
    from PyFixedReps import TileCoder, TileCoderConfig

    coder = TileCoder(TileCoderConfig(tiles=8, tilings=16, dims=3))
    weights = np.zeros(coder.features())

    def tiles_lms(x: np.ndarray, target: float) -> None:
        active = coder.get_indices(x)
        old = weights[active]
        weights[active] = old + (target - np.add.reduce(old)) * (0.5 / 16)

    peers = {"PyFixedReps + numpy LMS": one_by_one(tiles_lms, X, y.tolist())}
    compare(work, len(X), ours, peers, rounds=25)


def batches(order: int, rows: int) -> None:
    X, y = data(rows)
    basis = lattice(8, 8, 8, order=order)
    learner = Learner(basis, Nlms(0.5))
    learner.learn_many(X, y)
    knots = tuple(np.pad(knots, order - 1, mode="edge") for knots in basis.knots)
    spline = NdBSpline(knots, learner.weights.reshape(basis.shape), order - 1)
    np.testing.assert_allclose(learner.predict(X[:1000]), spline(X[:1000]), atol=1e-12)
    peers = {"scipy NdBSpline": lambda: spline(X)}
    work = f"order {order}, {rows:,} rows"
    compare(f"predict, {work}", rows, lambda: learner.predict(X), peers, rounds=4)
    compare(f"learn_many, {work}", rows, lambda: learner.learn_many(X, y), peers, rounds=4)


def least_squares(*shape: int) -> None:
    basis = lattice(*shape)
    X, y = data(400_000 // basis.size)
    dense, learner = basis.design(X).toarray(), Learner(basis, Rls())
    learner.learn_many(*data(4 * basis.size))  # every function is visited: our worst case
    covariance, weights = np.asfortranarray(1e3 * np.eye(basis.size)), np.zeros(basis.size)

    def blas_rls(phi: np.ndarray, target: float) -> None:
        gain = dsymv(1.0, covariance, phi)
        scale = 1.0 / (1.0 + ddot(phi, gain))
        daxpy(gain, weights, a=scale * (target - ddot(phi, weights)))
        dsyr(-scale, gain, a=covariance, overwrite_a=True)

    work = f"learn_one, RLS, {basis.size} weights"
    peers = {"BLAS dsymv + dsyr": one_by_one(blas_rls, dense, y.tolist())}
    compare(work, len(X), one_by_one(learner.learn_one, X, y.tolist()), peers)
    if basis.size == 512:
        rls = padasip.filters.FilterRLS(basis.size, mu=1.0, w="zeros")
        peers = {"padasip RLS": one_by_one(rls.adapt, y[:32], dense[:32])}
        compare(work, 32, one_by_one(learner.learn_one, X[:32], y[:32]), peers, rounds=2)


if __name__ == "__main__":
    print(f"{'work, for each row':42} {'ours':>9}   {'peer':24} {'theirs':>9} {'ratio':>8}")
    spline_nlms()
    cmac()
    batches(order=2, rows=1_000_000)
    batches(order=4, rows=200_000)
    for sizes in ((4, 4, 8), (4, 8, 8), (8, 8, 8), (8, 8, 16), (8, 16, 16)):
        least_squares(*sizes)
