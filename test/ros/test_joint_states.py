"""Joint matching on its own, without DDS."""

import logging
import math
import time

import numpy as np
import pytest
from sensor_msgs.msg import JointState

from amn_control.ros.messages import joint_states
from amn_control.ros.messages.joint_states import JointStates
from amn_control.ros.messages.waypoints import set_seconds
from amn_control.ros.problems import Problems


@pytest.fixture
def problems():
    return Problems(logging.getLogger())


@pytest.fixture
def clock(monkeypatch):
    now = [1000.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    return now


@pytest.fixture
def states(problems, clock):
    return JointStates(["a", "b"], time.monotonic, problems, timeout=0.06)


def message(stamp, velocity=(), **positions):
    made = JointState(name=list(positions), position=list(positions.values()), velocity=velocity)
    set_seconds(made.header.stamp, stamp)
    return made


def test_joints_are_matched_by_name_in_every_message(states):
    assert states.read(message(1, [0.1, 0.2], a=1.0, b=2.0))
    assert states.read(message(2, [0.9, 0.4, 0.3], finger=math.nan, b=4.0, a=3.0))
    assert (states.time, *states.position, *states.velocity) == (2, 3, 4, 0.3, 0.4)
    assert states.read(message(3, b=6.0, a=5.0))
    assert np.isnan(states.velocity).all()


def test_unusable_messages_leave_their_joints_missing(states, problems):
    assert not states.read(message(1, finger=1.0))
    assert not states.read(JointState(name=["a", "b"], position=[1.0]))
    assert not states.read(message(1, b=math.nan))
    assert not states.read(message(1, a=1.0))
    assert states.missing() == ["b"]
    assert "non-finite" in problems.current()[0]


def test_split_joints_fall_into_step_by_their_stamps(states):
    samples = []
    for k in range(1, 5):
        for part in ({"a": float(k)}, {"b": float(k)})[k == 1 :]:  # listening begins in between
            if states.read(message(k, **part)):
                samples.append(states.position.tolist())
    assert samples == [[2, 1], [2, 2], [3, 3], [4, 4]]


@pytest.mark.parametrize("zeros_first", [True, False])
def test_a_second_publishers_zeros_are_never_believed(states, problems, clock, zeros_first):
    states.publishers = lambda: 2
    clock[0] += 10
    for k in range(1, 9):
        pair = [(message(k, a=0.5, b=0.0), True), (message(k, a=0.0, b=0.0), False)]
        for sent, believed in pair[:: -1 if zeros_first else 1]:
            assert states.read(sent) == believed
    for k in range(9, 20):  # nor once the real publisher has died
        clock[0] += 1
        assert not states.read(message(k, a=0.0, b=0.0))
    assert "second publisher" in problems.current()[0]


def test_a_plant_may_start_at_zero_pass_through_it_and_be_reset_to_it(states, clock):
    clock[0] += 2 * joint_states.DISCOVERY
    for k, position in enumerate([0.0, 0.0, 0.001, 0.0, -0.001, -0.5], 1):
        assert states.read(message(k, a=position, b=0.0))
    assert not states.replaced
    assert not states.read(message(7, a=0.0, b=0.0))
    clock[0] += 0.1
    assert states.read(message(8, a=0.0, b=0.0))


def test_a_driver_that_starts_after_the_zeros_replaces_them(states, clock):
    clock[0] += 1
    assert states.read(message(1, a=0.0, b=0.0))
    assert states.read(message(2, a=1.0, b=1.0))
    assert states.replaced


def test_time_goes_on_by_the_clock_where_a_stamp_is_zero(states, clock):
    states.read(message(5, a=1.0, b=1.0))
    clock[0] += 0.25
    states.read(message(0, a=1.0, b=1.0))
    assert states.time == 5.25
