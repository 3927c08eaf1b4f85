"""Every way of ending, and states that stop."""

import signal

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from ros_processes import ARMS, CONTROLLER, INTERFACES, train

from amn_control.control.model import Model

# The real node, whose learning step starts to raise on SIGUSR1.
FAULTY = (
    "-c",
    """
import signal, sys
from amn_control.control.controller import Controller
from amn_control.ros.node.main import main
def sabotage(*_):
    Controller.learn = None
    print("armed", flush=True)
signal.signal(signal.SIGUSR1, sabotage)
sys.exit(main())
""",
)


def assert_stopped(rig, moving_command):
    """Check the last command against what the plant needs to stay where it is."""
    plant, stop = rig.plant, rig.commands[-1]
    assert not np.array_equal(stop, moving_command) or plant.interface in ("position", "process")
    if plant.interface in ("velocity", "twist"):
        assert not stop.any()
        rig.coast(0.5)
    elif plant.interface == "process":
        assert 0.3 < stop[0] < 0.9
    else:
        start = plant.position.copy()
        plant.velocity[:] *= plant.interface != "effort"  # a torque supports, and cannot brake
        rig.coast(0.5)
        assert np.abs(plant.position - start).max() < 0.15  # with no torque it falls by 1 rad


@pytest.mark.parametrize("interface", INTERFACES)
@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "exception", "deactivate"])
def test_the_stop_command_arrives_and_the_model_is_saved(rig, tmp_path, interface, ending):
    path = tmp_path / "model.npz"
    rig = rig(interface, model__path=train(interface, path))
    earlier = path.read_bytes()
    rig.start(program=FAULTY if ending == "exception" else CONTROLLER)
    motion = rig.get_moving()
    expected = len(rig.commands) + 1
    if ending == "deactivate":
        assert rig.transition("deactivate")
    else:
        if ending == "exception":
            rig.controller.send_signal(signal.SIGUSR1)
            rig.wait(lambda: "armed" in rig.log())
            rig.follow(motion[:1])
            expected += 1
        else:
            rig.controller.send_signal(getattr(signal, ending))
        assert rig.controller.wait(60) == (ending == "exception")
    rig.wait(lambda: len(rig.commands) == expected)
    assert rig.exchange(patience=0.1) is None
    assert_stopped(rig, rig.commands[-2])
    rig.wait(lambda: path.read_bytes() != earlier)
    assert Model.load(path).learner.weights.any()


@pytest.mark.parametrize(
    ("interface", "partly"),
    [*((name, False) for name in INTERFACES), *((name, True) for name in ARMS)],
)
def test_states_stop_and_come_back(rig, tmp_path, interface, partly):
    rig = rig(interface, model__path=train(interface, tmp_path / "model.npz")).start()
    plant, motion = rig.plant, rig.get_moving()
    rig.spin(0.1)  # for any answer still on its way
    sent = len(rig.commands)
    rig.spin(0.3)  # paused time is no time-out
    assert len(rig.commands) == sent

    def without_the_elbow(message):
        del message.name[2], message.position[2], message.velocity[2]
        return [message]

    for _ in range(round(0.05 * plant.rate) + 7):
        rig.send_state(without_the_elbow) if partly else rig.tick()
        plant.step(rig.commands[-1])
    rig.wait(lambda: len(rig.commands) == sent + 1)
    rig.wait(lambda: rig.status["amn_controller"].level == DiagnosticStatus.ERROR)
    assert f"states stopped for {'elbow' if partly else plant.joints[0]}" in rig.says()
    assert_stopped(rig, rig.commands[-2])

    if interface not in ARMS:
        rig.follow(motion[:20])
    else:
        if interface != "position":  # a servo would pull the joint back
            plant.move_joint(0, 0.4)
        stop, pose = rig.commands[-1], plant.position.copy()
        commands = np.array([rig.exchange() for _ in range(250)])
        jump = {"effort": 0.05 * plant.effort_limit, "position": 0.005, "velocity": 0.1}
        assert (np.abs(commands[0] - stop) < jump[interface]).all()
        assert np.abs(plant.position - pose).max() < 0.03
    rig.wait(lambda: rig.status["amn_controller"].level != DiagnosticStatus.ERROR)


def test_a_servo_outside_its_limits_gets_no_command(rig):
    rig = rig("position").start(answered=False)
    rig.plant.move_joint(1, 5.0)
    rig.wait(lambda: rig.exchange(patience=0.05) is not None or "no pose to hold" in rig.says())
    assert not rig.commands
    rig.plant.move_joint(1, -5.0)
    rig.greet()
