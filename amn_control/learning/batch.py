"""Training a Learner on all the data at once."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from amn_control.checks import samples
from amn_control.learning.learner import Learner
from amn_control.rules.batch import NormalEquations
from amn_control.rules.online import Rls

_ACTIVATIONS_AT_ONCE = 2**21


def learn_batch(learner: Learner, chunks: Iterable[tuple[ArrayLike, ArrayLike]]) -> None:
    """Set the learner to the regularised least-squares fit of chunks (X, Y), in flat memory.

    The weights are drawn toward their present values, with the variances
    `rule.initial_covariance * learner.prior`. Rls and Ud get the matching covariance, so they go
    on as if they had learned these rows one by one. An error in any chunk changes nothing.
    """
    basis, rule = learner.basis, learner.rule
    equations = NormalEquations(basis.size, learner.outputs)
    step = max(1, _ACTIVATIONS_AT_ONCE // basis.max_active)
    for given_inputs, given_targets in chunks:
        inputs = samples("X", given_inputs, basis.inputs)
        targets = samples("Y", given_targets, learner.outputs, len(inputs))
        for start in range(0, len(inputs), step):
            equations.add(basis.design(inputs[start : start + step]), targets[start : start + step])

    weights, priors = learner.memory.weights.copy(), learner.memory.prior
    budget = rule.budget if isinstance(rule, Rls) else 0
    functions, covariances = [], []
    for channel, variances in enumerate(priors):
        outputs = slice(None) if len(priors) == 1 else slice(channel, channel + 1)
        solution = equations.solve(variances, weights[:, outputs], outputs, budget)
        weights[:, outputs] = solution[0]
        functions.append(solution[1])
        covariances.append(solution[2])
    chosen = 0 if np.ndim(learner.prior) == 1 else slice(None)
    learner.start_from(weights, covariances[chosen], functions[chosen], equations.support)
