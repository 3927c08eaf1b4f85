"""Why a network learns as fast and as well as it does, from its activations and errors.

`activations` has one row a(t) per sample, dense or sparse, as `basis.design(X)` returns it.
`errors` has one row e(t) per sample, and one column per output if there are several.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

MAX_FUNCTIONS = 4096  # activated ones; their matrices are dense, 134 MB at this size


def mse(errors: ArrayLike) -> Any:
    """Return E(e²), per output."""
    return np.mean(_errors(errors) ** 2, axis=0)


def normalised_mse(errors: ArrayLike, activations: Any) -> Any:
    """Return E(e² / ‖a‖²), per output: what NLMS minimises in place of the MSE."""
    rows = _rows(activations)
    return mse((_errors(errors, rows).T * _inverse_norms(rows)).T)


def autocorrelation(activations: Any, normalised: bool = False) -> sparse.csr_matrix:
    """Return R = E(a aᵀ), which governs LMS, or E(a aᵀ / ‖a‖²), which governs NLMS."""
    rows = _rows(activations)
    return _mean_outer(_scaled(rows, _inverse_norms(rows)) if normalised else rows)


def condition_number(activations: Any, normalised: bool = False) -> float:
    """Return the autocorrelation's largest eigenvalue over its smallest non-zero one.

    Zero eigenvalues belong to weight changes that no sample can see, so they slow nothing down.
    """
    rows = _rows(activations)
    matrix = autocorrelation(rows[:, _activated(rows)], normalised).toarray()
    eigenvalues = np.linalg.eigvalsh(matrix)
    rounding = 10 * len(matrix) * np.finfo(float).eps * eigenvalues[-1]
    return float(eigenvalues[-1] / eigenvalues[eigenvalues > rounding][0])


def orthogonality(activations: Any) -> float:
    """Return the mean sin² of the angle between successive rows: 1 if orthogonal, 0 if parallel.

    It is the share of an activation that is new, and so sets how fast NLMS converges.
    """
    unit = _rows(activations, least=2)
    unit = _scaled(unit, _inverse_norms(unit))
    cosines = np.asarray(unit[1:].multiply(unit[:-1]).sum(axis=1))
    return max(0.0, 1.0 - float(np.mean(cosines**2)))


def interference(activations: Any) -> float:
    """Return how far storing one sample moves the output at the others, per unit of correction.

    This is the RMS over s ≠ t of a(s)ᵀa(t) / ‖a(t)‖²: 0 is purely local learning.
    """
    rows = _rows(activations, least=2)
    count, inverse = rows.shape[0], _inverse_norms(rows)
    steps = _scaled(rows, inverse**2)
    all_pairs = count**2 * _mean_outer(rows).multiply(_mean_outer(steps)).sum()
    others = max(0.0, all_pairs - np.count_nonzero(inverse))
    return float(np.sqrt(others / (count * (count - 1))))


def gradient_noise(errors: ArrayLike, activations: Any) -> np.ndarray:
    """Return N = cov(e a) for one output, so that an LMS step has covariance rate² N."""
    rows = _rows(activations)
    _check_size(rows.shape[1])
    single = _errors(errors, rows)
    if single.size != len(single):
        raise ValueError("gradient_noise takes the errors of one output at a time")
    gradients = _scaled(rows, single.ravel())
    mean = np.asarray(gradients.mean(axis=0))
    return _mean_outer(gradients).toarray() - mean.T @ mean


def lms_rate_bound(activations: Any) -> float:
    """Return 2 / max ‖a‖²: below this rate no LMS step makes its own sample's error larger."""
    inverse = _inverse_norms(_rows(activations))
    return 2 * float(np.min(inverse[inverse > 0], initial=np.inf)) ** 2


def capture_radius(errors: ArrayLike, activations: Any, rate: float) -> Any:
    """Estimate the RMS distance that each NLMS weight keeps from its optimum, per output.

    `errors` are those of the optimal weights, taken as noise that does not depend on the input.
    """
    if not 0 < rate < 2:
        raise ValueError(f"an NLMS rate lies between 0 and 2, not at {rate}")
    rows = _rows(activations)
    spread = np.mean(_inverse_norms(rows) ** 2)
    return np.sqrt(rate / (2 - rate) * spread * mse(_errors(errors, rows)))


def _rows(activations: Any, least: int = 1) -> sparse.csr_matrix:
    if np.ndim(activations) != 2 or np.shape(activations)[0] < least:
        raise ValueError(
            f"activations must have shape (samples, functions) with at least {least} "
            f"samples, not {np.shape(activations)}"
        )
    rows = sparse.csr_matrix(activations, dtype=float)
    if not np.isfinite(rows.data).all():
        raise ValueError("activations must be finite")
    return rows


def _errors(errors: ArrayLike, rows: sparse.csr_matrix | None = None) -> np.ndarray:
    values = np.asarray(errors, dtype=float)
    if values.ndim not in (1, 2) or not values.size:
        raise ValueError(f"errors must be (samples,) or (samples, outputs), not {values.shape}")
    if rows is not None and len(values) != rows.shape[0]:
        raise ValueError(f"there are {len(values)} errors for {rows.shape[0]} activations")
    if not np.isfinite(values).all():
        raise ValueError("errors must be finite")
    return values


def _inverse_norms(rows: sparse.csr_matrix) -> np.ndarray:
    """Return 1 / ‖a‖ per row, and 0 where nothing is active, as such a sample moves no weight."""
    norms = np.sqrt(np.asarray(rows.multiply(rows).sum(axis=1)).ravel())
    return np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)


def _scaled(rows: sparse.csr_matrix, factors: np.ndarray) -> sparse.csr_matrix:
    values = rows.data * np.repeat(factors, np.diff(rows.indptr))
    return sparse.csr_matrix((values, rows.indices, rows.indptr), shape=rows.shape)


def _mean_outer(rows: sparse.csr_matrix) -> sparse.csr_matrix:
    if rows.nnz > 0.04 * rows.shape[0] * rows.shape[1]:  # BLAS is then far quicker
        dense = rows.toarray()
        return sparse.csr_matrix(dense.T @ dense) / len(dense)
    return (rows.T @ rows).tocsr() / rows.shape[0]


def _activated(rows: sparse.csr_matrix) -> np.ndarray:
    columns = np.unique(rows.indices[rows.data != 0])
    if not columns.size:
        raise ValueError("no basis function is active in these samples")
    _check_size(len(columns))
    return columns


def _check_size(functions: int) -> None:
    if functions > MAX_FUNCTIONS:
        raise ValueError(
            f"{functions} basis functions are too many for a dense matrix; the limit is "
            f"{MAX_FUNCTIONS}, so analyse one sub-network at a time"
        )
