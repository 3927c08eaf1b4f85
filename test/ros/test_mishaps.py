"""Drivers, relays and other controllers that are not what the node was told."""

import numpy as np
import pytest
from ros_processes import ARMS, SILENCE, make_plant
from sensor_msgs.msg import JointState

from amn_control.simulation.plant import pid


@pytest.mark.parametrize("stamps", ["new", "same"])
@pytest.mark.parametrize("interface", ARMS)
def test_a_driver_that_freezes_in_motion_stops_the_arm(rig, trained, interface, stamps):
    rig = rig(interface, model__path=trained(interface)).start()
    motion, plant = rig.get_moving(), rig.plant
    start, speed, frozen = plant.position.copy(), rig.speed(), rig.state_message()
    if stamps == "same":
        rig.exchange(change=lambda _: [frozen])
        speeds = [rig.black_out(0.06, lambda: rig.send_state(lambda _: [frozen]))]
        rig.coast(0.5)
    else:
        speeds = []
        for rows in motion[:500]:
            rig.follow([rows], change=lambda _: [rig.stamped(frozen)])
            speeds.append(rig.speed())
    assert max(speeds) < 2 * speed
    assert rig.speed() < 0.1
    assert np.abs(plant.position - start).max() < 0.3
    rig.await_stop("")


def test_a_paused_simulator_may_repeat_its_state(rig):
    rig = rig().start()
    motion, paused = rig.get_moving(), rig.state_message()
    for _ in range(200):
        rig.send_state(lambda _: [paused])
        assert rig.answered(20)
    assert np.abs(rig.follow(motion[:200])).max() < 0.05
    rig.await_no_error()


def test_stamps_that_stand_still_in_motion_stop_the_arm(rig):
    rig = rig("velocity").start()
    motion, stamp = rig.get_moving(), rig.state_message().header

    def stuck(message):
        message.header = stamp
        return [message]

    rig.wait(lambda: rig.follow(motion[:1], change=stuck).any() and "stopped" in rig.says())
    rig.run(1, change=stuck)
    assert np.abs(rig.plant.velocity).max() < 0.02
    rig.await_stop("")


@pytest.mark.parametrize("relay", ["ends", "goes on", "gives velocities"])
@pytest.mark.parametrize("interface", ARMS)
def test_a_relays_defaults_are_never_a_goal(rig, interface, relay):
    rig = rig(interface).start(answered=False)
    plant, velocity = rig.plant, [0.0] * 3 * (relay == "gives velocities")
    plant.move_joint(0, 0.8)
    start, plant.ignoring = plant.position.copy(), True  # the driver has not started

    def defaults():
        return rig.stamped(
            JointState(name=plant.joints, position=[-1.5, 0.3, 0], velocity=velocity)
        )

    def relayed():
        rig.exchange(0.002, change=lambda _: [defaults()])
        return float(rig.value("state rate (Hz)")) > 0

    rig.wait(relayed)
    rig.drain()
    assert interface != "position" or velocity or not rig.commands
    rig.exchange()
    plant.ignoring = False
    poses = rig.run(1, change=lambda real: [defaults(), real][relay != "goes on" :])
    assert np.abs(poses - start).max() < 0.06  # a torque-commanded arm sags at first
    rig.await_no_error()


@pytest.mark.parametrize("interface", ARMS)
def test_readings_that_jump_for_good_do_not_send_the_arm_after_them(rig, interface):
    """As when a driver restarts with another zero."""
    rig = rig(interface).start()
    start = rig.run(3.2 if interface == "effort" else 0.2)[-1]
    if interface == "position":  # whose commands count from the new zero too
        rig.plant.block()

    def rezeroed(message):
        message.position[0] += 1.0
        return [message]

    assert np.abs(rig.run(1, change=rezeroed) - start).max() < 0.05
    assert interface != "position" or rig.commands[-1][0] == pytest.approx(1, abs=0.05)
    rig.await_stop("")


@pytest.mark.parametrize("interface", ["effort", "velocity", "process"])
def test_a_plant_that_acts_in_reverse_is_stopped(rig, interface):
    plant = make_plant(interface)
    step, sign = plant.step, np.r_[-1, np.ones(len(plant.joints) - 1)]
    plant.step = lambda command: step(sign * command + (interface == "process"))
    rig, speeds = rig(plant).start(), [0.0]
    for rows in plant.motion({"process": 120}.get(interface, 3), seed=1):
        rig.follow([rows])
        speeds.append(rig.speed())
    assert max(speeds) < 3.2  # the URDF's limit
    assert speeds[-1] < 0.3
    rig.await_stop("")


def test_nothing_is_commanded_until_a_driver_subscribes(rig):
    rig = rig()
    rig.unplug_driver()
    rig.start(guard=True, answered=False)
    rig.await_error("no driver subscribes to")
    rig.plug_driver()
    rig.greet()
    rig.get_moving()
    rig.await_no_error()
    rig.unplug_driver()
    rig.await_stop("no driver subscribes to")


@pytest.mark.parametrize("interface", ARMS)
def test_a_second_controller_is_not_fought(rig, interface):
    rig = rig(interface).start(guard=True)
    plant, other = rig.plant, pid(rig.plant)
    rival = rig.publisher(rig.command_type, rig.command_topic)
    rig.wait(lambda: rival.get_subscription_count() == 3)  # the node has begun to listen
    rig.run(0.5)
    rig.await_no_error()  # at a publisher that is idle
    still = np.array([plant.position, np.zeros(3), np.zeros(3)])

    def rival_steps():
        rival.publish(rig.as_command(other(plant.time, *plant.measure(), still)))
        rig.exchange()

    rig.wait(lambda: rival_steps() or "stopped" in rig.says())
    rig.await_stop("a second controller publishes on")
    rival_steps()
    assert "second controller" in rig.call("resume").message
    voices = rig.count_voices()
    for _ in range(200):
        rival_steps()
    assert voices() == 0

    if interface == "effort":  # which is held again once the other lets go
        rig.wait(lambda: rig.exchange(0.01) is not None)
        assert np.abs(rig.run(1, patience=SILENCE) - still[0]).max() < 0.05
    else:
        assert rig.silent()


def test_a_controller_that_is_started_twice_leaves_the_first_alone(rig):
    rig = rig("position").start()
    voices = rig.count_voices()
    rig.spawn_controller()
    rig.run_until(lambda: "a second controller publishes" in rig.log())
    rig.run(0.2)
    assert voices() == 0
