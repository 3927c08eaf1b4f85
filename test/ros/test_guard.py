"""The guard, against a controller that is killed, frozen, restarted or merely idle."""

import signal

import numpy as np
import pytest
from ros_processes import ARMS, INTERFACES, SILENCE
from std_msgs.msg import Float64MultiArray

LOADED = ("effort", "process")  # which the guard holds for as long as it runs


def await_guard(rig):
    """Step until someone answers, and return how long that took in simulated time."""
    start, period = rig.plant.time, 1 / rig.plant.rate
    while (
        rig.exchange(SILENCE if rig.plant.time - start > 0.024 + 3.5 * period else period) is None
    ):
        assert rig.plant.time - start < 0.1 + 10 * period, "the guard never took over"
    return rig.plant.time - start


def hand_back(rig):
    """Keep the states coming, as fast as they are answered, until the controller has the plant."""
    rig.run_until(lambda: "the guard had taken over" in rig.says(), patience=SILENCE)


def assert_at_rest(rig, start):
    plant = rig.plant
    if plant.interface in ARMS:
        assert np.abs(plant.velocity).max() < 0.02
        assert np.abs(plant.position - start).max() < 0.15  # from 0.8 rad/s
    else:
        assert np.abs(plant.position - start * (plant.interface == "process")).max() < 0.02


def assert_no_jump(rig, since):
    jump = {"effort": 0.05 * rig.plant.effort_limit, "position": 0.003, "velocity": 0.05}
    assert (np.abs(np.diff(rig.commands[since:], axis=0)) < jump[rig.plant.interface]).all()


@pytest.mark.parametrize("interface", INTERFACES)
def test_a_killed_controller_leaves_the_plant_at_rest(rig, interface):
    rig = rig(interface).start(guard=True)
    rig.get_moving()
    rig.controller.kill()
    start, rate = rig.plant.position.copy(), rig.plant.rate
    assert await_guard(rig) <= (0.05 if rate == 500 else 7 / rate)
    rig.run_out({"process": 30, "twist": 2}.get(interface, 1.5))
    assert_at_rest(rig, start)
    assert rig.silent() == (interface not in LOADED)
    rig.wait(lambda: rig.value("take-overs", "amn_guard") == "1")


@pytest.mark.parametrize("interface", INTERFACES)
def test_a_thawed_controller_takes_the_plant_back_and_stays_stopped(rig, interface):
    rig = rig(interface).start(guard=True)
    motion = rig.get_moving()
    rig.controller.freeze()
    await_guard(rig)
    voices = rig.count_voices()
    rig.exchange(SILENCE * (interface != "twist"))
    rig.run_out(0.4)
    start, held = rig.plant.position.copy(), len(rig.commands) - 1
    rig.controller.thaw()
    if interface == "twist":  # which claims the base only when it has something to pass on
        rig.wait(lambda: rig.follow(motion[:1], patience=0.05).any() and "stopped" in rig.says())
    hand_back(rig)
    rig.await_stop("the guard had taken over")
    rig.follow(motion[:300] if interface in ARMS else motion[:20])  # which is refused
    assert voices() == (interface != "twist")
    if interface in ARMS:
        assert_at_rest(rig, start)
        assert_no_jump(rig, held)
    elif interface == "twist":
        assert not np.any(rig.commands[held:])
    rig.wait(lambda: rig.value("state", "amn_guard") == "watching")


@pytest.mark.parametrize("interface", ["effort", "position"])
def test_a_frozen_controller_that_is_ended_leaves_the_guards_command_alone(rig, interface):
    rig = rig(interface).start(guard=True)
    rig.get_moving()
    rig.controller.freeze()
    await_guard(rig)
    voices = rig.count_voices()
    rig.run(0.1)
    rig.controller.send_signal(signal.SIGTERM)
    rig.controller.thaw()
    assert rig.controller.wait() == 0
    await_guard(rig)  # which may have been asked for the plant
    rig.run(0.1)
    assert voices() == 0


def test_no_length_of_stall_makes_both_command(rig):
    """Stalls about as long as the guard's patience leave the controller unsure of a take-over."""
    rig = rig().start(guard=True)
    rig.run(2)
    voices, start = rig.count_voices(), rig.plant.position.copy()
    stalls = range(12, 20)  # states; the guard waits for 15
    for states in stalls:
        rig.run(0.02, patience=SILENCE)
        rig.drain()
        rig.exchange(SILENCE)
        rig.controller.freeze()
        for _ in range(states):
            rig.exchange(0.002)
        rig.controller.thaw()
    rig.run(0.2, patience=SILENCE)
    changes = voices()
    rig.status.pop("amn_guard")
    takeovers = int(rig.wait(lambda: rig.value("take-overs", "amn_guard")))
    assert 0 < changes == 2 * takeovers
    assert np.abs(rig.plant.position - start).max() < 0.01


@pytest.mark.parametrize("changed", [{}, {"telemetry_rate": 20}])
def test_a_restarted_controller_goes_on_from_the_guards_torque(rig, changed):
    rig = rig().start(guard=True)
    rig.get_moving()
    rig.controller.kill()
    await_guard(rig)
    rig.run_out(1)
    rig.parameters |= changed
    voices, start, held = rig.count_voices(), rig.plant.position.copy(), len(rig.commands)
    rig.exchange()
    rig.guard.freeze()  # as when discovery is slow: the controller cannot know of the guard
    rig.spawn_controller()
    rig.await_error("no guard is watching")
    assert rig.silent(0.004)
    rig.guard.thaw()
    hand_back(rig)
    rig.run_until(lambda: rig.log().count("Guarding") > len(changed))
    rig.run(0.3)
    assert voices() == 1
    assert_no_jump(rig, held)
    assert np.abs(rig.plant.position - start).max() < 0.01
    rig.run_until(lambda: rig.value("state", "amn_guard") == "watching")
    rig.controller.kill()
    assert await_guard(rig) <= 0.05


def test_a_deactivation_is_no_fault(rig):
    rig = rig().start(guard=True)
    rig.get_moving()
    start = rig.plant.position.copy()
    assert rig.transition("deactivate")
    rig.drain()
    await_guard(rig)
    rig.run(1)
    assert rig.transition("activate")
    rig.run(0.5, patience=SILENCE)
    assert_at_rest(rig, start)
    rig.wait(lambda: rig.value("state", "amn_guard") == "watching")
    rig.await_no_error()


@pytest.mark.parametrize("interface", ["effort", "velocity", "process"])
def test_nothing_moves_without_the_guard(rig, interface):
    rig = rig(interface)
    rig.parameters["guard.required"] = None
    rig.start(answered=False)
    assert rig.silent()
    rig.await_error("no guard is watching")
    rig.guard = rig.spawn("guard")
    rig.greet()
    motion = rig.get_moving()
    rig.guard.kill()
    rig.await_stop("the guard died")
    start = rig.plant.position.copy()
    rig.follow(motion[:750])
    assert_at_rest(rig, start)
    assert "no guard" in rig.call("resume").message
    rig.spawn("guard")
    rig.wait(lambda: rig.value("guard") == "watching")
    rig.await_stop("the guard died")
    rig.resume()


def test_paused_time_is_no_reason_to_take_over(rig):
    rig = rig().start(guard=True)
    rig.get_moving()
    rig.controller.freeze()
    for _ in range(20):  # a paused simulator may repeat its state
        rig.send_state()
        assert not rig.answered(0.02)


def test_the_guard_gives_way_to_a_stranger_for_good(rig):
    rig = rig().start(guard=True)
    rig.get_moving()
    assert rig.transition("deactivate")
    rig.drain()
    await_guard(rig)
    stranger = rig.publisher(Float64MultiArray, rig.command_topic)
    rig.wait(lambda: stranger.get_subscription_count() >= 2)
    command = Float64MultiArray(data=[1.0, 2.0, 3.0])
    rig.wait(lambda: stranger.publish(command) or rig.value("state", "amn_guard") == "standing by")
    assert rig.silent()
    rig.status.pop("amn_guard")
    assert rig.wait(lambda: rig.value("take-overs", "amn_guard")) == "1"


def test_the_guard_leaves_a_passive_controllers_plant_alone(rig):
    rig = rig(mode="passive").start(guard=True, answered=False)
    rig.controller.kill()
    assert rig.silent()
    rig.status.pop("amn_guard", None)
    assert rig.wait(lambda: rig.value("take-overs", "amn_guard")) == "0"


def test_the_guard_outlives_the_controller_on_ctrl_c(rig):
    rig = rig().start(guard=True)
    rig.get_moving()
    start = rig.plant.position.copy()
    for process in rig.processes:
        process.send_signal(signal.SIGINT)
    assert rig.controller.wait() == 0
    rig.drain()
    await_guard(rig)
    while rig.guard.poll() is None:
        rig.exchange(SILENCE)
    assert rig.guard.poll() == 0
    rig.drain()
    rig.coast(2)
    assert_at_rest(rig, start)


@pytest.mark.parametrize("interface", ["effort", "velocity"])
def test_the_guard_stops_an_arm_when_the_states_go_with_the_controller(rig, trained, interface):
    rig = rig(interface, model__path=trained(interface)).start(guard=True)
    rig.get_moving()
    rig.controller.kill()
    speed = np.abs(rig.plant.velocity).max()
    rig.coast(0.062)
    rig.spin(0.05)  # the guard's patience runs in real time too
    assert rig.black_out(0.03) < 1.5 * speed
    rig.coast(0.5)
    assert np.abs(rig.plant.velocity).max() < 0.1
