"""Joint states as real systems send them."""

import math

import numpy as np
import pytest
from ros_processes import ARMS, make_plant
from sensor_msgs.msg import JointState

from amn_control.ros.messages.waypoints import seconds, set_seconds


def part(message, order):
    rows = {k: [getattr(message, k)[j] for j in order] for k in ("name", "position", "velocity")}
    return JointState(header=message.header, **rows)


def zeros(message):
    return JointState(header=message.header, name=message.name, position=[0.0] * 3)


def messy(seed):
    rng = np.random.default_rng(seed)

    def change(message):
        order, cut = rng.permutation(3), rng.integers(1, 4)
        parts = [part(message, order[:cut]), part(message, order[cut:])]
        parts[0].name.append("finger")
        parts[0].position.append(math.nan)
        parts[0].velocity.append(0.0)
        parts[0].effort = [math.nan] * len(parts[0].name)
        return [zeros(message), *parts, zeros(message)]

    return change


@pytest.mark.parametrize("interface", ARMS)
def test_shuffled_extra_split_and_zeroed_joints_change_no_command(rig, interface):
    runs = []
    for options in ({}, {"change": messy(0)}):
        one = rig(make_plant(interface, noise=0)).start(answered=False)
        for joint in range(3):
            one.plant.move_joint(joint, 0.3)
        one.publisher(JointState, one.state_topic)
        one.spin(0.5)
        one.exchange()
        one.plant.move_joint(0, 0.002)
        runs.append([one.exchange(**options) for _ in range(400)])
    np.testing.assert_array_equal(*runs)
    assert np.ptp(runs[0], axis=0).all()
    one.wait(lambda: "second publisher" in one.says())


@pytest.mark.parametrize("interface", ARMS)
def test_bad_stamps_velocities_and_samples_do_not_upset_tracking(rig, interface):
    rig = rig(interface).start()
    motion = iter(np.array_split(rig.plant.motion(4, seed=1), 10))
    clean = np.abs(rig.follow(np.concatenate([next(motion) for _ in range(4)]))).max()

    def edited(every, edit):
        def change(message):
            if rig.plant.steps % every == 0:
                edit(message)
            return [message]

        return change

    def shift(by):
        return lambda m: set_seconds(m.header.stamp, max(seconds(m.header.stamp) + by, 0))

    for change in (
        edited(1, lambda message: setattr(message, "velocity", [])),
        edited(50, lambda message: setattr(message, "position", [9.0, -9.0, 9.0])),
        edited(7, shift(-0.002)),
        edited(7, shift(-0.02)),
        edited(7, shift(-math.inf)),
    ):
        assert np.abs(rig.follow(next(motion), change=change)).max() < 2 * clean

    rig.epoch -= 10
    pose = rig.plant.position.copy()
    for _ in range(300):
        rig.exchange()
    assert np.abs(rig.plant.position - pose).max() < 0.05
