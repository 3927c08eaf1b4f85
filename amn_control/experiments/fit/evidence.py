"""Prior variances chosen by evidence, for each of several assumed noise levels.

A function's log variance is its expected one plus the credits of its traits. A few dozen credits
thus tune over a thousand priors. They maximise the marginal likelihood, by Fisher scoring.

The noise level is not left to the evidence. Successive rows of a log are nearly the same, and a
flexible model makes its own errors look like independent noise, so the evidence would trust the
rows far too much. Validation chooses among the levels instead.
"""

import numpy as np

from amn_control.rules.batch import Ridge

# Noise variance over the target's variance, per row in the log. From cautious to trusting:
# the first leaves a constant, for a joint that nothing explains.
NOISE_LEVELS = np.array([1e5, 4, 1, 0.25, 0.06, 0.015]) / 3000
_ACTIVE_FUNCTIONS = 400
_STEPS = (0, 4, 2, 2, 2, 2)  # at each level, which starts from the credits of the one before
_LONGEST_STEP = 2.0
# Credit is harder to gain than to lose: large weights that cancel in the log fail outside it.
_GAIN_DEVIATION, _LOSS_DEVIATION = 1.2, 3.0
_LARGEST_VARIANCE, _LARGEST_GAIN = 0.3, 30.0


def fits_by_evidence(
    gram: np.ndarray, moments: np.ndarray, rows: int, expected: np.ndarray, traits: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Weights, and log prior variances over the noise's, as (size, levels). The target's is 1."""
    credits = np.zeros(traits.shape[1])
    weights, log_priors = np.zeros((2, len(gram), len(NOISE_LEVELS)))
    ceiling = np.clip(_LARGEST_VARIANCE, expected, _LARGEST_GAIN * expected)

    for level, noise in enumerate(NOISE_LEVELS * rows):
        for remaining in range(_STEPS[level], -1, -1):
            variances = np.minimum(expected * np.exp(traits @ credits), ceiling)
            active = np.sort(np.argsort(-variances * gram.diagonal())[:_ACTIVE_FUNCTIONS])
            ridge = Ridge(gram[active].take(active, axis=1), variances[active] / noise)
            solution = ridge.solve(moments[active])
            if remaining:
                credits += _step(ridge, solution**2 / variances[active], traits[active], credits)
        weights[active, level], log_priors[:, level] = solution, np.log(variances / noise)
    return weights, log_priors


def _step(ridge: Ridge, sizes: np.ndarray, traits: np.ndarray, credits: np.ndarray) -> np.ndarray:
    """`sizes` are the squared weights over their prior variances."""
    lower = ridge.relative_covariance()
    determined = 1 - lower.diagonal()
    lower *= lower
    # The second part damps the step where a weight is far larger than its prior allows.
    np.fill_diagonal(lower, (determined**2 + sizes * determined / 2) / 2)
    half = traits.T @ (lower @ traits)
    precision = np.where(credits > 0, _GAIN_DEVIATION, _LOSS_DEVIATION) ** -2
    gradient = traits.T @ (sizes - determined) / 2 - precision * credits
    step = np.linalg.solve((half + half.T) / 2 + np.diag(precision), gradient)
    return step / max(1, abs(step).max() / _LONGEST_STEP)
