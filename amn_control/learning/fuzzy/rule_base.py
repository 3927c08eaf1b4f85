"""Finds the lattices of a network, each of which is a base of fuzzy rules."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from amn_control.bases.basis import Basis
from amn_control.bases.fuzzy import FuzzyVariable, NeuroFuzzy, plain
from amn_control.bases.lattice import Lattice
from amn_control.bases.sums import Sum, Term
from amn_control.learning.learner import Learner

Outputs = Sequence[str | FuzzyVariable] | None  # a variable brings named sets for THEN


class RuleBase(NamedTuple):
    name: str
    variables: dict[str, FuzzyVariable]  # by input name, in the order of the lattice's axes
    times: tuple[str, ...]
    functions: np.ndarray  # each rule's place in the weights, in the shape of the lattice


def rule_bases(basis: Basis, inputs: Sequence[str] | None) -> tuple[list[RuleBase], list[str]]:
    """Return the rule bases, and the input names: as given, or the fuzzy variables', or x0, x1."""
    found = [leaf for leaf in leaves(basis) if isinstance(leaf[0], Lattice)]
    names = [f"x{column}" for column in range(basis.inputs)]
    for lattice, *_ in found:
        if isinstance(lattice, NeuroFuzzy):
            for column, variable in zip(lattice.columns, lattice.variables, strict=True):
                names[column] = variable.name
    names = names if inputs is None else list(inputs)
    if not basis.inputs <= len(names) == len(set(names)):
        raise ValueError(f"inputs must be {basis.inputs} distinct names, not {names}")

    bases, titles = [], [title for *_, title in found]
    for number, (lattice, start, times, title) in enumerate(found, 1):
        tested = [names[column] for column in lattice.columns]
        if len(set(tested)) < len(tested):
            raise ValueError(f"a lattice on {', '.join(tested)} tests one input twice")
        if isinstance(lattice, NeuroFuzzy):
            variables = lattice.variables
        else:
            variables = tuple(map(FuzzyVariable, tested, lattice.axes))
        bases.append(
            RuleBase(
                title if title and titles.count(title) == 1 else f"{title or 'term'} {number}",
                dict(zip(tested, variables, strict=True)),
                tuple(sorted(names[column] for column in times)),
                np.arange(start, start + lattice.size).reshape(lattice.shape),
            )
        )
    return bases, names


def leaves(
    basis: Basis, start: int = 0, times: tuple[int, ...] = (), title: str = ""
) -> Iterator[tuple[Any, int, tuple[int, ...], str]]:
    """Yield each innermost basis, its first weight, the inputs that multiply it, and its name."""
    if isinstance(basis, Term):
        yield from leaves(basis.basis, start, times + basis.times, title or basis.name)
    elif isinstance(basis, Sum):
        for term, owned in zip(basis.terms, basis.slices, strict=True):
            yield from leaves(term, start + owned.start, times, title)
    else:
        yield basis, start, times, title


def named_outputs(learner: Learner, outputs: Outputs) -> dict[str, FuzzyVariable | None]:
    if outputs is None:
        outputs = ["y"] if learner.outputs == 1 else [f"y{k}" for k in range(learner.outputs)]
    named = dict((o.name, o) if isinstance(o, FuzzyVariable) else (o, None) for o in outputs)
    if not len(named) == len(outputs) == learner.outputs:
        raise ValueError(f"outputs must list {learner.outputs} distinct name(s), not {outputs!r}")
    return named


def used_by(learner: Learner, column: int) -> np.ndarray:
    """Return, for each basis function, whether this output learns it."""
    return (learner.prior if learner.prior.ndim == 1 else learner.prior[column]) > 0


def find(kind: str, name: str, choices: Sequence[str]) -> int:
    """Return the place of a name, whatever its letter case and separators."""
    if name in choices:
        return choices.index(name)
    alike = [at for at, choice in enumerate(choices) if plain(choice) == plain(name)]
    if len(alike) > 1:
        raise ValueError(f"{name!r} could be {' or '.join(repr(choices[at]) for at in alike)}")
    if not alike:
        raise ValueError(f"there is no {kind} {name!r}; choose from: {', '.join(choices)}")
    return alike[0]


def find_sets(variable: FuzzyVariable, names: Sequence[str]) -> np.ndarray:
    """Return the places of these sets. "positive" and "negative" also stand for a whole side."""
    chosen = np.zeros(len(variable.sets), bool)
    for name in names:
        side = np.sign(variable.centres) == {"negative": -1, "positive": 1}.get(plain(name))
        if side.any() and plain(name) not in map(plain, variable.sets):
            chosen |= side
        else:
            chosen[find(f"{variable.name} set", name, variable.sets)] = True
    return np.flatnonzero(chosen)
