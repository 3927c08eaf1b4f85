"""Training a Learner on all the data at once."""

from collections.abc import Iterable

from numpy.typing import ArrayLike

from amn_control.bases.basis import Basis
from amn_control.checks import samples
from amn_control.learning.learner import Learner
from amn_control.rules.batch import NormalEquations
from amn_control.rules.online import Rls

_ACTIVATIONS_AT_ONCE = 2**21

Chunks = Iterable[tuple[ArrayLike, ArrayLike]]


def learn_batch(learner: Learner, chunks: Chunks) -> None:
    """Set the learner to the regularised least-squares fit of chunks (X, Y), in flat memory.

    The weights are drawn toward their present values, with the variances
    `rule.initial_covariance * learner.prior`. Rls and Ud get the matching covariance, so they go
    on as if they had learned these rows one by one. An error in any chunk changes nothing.
    """
    solve_into(learner, normal_equations(learner.basis, learner.outputs, chunks))


def normal_equations(basis: Basis, outputs: int, chunks: Chunks) -> NormalEquations:
    """The half of `learn_batch` that reads the data. It serves any number of priors."""
    equations = NormalEquations(basis.size, outputs)
    step = max(1, _ACTIVATIONS_AT_ONCE // max(basis.max_active, 1))
    for given_inputs, given_targets in chunks:
        inputs = samples("X", given_inputs, basis.inputs)
        targets = samples("Y", given_targets, outputs, len(inputs))
        for start in range(0, len(inputs), step):
            equations.add(basis.design(inputs[start : start + step]), targets[start : start + step])
    return equations


def solve_into(learner: Learner, equations: NormalEquations) -> None:
    weights, priors = learner.memory.weights.copy(), learner.memory.prior
    budget = learner.rule.budget if isinstance(learner.rule, Rls) else 0
    functions, covariances = [], []
    for channel, variances in enumerate(priors):
        outputs = slice(None) if len(priors) == 1 else slice(channel, channel + 1)
        solution = equations.solve(variances, weights[:, outputs], outputs, budget)
        weights[:, outputs] = solution[0]
        functions.append(solution[1])
        covariances.append(solution[2])
    chosen = 0 if learner.prior.ndim == 1 else slice(None)
    learner.start_from(weights, covariances[chosen], functions[chosen], equations.support)
