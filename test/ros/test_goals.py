"""Goals that must not be followed, and arms that cannot follow theirs."""

import numpy as np
import pytest
from rclpy.serialization import serialize_message
from ros_processes import ARMS, SILENCE
from trajectory_msgs.msg import JointTrajectory

from amn_control.control.references.trajectory import MOST_POINTS
from amn_control.ros.messages.waypoints import point_count, trajectory_message

REST = [0.0, 0.0, 0.0]


@pytest.mark.parametrize("interface", ARMS)
def test_a_goal_that_is_too_quick_moves_nothing(rig, trained, interface):
    rig = rig(interface, model__path=trained(interface)).start()
    start = rig.run(1)[-1]
    for seconds, rows, cause in (
        (0.05, [[0.3] * 3, REST], "a speed of"),
        (0.05, [[0.3] * 3], "a speed of"),
        (0.2, [[0.3] * 3, REST, REST], "an acceleration of"),
        (0.0, [[0.3] * 3], "from where it is"),
    ):
        rig.start_goal([seconds], [rows])
        assert np.abs(rig.run(0.2) - start).max() < 0.01
        assert cause in rig.says()


@pytest.mark.parametrize(("ahead", "end"), [(3600, 1.0), (9, 0.66)])
def test_a_goal_stamped_ahead_does_not_stretch_the_present_speed(rig, ahead, end):
    rig = rig("position").start()
    rig.start_goal([1.0], [[[1.0] * 3, REST]])
    rig.run(0.5)
    rig.start_goal([1.0], [[[0.5] * 3, REST]], rig.stamp + ahead)
    poses = rig.run(1.5)
    assert poses.max() < end + 0.15  # the integral overshoots
    assert poses[-1] == pytest.approx(end, abs=0.02)
    assert ("3600 s ahead" in rig.says()) == (ahead == 3600)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("interface", ARMS)
def test_an_arm_that_is_held_in_mid_path_stays_there_when_let_go(rig, interface, streamed):
    rig = rig(interface).start()
    motion = rig.plant.motion(8, seed=1)
    if not streamed:
        rig.start_goal(np.arange(0, 4000, 31) / 500, motion[::31])

    def go(steps):
        rig.follow(steps) if streamed else rig.run(len(steps) / 500)

    go(motion[:750])
    rig.plant.block()
    held = rig.plant.position.copy()
    go(motion[750:1500])
    rig.plant.release()
    go(motion[1500:2000])
    if interface == "velocity":  # whose drive adds up what it was told before the stop
        assert not np.any(rig.commands[-750:])
    else:
        assert np.abs(rig.plant.position - held).max() < 0.06  # the servo sags by 0.05
    rig.await_stop("")


def test_an_arm_that_is_held_just_short_has_not_reached_its_goal(rig):
    rig = rig("position", goals__time_tolerance=0.3).start()
    rig.run(0.5)
    rig.start_goal([0.5], [[[0.1, 0, 0], REST]])
    rig.plant.block()
    rig.run(1)
    rig.plant.release()
    assert np.abs(rig.run(0.5)).max() < 0.06
    rig.await_stop("waist has a position error of 0.1")
    rig.resume()
    rig.start_goal([0.5], [[[0.1, 0, 0], REST]])
    rig.run(1)
    rig.wait(lambda: rig.value("last goal") == "goal reached")


def test_a_huge_goal_does_not_hold_the_control_thread_up(rig):
    rig = rig().start(guard=True)
    rig.run(0.5)
    topic = rig.publisher(JointTrajectory, "amn_controller/joint_trajectory")
    rig.wait(topic.get_subscription_count)
    for points, verdict in ((MOST_POINTS, "accepted"), (100_000, "rejected")):
        times = 0.01 * np.arange(1, MOST_POINTS + 1)
        message = trajectory_message(rig.plant.joints, 0.0, times, np.zeros((MOST_POINTS, 3, 3)))
        message.points *= points // MOST_POINTS
        data, spent = serialize_message(message), rig.controller.cpu_seconds()
        topic.publish(data)
        rig.run_until(
            lambda verdict=verdict: rig.value(f"goals {verdict}") == "1", patience=SILENCE
        )
    assert rig.controller.cpu_seconds() - spent < 0.7  # reading it takes several times that
    assert "100000 points" in rig.says()
    assert rig.value("take-overs", "amn_guard") == "0"


@pytest.mark.parametrize("frame", ["", "a", "base", "world"])
def test_points_are_counted_without_reading_them(frame):
    message = trajectory_message(["a", "abc", "abcd"], 1.0, np.arange(7), np.zeros((7, 2, 3)))
    message.header.frame_id = frame
    assert point_count(serialize_message(message)) == 7


def test_a_flood_of_expired_goals_is_one_warning(rig):
    rig = rig("position").start()
    for k in range(500):
        rig.send_goal([1.0], [[REST]], 1 + k / 10)
        rig.exchange()
    rig.wait(lambda: int(rig.value("goals rejected")) >= 10)
    rig.start_goal([1.0], [[REST]], 60.0)
    rig.await_no_error()
    assert "it ended" in rig.says()
    assert len(rig.says()) < 200
    assert rig.log().count("rejected a trajectory") == 1
