"""Bierman's factors P = U D U', with U unit upper triangular.

Column j of U is stored from j (j + 1) / 2, with D[j] in place of its 1.
"""

import numpy as np

from amn_control.jit import inlined, kernel


@inlined
def column_start(slot: int) -> int:
    return slot * (slot + 1) >> 1


@kernel
def project(matrix: np.ndarray, work: np.ndarray, rows: int) -> float:
    """From phi in work[0], put P phi in work[1] and f = U' phi in work[2]. Return phi' P phi."""
    phi, gain, f = work[0], work[1], work[2]
    spread = 0.0
    for j in range(rows):
        column = matrix[column_start(j) :]
        along = phi[j]
        for i in range(j):
            along += column[i] * phi[i]
        scaled = column[j] * along
        for i in range(j):
            gain[i] += column[i] * scaled
        f[j], gain[j] = along, scaled
        spread += along * scaled
    return spread


@kernel
def measure(
    matrix: np.ndarray, work: np.ndarray, variances: np.ndarray, rows: int, information: float
) -> None:
    """inverse(P) += information * phi phi', given f in work[2]. Recompute the variances."""
    partial, f = work[0], work[2]
    before = 1.0
    for j in range(rows):
        column = matrix[column_start(j) :]
        scaled = column[j] * f[j]
        after = before + information * f[j] * scaled
        pull = -information * f[j] / before
        d = column[j] * before / after
        for i in range(j):
            old = column[i]
            new = old + partial[i] * pull
            column[i] = new
            partial[i] += old * scaled
            variances[i] += new * new * d
        column[j], partial[j], variances[j] = d, scaled, d
        before = after


@kernel
def add_variance(matrix: np.ndarray, a: np.ndarray, slot: int, amount: float) -> None:
    """P[slot, slot] += amount, by the Agee-Turner update. `a` is scratch."""
    a[:slot] = 0.0
    a[slot] = 1.0
    for j in range(slot, -1, -1):
        column, along = matrix[column_start(j) :], a[j]
        d = column[j] + amount * along * along
        pull = amount * along / d
        amount *= column[j] / d
        column[j] = d
        for i in range(j):
            a[i] -= along * column[i]
            column[i] += pull * a[i]
