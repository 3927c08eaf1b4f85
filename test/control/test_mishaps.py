"""The stop: each cause, how little the plant moves meanwhile, and that only the user ends it."""

import re

import numpy as np
import pytest
from closed_loop import ARMS, PLANTS, Loop, plain_errors, trained_model

from amn_control import Controller
from amn_control.learning.model_file import ModelError
from amn_control.simulation.arm import Arm
from amn_control.simulation.plant import rms
from amn_control.simulation.urdf import chain


def frozen_from(step, joints=slice(None)):
    kept = {}

    def tamper(k, t, q, v):
        if k >= step:
            q[joints], v[joints] = kept.setdefault("reading", (q[joints].copy(), v[joints].copy()))
        return t, q, v

    return tamper


@pytest.mark.parametrize("interface", PLANTS)
def test_a_stop_holds_whatever_the_reference_until_it_is_resumed(interface):
    loop = Loop(interface, trained=True)
    motion = loop.unseen()
    third = len(motion) // 3
    loop.run(motion[:third])
    loop.controller.stop("a test")
    loop.controller.stop("another")
    held = loop.run(motion[third:])
    assert loop.controller.stopped == loop.controller.status().stopped == "a test"
    assert held.speed[third:].max() < 0.01
    loop.controller.resume()
    resumed = loop.run(loop.rest(60 if interface == "process" else 6))
    assert not loop.controller.stopped and np.abs(resumed.error[-1]).max() < 0.01
    assert resumed.speed.max() < 1.0


@pytest.mark.parametrize("interface", ARMS)
@pytest.mark.parametrize("joints", [slice(None), slice(1, 2)])
def test_a_frozen_driver_stops_the_arm(interface, joints):
    loop = Loop(interface, trained=True)
    motion, second = loop.unseen(), int(loop.plant.rate)
    run = loop.run(motion[: 8 * second], frozen_from(6 * second, joints))
    assert "does not change" in loop.controller.stopped
    assert run.speed[6 * second :].max() < np.abs(motion[:, 1]).max() + 0.3


def test_readings_that_are_only_repeated_for_a_while_are_no_cause():
    loop, kept = Loop("position", trained=True), {}
    run = loop.run(loop.unseen(), lambda k, t, q, v: (t, *kept.setdefault(k // 4, (q, v))))
    assert not loop.controller.stopped and run.rms < rms(plain_errors(loop, loop.unseen())) / 3


@pytest.mark.parametrize(
    ("interface", "joint"), [("effort", 1), ("effort", 4), ("velocity", 2), ("twist", 0)]
)
def test_a_joint_that_acts_in_reverse_is_stopped(interface, joint):
    loop = Loop(interface)
    step, sign = loop.plant.step, 1 - 2 * np.eye(len(loop.plant.joints))[joint]
    loop.plant.step = lambda command: step(sign * command)
    run = loop.run(loop.plant.motion(12))
    assert f"{loop.plant.joints[joint]} moves against" in loop.controller.stopped
    assert run.speed[-10:].max() < 0.01
    assert interface == "twist" or run.speed.max() < 2.5


def test_a_valve_that_acts_in_reverse_is_stopped():
    loop = Loop("process")
    step = loop.plant.step
    loop.plant.step = lambda command: step(1 - command)
    loop.run(loop.plant.motion(60))
    assert "level moves against" in loop.controller.stopped


def test_gains_that_ring_are_stopped_and_the_arm_is_still_held():
    plant = Arm()
    plant.gains[1] *= 6
    loop = Loop(plant=plant, gravity_compensated=False)
    run = loop.run(plant.motion(12))
    assert "unstable" in loop.controller.stopped
    assert run.speed.max() < 3.0 and run.speed[-100:].max() < 0.02


@pytest.mark.parametrize("interface", ARMS)
def test_a_reference_beyond_the_velocity_limit_is_not_followed(interface):
    loop = Loop(interface, trained=True)
    limit, ramp = loop.controller.limits[0].velocity, loop.rest(0.5)
    ramp[:, 1, 0] = 2 * limit
    ramp[:, 0, 0] += 2 * limit * np.arange(len(ramp)) / loop.plant.rate
    assert loop.run(ramp).speed.max() < limit
    assert "velocity limit" in loop.controller.stopped


def test_a_servo_that_was_moved_by_hand_does_not_jump_back():
    loop = Loop("position", trained=True)
    loop.plant.block()
    loop.run(loop.rest(4), before=lambda k: k < 200 and loop.plant.move_joint(0, 0.003))
    assert "waist was moved away" in loop.controller.stopped
    loop.plant.release()
    there = loop.plant.position[0]
    loop.run(loop.rest(2))
    assert loop.plant.position[0] == pytest.approx(there, abs=0.05)


def test_a_torque_arm_is_braked_blind():
    def travel(brakes):
        loop = Loop(trained=True)
        motion = loop.unseen()
        loop.run(motion[: np.abs(motion[:, 1, 0]).argmax()])
        controller, start = loop.controller, loop.plant.position[0]
        assert (controller.stop_command(controller.braking_time) == controller.stop_command()).all()
        for after in np.arange(250) / loop.plant.rate:
            loop.plant.step(controller.stop_command(after if brakes else np.inf))
        return abs(loop.plant.position[0] - start)

    assert travel(True) < min(0.08, travel(False))


@pytest.mark.parametrize("scale", [0.0, 10.0])
def test_a_useless_velocity_is_replaced(scale):
    def error(tamper):
        loop = Loop("position")
        loop.run(loop.plant.motion(25), tamper)
        return loop.run(loop.unseen(), tamper).rms

    assert error(lambda k, t, q, v: (t, q, scale * v)) < 1.5 * error(
        lambda k, t, q, v: (t, q, None)
    )


def test_another_controllers_zero_speed_stays_exactly_zero():
    loop = Loop("velocity", mode="correct")
    loop.controller.load(trained_model("velocity"))
    plant = loop.plant
    for target in plant.motion(16)[:1000]:
        plant.step(loop.controller.step(plant.time, *plant.measure(), target, target[1]))
    assert loop.controller.telemetry.learned.any()
    for target in loop.rest(1):
        command = loop.controller.step(plant.time, *plant.measure(), target, np.zeros(6))
        assert not command.any()
        plant.step(command)


def test_an_arm_that_is_told_of_its_weight_hardly_sags_at_its_first_start():
    loops = Loop(plant=Arm(payload=0), gravity_compensated=False), Loop(plant=Arm(payload=0))
    told, untold = (np.abs(loop.run(loop.rest(1)).error).max() for loop in loops)
    assert told < untold / 10


def test_a_set_point_step_is_left_to_the_tuned_loop():
    def response(correcting):
        loop = Loop("process", trained=True, **{"correction.enabled": correcting})
        return loop.run(loop.rest(40) + np.c_[[0.1, 0, 0]]).error

    assert response(True) == pytest.approx(response(False), abs=0.002)


def test_a_soft_arm_does_not_learn_what_presses_on_it():
    plant = Arm()
    plant.gains[1] = 0
    loop = Loop(trained=True, plant=plant)
    motion = plant.motion(30, seed=3)
    loop.run(motion[:5000])
    plant.add_payload(0.5)
    loop.run(motion[5000:5500])
    before = loop.controller.snapshot().learner.weights
    assert "yielding" in loop.run(motion[5500:9000]).warnings
    assert np.array_equal(loop.controller.snapshot().learner.weights, before)


def test_a_model_of_a_heavier_robot_is_refused():
    given = {"joints": ["joint1"], "update_rate": 100, "gains.joint1.p": 9}
    heavy = re.sub(r'mass value="(.*?)"', lambda m: f'mass value="{3 * float(m[1])}"', chain(1))
    model = Controller.from_parameters(given | {"robot_description": heavy}).snapshot()
    with pytest.raises(ModelError, match="for a robot of"):
        Controller.from_parameters(given | {"robot_description": chain(1)}).load(model)


def test_an_effort_is_bounded_without_any_limit():
    controller = Controller.from_parameters({"joints": ["j"], "update_rate": 100, "gains.j.p": 10})
    commands = [controller.step(k / 100, [-1e3 * k], [0.0], np.zeros((3, 1))) for k in range(50)]
    assert np.abs(commands).max() <= 20
