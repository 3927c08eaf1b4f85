"""Correcting another controller, passive learning, and the mobile base."""

import numpy as np
import pytest
from geometry_msgs.msg import Twist, TwistStamped
from ros_processes import ARMS, make_plant
from std_msgs.msg import Float64MultiArray

from amn_control.ros.messages.waypoints import point_message, seconds
from amn_control.simulation.plant import follow, pid, rms

NOMINAL = "amn_controller/nominal"


def beside(rig, interface, mode, **parameters):
    """Return a rig whose controller has no gains, and the other controller."""
    rig = rig(make_plant(interface, rate=250), mode=mode, **parameters)
    rig.parameters = {k: v for k, v in rig.parameters.items() if not k.startswith("gains.")}
    return rig, pid(rig.plant)


def run(rig, other, motion, send=None):
    """The other controller answers each state. In passive mode it drives the plant itself."""
    plant, errors = rig.plant, []
    send = send or (lambda rows, command: rig.publish(NOMINAL, rig.as_command(command)))
    for rows in motion:
        errors.append(rows[0] - plant.position)
        command = other(plant.time, *plant.measure(), rows)
        if rig.parameters["mode"] == "passive":
            rig.send_state()
            send(rows, command)
            plant.step(command)
            rig.spin(4e-4)
        else:
            if plant.interface == "effort":
                rig.send_reference(rows)
            send(rows, command)
            rig.exchange(patience=0.5)
    return rms(errors[len(errors) // 2 :])  # the correction takes seconds to fade in


def alone(interface, motion):
    plant = make_plant(interface, rate=250)
    return rms(follow(plant, pid(plant), motion)[len(motion) // 2 :])


@pytest.mark.parametrize(("interface", "gain"), [("effort", 3), ("position", 3), ("velocity", 1)])
def test_passive_learning_then_correcting_live(rig, interface, gain):
    rig, other = beside(rig, interface, "passive")
    rig.start(answered=False)
    run(rig, other, rig.plant.motion(24, seed=1))
    assert not rig.commands
    assert rig.set("mode", "correct").successful
    rig.parameters["mode"] = "correct"
    unseen = rig.plant.motion(12, seed=2)
    assert run(rig, other, unseen) < alone(interface, unseen) / gain


@pytest.mark.parametrize("interface", ARMS)
def test_when_its_commands_stop_ours_stop(rig, interface):
    rig, other = beside(rig, interface, "correct")
    rig.start(answered=False)
    run(rig, other, rig.plant.motion(4, seed=1)[:500])
    rig.publish(NOMINAL, Float64MultiArray(data=[1.0]))
    rig.run(0.21, patience=0.02)
    rig.play_out()  # torques brake before they rest
    assert rig.silent(0.04)
    assert rig.commands[-1].any() == (interface != "velocity")
    rig.wait(lambda: "no commands on" in rig.says() and "ignoring the command [1.0]" in rig.says())


def test_the_guard_passes_on_the_other_controllers_torques(rig):
    rig, other = beside(rig, "effort", "correct")
    rig.start(guard=True, answered=False)
    motion = rig.plant.motion(4, seed=1)
    run(rig, other, motion[:100])
    rig.controller.kill()
    for rows in motion[100:]:
        command = other(rig.plant.time, *rig.plant.measure(), rows)
        rig.publish(NOMINAL, rig.as_command(command))
        rig.exchange(patience=0.04)
    assert np.abs(rig.plant.position - motion[-1, 0]).max() < 0.01


def test_controller_state_supplies_commands_and_reference(rig):
    messages = pytest.importorskip("control_msgs.msg", reason="control_msgs is not installed")
    kind = "JointTrajectoryControllerState"
    rig, other = beside(rig, "effort", "correct", topics__nominal_type=kind)
    rig.start(answered=False)
    rig.send_reference = lambda rows: None

    def send(rows, command):
        message = getattr(messages, kind)(joint_names=rig.plant.joints[::-1])
        message.reference = point_message(0, rows[:, ::-1])
        message.output.effort = command[::-1].tolist()
        rig.publish(NOMINAL, message)

    run(rig, other, rig.plant.motion(20, seed=1), send)
    unseen = rig.plant.motion(12, seed=2)
    assert run(rig, other, unseen, send) < alone("effort", unseen) / 3


def test_a_base_keeps_zero_exact_and_its_drives_timeout_working(rig):
    rig = rig("twist").start()
    heard = []
    rig.listen(TwistStamped, rig.command_topic, heard.append)
    rig.follow(rig.plant.motion(20, seed=1))
    motion = rig.get_moving()
    sent = len(rig.commands)
    rig.send_reference(0 * motion[0])
    rig.wait(lambda: len(rig.commands) > sent)  # with no odometry in between
    assert not np.any([rig.exchange() for _ in range(10)])

    rig.follow(motion[:5])
    last_stamp = rig.stamp - 1 / rig.plant.rate
    rig.spin(0.1)
    heard.clear()
    answers = [rig.exchange(patience=0.05) is not None for _ in range(35)]
    assert not any(answers[-10:])
    assert not rig.commands[-1].any()
    assert [seconds(m.header.stamp) for m in heard[:-1]] == pytest.approx(
        [last_stamp] * (len(heard) - 1)
    )


def test_a_base_converts_between_twist_types_and_passes_other_components_on(rig):
    rig = rig("twist", topics__nominal_type="Twist", topics__command_type="TwistStamped")
    heard, wanted = [], Twist()
    wanted.linear.x, wanted.linear.y = 0.2, 0.1
    rig.listen(TwistStamped, rig.command_topic, heard.append)
    rig.send_reference = lambda rows: rig.publish("cmd_vel", wanted)
    rig.start().follow(np.zeros((3, 3, 2)))
    rig.spin(0.1)
    assert heard[-1].twist.linear.x > 0
    assert heard[-1].twist.linear.y == 0.1
    assert seconds(heard[-1].header.stamp) == pytest.approx(rig.stamp, abs=0.1)
