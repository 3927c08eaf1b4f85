"""The functions that a joint's effort may be made of, and what is expected of each.

Rigid-body dynamics is a polynomial in the sines and cosines of the angles, times an acceleration
or two velocities. The candidates are its low-order terms, plus friction and cable curves.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, combinations_with_replacement, product
from typing import Any, NamedTuple

import numpy as np

from amn_control.bases.basis import Basis
from amn_control.bases.lattice import BSpline, Constant
from amn_control.bases.products import Factor, Products
from amn_control.bases.sums import Sum, Term

_MOST_CANDIDATES = 1900
# Both are in units of the joint's typical speed.
_FRICTION_KNOTS = np.array(
    [-3, -2, -1.2, -0.6, -0.3, -0.1, -0.03, 0, 0.03, 0.1, 0.3, 0.6, 1.2, 2, 3]
)
_FRICTION_WIDTHS = (0.008, 0.03, 0.12, 0.4)


class Kind(NamedTuple):
    """Prior variance, as a share of the effort's, and its factor for the joint's own effort."""

    variance: float
    own: float = 2.0


_KINDS = {
    "constant": Kind(10.0),
    "spring": Kind(0.01),
    "cable": Kind(3e-4, 100),
    "viscous": Kind(0.01, 100),
    "dry": Kind(5e-4, 100),
    "friction curve": Kind(3e-4, 100),
    "friction by angle": Kind(1e-4, 100),
    "friction by load": Kind(1e-4, 100),
    "inertia": Kind(0.03, 100),
    "inertia by direction": Kind(1e-4, 100),
    "gravity 1": Kind(0.03),
    "gravity 2": Kind(0.01),
    "gravity 3": Kind(3e-3),
    "gravity doubled": Kind(3e-3),
    "inertia 1": Kind(3e-3),
    "inertia 2": Kind(1e-3),
    "inertia doubled": Kind(1e-3),
    "coriolis 0": Kind(1e-3),
    "coriolis 1": Kind(3e-4),
}


class Candidate(NamedTuple):
    """One product, or one whole spline. Candidates with a trait in common gain credit together."""

    term: str
    shape: Any  # a list of factors, or a Basis
    kind: str
    owners: tuple[int, ...]
    traits: tuple[str, ...]


class Candidates:
    """For inputs (position, velocity, acceleration of each joint), of which `moving` are used."""

    def __init__(self, joints: Sequence[str], inputs: np.ndarray, moving: Sequence[int]) -> None:
        shapes = _Shapes(joints, inputs, moving)
        own = [Candidate("offset", Constant(), "constant", (), ()), *shapes.of_single_joints()]
        for reach in range(min(len(moving), 7), -1, -1):  # long chains couple neighbours only
            listed = own + list(shapes.of_several_joints(reach))
            if len(listed) <= _MOST_CANDIDATES:
                break
        terms: dict[tuple[str, int], list[Candidate]] = {}
        for k, candidate in enumerate(listed):
            place = k if isinstance(candidate.shape, Basis) else -1
            terms.setdefault((candidate.term, place), []).append(candidate)
        self.basis = Sum([_term(members) for members in terms.values()], inputs.shape[1])
        self._functions = [
            candidate
            for members in terms.values()
            for candidate in members
            for _ in range(getattr(candidate.shape, "size", 1))
        ]

    def expectations(self, joint: int) -> tuple[np.ndarray, np.ndarray]:
        """For one joint's effort: each function's prior variance, and its (size, traits) counts."""
        columns: dict[str, int] = {}
        variances, places = [], []
        for row, function in enumerate(self._functions):
            kind, own = _KINDS[function.kind], joint in function.owners
            variances.append(kind.variance * kind.own**own)
            traits = ("any", function.kind, *function.traits, *[f"own {function.kind}"] * own)
            places += [(row, columns.setdefault(trait, len(columns))) for trait in traits]
        counts = np.zeros((len(variances), len(columns)))
        np.add.at(counts, tuple(np.transpose(places)), 1)
        return np.array(variances), counts

    def reduced(self, wanted: np.ndarray) -> tuple[list[Term], np.ndarray]:
        """The terms without what is not wanted, and the numbers of the functions left in them."""
        terms, kept = [], wanted.copy()
        for term, place in zip(self.basis.terms, self.basis.slices, strict=True):
            if not wanted[place].any():
                continue
            if isinstance(term.basis, Products):
                functions = [term.basis.functions[k] for k in np.flatnonzero(wanted[place])]
                terms.append(Term(Products(functions), name=term.name))
            else:
                terms.append(term)
                kept[place] = True
        return terms, np.flatnonzero(kept)


def _term(members: Sequence[Candidate]) -> Term:
    shapes = [member.shape for member in members]
    basis = shapes[0] if isinstance(shapes[0], Basis) else Products(shapes)
    return Term(basis, name=members[0].term)


def typical_size(values: np.ndarray) -> np.ndarray:
    """Each column's RMS, drawn toward all columns', so that a quiet joint is not magnified."""
    squares = np.mean(values**2, axis=0)
    return np.sqrt((squares + squares.mean()) / 2) if squares.any() else np.ones(len(squares))


class _Shapes:
    def __init__(self, joints: Sequence[str], inputs: np.ndarray, moving: Sequence[int]) -> None:
        self._joints, self._moving, self._positions = joints, list(moving), inputs
        self._velocity, self._acceleration = (
            {
                joint: Factor(start + joint, scale=size)
                for joint, size in zip(
                    moving, typical_size(inputs[:, start + np.array(moving)]), strict=True
                )
            }
            for start in (len(joints), 2 * len(joints))
        )

    def _direction(self, joint: int, width: float = _FRICTION_WIDTHS[1]) -> Factor:
        velocity = self._velocity[joint]
        return Factor(velocity.input, "tanh", scale=width * velocity.scale)

    def of_single_joints(self) -> Iterator[Candidate]:
        for j in self._moving:
            name, velocity, acceleration = self._joints[j], self._velocity[j], self._acceleration[j]
            low, high = self._positions[:, j].min(), self._positions[:, j].max()
            offset = Factor(j, centre=(low + high) / 2, scale=max(1.0, (high - low) / 6))
            cable = BSpline([np.linspace(low, high, 8)], inputs=[j])
            yield Candidate(f"{name} position", [offset], "spring", (j,), (f"spring {j}",))
            yield Candidate(f"{name} position", cable, "cable", (j,), (f"cable {j}",))

            friction, rubs = f"{name} friction", f"friction {j}"
            curve = BSpline([_FRICTION_KNOTS * velocity.scale], inputs=[velocity.input])
            yield Candidate(friction, [velocity], "viscous", (j,), (f"viscous {j}",))
            yield Candidate(friction, curve, "friction curve", (j,), (rubs,))
            for width in _FRICTION_WIDTHS:
                yield Candidate(
                    friction, [self._direction(j, width)], "dry", (j,), (rubs, f"{width}")
                )
            for width in _FRICTION_WIDTHS[2:]:  # friction lags behind a reversal
                sign = self._direction(j, width)
                for shape in ([acceleration, sign], [acceleration, sign, sign]):
                    yield Candidate(
                        "friction under load", shape, "inertia by direction", (j,), (rubs,)
                    )

            yield Candidate("inertia", [acceleration], "inertia", (j,), (f"a{j}", f"inertia {j}"))
            for wave in _doubled(j):
                yield Candidate("gravity", wave, "gravity doubled", (j,), (f"q{j}",))

    def of_several_joints(self, reach: int) -> Iterator[Candidate]:
        """Products among joints that are at most `reach` apart in the list."""
        places = {joint: k for k, joint in enumerate(self._moving)}

        def near(*joints: int, limit: int = reach) -> bool:
            return places[max(joints)] - places[min(joints)] <= limit

        every, pairs = self._moving, list(combinations(self._moving, 2))
        for count in (1, 2, 3):
            for angles in combinations(every, count):
                if near(*angles):
                    yield from _turned(
                        Candidate("gravity", [], f"gravity {count}", angles, ()), angles
                    )
        for j, k in product(every, every):
            if near(j, k):
                sign, rubs = self._direction(j), f"friction {j}"
                term, load = "friction under load", [sign, self._acceleration[k]]
                yield Candidate(term, load, "friction by load", (j,), (rubs, f"a{k}"))
                yield from _turned(
                    Candidate(term, [sign], "friction by angle", (j,), (rubs,)), (k,)
                )
        for j in every:
            inertia = Candidate("inertia", [self._acceleration[j]], "inertia 1", (j,), (f"a{j}",))
            for k in filter(lambda k: near(j, k), every):
                yield from _turned(inertia, (k,))
                for wave in _doubled(k):
                    shape, traits = [self._acceleration[j], *wave], (f"a{j}", f"q{k}", f"q{k}")
                    yield Candidate("inertia", shape, "inertia doubled", (j,), traits)
            for pair in pairs:
                if near(*pair, limit=2) and near(j, *pair):
                    yield from _turned(inertia._replace(kind="inertia 2"), pair)
        for j, k in combinations_with_replacement(every, 2):
            if near(j, k):
                shape = [self._velocity[j], self._velocity[k]]
                coriolis = Candidate("Coriolis", shape, "coriolis 0", (j, k), (f"v{j}", f"v{k}"))
                yield coriolis
                for angle in every:
                    if near(j, k, angle):
                        yield from _turned(coriolis._replace(kind="coriolis 1"), (angle,))


def _turned(plain: Candidate, angles: Sequence[int]) -> Iterator[Candidate]:
    """The candidate times each product of a sine or cosine of every angle."""
    traits = (*plain.traits, *(f"q{angle}" for angle in angles))
    for kinds in product(("sin", "cos"), repeat=len(angles)):
        yield plain._replace(shape=[*plain.shape, *map(Factor, angles, kinds)], traits=traits)


def _doubled(angle: int) -> list[list[Factor]]:
    return [[Factor(angle, kind, scale=0.5)] for kind in ("sin", "cos")]
