"""Batch least squares, from normal equations that are summed a block of rows at a time.

With activations A, targets y, prior mean m and prior variances V (in noise variances):

    P = (A'A + V^-1)^-1        w = m + P A'(y - A m)

This is what RLS reaches after the same rows. A function that no row activates keeps its prior.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.linalg import splu

# Up to this many functions, dense matrices are small enough and much faster.
_DENSE_SIZE = 3000
# Above this share of non-zero activations, BLAS beats a sparse product.
_DENSE_SHARE = 0.04
_COLUMNS_AT_ONCE = 128
_SINGULAR = "the prior variance is too large for this data: lower initial_covariance or the prior"


class NormalEquations:
    """A'A, A'Y and the summed magnitude of each function, over all rows added."""

    def __init__(self, size: int, outputs: int) -> None:
        self.gram = (np.zeros if size <= _DENSE_SIZE else sparse.csr_matrix)((size, size))
        self.moments = np.zeros((size, outputs))
        self.support = np.zeros(size)

    def add(self, design: Any, targets: np.ndarray) -> None:
        """Add the rows of a sparse (rows, size) design matrix, with (rows, outputs) targets."""
        rows, size = design.shape
        if sparse.issparse(self.gram):
            self.gram = self.gram + design.T @ design
        elif design.nnz < _DENSE_SHARE * rows * size:
            self.gram += (design.T @ design).toarray()
        else:
            design = design.toarray()
            self.gram += design.T @ design
        self.moments += design.T @ targets
        self.support += np.asarray(abs(design).sum(axis=0)).ravel()

    def solve(
        self, variances: np.ndarray, mean: np.ndarray, outputs: slice, budget: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The weights of some outputs, the `budget` best-supported functions, and P over those."""
        used = np.flatnonzero((self.support > 0) & (variances > 0))
        used = used[np.argsort(-self.support[used], kind="stable")]
        weights, listed = mean.copy(), min(budget, len(used))
        if not len(used):
            return weights, used, np.empty((0, 0))
        gram: Any = self.gram[used][:, used]
        moments = self.moments[used, outputs]
        if not (np.isfinite(gram.diagonal()).all() and np.isfinite(moments).all()):
            raise ValueError("the samples overflow: scale the inputs and targets")
        if sparse.issparse(gram) and len(used) <= _DENSE_SIZE:
            gram = gram.toarray()
        posterior = (SparseRidge if sparse.issparse(gram) else Ridge)(gram, variances[used])
        weights[used] += posterior.solve(moments - (self.gram @ mean)[used])
        return weights, used[:listed], posterior.covariance(listed)


class Ridge:
    """Factors I + S A'A S, where S^2 = V. Unlike A'A + V^-1, it stands any spread of priors."""

    def __init__(self, gram: np.ndarray, variances: np.ndarray) -> None:
        self._scales = np.sqrt(variances)
        scaled = gram * self._scales
        scaled *= self._scales[:, None]
        scaled.flat[:: len(scaled) + 1] += 1
        self._factor, failed = lapack.dpotrf(scaled.T, lower=True, overwrite_a=True)
        if failed:
            raise ValueError(_SINGULAR)

    def solve(self, moments: np.ndarray) -> np.ndarray:
        """P times a vector, or times each column of a matrix."""
        scaled = lapack.dpotrs(self._factor, (moments.T * self._scales).T, lower=True)[0]
        return (scaled.T * self._scales).T

    def relative_covariance(self) -> np.ndarray:
        """The lower triangle of S^-1 P S^-1, which is I before any data."""
        return lapack.dpotri(self._factor, lower=True)[0]

    def covariance(self, count: int) -> np.ndarray:
        """P over the first `count` functions."""
        lower, scales = self.relative_covariance()[:count, :count], self._scales[:count]
        return (lower + np.tril(lower, -1).T) * scales * scales[:, None]


class SparseRidge:
    """`Ridge` for more functions than a dense matrix can hold."""

    def __init__(self, gram: Any, variances: np.ndarray) -> None:
        self._scales = scales = sparse.diags(np.sqrt(variances))
        scaled = scales @ gram @ scales + sparse.identity(len(variances))
        try:  # the matrix is positive definite, so pivoting would only add fill-in
            self._factor = splu(scaled.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
        except RuntimeError as error:
            raise ValueError(_SINGULAR) from error

    def solve(self, moments: np.ndarray) -> np.ndarray:
        return self._scales @ self._factor.solve(self._scales @ moments)

    def covariance(self, count: int) -> np.ndarray:
        matrix = np.empty((count, count))
        for start in range(0, count, _COLUMNS_AT_ONCE):
            width = min(_COLUMNS_AT_ONCE, count - start)
            columns = np.eye(self._scales.shape[0], width, -start)
            matrix[:, start : start + width] = self.solve(columns)[:count]
        return (matrix + matrix.T) / 2
