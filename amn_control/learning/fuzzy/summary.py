"""A few rules that say what a whole network does along each input.

Where sub-networks overlap, one weight says little: only their sum was learned.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from amn_control.bases.fuzzy import FuzzyVariable
from amn_control.bases.lattice import SplineAxis
from amn_control.learning.fuzzy.rule_base import RuleBase, named_outputs, rule_bases, used_by
from amn_control.learning.fuzzy.rules import FuzzyRule
from amn_control.learning.learner import Learner

_TAIL = 0.1  # a share of the data that is too small to shape the sets
_POINTS = 200


class Visits(NamedTuple):
    points: np.ndarray  # along one input, as dense as the data was
    support: float


def summary_rules(
    learner: Learner,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    follow: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> list[FuzzyRule]:
    """Return each output at the usual inputs, then how it changes as one input alone moves.

    An input's usual value is zero if it takes both signs, else its median. An output is described
    along the inputs of its smallest lattices, on up to seven sets that lie where its data was.

    `follow` takes rows of inputs, and returns them with those set that depend on the others.
    """
    bases, names = rule_bases(learner.basis, inputs)
    bases = [base for base in bases if not base.times]
    support, usual = learner.support, np.zeros(len(names))
    for name, visits in _visits(bases, support).items():
        usual[names.index(name)] = _sets(visits.points)[0]

    rules = []
    for column, output in enumerate(named_outputs(learner, outputs)):
        seen = support * used_by(learner, column)
        own = [base for base in bases if base.variables and seen[base.functions].any()]
        fewest = min((len(base.variables) for base in own), default=0)
        along = _visits([base for base in own if len(base.variables) == fewest], seen)
        if not along:
            continue
        level = float(_output(learner, follow(usual[None]), column)[0])
        total = max(visits.support for visits in along.values())
        rules.append(FuzzyRule({}, output, level, support=total))
        for name, visits in along.items():
            peaks = _sets(visits.points)[1]
            if len(peaks) < 2:
                continue
            variable, X = FuzzyVariable(name, SplineAxis(peaks)), np.tile(usual, (len(peaks), 1))
            X[:, names.index(name)] = peaks
            X = follow(X)
            if not np.array_equal(X[:, names.index(name)], peaks):  # it cannot move alone
                continue
            changes = (_output(learner, X, column) - level).tolist()
            shares = (visits.support * variable.memberships(visits.points).mean(axis=0)).tolist()
            rules += [
                FuzzyRule({name: label}, output, change, support=share, sets={name: variable})
                for label, change, share in zip(variable.sets, changes, shares, strict=True)
            ]
    return rules


def _output(learner: Learner, X: np.ndarray, column: int) -> np.ndarray:
    return learner.predict(X[:, : learner.basis.inputs]).reshape(len(X), -1)[:, column]


def _visits(bases: list[RuleBase], support: np.ndarray) -> dict[str, Visits]:
    """Return where each input has been, from the lattice that resolves that best."""
    best: dict[str, tuple[tuple[bool, float], Visits]] = {}
    for base in bases:
        cells = support[base.functions]
        for at, (name, variable) in enumerate(base.variables.items() if cells.any() else ()):
            order = np.argsort(variable.centres)
            shares = np.moveaxis(cells, at, 0).reshape(len(order), -1).sum(axis=1)[order]
            shares /= cells.sum()
            # Data beyond a lattice's range piles up in its outermost sets.
            merit = (shares[0] + shares[-1] < 2 * _TAIL, entr(shares).sum())
            if name not in best or merit > best[name][0]:
                below, centres = np.cumsum(shares) - shares / 2, variable.centres[order]
                points = np.interp(
                    np.linspace(0, 1, _POINTS), below[shares > 0], centres[shares > 0]
                )
                best[name] = merit, Visits(points, float(cells.sum()))
    return {name: visits for name, (_, visits) in best.items()}


def _sets(points: np.ndarray) -> tuple[float, np.ndarray]:
    """Return an input's usual value, and the peaks of the sets that describe it."""
    low, median, high = np.quantile(points, [_TAIL / 2, 0.5, 1 - _TAIL / 2])
    if min(np.mean(points < 0), np.mean(points > 0)) > _TAIL:
        return 0.0, np.unique(np.outer([low, high], np.linspace(0, 1, 4))) + 0.0
    return median, np.unique([low, median, high])
