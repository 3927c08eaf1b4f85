"""The sub-networks for joints, whose inputs are in radians or metres and seconds."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement, groupby, pairwise

import numpy as np

from amn_control.bases.products import Factor
from amn_control.bases.rigid_body import NOMINAL, RigidBody
from amn_control.control.network.lattices import Span
from amn_control.control.network.terms import Product, Terms
from amn_control.control.settings.description import JointLimits

# Nested ranges of velocity: friction changes fastest near rest.
_FRICTION_LEVELS = (("creeping", 0.08), ("slow", 0.48), ("fast", 3.2))
# Dry friction is a step at zero, as sharp as true stiction or as soft as a belt.
_STEP_WIDTHS = (0.002, 0.006, 0.018, 0.05, 0.15)
_CELL = math.pi / 8
_GROUP = 7  # joints that are coupled without a URDF; longer lists are split
_DECAY = 0.6  # of the spread, per degree of a product


def add_drive_terms(terms: Terms, limits: Sequence[JointLimits]) -> None:
    """What each joint needs for itself: friction, cables, its rotor and its servo's lag."""
    count = len(limits)
    own: dict[Product, np.ndarray] = {(): np.ones(count)}
    for j, (name, only) in enumerate(zip(terms.joints, np.eye(count), strict=True)):
        v, a = count + j, 2 * count + j
        own |= {(Factor(v),): only, (Factor(a),): 0.3 * only}
        own |= {(Factor(v, "tanh", 0.0, width),): 0.3 * only for width in _STEP_WIDTHS}
        sign = Factor(v, "tanh", 0.0, _STEP_WIDTHS[3])
        own |= {(sign, Factor(j, kind)): 0.02 * only for kind in ("sin", "cos")}  # loaded gears
        for level, top in _FRICTION_LEVELS:
            terms.add_lattice(f"{name} friction, {level}", [j], [Span(v, -top, top, 16)], 3, 0.08)
        terms.add_lattice(f"{name} position", [j], [_position_span(j, limits[j], _CELL)], 4, 0.05)
    terms.add_products("drives", own)


def add_coupling_terms(
    terms: Terms, limits: Sequence[JointLimits], body: RigidBody | None, pose: np.ndarray
) -> None:
    """Gravity, inertia and Coriolis forces: from the body if there is one, else from scratch."""
    count = len(limits)
    if body is not None:
        terms.add("rigid body", body, _rigid_body_spreads(body, count))
        return
    for group in np.array_split(np.arange(count), -(-count // _GROUP)):
        members = np.isin(np.arange(count), group)
        spreads = _dynamics(group.tolist(), count, pose)
        terms.add_products("coupling", {product: spread * members for product, spread in spreads})
    for pair in pairwise(range(count)):
        coarse = [_position_span(j, limits[j], 2 * _CELL) for j in pair]
        terms.add_lattice(" and ".join(terms.joints[j] for j in pair), pair, coarse, 2, 0.005)


def _position_span(j: int, limit: JointLimits, cell: float) -> Span:
    if limit.continuous:
        return Span(j, -math.pi, math.pi, round(2 * math.pi / cell), periodic=True)
    low = limit.lower if limit.lower > -math.inf else -2 * math.pi
    high = limit.upper if limit.upper < math.inf else 2 * math.pi
    return Span(j, low, high, min(max(round((high - low) / cell), 6), 64))


def _waves(group: list[int], pose: np.ndarray, degree: int) -> Iterator[tuple[Product, float]]:
    """Products of sines and versines about the first pose, and how much each is expected to count.

    A rigid arm's gravity is a sum of such products, of which the short ones matter nearby.
    """
    for length in range(degree + 1):
        for chosen in combinations_with_replacement(group, length):
            powers = [(j, len(list(run))) for j, run in groupby(chosen)]
            if all(power <= 2 for _, power in powers):
                factors = (Factor(j, ("sin", "versine")[n - 1], pose[j]) for j, n in powers)
                yield tuple(factors), _DECAY**length


def _dynamics(group: list[int], count: int, pose: np.ndarray) -> Iterator[tuple[Product, float]]:
    yield from _waves(group, pose, 4)
    for wave, spread in _waves(group, pose, 1):
        yield from (((*wave, Factor(2 * count + j)), 0.1 * spread) for j in group)
    for j, k in combinations_with_replacement(group, 2):
        yield (Factor(count + j), Factor(count + k)), 0.05


def _rigid_body_spreads(body: RigidBody, count: int) -> np.ndarray:
    """Each link's mass may be off by a third, and the last may hold a tool."""
    masses = np.array([link["parameters"][0] for link in body.links])
    whole = masses.sum() or 1.0
    lengths = [np.linalg.norm(link["origin"]) for link in body.links[1:]]
    length = 0.25 * sum(lengths) or 0.1
    doubt = (0.3 * masses + 0.03 * whole + 0.1 * whole * np.array(body.tips))[body.link]
    lever = np.array([1.0] + [0.5 * length] * 3 + [0.25 * length**2] * 6)[body.parameter]
    physical = np.where(body.parameter == NOMINAL, 1.0, doubt * lever)

    # The target's unit is unknown, so each joint's spreads are scaled by its typical torque.
    motion = np.random.default_rng(0).normal(size=(64, body.inputs))
    typical = np.sqrt(np.mean(body.design(motion).toarray() ** 2, axis=0))
    spreads = physical * (typical > 1e-9) * (body.joint == np.arange(count)[:, None])
    return spreads / np.linalg.norm(spreads * typical, axis=1, keepdims=True).clip(1e-12)
