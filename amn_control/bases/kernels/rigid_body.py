"""The joint-torque regressor of a kinematic tree, by Newton-Euler.

A link with mass m, first moment h and inertia I about its origin needs the force and moment

    F = m A + alpha x h + w x (w x h)        N = I alpha + w x I w + h x A

where A is the origin's acceleration less gravity. A joint whose unit motion moves that link
by (turn, slide) feels slide . F + turn . N, which is linear in the ten numbers of m, h and I.
Motion is carried outwards in the base's frame, so a joint need not pass through other links.
"""

import numpy as np

from amn_control.jit import inlined, kernel, portable

Vector = tuple[float, float, float]

# Per link, ints: parent (-1 for the base), three input columns, is prismatic, carries a tool.
INTS = 6
# Per link, floats: axis, origin, three columns of its rotation, and the ten nominal numbers.
FLOATS = 25
# Per link, scratch: vectors in the base's frame. Three columns of its rotation; its origin and
# motion; its joint's unit motion; the force, moment, first moment and mass of all that it carries.
_X, _Y, _Z, _AT, _W, _ALPHA, _LINEAR, _TURN, _SLIDE, _FORCE, _MOMENT, _FIRST, _MASS = range(
    0, 39, 3
)
SCRATCH = _MASS + 1
HEADER = 3  # ints: the number of links, the reach, and the first input of "up" or -1
PARAMETERS, WEIGHT_PARAMETERS = 10, 4
_ZERO = (0.0, 0.0, 0.0)
GRAVITY = 9.81  # m/s^2


@inlined
def _get(array: np.ndarray, at: int) -> Vector:
    return array[at], array[at + 1], array[at + 2]


@inlined
def _put(array: np.ndarray, at: int, a: Vector) -> None:
    array[at], array[at + 1], array[at + 2] = a


@portable
def _add(a: Vector, b: Vector, times: float) -> Vector:
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]


@portable
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@portable
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def _into(frame: tuple[Vector, Vector, Vector], a: Vector) -> Vector:
    return _dot(frame[0], a), _dot(frame[1], a), _dot(frame[2], a)


@inlined
def _out_of(frame: tuple[Vector, Vector, Vector], a: Vector) -> Vector:
    return _add(_add(_add(_ZERO, frame[0], a[0]), frame[1], a[1]), frame[2], a[2])


@inlined
def _frame(array: np.ndarray, at: int) -> tuple[Vector, Vector, Vector]:
    return _get(array, at), _get(array, at + 3), _get(array, at + 6)


@inlined
def _turned(a: Vector, axis: Vector, cos: float, sin: float) -> Vector:
    """Rodrigues' formula."""
    return _add(_add(_add(_ZERO, a, cos), _cross(axis, a), sin), axis, (1.0 - cos) * _dot(axis, a))


@portable
def sideways(up: Vector) -> tuple[Vector, Vector]:
    """Two unit vectors at right angles to a unit vector, and to each other."""
    first = _cross((0.0, 1.0, 0.0) if abs(up[1]) < 0.6 else (1.0, 0.0, 0.0), up)
    first = _add(_ZERO, first, 1.0 / np.sqrt(_dot(first, first)))
    return first, _cross(up, first)


@inlined
def _move(
    kind: np.ndarray, fixed: np.ndarray, x: np.ndarray, above: np.ndarray, own: np.ndarray
) -> None:
    """A link's pose and motion, from its parent's."""
    frame = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
    at = w = alpha = linear = _ZERO
    if kind[0] >= 0:
        frame, at = _frame(above, _X), _get(above, _AT)
        w, alpha, linear = _frame(above, _W)
    position, speed, rate = x[kind[1]], x[kind[2]], x[kind[3]]
    arm, turned = _out_of(frame, _get(fixed, 3)), _frame(fixed, 6)
    frame = _out_of(frame, turned[0]), _out_of(frame, turned[1]), _out_of(frame, turned[2])
    axis = _out_of(frame, _get(fixed, 0))
    turn, slide = (_ZERO, axis) if kind[4] else (axis, _ZERO)
    cos, sin = (1.0, 0.0) if kind[4] else (np.cos(position), np.sin(position))
    arm = _add(arm, slide, position)
    at = _add(at, arm, 1.0)
    linear = _add(_add(linear, _cross(alpha, arm), 1.0), _cross(w, _cross(w, arm)), 1.0)
    _put(own, _X, _turned(frame[0], axis, cos, sin))
    _put(own, _Y, _turned(frame[1], axis, cos, sin))
    _put(own, _Z, _turned(frame[2], axis, cos, sin))
    _put(own, _AT, at)
    _put(own, _LINEAR, _add(_add(linear, slide, rate), _cross(w, slide), 2.0 * speed))
    _put(own, _ALPHA, _add(_add(alpha, turn, rate), _cross(w, turn), speed))
    _put(own, _W, _add(w, turn, speed))
    _put(own, _TURN, turn)
    _put(own, _SLIDE, _add(slide, _cross(at, turn), 1.0))  # of the point at the base's origin


@inlined
def _spin(fixed: np.ndarray, a: Vector) -> Vector:
    """The nominal inertia times a vector."""
    xx, xy, yy, xz, yz, zz = fixed[19], fixed[20], fixed[21], fixed[22], fixed[23], fixed[24]
    return _out_of(((xx, xy, xz), (xy, yy, yz), (xz, yz, zz)), a)


@kernel
def activate_rigid_body(
    ints: np.ndarray,
    floats: np.ndarray,
    scratch: np.ndarray,
    x: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
) -> int:
    """Each joint's nominal gravity and dynamic torque, the regressor link by link, then tilts."""
    links, reach, count = ints[0], ints[1], 2 * ints[0]
    up = _get(x, ints[2]) if ints[2] >= 0 else (0.0, 0.0, 1.0)
    for link in range(links):
        kind, fixed = ints[HEADER + INTS * link :], floats[FLOATS * link :]
        own = scratch[SCRATCH * link :]
        _move(kind, fixed, x, scratch[SCRATCH * max(kind[0], 0) :], own)
        frame, at, mass, h = _frame(own, _X), _get(own, _AT), fixed[15], _get(fixed, 16)
        w, alpha = _into(frame, _get(own, _W)), _into(frame, _get(own, _ALPHA))
        linear, lift = _into(frame, _get(own, _LINEAR)), _into(frame, _add(_ZERO, up, GRAVITY))

        force = _add(_add(_cross(alpha, h), _cross(w, _cross(w, h)), 1.0), linear, mass)
        moment = _add(
            _add(_spin(fixed, alpha), _cross(w, _spin(fixed, w)), 1.0), _cross(h, linear), 1.0
        )
        force = _out_of(frame, force)
        _put(own, _FORCE, force)
        _put(own, _MOMENT, _add(_out_of(frame, moment), _cross(at, force), 1.0))
        _put(own, _FIRST, _add(_out_of(frame, h), at, mass))
        own[_MASS] = mass

        joint, depth = link, 0
        while joint >= 0 and (depth < reach or kind[5]):
            turn = _get(scratch, SCRATCH * joint + _TURN)
            slide = _add(_get(scratch, SCRATCH * joint + _SLIDE), _cross(turn, at), 1.0)
            turn, slide = _into(frame, turn), _into(frame, slide)
            _regressor(values[count:], turn, slide, w, alpha, _add(linear, lift, 1.0))
            count += PARAMETERS
            if kind[5]:
                values[count] = _dot(slide, lift)
                _put(values, count + 1, _cross(lift, turn))
                count += WEIGHT_PARAMETERS
            joint, depth = ints[HEADER + INTS * joint], depth + 1

    across, along = sideways(up)
    for link in range(links - 1, -1, -1):
        own, parent = scratch[SCRATCH * link :], ints[HEADER + INTS * link]
        turn, slide = _get(own, _TURN), _get(own, _SLIDE)
        weight = _add(_cross(turn, _get(own, _FIRST)), slide, own[_MASS])
        values[2 * link] = GRAVITY * _dot(weight, up)
        values[2 * link + 1] = _dot(slide, _get(own, _FORCE)) + _dot(turn, _get(own, _MOMENT))
        if ints[2] >= 0:
            values[count + 2 * link] = GRAVITY * _dot(weight, across)
            values[count + 2 * link + 1] = GRAVITY * _dot(weight, along)
        for k in range(_FORCE, SCRATCH if parent >= 0 else 0):
            scratch[SCRATCH * parent + k] += own[k]
    count += 2 * links * (ints[2] >= 0)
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
