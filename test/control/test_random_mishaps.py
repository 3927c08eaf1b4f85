"""Random sequences of goals, stalls, gaps, stamp faults, loads and parameter changes.

AMN_MISHAP_SEEDS sets how many are tried on each interface.
"""

import os

import numpy as np
import pytest
from closed_loop import ARMS, PLANTS, Loop

MISHAPS = ("none", "stall", "gap", "stamps", "freeze", "load", "gains", "reset", "stop")
SEEDS = range(int(os.environ.get("AMN_MISHAP_SEEDS", "2")))


def episodes(interface, seed, learning):
    """Yield each episode's start, goal, positions and top speed."""
    rng, loop = np.random.default_rng(seed), Loop(interface, trained=learning)
    plant, controller, arm = loop.plant, loop.controller, interface in ARMS
    if not learning:
        controller.set_parameters({"learning.enabled": False, "correction.enabled": False})
        loop.settle()
    home, steps = loop.rest(1)[0, 0], round((40 if interface == "process" else 3) * plant.rate)
    goal, offset = home, 0.0
    for mishap in rng.choice(MISHAPS, 5):
        start, last, goal = plant.position.copy(), goal, home + rng.uniform(-0.3, 0.3, len(home))
        x = np.clip(np.arange(steps) / (0.6 * steps), 0, 1)[:, None]
        path = last + (goal - last) * x**3 * (10 - 15 * x + 6 * x**2)
        speed = np.gradient(path, axis=0) * plant.rate
        reference = np.stack([path, speed, np.gradient(speed, axis=0) * plant.rate], axis=1)
        first, size = int(rng.uniform(0.1, 0.4) * steps), rng.uniform()
        end, positions, kept, stopped = first + int((0.02 + 0.2 * size) * steps), [], None, ""
        for k, target in enumerate(reference):
            during, sensed = first <= k < end, plant.measure()
            kept = sensed if k <= first else kept
            if mishap == "stall" and arm and k in (first, end):
                plant.block() if during else plant.release()
            plant.ignoring = mishap == "stall" and during and not arm
            if k == first and mishap == "load" and arm:
                plant.add_payload(0.1 * size)
            if k == first and mishap == "gains":
                name = plant.joints[0]
                controller.set_parameters({f"gains.{name}.i": plant.gains[1, 0] * size})
            if k == first and mishap in ("reset", "stop"):
                getattr(controller, mishap)()
            offset -= (mishap == "stamps" and k == first) * 10 * size
            if mishap == "gap" and first <= k < first + (end - first) // 4:
                command = controller.stop_command((k - first) / plant.rate)
            else:
                sensed = kept if mishap == "freeze" and during else sensed
                command = controller.step(plant.time + offset, *sensed, target)
            assert controller.stopped or not stopped, "a stop ended by itself"
            stopped = controller.stopped
            plant.step(command)
            positions.append(plant.position.copy())
        controller.resume()
        # A base that stops heads for zero.
        yield (
            np.array([start, last, goal, home if interface == "twist" else goal]),
            np.array(positions),
            loop,
        )


def harm(interface, seed, learning):
    """How far any joint got from both its goals and where it was."""
    farthest = 0.0
    for marks, positions, loop in episodes(interface, seed, learning):
        beyond = np.maximum(positions - marks.max(axis=0), marks.min(axis=0) - positions)
        farthest = max(farthest, beyond.max())
        speeds = np.abs(np.diff(positions, axis=0)).max(axis=0) * loop.plant.rate
        assert (speeds <= [limit.velocity for limit in loop.controller.limits]).all()
    return farthest


@pytest.mark.parametrize("interface", PLANTS)
@pytest.mark.parametrize("seed", SEEDS)
def test_no_sequence_of_mishaps_throws_the_plant_or_ends_a_stop(interface, seed):
    learned, plain = harm(interface, seed, True), harm(interface, seed, False)
    assert learned < 0.3
    assert learned < plain + (0.1 if interface == "twist" else 0.05)  # m/s or rad/s; rad
