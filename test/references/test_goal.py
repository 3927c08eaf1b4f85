from types import SimpleNamespace

import numpy as np
import pytest
from reference_sources import follow, plan

from amn_control.control.references.corridor import Corridor
from amn_control.control.references.feasibility import TrajectoryError
from amn_control.control.references.goal import Code, Goal, Outcome, Tolerances
from amn_control.control.references.limits import MotionLimits
from amn_control.control.references.source import ReferenceSource
from amn_control.control.references.trajectory import Waypoint


def tolerance(name="b", position=0.0, velocity=0.0):
    return [SimpleNamespace(name=name, position=position, velocity=velocity)]


def started(**tolerances):
    references = ReferenceSource(MotionLimits(["a", "b"], continuous=[True, False]))
    references.hold(10.0, np.zeros(2))
    path = plan(references, ["a", "b"], [Waypoint(2.0, [1, 1], [0, 0])])
    references.follow(path)
    return references, Goal(references, path, Tolerances(0.15, 0.05, 1.005), **tolerances)


def run(offset=(0, 0), speed_offset=0.0, **tolerances):
    """Return the outcome and its time, for a plant that is off by a constant."""
    references, goal = started(**tolerances)
    for time in np.arange(0, 500) / 100:
        q, v, _ = references.sample(10 + time)
        if outcome := goal.check(q + offset, v + speed_offset):
            return outcome, time
    return None, None


def test_by_default_a_goal_succeeds_at_its_end_once_the_plant_is_still():
    assert run(offset=(0, 0.04)) == ((Code.SUCCESSFUL, "goal reached"), 2.0)
    assert run(speed_offset=0.02)[1] == 3.01  # a noisy velocity delays it, and no more
    assert (
        run(speed_offset=0.02, goal_tolerances=tolerance("a", 0, -1) + tolerance("b", 0, 0.1))[1]
        == 2
    )


def test_by_default_a_goal_that_ends_short_fails():
    outcome, time = run(offset=(0, 0.06))
    assert (outcome.code, time) == (Code.GOAL_TOLERANCE_VIOLATED, 3.03)
    assert run(offset=(0, 0.06), goal_tolerances=tolerance(position=-1))[0].code == Code.SUCCESSFUL


def test_a_path_tolerance_replaces_the_corridor_for_its_joint():
    assert started()[1].width.tolist() == [0.15, 0.15]
    assert started(path_tolerances=tolerance(position=0.5))[1].width.tolist() == [0.15, np.inf]


def first_breach(measured):
    """Return when an arm is found outside the corridor of a path that turns a corner after 1 s."""

    def path(time):
        return np.clip([2 * time, 2 * time - 2], 0, 2)

    corridor = Corridor(MotionLimits(["a", "b"], continuous=[True, False]))
    corridor.restart(path(0))
    for time in np.arange(150) / 50:
        if corridor.breach(path(time), measured(path, time), np.full(2, 0.15)):
            return time
    return None


def test_an_arm_may_lag_wrap_and_glitch_inside_its_corridor():
    assert first_breach(lambda path, t: path(t - 0.2)) is None
    assert first_breach(lambda path, t: path(t) - [2 * np.pi * (t > 1), 0]) is None
    assert first_breach(lambda path, t: path(t) + 9 * (round(50 * t) % 5 == 0)) is None


def test_an_arm_that_is_held_or_cuts_a_corner_is_outside():
    assert 0.5 < first_breach(lambda path, t: path(min(t, 0.5))) < 0.9
    assert first_breach(lambda path, t: np.array([path(t - 0.2)[0], path(t + 0.1)[1]])) < 1.3


def test_a_missing_velocity_does_not_hold_a_goal_up_but_a_missing_position_does():
    assert run(speed_offset=np.nan)[1] == 2.0
    assert run(offset=(np.nan, 0)) == (None, None)


def test_a_path_tolerance_aborts_and_names_the_joint():
    outcome, time = run(offset=(0, 0.2), path_tolerances=tolerance(position=0.1))
    assert (outcome.code, time) == (Code.PATH_TOLERANCE_VIOLATED, 0.02)
    assert outcome.reason == "b has a position error of -0.2; its tolerance is 0.1"


def test_a_goal_tolerance_aborts_after_the_goal_time():
    outcome, time = run(offset=(0, 0.2), goal_tolerances=tolerance(position=0.1), goal_time=0.505)
    assert (outcome.code, time) == (Code.GOAL_TOLERANCE_VIOLATED, 2.53)


def test_whole_turns_of_a_continuous_joint_are_no_error():
    outcome, _ = run(offset=(2 * np.pi, 0), path_tolerances=tolerance("a", position=0.1))
    assert outcome.code == Code.SUCCESSFUL


def test_stopping_brakes():
    references, goal = started()
    references.sample(11.0)
    goal.cancel(Outcome(Code.SUCCESSFUL, "cancelled"))
    assert 0.5 < references.sample(13.0)[0, 0] < 0.55


def test_another_reference_ends_the_goal_and_is_left_alone():
    references, goal = started()
    follow(references, ["a", "b"], [Waypoint(1.0, [-1, -1])])
    assert goal.check(np.zeros(2), None).code == Code.INVALID_GOAL
    goal.cancel(Outcome(Code.SUCCESSFUL, "cancelled"))
    assert references.sample(13.0)[0] == pytest.approx(-1)


@pytest.mark.parametrize("bad", [tolerance("c"), tolerance(position=-2), tolerance("a", 0, np.nan)])
def test_a_bad_tolerance_is_rejected(bad):
    with pytest.raises(TrajectoryError, match="tolerance"):
        started(goal_tolerances=bad)
