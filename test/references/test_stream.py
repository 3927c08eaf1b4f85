import numpy as np
import pytest

from amn_control.control.references.limits import MotionLimits
from amn_control.control.references.source import ReferenceSource

TIMES = np.arange(3000) / 500
SINE = np.stack([1 - np.cos(2 * TIMES), 2 * np.sin(2 * TIMES), 4 * np.cos(2 * TIMES)], axis=1) / 2


def streamed(positions, velocities=None, every=5, clock_offset=0.0, **limits):
    """Return the reference at 500 Hz, with set-points sent while there are any."""
    references = ReferenceSource(MotionLimits(["a"], **limits))
    references.hold(10.0, np.zeros(1))
    values = np.empty((len(TIMES), 3))
    for k, time in enumerate(10 + TIMES):
        if k % every == 0 and k < len(positions):
            velocity = None if velocities is None else velocities[k]
            references.stream(time + clock_offset, positions[k], velocity)
        values[k] = references.sample(time)[:, 0]
    return values


def settled_error(values):
    return np.sqrt(np.mean((values - SINE)[500:] ** 2, axis=0))


@pytest.mark.parametrize("velocities", [None, SINE[:, 1]])
@pytest.mark.parametrize("every", [1, 5])
def test_a_smooth_stream_is_followed_without_lag(velocities, every):
    assert (settled_error(streamed(SINE[:, 0], velocities, every)) < [3e-4, 1e-3, 0.03]).all()


def test_a_sender_with_another_clock_costs_at_most_a_period():
    assert settled_error(streamed(SINE[:, 0], clock_offset=1e6))[0] < 2e-3


@pytest.mark.parametrize("velocity", [0.0, 0.1, 2.0])
def test_velocities_that_contradict_the_positions_are_ignored(velocity):
    assert settled_error(streamed(SINE[:, 0], np.full(len(TIMES), velocity)))[0] < 1e-3
    assert np.abs(streamed(0 * TIMES, np.full(len(TIMES), velocity))[500:]).max() < 1e-6


def test_derivatives_of_a_quantised_stream_are_quiet():
    coarse = np.round(SINE[:, 0] / 0.0015) * 0.0015  # a 12-bit encoder
    differenced = np.diff(coarse[::5], 2) / 0.01**2 - SINE[5:-5:5, 2]
    assert settled_error(streamed(coarse))[2] < differenced.std() / 15


@pytest.mark.parametrize("step", [0.02, 0.3, -2.0])
@pytest.mark.parametrize("every", [1, 5, 50, 500])
def test_a_step_is_approached_within_limits_and_without_overshoot(step, every):
    values = streamed(step * (TIMES >= 1), every=every, velocity=1.0, acceleration=4.0)
    assert (np.abs(values).max(axis=0) <= [abs(step) + 1e-4, 0.505, 4.0]).all()
    np.testing.assert_allclose(values[-1], [step, 0, 0], atol=1e-6)


@pytest.mark.parametrize("velocities", [None, SINE[:, 1]])
def test_when_the_stream_stops_the_reference_rests_at_the_last_set_point(velocities):
    values = streamed(SINE[:401, 0], velocities)
    assert values[:, 0].max() < SINE[400, 0] + 0.12  # from 1 rad/s: the time-out, then braking
    np.testing.assert_allclose(values[-1], [SINE[400, 0], 0, 0], atol=1e-6)


def test_a_continuous_joint_does_not_unwind_at_the_wrap():
    angle = 2 * TIMES
    values = streamed((angle + np.pi) % (2 * np.pi) - np.pi, continuous=True)
    np.testing.assert_allclose(values[1000:, 0], angle[1000:], atol=1e-3)


@pytest.mark.parametrize("seed", range(10))
def test_any_stream_gives_a_finite_reference_within_limits(seed):
    rng = np.random.default_rng(seed)
    junk = rng.normal(size=(2, len(TIMES))) * 10.0 ** rng.integers(-3, 3)
    wild = rng.random(junk.shape) < 0.05
    junk[wild] = rng.choice([np.nan, np.inf, 1e308, -1e308], wild.sum())
    velocities = junk[1] if seed % 2 else None
    values = streamed(junk[0], velocities, 1 + 3 * seed, lower=-0.3, upper=0.2, velocity=2)
    assert ((values[:, 0] > -0.301) & (values[:, 0] < 0.201)).all()
    assert (np.abs(values[:, 1:]) <= [2.1, 40]).all()
