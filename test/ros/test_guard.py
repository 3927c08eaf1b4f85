"""The guard, against a controller that is killed, frozen, restarted or merely idle."""

import os
import signal

import numpy as np
import pytest
from ros_processes import ARMS, INTERFACES
from std_msgs.msg import Float64MultiArray


def freeze(process):
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)


def await_guard(rig):
    """Step until someone answers, and return how long that took in simulated time."""
    start = rig.plant.time
    while rig.exchange(patience=max(0.04, 1 / rig.plant.rate)) is None:
        assert rig.plant.time - start < 2, "the guard never took over"
    return rig.plant.time - start


def run_out(rig, seconds):
    """Step on, without waiting once the guard has fallen silent."""
    patience = 1.0
    for _ in range(round(seconds * rig.plant.rate)):
        if rig.exchange(patience) is None:
            patience = 0.0


def assert_at_rest(rig, start):
    plant = rig.plant
    if plant.interface in ARMS:
        assert np.abs(plant.velocity).max() < 0.02
        assert np.abs(plant.position - start).max() < 0.15  # from 0.8 rad/s
    else:
        assert np.abs(plant.position - start * (plant.interface == "process")).max() < 0.02


def assert_one_voice(rig):
    """Both may answer the states at which the plant changes hands, and no later one."""
    for _ in range(3):
        rig.exchange(patience=0.5)
        rig.spin(0.05)
    before = len(rig.commands)
    for _ in range(100):
        rig.exchange()
    rig.spin(0.2)
    assert len(rig.commands) == before + 100


@pytest.mark.parametrize("interface", INTERFACES)
def test_a_killed_controller_leaves_the_plant_at_rest(rig, interface):
    rig = rig(interface).start(guard=True)
    rig.get_moving()
    rig.controller.kill()
    rig.controller.wait()
    start, rate = rig.plant.position.copy(), rig.plant.rate
    assert await_guard(rig) <= (0.05 if rate == 500 else 7 / rate)
    run_out(rig, {"process": 30, "twist": 2}.get(interface, 1.5))
    assert_at_rest(rig, start)
    silent = rig.exchange(patience=0.3) is None
    assert silent == (interface not in ("effort", "process"))
    rig.wait(lambda: rig.value("take-overs", "amn_guard") == "1")


@pytest.mark.parametrize("interface", INTERFACES)
def test_a_thawed_controller_takes_the_plant_back(rig, interface):
    rig = rig(interface).start(guard=True)
    motion = rig.get_moving()
    freeze(rig.controller)
    await_guard(rig)
    run_out(rig, 0.4)
    start, held = rig.plant.position.copy(), len(rig.commands) - 1
    rig.controller.send_signal(signal.SIGCONT)
    rig.spin(0.1)
    if interface in ARMS:
        assert_one_voice(rig)
        run_out(rig, 0.6)
        assert_at_rest(rig, start)
        jump = {"effort": 0.05 * rig.plant.effort_limit, "position": 0.003, "velocity": 0.05}
        assert (np.abs(np.diff(rig.commands[held:], axis=0)) < jump[interface]).all()
    rig.follow(motion[:3], patience=0.5)  # the state that prompts the question is the guard's
    rig.follow(motion[3:20])
    rig.wait(lambda: "the guard had taken over" in rig.log())
    rig.wait(lambda: rig.value("state", "amn_guard") == "watching")


@pytest.mark.parametrize("changed", [{}, {"telemetry_rate": 20}])
def test_a_restarted_controller_goes_on_from_the_guards_torque(rig, changed):
    rig = rig().start(guard=True)
    rig.get_moving()
    rig.controller.kill()
    await_guard(rig)
    run_out(rig, 1)
    start = rig.plant.position.copy()
    rig.parameters |= changed
    rig.wait(lambda: "in charge" in rig.says("amn_guard"))
    rig.start(answered=False)
    # This is about the hand-back. Discovery that takes longer than it allows is a stated limit.
    rig.wait(lambda: rig.value("guard") == "watching")

    def handed_back():  # discovery takes real time, during which the guard answers
        rig.exchange()
        rig.spin(0.02)
        return "in charge" not in rig.says("amn_guard")

    rig.wait(handed_back)
    assert_one_voice(rig)
    assert np.abs(rig.plant.position - start).max() < 0.01
    rig.wait(lambda: rig.log().count("Guarding") == 1 + len(changed))
    rig.spin(0.3)
    assert_one_voice(rig)
    rig.controller.kill()
    assert await_guard(rig) <= 0.05


def test_paused_time_is_no_reason_to_take_over(rig):
    rig = rig().start(guard=True)
    rig.get_moving()
    freeze(rig.controller)
    sent = len(rig.commands)
    for _ in range(20):  # a paused simulator may repeat its state
        rig.send_state()
        rig.spin(0.02)
    assert len(rig.commands) == sent


def test_the_guard_gives_way_to_a_stranger_for_good(rig):
    rig = rig().start(guard=True)
    rig.get_moving()
    assert rig.transition("deactivate")
    rig.spin(0.1)
    await_guard(rig)
    rig.publish(rig.command_topic, Float64MultiArray(data=[1.0, 2.0, 3.0]))
    rig.wait(lambda: rig.value("state", "amn_guard") == "standing by")
    rig.spin(0.2)
    assert not any(rig.exchange(patience=0.005) is not None for _ in range(60))


def test_the_guard_leaves_a_passive_controllers_plant_alone(rig):
    rig = rig(mode="passive").start(guard=True, answered=False)
    rig.controller.kill()
    for _ in range(60):
        rig.exchange(patience=0.005)
    assert not rig.commands


def test_the_guard_outlives_the_controller_on_ctrl_c(rig):
    rig = rig().start(guard=True)
    rig.get_moving()
    start = rig.plant.position.copy()
    for process in rig.processes:
        process.send_signal(signal.SIGINT)
    while rig.guard.poll() is None:
        rig.exchange(patience=0.005)
    assert (rig.controller.wait(60), rig.guard.returncode) == (0, 0)
    rig.spin(0.1)
    rig.coast(2)
    assert_at_rest(rig, start)


def test_the_guard_stops_a_drive_when_the_states_go_with_the_controller(rig):
    rig = rig("velocity").start(guard=True)
    rig.get_moving()
    rig.spin(0.1)
    rig.controller.kill()
    rig.coast(0.2)
    rig.wait(lambda: not rig.commands[-1].any())
