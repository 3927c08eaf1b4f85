"""The sub-networks for joints, whose inputs are in radians or metres and seconds."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement, groupby, pairwise

import numpy as np

from amn_control.bases.products import Factor, Products
from amn_control.bases.reserved import Lagged
from amn_control.bases.rigid_body import NOMINAL, RigidBody
from amn_control.control.network.lattices import Span
from amn_control.control.network.signals import (
    LOAD,
    MEMORIES,
    MEMORY,
    OWN_LOAD,
    PAYLOAD,
    RIPPLE,
    RIPPLES,
)
from amn_control.control.network.terms import Product, Terms
from amn_control.control.plants import Plant
from amn_control.control.settings.description import JointLimits

BODY, COUPLING, DRIVES, CANDIDATE = "rigid body", "coupling", "drives", " (candidate)"
# Nested ranges of velocity: friction changes fastest near rest.
_FRICTION_LEVELS = (("creeping", 0.08), ("slow", 0.48), ("fast", 3.2))
# Dry friction without memory is a step at zero, as sharp as true stiction or as soft as a belt.
_STEP_WIDTHS = (0.002, 0.006, 0.018, 0.05, 0.15)  # rad/s
_BREAKAWAY_WIDTHS = (0.03, 0.1)  # rad/s within which friction may be higher
_BACKLASH_WIDTHS = (0.005, 0.02)  # of the rated load, within which a gear changes flank
_SERVO_LAGS = (0.01, 0.05, 0.2)  # s, through which a servo may feel its load
_GEAR_LAGS = (0.006, 0.03)  # s: a motor leads a twisting gear by the load's rates
_KNOWN = 1e-6  # the spread of a weight that is not to be learned
_ASLANT = (0.48, 0.6, 0.64)  # an `up` under which every joint bears some weight
_CELL = math.pi / 8
_GROUP = 7  # joints that are coupled without a URDF; longer lists are split
_DECAY = 0.6  # of the spread, per degree of a product


def _loads(terms: Terms, j: int, plant: Plant) -> dict[Product, float]:
    """What one drive takes beyond the body: friction, ripple, backlash and its rotor."""
    count = len(terms.joints)
    v, a, load = count + j, 2 * count + j, terms.derived(j, LOAD)
    memories = [Factor(terms.derived(j, MEMORY + k)) for k in range(MEMORIES)]
    sign, heavy = memories[MEMORIES // 2], Factor(load, "abs")
    dry, loaded = (0.07, 0.2) if plant.carries_load else (0.2, 0.4)
    own: dict[Product, float] = {(memory,): dry for memory in memories}
    own |= {(heavy, memory): loaded for memory in memories}
    own[(Factor(sign.input, "abs"),)] = 0.05
    for width in _BREAKAWAY_WIDTHS:
        slow = Factor(v, "bell", 0.0, width)
        own |= {(sign, slow): 0.1, (sign, slow, heavy): 0.3}
    own |= {(Factor(load, "step", 0.0, width),): 0.05 for width in _BACKLASH_WIDTHS}
    own |= {(sign, Factor(j, kind)): 0.02 for kind in ("sin", "cos")}
    for k in range(2 * RIPPLES):
        wave = Factor(terms.derived(j, RIPPLE + k))
        # The load turns the motor, and a sine of the position mends a frequency that is off.
        own |= {(wave,): 0.05, (wave, Factor(load)): 0.1}
        if k < 2:
            own |= {(wave, Factor(load), Factor(load)): 0.15, (wave, Factor(v)): 0.015}
            own |= {(wave, Factor(j, kind)): 0.03 for kind in ("sin", "cos")}
    # Most of a servo's command is lead, so its loads are a smaller part.
    size = 1.0 if plant.carries_load else 0.4 if plant.per_velocity else 0.25
    own = {product: size * spread for product, spread in own.items()}
    own |= {(Factor(v),): 1.0, (Factor(a),): 0.3}
    if not plant.carries_load:
        own[(Factor(load),)] = 1.5
    return own


def add_drive_terms(terms: Terms, limits: Sequence[JointLimits], plant: Plant) -> None:
    """What each joint needs for itself."""
    count = len(limits)
    own: dict[Product, np.ndarray] = {(): np.ones(count)}
    for j, only in enumerate(np.eye(count)):
        own |= {product: spread * only for product, spread in _loads(terms, j, plant).items()}
        if plant.carries_load and terms.has_body:
            own[(Factor(terms.derived(j, PAYLOAD)),)] = _KNOWN * only
    terms.add_products(DRIVES, own)
    sharp = 1.0 if plant.carries_load else 0.3  # a servo's own loop hides what is sharp
    for j, (name, only) in enumerate(zip(terms.joints, np.eye(count), strict=True)):
        steps = [(Factor(count + j, "tanh", 0.0, width),) for width in _STEP_WIDTHS]
        terms.add_products(
            f"{name}: friction without memory",
            dict.fromkeys(steps, 0.3 * sharp * only),
        )
        for level, top in _FRICTION_LEVELS:
            speeds = [Span(count + j, -top, top, 16)]
            terms.add_lattice(f"{name} friction, {level}", [j], speeds, 3, 0.05 * sharp)
        terms.add_lattice(f"{name} position", [j], [_position_span(j, limits[j], _CELL)], 4, 0.05)


def add_lagged_terms(terms: Terms, plant: Plant) -> None:
    """How a drive's own dynamics filter what it takes. The weights choose among the lags."""
    count = len(terms.joints)
    own: dict[Product, np.ndarray] = {}
    for j, only in enumerate(np.eye(count)):
        load = terms.derived(j, OWN_LOAD)
        spreads = _loads(terms, j, plant)
        if plant.carries_load:
            spreads = {(Factor(2 * count + j),): 0.3, (Factor(load),): 3.0}
            spreads |= {(Factor(load, "step", 0.0, w),): 0.3 for w in _BACKLASH_WIDTHS}
        own |= {product: spread * only for product, spread in spreads.items()}
    lags = _GEAR_LAGS if plant.carries_load else _SERVO_LAGS
    spreads_by_joint = np.transpose(list(own.values()))
    terms.add(
        "drive dynamics",
        Lagged(Products(list(own)), lags),
        np.hstack([spreads_by_joint * (0.1 / lag if plant.per_velocity else 1.0) for lag in lags]),
    )


def add_speed_terms(terms: Terms) -> None:
    """For a drive that takes speeds."""
    count = len(terms.joints)
    own: dict[Product, np.ndarray] = {}
    for j, only in enumerate(np.eye(count)):
        own |= {(Factor(count + j),): only, (Factor(2 * count + j),): only}
        own |= {(Factor(count + j, "step", 0.0, w),): 0.3 * only for w in _STEP_WIDTHS}
        own[Factor(count + j), Factor(count + j, "abs")] = 0.3 * only
        # A drive without an integrator of its own slips under load.
        load, sign = terms.derived(j, LOAD), Factor(count + j, "step", 0.0, _STEP_WIDTHS[2])
        own |= {(sign, Factor(load, "abs")): only, (Factor(load),): 0.3 * only}
    terms.add_products(DRIVES, own)


def add_candidates(terms: Terms, limits: Sequence[JointLimits]) -> None:
    """Sub-networks that few drives need. Each is used once it has proved itself."""
    count = len(limits)
    for j, name in enumerate(terms.joints):
        sign, load = terms.derived(j, MEMORY + MEMORIES // 2), terms.derived(j, LOAD)
        coarse, loads = _position_span(j, limits[j], _CELL), Span(load, -1.2, 1.2, 24)
        speeds = Span(count + j, -1.6, 1.6, 8)
        options = {
            "detail along its travel": ([_position_span(j, limits[j], _CELL / 6)], ()),
            "friction that varies along its travel": ([coarse], (sign,)),
            "damping that varies along its travel": ([coarse], (count + j,)),
            "friction that is not linear in the load": ([loads], (sign,)),
            "a response that is not linear in the load": ([loads], ()),
            "damping that varies with the load": ([speeds], (load,)),
        }
        for other in {j - 1, j + 1} & set(range(count)):
            options[f"drag from {terms.joints[other]}"] = [Span(count + other, -0.8, 0.8, 16)], ()
        for meaning, (spans, times) in sorted(options.items()):
            terms.add_lattice(f"{name}: {meaning}{CANDIDATE}", [j], spans, 3, 0.05, times)


def add_coupling_terms(
    terms: Terms, limits: Sequence[JointLimits], body: RigidBody | None, pose: np.ndarray
) -> None:
    """Gravity, inertia and Coriolis forces: from the body if there is one, else from scratch."""
    count = len(limits)
    if body is not None:
        terms.add(BODY, body, _rigid_body_spreads(body, count))
        return
    for group in np.array_split(np.arange(count), -(-count // _GROUP)):
        members = np.isin(np.arange(count), group)
        spreads = _dynamics(group.tolist(), count, pose)
        terms.add_products(COUPLING, {product: spread * members for product, spread in spreads})
    for pair in pairwise(range(count)):
        coarse = [_position_span(j, limits[j], 2 * _CELL) for j in pair]
        terms.add_lattice(" and ".join(terms.joints[j] for j in pair), pair, coarse, 2, 0.005)


def _position_span(j: int, limit: JointLimits, cell: float) -> Span:
    if limit.continuous:
        return Span(j, -math.pi, math.pi, round(2 * math.pi / cell), periodic=True)
    low = limit.lower if limit.lower > -math.inf else -2 * math.pi
    high = limit.upper if limit.upper < math.inf else 2 * math.pi
    cells = min(max((high - low) / _CELL, 6), 64) * _CELL / cell
    return Span(j, low, high, max(round(cells), 6))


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
    typical = typical_values(body)
    spreads = (
        physical
        * (typical_values(body, _ASLANT) + typical > 1e-9)
        * (body.joint == np.arange(count)[:, None])
    )
    upright = typical * (np.arange(body.size) < body.size - 2 * count * (body.up is not None))
    return spreads / np.linalg.norm(spreads * upright, axis=1, keepdims=True).clip(1e-12)


def typical_values(body: RigidBody, up: Sequence[float] = (0.0, 0.0, 1.0)) -> np.ndarray:
    """Each function's RMS over random motion."""
    motion = np.random.default_rng(0).normal(size=(64, body.inputs))
    if body.up is not None:
        motion[:, body.up : body.up + 3] = up
    return np.sqrt(np.mean(body.design(motion).toarray() ** 2, axis=0))
