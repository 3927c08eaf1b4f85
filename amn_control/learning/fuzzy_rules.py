"""Weights as IF-THEN rules, and rules as weights."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from amn_control.bases.fuzzy import FuzzyVariable
from amn_control.checks import finite, positive
from amn_control.learning.fuzzy_rules_base import RuleBase, find, find_sets, rule_bases
from amn_control.learning.learner import Learner

Outputs = Sequence[str | FuzzyVariable] | None  # a variable brings named sets for THEN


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
    for column, (name, sets) in enumerate(_outputs(learner, outputs).items()):
        seen = np.where(_used(learner, column), support, 0)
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

    Rules that meet in a cell are averaged by their confidence. Learning goes on from the result.
    """
    bases, names = rule_bases(learner.basis, inputs)
    # A rule goes to the sub-network with the fewest other inputs, and of those to the finest.
    bases.sort(key=lambda base: (len(base.variables), -base.functions.size))
    named = _outputs(learner, outputs)
    used = [_used(learner, column) for column in range(learner.outputs)]
    usable = [[base for base in bases if mask[base.functions].any()] for mask in used]
    moments, confidences = np.zeros((2, learner.basis.size, learner.outputs))
    for rule in rules:
        try:
            column = find("output", rule.output, list(named))
            value = _number(rule.value, list(named.values())[column])
            confidence = positive("confidence", rule.confidence, or_zero=True)
            functions = _functions(rule, usable[column], names)
        except ValueError as error:
            raise ValueError(f"{rule.origin or rule}: {error}") from None
        moments[functions, column] += confidence * value
        confidences[functions, column] += confidence
    weights = learner.weights.reshape(moments.shape).copy()
    learner.weights = np.divide(moments, confidences, out=weights, where=confidences > 0)


def _listed(sets: str | Sequence[str]) -> Sequence[str]:
    return [sets] if isinstance(sets, str) else sets


def _outputs(learner: Learner, outputs: Outputs) -> dict[str, FuzzyVariable | None]:
    if outputs is None:
        outputs = ["y"] if learner.outputs == 1 else [f"y{k}" for k in range(learner.outputs)]
    named = dict((o.name, o) if isinstance(o, FuzzyVariable) else (o, None) for o in outputs)
    if not len(named) == len(outputs) == learner.outputs:
        raise ValueError(f"outputs must list {learner.outputs} distinct name(s), not {outputs!r}")
    return named


def _used(learner: Learner, column: int) -> np.ndarray:
    return (learner.prior if learner.prior.ndim == 1 else learner.prior[column]) > 0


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


def _functions(rule: FuzzyRule, bases: list[RuleBase], inputs: list[str]) -> np.ndarray:
    """Return the places of the weights that a rule sets."""
    tests = {inputs[find("input", n, inputs)]: _listed(s) for n, s in rule.conditions.items()}
    if len(tests) < len(rule.conditions):
        raise ValueError("an input is tested twice; list its sets together to mean OR")
    times = tuple(sorted(inputs[find("input", name, inputs)] for name in rule.times))
    if rule.network:
        bases = [bases[find("network", rule.network, [base.name for base in bases])]]
    failure = None
    for base in bases:
        if base.times == times and tests.keys() <= base.variables.keys():
            try:
                cells = [find_sets(v, tests.get(n, v.sets)) for n, v in base.variables.items()]
                return base.functions[np.ix_(*cells)].ravel()
            except ValueError as error:
                failure = failure or error
    offered = (" × ".join([f"({', '.join(base.variables)})", *base.times]) for base in bases)
    raise failure or ValueError(
        f"no sub-network of {rule.output} has these inputs; those that take rules are: "
        f"{'; '.join(dict.fromkeys(offered)) or 'none, as it has no lattice'}"
    )
