"""A job of point-to-point moves, with pauses in which a part changes hands."""

from typing import NamedTuple

import numpy as np

from amn_control.control.references.path import through

MOVE_SECONDS = (0.9, 1.5)  # s, the shortest and the longest
PAUSE_SECONDS = 0.6  # s; the gripper acts halfway through
STATION_REACH = 0.5  # share of each joint's reach


class Job(NamedTuple):
    reference: np.ndarray  # (steps, 3, joints)
    holding: np.ndarray  # (steps,): whether the tool should have the part


def pick_and_place(times: np.ndarray, home: np.ndarray, reach: np.ndarray, seed: int) -> Job:
    """Carry parts between random stations while there is time, and end at home, empty-handed."""
    rng = np.random.default_rng(seed)
    longest_visit = MOVE_SECONDS[1] + PAUSE_SECONDS
    shortest_job = PAUSE_SECONDS + 2 * longest_visit + MOVE_SECONDS[1]
    if not len(times) or times[-1] < shortest_job:
        raise ValueError(f"picking and placing takes more than {shortest_job:g} s")

    knots, poses, handovers = [0.0, PAUSE_SECONDS], [home, home], []
    while knots[-1] + 2 * longest_visit + MOVE_SECONDS[1] <= times[-1]:
        for _ in ("pick", "place"):
            arrival = knots[-1] + rng.uniform(*MOVE_SECONDS)
            knots += [arrival, arrival + PAUSE_SECONDS]
            poses += [home + STATION_REACH * reach * rng.uniform(-1, 1, len(home))] * 2
            handovers.append(arrival + PAUSE_SECONDS / 2)
    knots += [knots[-1] + rng.uniform(*MOVE_SECONDS), times[-1] + PAUSE_SECONDS]
    poses += [home, home]

    at_rest = np.zeros((len(knots), 3, len(home)))
    at_rest[:, 0] = poses
    reference = through(np.array(knots), at_rest).sample_many(times)
    return Job(reference, np.searchsorted(handovers, times) % 2 == 1)
