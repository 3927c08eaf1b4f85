"""Every way of ending, states that stop, and the stop that lasts until the user resumes."""

import signal
from pathlib import Path

import numpy as np
import pytest
from ros_processes import ARMS, INTERFACES, SILENCE

from amn_control.control.model import Model

ENDINGS = ("SIGINT", "exception", "deactivate", "SIGTERM")


def state_timeout(rig):
    return 0.05 + 5 / rig.plant.rate


def assert_stopped(rig, start):
    """The last command keeps the plant at rest, not far from where it was."""
    plant, stop = rig.plant, rig.commands[-1]
    if plant.interface == "process":
        assert 0.3 < stop[0] < 0.9
        return
    assert plant.interface in ("effort", "position") or not stop.any()
    rig.coast(0.5)
    if plant.interface in ARMS:
        assert np.abs(plant.velocity).max() < 0.05
        assert np.abs(plant.position - start).max() < 0.15  # with no torque it falls by 1 rad


@pytest.mark.parametrize(
    ("interface", "ending"),
    [*(("effort", ending) for ending in ENDINGS), *zip(INTERFACES[1:], ENDINGS, strict=True)],
)
def test_the_stop_command_arrives_and_the_model_is_saved(rig, trained, interface, ending):
    path = Path(trained(interface))
    earlier = path.read_bytes()
    rig = rig(interface, model__path=str(path))
    rig.start(program="faulty" if ending == "exception" else "controller")
    motion = rig.get_moving()
    start, expected = rig.plant.position.copy(), len(rig.commands) + 1
    if ending == "deactivate":
        rig.request_transition("deactivate")
    elif ending == "exception":
        rig.controller.send_signal(signal.SIGUSR1)
        rig.wait(lambda: "armed" in rig.log())
        rig.follow(motion[:1])
        expected += 1
    else:
        rig.controller.send_signal(getattr(signal, ending))
    rig.wait(lambda: len(rig.commands) >= expected)
    rig.play_out(lambda: rig.controller.poll() is not None)
    if ending == "deactivate":
        assert rig.exchange(SILENCE) is None
    else:
        assert rig.controller.wait() == (ending == "exception")
    assert_stopped(rig, start)
    rig.wait(lambda: path.read_bytes() != earlier)
    assert Model.load(path).learner.support.any()


@pytest.mark.parametrize(
    ("interface", "partly"),
    [*((name, False) for name in INTERFACES), *((name, True) for name in ARMS)],
)
def test_states_stop_in_motion_and_come_back(rig, trained, interface, partly):
    rig = rig(interface, model__path=trained(interface)).start()
    plant, motion = rig.plant, rig.get_moving()
    start, speed = plant.position.copy(), rig.speed()
    assert not rig.answered(0.15)  # paused time is no time-out

    def without_the_elbow(message):
        del message.name[2], message.position[2], message.velocity[2]
        return [message]

    send = (lambda: rig.send_state(without_the_elbow)) if partly else None
    assert rig.black_out(state_timeout(rig), send) <= 1.2 * speed
    rig.await_stop(f"states stopped for {'elbow' if partly else plant.joints[0]}")
    assert_stopped(rig, start)
    assert "states stopped" in rig.call("resume").message

    if interface not in ARMS:
        rig.follow(motion[:20])
        assert interface == "process" or not np.any(rig.commands[-20:])
    else:
        if interface != "position":  # a servo would pull the joint back
            plant.move_joint(0, 0.4)
        stop, pose, before = rig.commands[-1], plant.position.copy(), len(rig.commands)
        rig.follow(motion[:250])  # which is refused
        jump = {"effort": 0.05 * plant.effort_limit, "position": 0.005, "velocity": 0.1}
        assert (np.abs(rig.commands[before] - stop) < jump[interface]).all()
        assert np.abs(plant.position - pose).max() < 0.03
    rig.resume()
    rig.await_no_error()


def test_states_that_stop_at_rest_leave_nothing_to_resume(rig):
    arm, base = rig("position").start(), rig("twist").start()
    arm.run(0.2)
    base.follow(np.zeros((3, 3, 2)))
    for one in (arm, base):
        one.black_out(state_timeout(one))
        one.await_error("states stopped")
    arm.run(0.1)
    base.follow(base.plant.motion(12, seed=1)[:50])
    assert base.commands[-1].any()
    for one in (arm, base):
        one.await_no_error()


@pytest.mark.parametrize("interface", ARMS)
def test_the_stop_service_brakes_and_refuses_goals_until_the_user_resumes(rig, interface):
    rig = rig(interface).start()
    motion, plant = rig.get_moving(), rig.plant
    start = plant.position.copy()
    assert rig.call("stop").success
    rig.follow(motion[:400])
    rig.start_goal([1.0], [[[0.3, 0, 0], [0, 0, 0]]])
    assert "rejected a trajectory: the controller is stopped" in rig.says()
    rig.await_stop("~/stop was called")
    assert rig.transition("deactivate")
    rig.play_out()
    assert rig.transition("activate")
    held = rig.run(0.3)[-1]
    assert np.abs(held - start).max() < 0.15
    rig.resume()
    assert np.abs(rig.run(0.5) - held).max() < 0.02
    rig.start_goal([1.0], [[[0.3, 0, 0], [0, 0, 0]]])
    assert rig.run(1.5)[-1] == pytest.approx([0.3, 0, 0], abs=0.02)


def test_a_stopped_base_passes_nothing_on(rig):
    rig = rig("twist").start()
    heard = []
    rig.listen(rig.command_type, rig.command_topic, heard.append)
    assert rig.call("stop").success
    sideways = rig.as_command([0.3, 0.3])
    sideways.twist.linear.y = 0.3
    rig.wait(lambda: rig.publish("cmd_vel", sideways) or rig.exchange() is None or len(heard) > 3)
    assert all(message.twist == type(message.twist)() for message in heard)


def test_a_servo_outside_its_limits_gets_no_command(rig):
    rig = rig("position").start(answered=False)
    rig.plant.move_joint(1, 5.0)
    rig.wait(lambda: rig.exchange(patience=0.05) is not None or "no pose to hold" in rig.says())
    assert not rig.commands
    rig.plant.move_joint(1, -5.0)
    rig.greet()
