"""The commands of the recent past, as a signal that holds its value between steps."""

import numpy as np

from amn_control.control.state import State
from amn_control.jit import kernel


@kernel
def remember_command(state: State) -> None:
    loop, history = state.loop[0], state.history
    last, head = loop.head, (loop.head + 1) % len(state.times)
    for j in range(len(state.joints)):
        history[head, 0, j], history[head, 1, j] = state.joints[j].command, 0.0
        if loop.stored:
            history[head, 1, j] = history[last, 1, j] + history[last, 0, j] * loop.dt
    state.times[head] = state.times[last] + loop.dt if loop.stored else 0.0
    loop.head, loop.stored = head, min(loop.stored + 1, len(state.times))


@kernel
def add_integral(state: State, age: float, times: float, out: np.ndarray) -> bool:
    """out += times * the commands' integral up to `age` ago. False if that is forgotten."""
    loop, ring = state.loop[0], len(state.times)
    when = state.times[loop.head] - age
    newer, older = -1, loop.stored - 1  # in steps back; the entry sought is in (newer, older]
    if state.times[(loop.head - older) % ring] > when:
        return False
    while older - newer > 1:
        middle = (newer + older) // 2
        if state.times[(loop.head - middle) % ring] > when:
            newer = middle
        else:
            older = middle
    place = (loop.head - older) % ring
    since = when - state.times[place]
    for j in range(len(out)):
        out[j] += times * (state.history[place, 1, j] + state.history[place, 0, j] * since)
    return True
