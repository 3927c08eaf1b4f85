"""The terms of a model's basis, and the table that evaluates them in the loop's order."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from amn_control.bases.basis import Basis
from amn_control.bases.reserved import Lagged, RateOf, Reserved
from amn_control.bases.rigid_body import RigidBody
from amn_control.bases.sums import Sum, Term
from amn_control.bases.table import Table, flatten
from amn_control.control.network.arm import CANDIDATE, COUPLING
from amn_control.control.network.state import Layout

_BODY, _LAGGED, _PLAIN, _DORMANT = range(4)


def terms_of(basis: Basis, first: int = 0) -> Iterator[tuple[Term, slice]]:
    """Every term with its weights, those inside a RateOf too."""
    whole = basis if isinstance(basis, Sum) else Sum([basis])
    for term, place in zip(whole.terms, whole.slices, strict=True):
        yield term, slice(first + place.start, first + place.stop)
        if isinstance(term.basis, RateOf):
            yield from terms_of(term.basis.basis, first + place.start)


def is_candidate(term: Term) -> bool:
    return term.name.endswith(CANDIDATE)


def findings(
    joints: Sequence[str],
    candidates: Sequence[str],
    ripples: Sequence[Sequence[float]],
    up: Sequence[float],
) -> tuple[str, ...]:
    """In words: the candidates in use, each joint's ripples, and a mounting that is not upright."""
    found = [name.removesuffix(CANDIDATE) for name in candidates]
    for joint, frequencies in zip(joints, ripples, strict=False):
        found += [f"{joint}: ripple of {each:.1f} cycles per turn" for each in frequencies if each]
    if list(up) != [0.0, 0.0, 1.0]:
        found.append("up is along ({:.2f}, {:.2f}, {:.2f}) of the URDF's base".format(*up))
    return tuple(sorted(found))


class OrderedTable(NamedTuple):
    """A table with scratch space of its own, whose rows `sort` puts in the loop's order."""

    table: Table
    terms: np.ndarray  # the rows in the basis's order
    axes: np.ndarray
    phases: np.ndarray  # of each of those terms
    firsts: np.ndarray  # the first weight of the Term that it is from
    uses: np.ndarray  # (terms, axes)

    @classmethod
    def of(cls, basis: Basis) -> "OrderedTable":
        rows = []
        for term, place in terms_of(basis):
            lagged, first = isinstance(term.basis, Lagged), place.start
            if isinstance(term.basis, Reserved) and not lagged:
                continue
            body = isinstance(term.basis, RigidBody) or term.name == COUPLING
            for part in (term.basis.basis if isinstance(term.basis, Lagged) else term).parts():
                phase = _LAGGED if lagged else _BODY if body and not part.axes else _PLAIN
                rows.append((part, first, phase, place.start))
                first += part.size
        parts, starts, phases, firsts = zip(*rows, strict=True) if rows else [()] * 4
        table = flatten(parts)
        table.terms["first"] = starts
        codes = {code: k for k, code in enumerate(dict.fromkeys(c for p in parts for c in p.axes))}
        uses = np.zeros((len(parts), len(codes)), bool)
        for row, part in zip(uses, parts, strict=True):
            row[[codes[code] for code in part.axes]] = True
        return cls(
            table, table.terms.copy(), table.axes.copy(), np.array(phases), np.array(firsts), uses
        )

    def sort(self, layout: Layout, dormant: Collection[int]) -> None:
        """`dormant` has the first weight of each candidate that is not in use."""
        phases = np.where(np.isin(self.firsts, list(dormant)), _DORMANT, self.phases)
        needed = self.uses[phases != _DORMANT].any(axis=0)
        self.table.terms[:] = self.terms[np.argsort(phases, kind="stable")]
        self.table.axes[:] = self.axes[np.argsort(~needed, kind="stable")]
        ends = np.bincount(phases, minlength=_DORMANT).cumsum().tolist()
        layout.body_terms, layout.first_plain_term, layout.live_terms = ends[:_DORMANT]
        layout.live_axes = int(needed.sum())
