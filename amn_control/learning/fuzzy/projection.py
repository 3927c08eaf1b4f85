"""Fits a network to rules that are written on other sets than its own."""

import numpy as np

from amn_control.bases.basis import Basis
from amn_control.bases.cmac import Cmac
from amn_control.bases.fuzzy import NeuroFuzzy, set_centres
from amn_control.bases.lattice import Lattice
from amn_control.bases.rbf import Rbf
from amn_control.bases.sums import Sum
from amn_control.learning.batch import learn_batch
from amn_control.learning.fuzzy.rule_base import RuleBase, leaves
from amn_control.learning.learner import Learner
from amn_control.rules.online import Rls

_POINTS_PER_INPUT = 4000
_WORST_FIT = 0.25  # RMS error over the RMS of what the rules say


def project(
    rules: RuleBase, values: np.ndarray, basis: Basis, inputs: list[str], used: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the functions on the rules' inputs, and the weights that come closest to `values`."""
    columns = [inputs.index(name) for name in rules.variables]
    hosts = {
        start: leaf
        for leaf, start, times, _ in leaves(basis)
        if set() < set(leaf.columns) <= set(columns)
        and tuple(sorted(inputs[column] for column in times)) == rules.times
        and used[start : start + leaf.size].all()
    }
    described = " × ".join([f"({', '.join(rules.variables)})", *rules.times])
    if not hosts:
        raise ValueError(f"this output has no sub-network on {described}")

    # The points lie between the centres of all the sets, so they are dense where either side is.
    X, rng = np.zeros((_POINTS_PER_INPUT * len(columns), len(inputs))), np.random.default_rng(0)
    for column, variable in zip(columns, rules.variables.values(), strict=True):
        centres = np.concatenate([variable.centres, *(_centres(h, column) for h in hosts.values())])
        X[:, column] = np.quantile(np.unique(centres), rng.random(len(X)))
    wanted = NeuroFuzzy(list(rules.variables.values())).design(X[:, columns]) @ values

    fitted = Learner(Sum(list(hosts.values()), len(inputs)), Rls(budget=0))
    learn_batch(fitted, [(X, wanted)])
    if np.linalg.norm(fitted.predict(X) - wanted) > _WORST_FIT * np.linalg.norm(wanted):
        raise ValueError(f"the sub-networks on {described} are too coarse for these rules")
    functions = [np.arange(start, start + leaf.size) for start, leaf in hosts.items()]
    return np.concatenate(functions), fitted.weights


def _centres(leaf: Basis, column: int) -> np.ndarray:
    """Return where a basis has its functions along one input, if that is known."""
    if column in leaf.columns:
        at = leaf.columns.index(column)
        if isinstance(leaf, Lattice):
            return set_centres(leaf.axes[at])
        if isinstance(leaf, Rbf):
            return leaf.centres[:, at]
        if isinstance(leaf, Cmac):
            return np.linspace(leaf.ranges[at, 0], leaf.ranges[at, 1], leaf.cells[at] + 1)
    return np.empty(0)
