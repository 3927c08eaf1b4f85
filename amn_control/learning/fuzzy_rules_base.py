"""Finds the lattices of a network, each of which is a base of fuzzy rules."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from amn_control.bases.basis import Basis
from amn_control.bases.fuzzy import FuzzyVariable, NeuroFuzzy, plain
from amn_control.bases.lattice import Lattice
from amn_control.bases.sums import Sum, Term


class RuleBase(NamedTuple):
    name: str
    variables: dict[str, FuzzyVariable]  # by input name, in the order of the lattice's axes
    times: tuple[str, ...]
    functions: np.ndarray  # each rule's place in the weights, in the shape of the lattice


def rule_bases(basis: Basis, inputs: Sequence[str] | None) -> tuple[list[RuleBase], list[str]]:
    """Return the rule bases, and the input names: as given, or the fuzzy variables', or x0, x1."""
    found = list(_lattices(basis, 0, (), ""))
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


def _lattices(
    basis: Basis, start: int, times: tuple[int, ...], title: str
) -> Iterator[tuple[Lattice, int, tuple[int, ...], str]]:
    if isinstance(basis, Lattice):
        yield basis, start, times, title
    elif isinstance(basis, Term):
        yield from _lattices(basis.basis, start, times + basis.times, title or basis.name)
    elif isinstance(basis, Sum):
        for term, owned in zip(basis.terms, basis.slices, strict=True):
            yield from _lattices(term, start + owned.start, times, title)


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
