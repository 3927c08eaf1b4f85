"""Every basis with every rule, small and large, and what saving and loading cost."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from _timing import best_times, duration

from amn_control import (
    Basis,
    BSpline,
    Cmac,
    GaussianAxis,
    Lattice,
    Learner,
    Lms,
    Nlms,
    Products,
    Rbf,
    Rls,
    StochasticApproximation,
    Sum,
    Term,
    Ud,
)

RULES = {
    "lms": Lms(unstable="limit"),
    "nlms": Nlms(),
    "replay 10": Nlms(replay=10),
    "stochastic": StochasticApproximation(),
    "rls": Rls(),
    "ud": Ud(),
}
X = np.random.default_rng(0).random((20_000, 4))
Y = np.sin(X.sum(axis=1))


def bases(scale: int) -> dict[str, Basis]:
    """Networks over four inputs, which grow with `scale`."""
    knots = np.linspace(0, 1, scale) ** 1.5
    pairs = [(first, second) for first in range(4) for second in range(first)]
    powers = [[(k, "sin")] * power for k in range(4) for power in range(1, scale)]
    return {
        "B-spline, order 2": BSpline([knots] * 4),
        "B-spline, order 4": BSpline([knots[: scale // 2 + 1]] * 4, 4),
        "Gaussian sets": Lattice([GaussianAxis(knots, 1 / scale)] * 4),
        "CMAC, binary": Cmac([(0, 1)] * 4, 4 * scale, 16),
        "CMAC, smooth, hashed": Cmac([(0, 1)] * 4, 8 * scale, 16, "smooth", scale**4),
        "RBF, Gaussian": Rbf.from_data(X, scale**4),
        "RBF, thin plate": Rbf.from_data(X, scale**4, function="thin_plate"),
        "Products": Products([a + b for k, a in enumerate(powers) for b in powers[:k]]),
        "Takagi-Sugeno sum": Sum([Term(BSpline([knots] * 2, 2, p), p[1]) for p in pairs], 4),
    }


def row(*cells: object) -> None:
    print(f"{cells[0]!s:22}" + "".join(f"{cell!s:>11}" for cell in cells[1:]), flush=True)


def learning() -> None:
    row("for each row", "size", "active", "predict", "design", *RULES)
    for name, basis in (*bases(3).items(), *bases(6).items()):
        many, few = min(len(X), 500_000 // basis.max_active), min(2000, 300_000 // basis.size)
        runs = [(Learner(basis, Nlms()).predict, X[:many]), (basis.design, X[:many])]
        for rule in RULES.values():
            rows = few if isinstance(rule, Rls) else many
            runs.append((Learner(basis, rule).learn_many, X[:rows], Y[:rows]))
        times = best_times(*(partial(*run) for run in runs), rounds=2)
        each = [duration(seconds / len(run[1])) for seconds, run in zip(times, runs, strict=True)]
        row(name, basis.size, basis.max_active, *each)


def files(path: Path) -> None:
    """CPU time, beside NumPy writing and reading as many bytes."""
    print()
    row("RLS, all visited", "size", "MB", "copy", "save", "load", "np.savez", "np.load")
    for cells in (3, 5, 7):
        learner = Learner(BSpline([np.linspace(0, 1, cells)] * 4), Rls())
        learner.learn_many(X[: 2 * cells**4], Y[: 2 * cells**4])
        learner.save(path)
        plain, payload = path.with_name("plain.npz"), np.ones(path.stat().st_size // 8)
        times = best_times(
            learner.copy,
            partial(learner.save, path),
            partial(Learner.load, path),
            partial(np.savez, plain, payload),
            lambda plain=plain: np.load(plain)["arr_0"],
            rounds=3,
        )
        row("", learner.basis.size, f"{payload.nbytes / 1e6:.2f}", *map(duration, times))


if __name__ == "__main__":
    learning()
    with tempfile.TemporaryDirectory() as folder:
        files(Path(folder) / "model.npz")
