"""The joint-torque regressor of a kinematic tree, by Newton-Euler in each link's own frame.

A link with mass m, first moment h and inertia I about its origin needs the force and moment

    F = m A + alpha x h + w x (w x h)        N = I alpha + w x I w + h x A

where A is the origin's acceleration less gravity. A joint whose unit motion moves that link
by (turn, slide) feels slide . F + turn . N, which is linear in the ten numbers of m, h and I.
"""

import numpy as np

from amn_control.jit import inlined, kernel

Vector = tuple[float, float, float]

# Per link, ints: parent (-1 for the base), three input columns, is prismatic, carries a tool.
INTS = 6
# Per link, floats: axis, origin, three columns of its rotation, and the ten nominal numbers.
FLOATS = 25
# Per link, scratch: w, alpha, acceleration and lift, then turn and slide for every joint.
MOTION, PER_JOINT = 12, 6
PARAMETERS, WEIGHT_PARAMETERS = 10, 4
_ZERO = (0.0, 0.0, 0.0)
_LIFT = (0.0, 0.0, 9.81)


@inlined
def _get(array: np.ndarray, at: int) -> Vector:
    return array[at], array[at + 1], array[at + 2]


@inlined
def _put(array: np.ndarray, at: int, a: Vector) -> None:
    array[at], array[at + 1], array[at + 2] = a


@inlined
def _add(a: Vector, b: Vector, times: float) -> Vector:
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]


@inlined
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def _into(frame: tuple[Vector, Vector, Vector], a: Vector) -> Vector:
    return _dot(frame[0], a), _dot(frame[1], a), _dot(frame[2], a)


@inlined
def _column(fixed: np.ndarray, row: int, axis: Vector, cos: float, sin: float) -> Vector:
    """One column of the link's rotation: the fixed one times Rodrigues' formula."""
    unit = (1.0 * (row == 0), 1.0 * (row == 1), 1.0 * (row == 2))
    local = _add(_add(_ZERO, unit, cos), _cross(axis, unit), sin)
    return _out_of(fixed, _add(local, axis, (1.0 - cos) * _dot(axis, unit)))


@inlined
def _out_of(fixed: np.ndarray, a: Vector) -> Vector:
    partial = _add(_add(_ZERO, _get(fixed, 6), a[0]), _get(fixed, 9), a[1])
    return _add(partial, _get(fixed, 12), a[2])


@kernel
def activate_rigid_body(
    ints: np.ndarray,
    floats: np.ndarray,
    scratch: np.ndarray,
    x: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
) -> int:
    """First each joint's nominal gravity and dynamic torque, then the regressor link by link."""
    links = ints[0]
    stride = MOTION + PER_JOINT * links
    count = 2 * links
    for k in range(count):
        values[k] = 0.0
    for link in range(links):
        kind, fixed = ints[1 + INTS * link :], floats[FLOATS * link :]
        own, above = scratch[stride * link :], scratch[stride * max(kind[0], 0) :]
        position, speed, rate = x[kind[1]], x[kind[2]], x[kind[3]]
        axis, origin = _get(fixed, 0), _get(fixed, 3)
        turn, slide = (_ZERO, axis) if kind[4] else (axis, _ZERO)
        origin = _add(origin, _out_of(fixed, slide), position)
        cos, sin = (1.0, 0.0) if kind[4] else (np.cos(position), np.sin(position))
        frame = (
            _column(fixed, 0, axis, cos, sin),
            _column(fixed, 1, axis, cos, sin),
            _column(fixed, 2, axis, cos, sin),
        )

        w, alpha, linear, lift = _ZERO, _ZERO, _ZERO, _LIFT
        if kind[0] >= 0:
            w, alpha, linear, lift = _get(above, 0), _get(above, 3), _get(above, 6), _get(above, 9)
        linear = _add(_add(linear, _cross(alpha, origin), 1.0), _cross(w, _cross(w, origin)), 1.0)
        w, lift = _into(frame, w), _into(frame, lift)
        linear = _add(_add(_into(frame, linear), slide, rate), _cross(w, slide), 2.0 * speed)
        alpha = _add(_add(_into(frame, alpha), turn, rate), _cross(w, turn), speed)
        w = _add(w, turn, speed)
        _put(own, 0, w)
        _put(own, 3, alpha)
        _put(own, 6, linear)
        _put(own, 9, lift)

        joint = link
        while joint >= 0:
            at = MOTION + PER_JOINT * joint
            if joint != link:
                turn = _get(above, at)
                slide = _into(frame, _add(_get(above, at + 3), _cross(turn, origin), 1.0))
                turn = _into(frame, turn)
            _put(own, at, turn)
            _put(own, at + 3, slide)
            row = values[count:]
            _regressor(row, turn, slide, w, alpha, _add(linear, lift, 1.0))
            by_mass, by_moment = _dot(slide, lift), _cross(lift, turn)
            gravity = fixed[15] * by_mass + _dot(_get(fixed, 16), by_moment)
            whole = 0.0
            for k in range(PARAMETERS):
                whole += fixed[15 + k] * row[k]
            values[2 * joint] += gravity
            values[2 * joint + 1] += whole - gravity
            count += PARAMETERS
            if kind[5]:
                values[count] = by_mass
                _put(values, count + 1, by_moment)
                count += WEIGHT_PARAMETERS
            joint = ints[1 + INTS * joint]
    for k in range(count):
        indices[k] = k
    return count


@inlined
def _regressor(
    row: np.ndarray, turn: Vector, slide: Vector, w: Vector, alpha: Vector, linear: Vector
) -> None:
    """The torque per unit of m, hx, hy, hz, Ixx, Ixy, Iyy, Ixz, Iyz and Izz."""
    row[0] = _dot(slide, linear)
    moment = _add(_cross(slide, alpha), _cross(w, _cross(w, slide)), 1.0)
    _put(row, 1, _add(moment, _cross(linear, turn), 1.0))
    swirl = _cross(turn, w)
    row[4] = turn[0] * alpha[0] + swirl[0] * w[0]
    row[5] = turn[0] * alpha[1] + turn[1] * alpha[0] + swirl[0] * w[1] + swirl[1] * w[0]
    row[6] = turn[1] * alpha[1] + swirl[1] * w[1]
    row[7] = turn[0] * alpha[2] + turn[2] * alpha[0] + swirl[0] * w[2] + swirl[2] * w[0]
    row[8] = turn[1] * alpha[2] + turn[2] * alpha[1] + swirl[1] * w[2] + swirl[2] * w[1]
    row[9] = turn[2] * alpha[2] + swirl[2] * w[2]
