"""Choosing each joint's functions and regularisation from the rows of one log.

The rows are cut into a few long blocks. Each block is predicted by fits that never saw it: one
for each noise level, with and without a rigid-body model. The blend of those that predicts best
is applied to the same fits of all rows.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from amn_control.bases.rbf import Rbf
from amn_control.bases.sums import Term
from amn_control.experiments.fit.candidates import Candidates
from amn_control.experiments.fit.evidence import NOISE_LEVELS, fits_by_evidence
from amn_control.experiments.fit.result import CURVE_SHARES
from amn_control.rules.batch import Ridge

BLOCKS = 4
_MOST_FUNCTIONS = 500  # for one joint, without the detail
_DETAIL_CENTRES, _DETAIL_WIDTH = 400, 0.75  # the width is over the centres' spacing
_ROWS_PER_CENTRE = 6
# The last fit starts from the blend and may move it only this freely, relative to its prior.
FREEDOM = 0.03
_DETAIL_PRIOR = 1000.0  # over the number of rows
# Added to a fit's error for each level that it is more trusting, so near ties go to caution.
_CAUTION = 0.01


class Choice(NamedTuple):
    """Where the last fit starts. The first term is the constant."""

    terms: list[Term]
    weights: np.ndarray  # (size, outputs)
    prior: np.ndarray  # (outputs, size), already times FREEDOM
    rigid_share: np.ndarray  # (outputs,): how much of the rigid-body model to add
    held_out: np.ndarray  # (rows, outputs): each row as predicted without its block
    curve: np.ndarray  # (points, outputs): the last block's MSE after each of CURVE_SHARES


def training_rows(rows: int) -> list[np.ndarray]:
    """A mask that leaves out each block in turn, then one of all rows."""
    blocks = np.arange(rows) * BLOCKS // rows
    return [blocks != block for block in range(BLOCKS + 1)]


def _detail_layer(inputs: np.ndarray) -> Rbf:
    """Narrow Gaussians along the logged motion. They fade away from it, so do no harm there."""
    spreads = np.sqrt(inputs.var(axis=0).reshape(3, -1).sum(axis=1)) * [1, 1, 2]
    scales = np.repeat(np.where(spreads > 0, spreads, 1), inputs.shape[1] // 3)
    count = min(_DETAIL_CENTRES, len(np.unique(inputs, axis=0)) // _ROWS_PER_CENTRE)
    layer = Rbf.from_data(inputs, max(1, count), scales=scales)
    widths = _DETAIL_WIDTH * np.maximum(layer.widths, np.median(layer.widths))
    return Rbf(layer.centres, widths, scales=scales)


class Search:
    """Holds every function's value at every row, and the Gram matrix of each `training_rows`."""

    def __init__(self, candidates: Candidates, inputs: np.ndarray) -> None:
        self._candidates, self._detail = candidates, _detail_layer(inputs)
        self._detail_prior = np.full(self._detail.size, _DETAIL_PRIOR / len(inputs))
        bases = (candidates.basis, self._detail)
        self._design = np.hstack([basis.design(inputs).toarray() for basis in bases])
        self._masks = training_rows(len(inputs))
        parts = [self._design[~mask].T @ self._design[~mask] for mask in self._masks[:-1]]
        whole = sum(parts)
        self._grams = [np.subtract(whole, part, out=part) for part in parts] + [whole]

    def choose(
        self,
        targets: np.ndarray,
        joints: Sequence[int],
        rigid: Sequence[np.ndarray],
        advance: Callable[[], object],
    ) -> Choice:
        """`joints` gives the joint of each column of `targets`, and `advance` marks progress.

        `rigid` is empty, or holds a rigid-body model's predictions for each of `training_rows`.
        """
        results = []
        for output, joint in enumerate(joints):
            physics = [model[:, output] for model in rigid if rigid[-1][:, output].any()]
            results.append(self._for_joint(targets[:, output], joint, physics))
            advance()
        weights, prior, shares, held_out, curve = map(np.array, zip(*results, strict=True))
        size = self._candidates.basis.size
        terms, kept = self._candidates.reduced(prior[:, :size].sum(axis=0) > 0)
        kept = np.append(kept, np.arange(size, prior.shape[1]))
        terms.append(Term(self._detail, name="detail"))
        return Choice(terms, weights[:, kept].T, prior[:, kept], shares, held_out.T, curve.T)

    def _for_joint(
        self, target: np.ndarray, joint: int, rigid: Sequence[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray, float, np.ndarray, np.ndarray]:
        """One output's part of a `Choice`."""
        if not np.ptp(target):
            constant = np.eye(1, self._design.shape[1])[0]
            return target[0] * constant, constant, 0.0, target, 0 * CURVE_SHARES
        expectations, scale = self._candidates.expectations(joint), target.std()
        errors, details = np.empty((2, len(target), len(NOISE_LEVELS) * (1 + bool(rigid))))
        fits = []
        for block, mask in enumerate(self._masks):
            bases = [np.zeros(len(target)), *rigid[block : block + 1]]
            some = [self._fits(block, (target - base) / scale, expectations) for base in bases]
            weights, log_priors = map(np.hstack, zip(*some, strict=True))
            fits.append((weights * scale, log_priors))
            left = np.repeat(target - np.array(bases), len(NOISE_LEVELS), axis=0).T / scale
            left -= self._design[:, : len(weights)] @ weights
            errors[~mask], details[~mask] = left[~mask], self._detail_of(block, left)

        blend = _best_blend(errors - details)
        detail = self._detail_prior * _credit(details @ blend, errors @ blend)
        share, held_out = blend[len(NOISE_LEVELS) :].sum(), np.empty(len(target))
        for block, (weights, log_priors) in enumerate(fits):
            start, prior = self._start(block, weights @ blend, np.exp(log_priors @ blend), detail)
            if block < BLOCKS:
                base, mask = share * rigid[block] if rigid else 0, self._masks[block]
                held_out[~mask] = (base + self._refit(block, target - base, start, prior))[~mask]
            if block == BLOCKS - 1:
                curve = self._learning_curve(target - base, prior)
        return start, prior, share, held_out, curve

    def _fits(
        self, block: int, target: np.ndarray, expectations: tuple[np.ndarray, np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        mask, size = self._masks[block], self._candidates.basis.size
        mean = target[mask].mean()
        moments = ((target - mean) * mask) @ self._design
        gram = self._grams[block][:size, :size]
        weights, log_priors = fits_by_evidence(gram, moments, len(target), *expectations)
        weights[0] += mean
        return weights, log_priors

    def _detail_of(self, block: int, residuals: np.ndarray) -> np.ndarray:
        """What the detail adds to the block. Where motion repeats, a cautious fit then suffices."""
        mask, detail = self._masks[block], slice(self._candidates.basis.size, None)
        ridge = Ridge(self._grams[block][detail, detail], self._detail_prior)
        design = self._design[:, detail]
        return design[~mask] @ ridge.solve(design[mask].T @ residuals[mask])

    def _start(
        self, block: int, weights: np.ndarray, prior: np.ndarray, detail: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Keep the constant and the functions that contribute most, and append the detail."""
        contributions = weights**2 * self._grams[block].diagonal()[: len(weights)]
        contributions[0], prior[0] = np.inf, 1 / FREEDOM
        kept = contributions > 0
        kept[np.argsort(-contributions)[_MOST_FUNCTIONS:]] = False
        return np.append(weights * kept, 0 * detail), np.append(FREEDOM * prior * kept, detail)

    def _refit(
        self, block: int, target: np.ndarray, start: np.ndarray, prior: np.ndarray
    ) -> np.ndarray:
        """Every row as the last fit would predict it, had it not seen the block."""
        used, weights = np.flatnonzero(prior), start.copy()
        moments = ((target - self._design @ start) * self._masks[block]) @ self._design
        ridge = Ridge(self._grams[block][np.ix_(used, used)], prior[used])
        weights[used] += ridge.solve(moments[used])
        return self._design @ weights

    def _learning_curve(self, target: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """Fit ever more of the first rows from zero weights, and score on the last block."""
        used = np.flatnonzero(prior[: self._candidates.basis.size])
        design, last, errors = self._design[:, used], ~self._masks[BLOCKS - 1], []
        for end in np.ceil(CURVE_SHARES * len(target)).astype(int):
            seen, centred = design[:end], target - target[:end].mean()
            weights = Ridge(seen.T @ seen, prior[used] / FREEDOM).solve(centred[:end] @ seen)
            errors.append(np.mean((centred[last] - design[last] @ weights) ** 2))
        return np.array(errors)


def _credit(detail: np.ndarray, error: np.ndarray) -> float:
    """How much of its prior the detail keeps: all, unless held-out rows show it to fit noise."""
    benefit_of_doubt = 0.01 * error @ error + 1e-12
    share = (detail @ error + benefit_of_doubt) / (detail @ detail + benefit_of_doubt)
    return np.clip(share, 0.01, 1) ** 2


def _best_blend(errors: np.ndarray) -> np.ndarray:
    """The shares of the columns, not negative and summing to one, with the least squared sum."""
    levels = np.arange(errors.shape[1]) % len(NOISE_LEVELS)
    errors = errors * (1 + _CAUTION * levels)
    errors /= np.linalg.norm(errors, axis=0).min() + 1e-12
    rows = np.vstack([np.linalg.qr(errors, mode="r"), np.ones(errors.shape[1])])
    shares = nnls(rows, np.eye(len(rows))[-1], maxiter=1000)[0]
    return shares / shares.sum()
