"""Scores a structure on one output: its error, raised by a penalty for its complexity."""

import math
from itertools import permutations

import numpy as np
from scipy.linalg import lapack

from amn_control.learning.construction.moves import Move, Structure, SubNetwork, inputs_of
from amn_control.learning.construction.samples import Samples

SELECTIONS = ("validation", "bic")
_EXACT = 1e-7  # of the target's variance; without a floor, noise-free data would never stop
_LEAST_GAIN = 0.01  # per choice under validation: neighbouring rows are not fresh evidence


class Scorer:
    """Keeps the normal equations of one structure, so that a neighbour costs only its new rows."""

    def __init__(self, samples: Samples, target: np.ndarray, selection: str, blocks: int) -> None:
        self.samples, self._selection = samples, selection
        self._blocks = blocks if selection == "validation" else 1
        self._rows = len(target)
        self.structure: Structure = ()
        # Row 0 is the target and row 1 the constant, so one Gram matrix holds every sum needed.
        standard = (target - target.mean()) / target.std() if np.ptp(target) else 0 * target
        self._design = np.stack([standard, np.ones(self._rows)])
        self._gram = self._products(self._design, self._design)
        self._owners: dict[SubNetwork, np.ndarray] = {}

    def apply(self, move: Move) -> None:
        kept, added, self._gram = self._after(move)
        self._design = np.concatenate([self._design[kept], *added.values()])
        sizes = {n: len(rows) for n, rows in self._owners.items() if n not in move.removed}
        sizes |= {network: len(design) for network, design in added.items()}
        self._owners, start = {}, 2
        for network, size in sizes.items():
            self._owners[network] = np.arange(start, start + size)
            start += size
        self.structure = move.applied_to(self.structure)

    def score(self, move: Move, ridge: float) -> tuple[float, float]:
        """Return the score after a move and the MSE in it, both over the target's variance."""
        gram, structure = self._after(move)[2], move.applied_to(self.structure)
        total = gram.sum(axis=0)
        # The search picks the best of many candidates, so each pick must beat what chance offers
        # (the extended BIC): an input for a sub-network, and its link to the others there.
        # A sub-network on inputs that another already joins must also beat refining that one.
        spans = [set(inputs_of(network)) for network in structure]
        nested = sum(a <= b for a, b in permutations(spans, 2))
        choices = sum(2 * len(span) - 1 for span in spans) + 2 * nested
        chance = 2 * math.log(len(self.samples.varying) + 1) / self._rows
        knots = sum(len(axis.knots) for network in structure for axis in network)
        if self._selection == "validation":
            error = sum(_squared_error(block, _solve(total - block, ridge)[0]) for block in gram)
            penalty = choices * max(chance, _LEAST_GAIN) + 2 * (len(total) + knots) / self._rows
        else:
            weights, factor = _solve(total, ridge)
            error = _squared_error(total, weights)
            # Effective parameters: overlapping and unvisited functions count for nothing.
            free = len(factor) - ridge * np.sum(lapack.dtrtri(factor)[0] ** 2) + knots
            penalty = choices * chance + math.log(self._rows) * free / max(self._rows - free - 1, 1)
        mse = max(error / self._rows, 0) + _EXACT
        return mse * math.exp(min(penalty, 100)), mse

    def _after(self, move: Move) -> tuple[np.ndarray, dict[SubNetwork, np.ndarray], np.ndarray]:
        """Return the rows that stay, the designs that come, and each block's Gram matrix."""
        staying = {n: rows for n, rows in self._owners.items() if n not in move.removed}
        kept = np.concatenate([[0, 1], *staying.values()])
        added = {n: self.samples.design(n) for n in move.added if n not in staying}
        old = len(kept)
        size = old + sum(map(len, added.values()))
        gram = np.empty((self._blocks, size, size))
        gram[:, :old, :old] = self._gram[:, kept[:, None], kept]
        if added:
            new = np.concatenate(list(added.values()))
            gram[:, old:, :old] = self._products(new, self._design)[:, :, kept]
            gram[:, :old, old:] = gram[:, old:, :old].transpose(0, 2, 1)
            gram[:, old:, old:] = self._products(new, new)
        return kept, added, gram

    def _products(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        left, right = (side.reshape(len(side), self._blocks, -1) for side in (left, right))
        return left.transpose(1, 0, 2) @ right.transpose(1, 2, 0)


def _solve(gram: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the ridge weights and the Cholesky factor."""
    matrix = gram[1:, 1:].copy()
    matrix.flat[:: len(matrix) + 1] += ridge
    factor = lapack.dpotrf(matrix.T, overwrite_a=True)[0]
    return lapack.dpotrs(factor, gram[0, 1:])[0], factor


def _squared_error(gram: np.ndarray, weights: np.ndarray) -> float:
    residual = np.concatenate([[-1.0], weights])
    return float(residual @ gram @ residual)
