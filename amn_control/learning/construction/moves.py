"""The structures that construction searches, and the moves between them.

Knots are held as quantiles of their input, so that they fall where the data is.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import NamedTuple

QUANTILES = 768  # a knot is a whole number of these steps; halves and thirds stay exact for long
_MOST_FOR_TRIPLES = 12  # inputs; with more, three come together only by extending a pair


class Axis(NamedTuple):
    input: int
    order: int
    knots: tuple[int, ...] = ()  # the interior ones

    @property
    def size(self) -> int:
        return len(self.knots) + self.order


SubNetwork = tuple[Axis, ...]  # the tensor product of its axes, sorted by input
Structure = tuple[SubNetwork, ...]  # their sum


def inputs_of(network: SubNetwork) -> tuple[int, ...]:
    return tuple(axis.input for axis in network)


class Move(NamedTuple):
    name: str
    removed: Structure
    added: Structure

    def applied_to(self, structure: Structure) -> Structure:
        kept = [network for network in structure if network not in self.removed]
        return tuple(sorted({*kept, *self.added}))


@dataclass(frozen=True)
class Moves:
    """Lists the neighbours of a structure."""

    inputs: Sequence[int]  # those that vary
    max_order: int
    max_inputs: int  # per sub-network

    def __call__(self, structure: Structure) -> list[Move]:
        moves = [*self._new_networks(), *self._joins(structure)]
        for network in structure:
            moves += self._reshaped(network)
        return [m for m in moves if all(len(added) <= self.max_inputs for added in m.added)]

    def _simplest(self, column: int) -> Axis:
        return Axis(column, 2) if self.max_order > 1 else Axis(column, 1, (QUANTILES // 2,))

    def _new_networks(self) -> Iterator[Move]:
        # An effect with no linear trend, or none on any input alone, must be found in one move.
        for column in self.inputs:
            yield Move("add an input", (), ((self._simplest(column),),))
            for intervals in (1, 4, 12):
                knots = tuple(range(0, QUANTILES, QUANTILES // intervals))[1:]
                axis = Axis(column, min(3, self.max_order), knots)
                if axis.size > 2:
                    yield Move("add an input", (), ((axis,),))
        for pair in combinations(self.inputs, 2):
            yield Move("add a product", (), (tuple(map(self._simplest, pair)),))
            if self.max_order > 2:
                yield Move("add a product", (), (tuple(Axis(column, 3) for column in pair),))
        if len(self.inputs) <= _MOST_FOR_TRIPLES:
            for triple in combinations(self.inputs, 3):
                yield Move("add a product", (), (tuple(map(self._simplest, triple)),))

    def _joins(self, structure: Structure) -> Iterator[Move]:
        for first, second in combinations(structure, 2):
            finest = {axis.input: axis for axis in sorted(first + second, key=lambda a: a.size)}
            yield Move("join", (first, second), (tuple(sorted(finest.values())),))

    def _reshaped(self, network: SubNetwork) -> Iterator[Move]:
        old = (network,)
        yield Move("drop", old, ())
        for column in self.inputs:
            if column not in inputs_of(network):
                yield Move("extend", old, (tuple(sorted((*network, self._simplest(column)))),))
        for at, axis in enumerate(network):
            before, after = network[:at], network[at + 1 :]
            for name, changed in self._axis_changes(axis):
                if changed.size > 1:
                    yield Move(name, old, ((*before, changed, *after),))
            if len(network) > 1:
                yield Move("remove an input", old, (before + after,))
                yield Move("split", old, (before + after, (axis,)))
        if len(network) > 1 and all(axis.order < self.max_order for axis in network):
            yield Move(
                "raise the order", old, (tuple(a._replace(order=a.order + 1) for a in network),)
            )

    def _axis_changes(self, axis: Axis) -> Iterator[tuple[str, Axis]]:
        def with_knots(*knots: int) -> Axis:
            return axis._replace(knots=tuple(sorted(set(knots) - {0, QUANTILES})))

        if axis.order < self.max_order:
            yield "raise the order", axis._replace(order=axis.order + 1)
        if axis.order > 1:
            yield "lower the order", axis._replace(order=axis.order - 1)
        edges = (0, *axis.knots, QUANTILES)
        for low, high in pairwise(edges):
            third = (high - low) // 3
            yield "insert a knot", with_knots(*edges, (low + high) // 2)
            # A step in the middle of an interval gains nothing from a single knot.
            yield "insert knots", with_knots(*edges, low + third, high - third)
        for at, knot in enumerate(axis.knots):
            others = axis.knots[:at] + axis.knots[at + 1 :]
            yield "remove a knot", with_knots(*others)
            if axis.order < self.max_order:
                yield "trade a knot for order", with_knots(*others)._replace(order=axis.order + 1)
            for neighbour in (edges[at], edges[at + 2]):
                yield "move a knot", with_knots(*others, knot + round((neighbour - knot) / 3))
