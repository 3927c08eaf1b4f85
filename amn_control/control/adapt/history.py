"""Recent commands and learned terms, as signals that hold their values between steps."""

import numpy as np

from amn_control.control.step.state import State
from amn_control.jit import inlined, kernel


@inlined
def forget_commands(state: State) -> None:
    state.loop[0].ring.stored = 0


@kernel
def remember_command(state: State) -> None:
    loop, history = state.loop[0], state.history
    last, head = loop.ring.head, (loop.ring.head + 1) % len(state.times)
    joints = len(state.joints)
    for j in range(2 * joints):
        value = (
            state.joints[j].pid.command if j < joints else state.joints[j - joints].forward.course
        )
        history[head, 0, j], history[head, 1, j] = value, 0.0
        if loop.ring.stored:
            history[head, 1, j] = history[last, 1, j] + history[last, 0, j] * loop.clock.dt
    state.times[head] = state.times[last] + loop.clock.dt if loop.ring.stored else 0.0
    loop.ring.head, loop.ring.stored = head, min(loop.ring.stored + 1, len(state.times))


@kernel
def add_integral(state: State, age: float, times: float, out: np.ndarray) -> bool:
    """out += times * the commands' integral up to `age` ago. False if that is forgotten."""
    loop, ring = state.loop[0], len(state.times)
    when = state.times[loop.ring.head] - age
    newer, older = -1, loop.ring.stored - 1  # in steps back; the entry sought is in (newer, older]
    if state.times[(loop.ring.head - older) % ring] > when:
        return False
    while older - newer > 1:
        middle = (newer + older) // 2
        if state.times[(loop.ring.head - middle) % ring] > when:
            newer = middle
        else:
            older = middle
    place = (loop.ring.head - older) % ring
    since = when - state.times[place]
    for j in range(len(out)):
        out[j] += times * (state.history[place, 1, j] + state.history[place, 0, j] * since)
    return True
