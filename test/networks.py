"""One of every basis and rule, for the tests that must hold for them all. Inputs lie in [0, 1]³."""

import numpy as np

from amn_control import (
    BSpline,
    Cmac,
    Constant,
    CustomBasis,
    GaussianAxis,
    Lattice,
    Lms,
    Nlms,
    Products,
    Rbf,
    Rls,
    SplineAxis,
    StochasticApproximation,
    Sum,
    Term,
    Ud,
)
from amn_control.bases.kernels.rbf import FUNCTIONS

KNOTS = np.linspace(0, 1, 4)
CUBE = [(0, 1)] * 3


class Harmonics(CustomBasis):
    def __init__(self, count, inputs=(0,)):
        self.count = count
        super().__init__(size=count, inputs=inputs, parameters=np.pi * np.arange(count))

    @staticmethod
    def evaluate(x, parameters, indices, values):
        for k in range(len(parameters)):
            indices[k], values[k] = k, np.cos(parameters[k] * x[0])
        return len(parameters)


def data(rows, outputs=1, seed=0):
    random = np.random.default_rng(seed)
    X = random.random((rows, 3))
    Y = np.sin(2 * X @ np.linspace(0.5, 1.5, 3 * outputs).reshape(3, outputs))
    Y += 0.01 * random.normal(size=Y.shape)
    return X, Y[:, 0] if outputs == 1 else Y


BASES = {
    "bspline": BSpline([KNOTS] * 3),
    "mixed_orders": BSpline([KNOTS, KNOTS**2, KNOTS], [1, 4, 3], periodic=[False, False, True]),
    "gaussian_sets": Lattice([GaussianAxis(KNOTS, 0.3), SplineAxis(KNOTS)], inputs=[2, 0]),
    "cmac": Cmac(CUBE, 8, 4),
    "cmac_smooth_hashed": Cmac(CUBE, 12, 4, "smooth", memory=128),
    **{
        f"rbf_{function}": Rbf.on_grid(CUBE, 3, function=function, normalise=True)
        for function in FUNCTIONS
    },
    "products": Products([[], [0], [1], [2], [0, (1, "sin")], [0, (1, "sin"), (2, "tanh", 0.5)]]),
    "custom": Harmonics(4, inputs=[2]),
    "sum": Sum(
        [
            Constant(),
            BSpline([KNOTS] * 2, 3),
            Term(BSpline([KNOTS], inputs=[1]), times=[2], name="slope"),
            Term(Sum([Cmac(CUBE[:1], 8, 2), Harmonics(2)]), times=[1, 2]),
        ]
    ),
}
RULES = {
    "lms": Lms(0.2, dead_zone=0.001),
    "nlms": Nlms(initialise=True),
    "replay": Nlms(replay=3, capacity=20),
    "stochastic": StochasticApproximation(),
    "rls": Rls(),
    "rls_forgetting_budget": Rls(forgetting=0.999, budget=21),
    "ud": Ud(forgetting=0.9999),
}
