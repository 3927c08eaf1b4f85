"""Weights as IF-THEN rules, and rules as weights."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from amn_control.bases.fuzzy import FuzzyVariable, NeuroFuzzy
from amn_control.checks import finite, positive
from amn_control.learning.fuzzy.projection import project
from amn_control.learning.fuzzy.rule_base import (
    Outputs,
    RuleBase,
    find,
    find_sets,
    named_outputs,
    rule_bases,
    used_by,
)
from amn_control.learning.learner import Learner

Tests = dict[str, Sequence[str]]


@dataclass(frozen=True)
class FuzzyRule:
    """IF every input is in its set, or in one of its sets, THEN output is value × the `times`."""

    conditions: Mapping[str, str | Sequence[str]]
    output: str
    value: float | str  # a number, or one of the output's sets
    times: tuple[str, ...] = ()
    confidence: float = 1.0
    network: str = ""  # the sub-network; needed only to choose between several that fit
    support: float = field(default=0.0, compare=False)  # the rule's summed activation
    # By input: sets of the rule's own, in place of the network's.
    sets: Mapping[str, FuzzyVariable] = field(default_factory=dict, compare=False, repr=False)
    origin: str = field(default="", compare=False, repr=False)  # file and line, for errors

    def __str__(self) -> str:
        tests = (
            f"{name} is {' or '.join(_listed(sets))}" for name, sets in self.conditions.items()
        )
        opening = f"IF {' AND '.join(tests)} THEN" if self.conditions else "ALWAYS"
        value = self.value if isinstance(self.value, str) else f"{self.value:.3g}"
        sentence = " × ".join([f"{opening} {self.output} is {value}", *self.times])
        confidence = f"confidence {self.confidence:.2f}, " if self.confidence != 1 else ""
        support = f"{self.support:.0f}" if self.support >= 100 else f"{self.support:.2g}"
        return f"{sentence.replace('/', ' ')} ({confidence}support {support})"


def rules_of(
    learner: Learner,
    inputs: Sequence[str] | None = None,
    outputs: Outputs = None,
    min_support: float = 0.0,
) -> list[FuzzyRule]:
    """Return the rules of every lattice in the network, by output and then by sub-network.

    Rules with less support than `min_support` are left out, as are those that no data has
    reached and that say 0.
    """
    bases, _ = rule_bases(learner.basis, inputs)
    weights, support = learner.weights.reshape(-1, learner.outputs), learner.support
    rules = []
    for column, (name, sets) in enumerate(named_outputs(learner, outputs).items()):
        seen = np.where(used_by(learner, column), support, 0)
        shown = (seen >= min_support) & ((seen > 0) | (weights[:, column] != 0))
        for base in bases:
            places = np.flatnonzero(shown[base.functions])
            functions = base.functions.ravel()[places]
            consequents = _consequents(weights[functions, column], None if base.times else sets)
            for place, function, pairs in zip(places, functions, consequents, strict=True):
                cell = np.unravel_index(place, base.functions.shape)
                tests = {
                    n: v.sets[at] for (n, v), at in zip(base.variables.items(), cell, strict=True)
                }
                rules += [
                    FuzzyRule(
                        tests, name, value, base.times, share, base.name, float(seen[function])
                    )
                    for value, share in pairs
                ]
    return rules


def apply_rules(
    learner: Learner,
    rules: Iterable[FuzzyRule],
    inputs: Sequence[str] | None = None,
    outputs: Outputs = None,
) -> None:
    """Set the weights that the rules speak of. If a rule does not fit, nothing changes.

    Rules on the same inputs are averaged by their confidence where they meet; rules on other
    inputs add to them. Learning goes on from the result.
    """
    bases, names = rule_bases(learner.basis, inputs)
    # A rule goes to the sub-network with the fewest other inputs, and of those to the finest.
    bases.sort(key=lambda base: (len(base.variables), -base.functions.size))
    named = named_outputs(learner, outputs)
    used = [used_by(learner, column) for column in range(learner.outputs)]
    usable = [[base for base in bases if mask[base.functions].any()] for mask in used]
    groups: dict[tuple[object, ...], _Group] = {}
    for rule in rules:
        with _blaming(rule):
            column = find("output", rule.output, list(named))
            value = _number(rule.value, list(named.values())[column])
            confidence = positive("confidence", rule.confidence, or_zero=True)
            tests, times = _resolved(rule, names)
            options = [_own_base(rule, names, times)] if rule.sets else usable[column]
            base, cells = _cells(rule, tests, times, options)
        key = (column, base.name, frozenset(tests), times, frozenset(rule.sets.values()))
        if key not in groups:
            groups[key] = _Group(rule, column, base, *np.zeros((2, *base.functions.shape, 1)))
        groups[key].moments[cells] += confidence * value
        groups[key].confidences[cells] += confidence

    weights = learner.weights.reshape(-1, learner.outputs)
    stated, spoken = np.zeros(weights.shape), np.zeros(weights.shape, bool)
    for first, column, base, moments, confidences in groups.values():
        said = confidences.ravel() > 0
        values = moments.ravel() / np.where(said, confidences.ravel(), 1)
        if first.sets:
            with _blaming(first):
                functions, values = project(base, values, learner.basis, names, used[column])
        else:
            functions, values = base.functions.ravel()[said], values[said]
        stated[functions, column] += values
        spoken[functions, column] = True
    learner.weights = np.where(spoken, stated, weights)


class _Group(NamedTuple):
    """The rules that are averaged: their sums for each cell of a lattice."""

    first: FuzzyRule
    column: int
    base: RuleBase
    moments: np.ndarray
    confidences: np.ndarray


@contextmanager
def _blaming(rule: FuzzyRule) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{rule.origin or rule}: {error}") from None


def _listed(sets: str | Sequence[str]) -> Sequence[str]:
    return [sets] if isinstance(sets, str) else sets


def _consequents(
    weights: np.ndarray, sets: FuzzyVariable | None
) -> list[list[tuple[float | str, float]]]:
    """Return, for each weight, its values with their confidences."""
    if sets is None:
        return [[(weight, 1.0)] for weight in weights.tolist()]
    table = sets.to_confidences(weights)
    return [[(sets.sets[at], float(row[at])) for at in np.flatnonzero(row)] for row in table]


def _number(value: float | str, sets: FuzzyVariable | None) -> float:
    if not isinstance(value, str):
        return float(finite("the value", value))
    if sets is None:
        raise ValueError(f"{value!r} is not a number, and this output has no named sets")
    return sets.centres[find(f"{sets.name} set", value, sets.sets)]


def _resolved(rule: FuzzyRule, inputs: list[str]) -> tuple[Tests, tuple[str, ...]]:
    """Return a rule's conditions and multipliers under the inputs' exact names."""
    tests = {inputs[find("input", n, inputs)]: _listed(s) for n, s in rule.conditions.items()}
    if len(tests) < len(rule.conditions):
        raise ValueError("an input is tested twice; list its sets together to mean OR")
    return tests, tuple(sorted(inputs[find("input", name, inputs)] for name in rule.times))


def _own_base(rule: FuzzyRule, inputs: list[str], times: tuple[str, ...]) -> RuleBase:
    if rule.sets.keys() != rule.conditions.keys():
        raise ValueError("define sets for all of a rule's inputs, or for none")
    variables = {inputs[find("input", n, inputs)]: sets for n, sets in rule.sets.items()}
    ordered = dict(sorted(variables.items()))
    lattice = NeuroFuzzy(list(ordered.values()))
    return RuleBase("own sets", ordered, times, np.arange(lattice.size).reshape(lattice.shape))


def _cells(
    rule: FuzzyRule, tests: Tests, times: tuple[str, ...], bases: list[RuleBase]
) -> tuple[RuleBase, tuple[np.ndarray, ...]]:
    """Return the first lattice that can hold a rule, and the cells there that it speaks of."""
    if rule.network:
        bases = [bases[find("network", rule.network, [base.name for base in bases])]]
    failure = None
    for base in bases:
        if base.times == times and tests.keys() <= base.variables.keys():
            try:
                sets = [find_sets(v, tests.get(n, v.sets)) for n, v in base.variables.items()]
                return base, np.ix_(*sets)
            except ValueError as error:
                failure = failure or ValueError(f"{error}; or define your own under `input_sets`")
    offered = (" × ".join([f"({', '.join(base.variables)})", *base.times]) for base in bases)
    raise failure or ValueError(
        f"no sub-network of {rule.output} has these inputs; those that take rules are: "
        f"{'; '.join(dict.fromkeys(offered)) or 'none, as it has no lattice'}"
    )
