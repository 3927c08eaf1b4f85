"""The gains that `amn init` writes, and its check that they hold the arm."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from amn_control.cli.init_robot import Dynamics
from amn_control.control.plants import PLANTS
from amn_control.control.settings.description import JointLimits
from amn_control.control.settings.starting_gains import ROTOR_INERTIA, geared_gains, pid_gains

MOST_SAG = 0.3  # rad, in the worst pose and without the help of friction
_METRES_PER_RADIAN = 0.2
_UNKNOWN_WEIGHT = 0.3  # the share that a tool and wrong masses add, where the rest is carried
_FRICTION = 0.12  # of a gear at working speed, over its effort limit
_SAG_SECONDS = 3.0
_STEPS_PER_DELAY, _SHORTEST_STEP = 8, 0.001  # s
_RATES = (125, 250, 500, 1000, 2000)  # Hz, that a refusal may suggest


class Loop(NamedTuple):
    rate: float  # Hz
    delay: float  # periods from a state to its command's arrival, at most
    gravity_compensated: bool | None
    direct_drive: bool

    @property
    def lag(self) -> float:
        """In s. A command is held for a period, which adds half of one."""
        return (self.delay + 0.5) / self.rate


def servo_gains(interface: str, loop: Loop, joints: int) -> np.ndarray:
    """Rows p, i, d around drives that take a position or a velocity."""
    # A soft velocity drive rings under a heavy arm, so its loop stays further from the delay.
    integral, proportional = min(4, 0.45 / loop.lag), min(10, 0.15 / loop.lag)
    column = [0, integral, 0] if PLANTS[interface].sets_pose else [proportional, 0, 0]
    return np.outer(column, np.ones(joints))


def effort_gains(
    joints: Sequence[str], limits: Sequence[JointLimits], links: Dynamics, loop: Loop
) -> np.ndarray:
    """Rows p, i, d. Raises ValueError if gains that are stable cannot hold the arm."""
    sag = _sag(limits, links, loop)
    if sag.max() <= MOST_SAG:
        return _gains(limits, links, loop)
    known = loop._replace(gravity_compensated=bool(loop.gravity_compensated))
    faster = [loop._replace(rate=rate) for rate in _RATES if rate > loop.rate]
    ways = {
        "say whether the drives carry the weight, with --gravity-compensated or "
        "--no-gravity-compensated": [known],
        "give --delay {0.delay:g} if commands arrive that soon": [
            loop._replace(delay=delay) for delay in (3, 2, 1) if delay < loop.delay
        ],
        "run the driver at {0.rate:g} Hz": faster,
    }
    remedies = []
    for text, loops in ways.items():
        serving = (other for other in loops if _sag(limits, links, other).max() <= MOST_SAG)
        remedies += [text.format(other) for other in islice(serving, 1)]
    joint = joints[int(sag.argmax())]
    drop = f"{sag.max():.2f} rad" if sag.max() < 1 else "1 rad or more"
    raise ValueError(
        f"no gains can serve at {loop.rate:g} Hz with {loop.delay:g} periods of delay: those that "
        f"are stable let {joint} stray by {drop} under weight and friction. Instead, "
        + "; or ".join([*remedies, "use --interface position"])
    )


def _gains(limits: Sequence[JointLimits], links: Dynamics, loop: Loop) -> np.ndarray:
    if loop.direct_drive:
        gains = pid_gains(links.mass, loop.lag)
    else:
        gains = geared_gains(links.mass, loop.lag, np.array([limit.effort for limit in limits]))
    if loop.gravity_compensated:  # the integral has no weight to take up
        gains[1] /= 4
    return gains


def _sag(limits: Sequence[JointLimits], links: Dynamics, loop: Loop) -> np.ndarray:
    """How far each joint strays: at a start in the worst pose, or else by its friction."""
    p, i, d = _gains(limits, links, loop)
    geared = np.array([limit.effort for limit in limits]) * (not loop.direct_drive)
    weight = links.weight * (1.0 if loop.gravity_compensated is None else _UNKNOWN_WEIGHT)
    # Drives carry the weight in the real pose; the controller only that in the pose it wants.
    toppling = links.toppling * (_UNKNOWN_WEIGHT if loop.gravity_compensated else 1.0)
    inverse = np.linalg.inv(links.mass + np.diag(ROTOR_INERTIA * geared))
    steps = min(_STEPS_PER_DELAY, math.ceil(loop.lag / _SHORTEST_STEP))
    dt = max(loop.lag / steps, _SHORTEST_STEP / 2)
    position, velocity, integral, worst = np.zeros((4, *links.weight.shape))
    in_flight = deque([np.zeros(position.shape)] * steps)
    scale = np.where([limit.prismatic for limit in limits], 1 / _METRES_PER_RADIAN, 1.0)
    for _ in range(math.ceil(_SAG_SECONDS / dt) + steps):
        integral += dt * position
        in_flight.append(-(p * position + i * integral + d * velocity))
        load = weight + np.einsum("pjk,pk->pj", toppling, position)
        velocity += dt * np.einsum("pjk,pk->pj", inverse, in_flight.popleft() - load)
        position += dt * velocity
        if np.maximum(worst, scale * abs(position), out=worst).max() > 1:
            break
    return np.maximum(worst.max(axis=0), scale * _FRICTION * geared / p)
