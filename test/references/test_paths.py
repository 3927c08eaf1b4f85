import numpy as np
import pytest
from reference_sources import follow, plan
from scipy.interpolate import BPoly

from amn_control.control.references.excitation import excitation
from amn_control.control.references.feasibility import TrajectoryError
from amn_control.control.references.limits import MotionLimits
from amn_control.control.references.source import ReferenceSource
from amn_control.control.references.trajectory import MOST_POINTS, Waypoint
from amn_control.control.settings.description import JointLimits
from amn_control.control.settings.schema import validate

JOINTS = ["a", "b"]
NOW = 100.0


def source(position=(0.0, 0.0), **limits):
    references = ReferenceSource(MotionLimits(JOINTS, **limits))
    references.hold(NOW, np.array(position))
    return references


def samples(references, seconds, count=2001):
    times = references.time + np.linspace(0, seconds, count)
    return np.array([references.sample(time).copy() for time in times])


@pytest.mark.parametrize("given", [1, 2, 3])
def test_pieces_are_the_hermite_polynomials_of_what_is_given(given):
    states = np.random.default_rng(given).normal(size=(5, given, 2))
    states[0], states[-1, 1:] = 0, 0
    times = np.array([0, 0.5, 1.3, 1.4, 3.0])
    references = source()
    points = [Waypoint(t, *state[:, ::-1]) for t, state in zip(times, states, strict=True)]
    follow(references, JOINTS[::-1], points)
    at = np.linspace(0, 2.9876, 101)
    expected = BPoly.from_derivatives(times, states)
    expected = np.stack([expected(at, order) for order in range(3)], axis=1)
    np.testing.assert_allclose(samples(references, at[-1], 101), expected, atol=1e-7)
    np.testing.assert_array_equal(references.sample(NOW + 50), [states[-1, 0], [0, 0], [0, 0]])


def test_a_new_trajectory_starts_from_the_moving_reference():
    references = source()
    follow(references, JOINTS, [Waypoint(2, [1, 1], [0, 0], [0, 0])])
    before = references.sample(NOW + 0.7).copy()
    follow(references, JOINTS, [Waypoint(1, [1, 1.2], [0, 4e-7], [0, 0])])
    np.testing.assert_allclose(references.sample(NOW + 0.7), before, atol=1e-9)


@pytest.mark.parametrize("seconds", [2, 60])
@pytest.mark.parametrize(("start", "target"), [(0, -1), (0, 1.6), (NOW + 9, 1.6)])
def test_the_present_speed_is_not_stretched_over_a_long_first_piece(seconds, start, target):
    references = source()
    follow(references, JOINTS, [Waypoint(1, [2, 2])])
    before = references.sample(NOW + 0.5).copy()
    path = follow(references, JOINTS, [Waypoint(seconds, [target] * 2, [0, 0])], start)
    motion = samples(references, path.end - references.time, 20001)
    np.testing.assert_allclose(motion[0, :2], before[:2], atol=1e-9)
    assert motion[:, 0].max() < max(target, 1.3) + 0.011  # braking takes 0.3 rad
    assert motion[-1, 0] == pytest.approx(target)


@pytest.mark.parametrize(("first", "start"), [(0, 0), (0.004, 0), (0, NOW + 0.01), (0, NOW - 0.05)])
def test_a_plan_from_a_measured_pose_is_joined_without_a_step(first, start):
    references = source([0.03, -0.03], velocity=1, goal_acceleration=30)
    rest = [0, 0]
    follow(references, JOINTS, [Waypoint(first, rest, rest), Waypoint(3, [1, 1], rest)], start)
    motion = samples(references, 4, 4001)
    np.testing.assert_allclose(motion[0, :2], [[0.03, -0.03], [0, 0]], atol=1e-9)
    assert np.abs(np.diff(motion[:, 0], axis=0)).max() < 1e-3
    assert motion[-1, 0] == pytest.approx(1)


def test_a_reference_that_moved_on_during_the_planning_does_not_step():
    references = source()
    follow(references, JOINTS, [Waypoint(1, [2, -1])])
    references.sample(NOW + 0.5)
    path = plan(references, JOINTS, [Waypoint(0.5, [0, 0])])
    before = references.sample(NOW + 0.53).copy()
    references.follow(path)
    np.testing.assert_allclose(references.sample(NOW + 0.53)[0], before[0])
    assert references.sample(NOW + 5)[0] == pytest.approx(0)


@pytest.mark.parametrize(
    ("interface", "given", "speed"),
    [
        ("effort", {}, [3, 0.4 * np.pi]),
        ("effort", {"goals.speed": 2}, [2, 0.4]),
        ("effort", {"goals.speed": 20}, [3, 4]),
        ("position", {"limits.a.rate": 1}, [1, 0.4 * np.pi]),
        ("velocity", {"limits.b.min": -0.1, "limits.b.max": 0.1}, [3, 0.1]),
    ],
)
def test_the_speed_limit_is_the_least_of_those_known(interface, given, speed):
    settings = validate(
        {"joints": JOINTS, "update_rate": 1, "command_interface": interface} | given
    )
    limits = MotionLimits.of(settings, [JointLimits(velocity=3), JointLimits(prismatic=True)])
    assert limits.velocity == pytest.approx(speed)


@pytest.mark.parametrize(("start", "expected"), [(NOW + 2, 0.25), (NOW - 1, 1.0)])
def test_times_count_from_the_stamp(start, expected):
    references = source()
    follow(references, JOINTS, [Waypoint(2, [1, 1])], start)
    assert references.sample(NOW + 1)[0] == pytest.approx(expected)


def test_a_continuous_joint_takes_the_short_way():
    references = source([3.1, 3.1], continuous=[True, False])
    follow(references, JOINTS, [Waypoint(1, [-3.1, -3.1]), Waypoint(2, [-3.0, -3.0])])
    assert references.sample(NOW + 2)[0] == pytest.approx([2 * np.pi - 3.0, -3.0])


@pytest.mark.parametrize(
    ("names", "points", "start", "cause"),
    [
        (JOINTS, [], 0, "no points"),
        (["a", "c"], [Waypoint(1, [0, 0])], 0, "must be"),
        (["a", "a"], [Waypoint(1, [0, 0])], 0, "must be"),
        (["a"], [Waypoint(1, [0])], 0, "must be"),
        (JOINTS, [Waypoint(1, [0, 0]), Waypoint(1, [1, 1])], 0, "point 1"),
        (JOINTS, [Waypoint(1, [])], 0, "0 positions"),
        (JOINTS, [Waypoint(1, [0, 0], [0])], 0, "1 velocities"),
        (JOINTS, [Waypoint(1, [0, 0], [0, 0], [np.nan, 0])], 0, "not finite"),
        (JOINTS, [Waypoint(1, [0, 0])], NOW - 2, "ago"),
        (JOINTS, [Waypoint(1, [0, 0], [0, 0.1])], 0, "b ends at velocity"),
        (JOINTS, [Waypoint(1, [0, 2.5])], 0, "b at 2.5"),
        (JOINTS, [Waypoint(1, [0, 1.9], [0, 2]), Waypoint(3, [0, 1.9], [0, 0])], 0, "its range"),
        (JOINTS, [Waypoint(0.05, [0.8, 0.5])], 0, "a to a speed of 6"),
        (JOINTS, [Waypoint(0.7, [0.5, -1], [0, 0], [0, 0])], 0, "b to a speed of 4"),
        (JOINTS, [Waypoint(1, [0, 0], [0, 0]), Waypoint(1.05, [0.05, 0], [0, 0])], 0, "accel"),
        (JOINTS, [Waypoint(0.5, [1.5, 0.5]), Waypoint(1, [0.4, 0.5])], 0, "acceleration of 42"),
        (JOINTS, [Waypoint(0, [1, 0.5])], 0, "a 0.5 from where it is"),
        (JOINTS, [Waypoint(0, [0.5, 0.5]), Waypoint(4, [0.5, -1])], NOW - 2, "began 2 s ago"),
        (JOINTS, [Waypoint(1, [0, 0])], NOW + 3600, "3600 s ahead"),
        (JOINTS, [Waypoint(0, [0.5] * 2, [1, 0]), Waypoint(1, [1, 1], [0, 0])], NOW + 5, "swing"),
        (JOINTS, [Waypoint(1, [0, 0])] * (MOST_POINTS + 1), 0, "10001 points"),
    ],
)
def test_a_rejected_trajectory_changes_nothing(names, points, start, cause):
    references = source([0.5, 0.5], lower=-2, upper=2, velocity=3, goal_acceleration=30)
    with pytest.raises(TrajectoryError, match=cause):
        follow(references, names, points, start)
    assert references.sample(NOW + 5)[0] == pytest.approx(0.5)


def moving(**limits):
    references = source(**limits)
    follow(references, JOINTS, [Waypoint(1, [2, -1])])
    references.sample(NOW + 0.95)
    return references


def test_braking_is_smooth_and_keeps_to_the_acceleration_limit():
    references = moving(acceleration=4)
    references.brake()
    motion = samples(references, 1)
    np.testing.assert_allclose(motion[0], [[1.9, -0.95], [2, -1], [0, 0]], atol=1e-9)
    assert np.abs(motion[:, 2]).max() == pytest.approx(4, rel=1e-3)
    assert not motion[-1, 1:].any()


def test_braking_stays_in_range():
    references = moving(acceleration=4, upper=2)
    references.brake()
    assert samples(references, 1)[:, 0].max() <= 2 + 1e-12


def test_a_clock_set_back_brakes_and_a_late_stamp_changes_nothing():
    references = moving()
    before = references.value.copy()
    np.testing.assert_array_equal(references.sample(NOW + 0.94), before)
    np.testing.assert_allclose(references.sample(NOW - 10), before, atol=1e-9)
    assert not references.sample(NOW - 9)[1:].any()


@pytest.mark.parametrize("seed", range(5))
def test_the_excitation_is_gentle_in_range_and_returns(seed):
    references = source([0.99, 0.0], lower=[-1, -np.inf], upper=[1, np.inf], velocity=[0.8, 9])
    references.current = excitation(
        NOW, references.value[0], references.limits, seconds=30, seed=seed
    )
    motion = samples(references, 30, 30001)
    assert motion[:, 0, 0].max() <= 1
    assert (np.abs(motion[:, 1]).max(axis=0) <= [0.201, 0.502]).all()
    assert (np.ptp(motion[:, 0], axis=0) > 0.1).all()
    np.testing.assert_allclose(motion[-1], motion[0], atol=1e-9)
    np.testing.assert_allclose(np.gradient(motion[:, :2], 1e-3, axis=0), motion[:, 1:], atol=2e-3)
