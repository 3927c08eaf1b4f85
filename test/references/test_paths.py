import numpy as np
import pytest
from reference_sources import follow
from scipy.interpolate import BPoly

from amn_control.control.references.excitation import excitation
from amn_control.control.references.limits import MotionLimits
from amn_control.control.references.source import ReferenceSource
from amn_control.control.references.trajectory import TrajectoryError, Waypoint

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
    follow(references, JOINTS[::-1], points[1:])
    at = np.linspace(0, 2.9876, 101)
    expected = BPoly.from_derivatives(times, states)
    expected = np.stack([expected(at, order) for order in range(3)], axis=1)
    np.testing.assert_allclose(samples(references, at[-1], 101), expected, atol=1e-7)
    np.testing.assert_array_equal(references.sample(NOW + 50), [states[-1, 0], [0, 0], [0, 0]])


def test_a_new_trajectory_starts_from_the_moving_reference():
    references = source()
    follow(references, JOINTS, [Waypoint(2, [1, 1], [0, 0], [0, 0])])
    before = references.sample(NOW + 0.7).copy()
    follow(references, JOINTS, [Waypoint(2, [-1, 0], [0, 4e-7], [0, 0])])
    np.testing.assert_allclose(references.sample(NOW + 0.7), before, atol=1e-9)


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
    ],
)
def test_a_rejected_trajectory_changes_nothing(names, points, start, cause):
    references = source([0.5, 0.5], lower=-2, upper=2)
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
