import numpy as np
import pytest
from closed_loop import PLANTS, Loop, trained_model
from hypothesis import given, settings
from hypothesis import strategies as st

from amn_control import Controller
from amn_control.simulation.plant import pid


def one_joint(interface="effort", rate=100, **more):
    basics = {"joints": ["j"], "command_interface": interface, "update_rate": rate, "gains.j.p": 10}
    return Controller.from_parameters(basics | {k.replace("_", "."): v for k, v in more.items()})


def at(position, velocity=0.0):
    return [[position], [velocity], [0.0]]


@pytest.mark.parametrize("interface", ["effort", "velocity"])
def test_with_nothing_learned_it_is_the_textbook_pid(interface):
    loop = Loop(interface, **{"learning.enabled": False})
    textbook = pid(loop.plant)
    for target in loop.unseen()[:1500]:
        sensed = (loop.plant.time, *loop.plant.measure(), target)
        command, expected = loop.controller.step(*sensed), textbook(*sensed)
        assert command == pytest.approx(expected, abs=1e-9)
        loop.plant.step(command)


def test_the_integrator_does_not_wind_up_in_saturation():
    controller = one_joint("process", gains_j_i=10, limits_j_min=-1, limits_j_max=1)
    for k in range(1000):
        assert controller.step(k / 100, [0.0], None, at(5.0)) == [1]
    assert controller.step(10.0, [0.0], None, at(-0.01))[0] < 0


def test_a_small_reference_step_reaches_the_torque_gradually():
    controller = one_joint(rate=1000, gains_j_p=1000, limits_j_min=-100, limits_j_max=100)
    commands = [controller.step(k / 1000, [0.0], [0.0], at(0.05 * (k > 2)))[0] for k in range(15)]
    assert np.diff(commands).max() == pytest.approx(100 / 20) and commands[-1] == pytest.approx(50)


def test_the_first_position_command_is_the_pose():
    controller = one_joint("position", gains_j_p=0)
    assert controller.step(0.0, [0.7], [0.0], at(-1.0)) == [0.7]
    assert 0.699 < controller.step(0.01, [0.7], [0.0], at(-1.0))[0] < 0.7


def test_a_position_servo_cannot_be_commanded_before_a_pose_is_known():
    with pytest.raises(ValueError, match="no pose"):
        one_joint("position").step(0.0, [np.nan], None, at(0.0))


def test_a_servo_far_outside_its_limits_is_not_thrown_back():
    controller = one_joint("position", limits_j_min=-1, limits_j_max=1)
    with pytest.raises(ValueError, match="must be within"):
        controller.step(0.0, [2.0], [0.0], at(0.0))


def test_a_velocity_drive_stops_at_the_joints_limits():
    loop = Loop("velocity")
    upper = np.array([limit.upper for limit in loop.controller.limits])
    ramp = loop.rest(12)
    ramp[:, 0] += 0.4 * np.arange(len(ramp))[:, None] / loop.plant.rate
    ramp[:, 1] = 0.4
    reached = ramp[:, 0] - loop.run(ramp).error
    assert (reached < upper + 0.01).all() and (reached[-1] > upper - 0.05).any()


def test_a_zero_twist_stays_exactly_zero():
    loop = Loop("twist", trained=True)
    assert loop.run(loop.unseen()[:400]).learned[-1].any()
    assert not loop.run(loop.rest(2)).command.any()


def test_a_continuous_joint_takes_the_short_way():
    controller = Controller.from_parameters(
        {"joints": ["j"], "update_rate": 100, "gains.j.p": 10, "continuous_joints": ["j"]}
    )
    command = controller.step(0.0, [-3.141], [0.0], at(3.142))
    assert command[0] == pytest.approx(10 * (3.142 + 3.141 - 2 * np.pi))


@pytest.mark.parametrize("interface", ["effort", "velocity"])
def test_wrapping_states_change_nothing_for_a_continuous_joint(interface):
    def commands(wrap):
        loop = Loop(interface, continuous_joints=PLANTS[interface]().joints[:1])
        seam = np.eye(6)[0] * (np.pi - loop.plant.position[0])

        def sensed(k, t, q, v):
            q = q + seam
            return t, q - 2 * np.pi * wrap * (q > np.pi) * np.eye(6)[0], v

        motion = loop.plant.motion(12) + np.outer([1, 0, 0], seam)
        assert motion[:, 0, 0].min() < np.pi - 0.1 < np.pi + 0.1 < motion[:, 0, 0].max()
        run = loop.run(motion, sensed)
        assert run.learned[-1, 0]
        return run.command

    assert commands(True) == pytest.approx(commands(False), abs=1e-4)


def test_taking_over_continues_the_held_command():
    loop = Loop(trained=True)
    held = loop.controller.stop_command()
    heir = Controller.from_parameters(loop.parameters)
    heir.take_over(held)
    first = heir.step(0.0, loop.plant.position, np.zeros(6), loop.rest(1)[0])
    assert first == pytest.approx(held)


@pytest.mark.parametrize("name", ["position", "velocity", "reference"])
def test_a_wrong_shape_is_refused_by_name(name):
    arguments = {"position": [0.0], "velocity": [0.0], "reference": at(0.0)} | {name: [1.0, 2.0]}
    with pytest.raises(ValueError, match=f"{name} must have shape"):
        one_joint().step(0.0, **arguments)


ODD = np.array([np.nan, np.inf, -np.inf, 0.0, 1e300, -1e14, 1e-300, 50.0, -0.3])


@pytest.mark.parametrize("interface", PLANTS)
@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 2**32), oddness=st.sampled_from([0.001, 0.02, 0.3]), run=st.integers(1, 40)
)
def test_any_inputs_give_finite_commands_within_all_limits(interface, seed, oddness, run):
    plant, rng = PLANTS[interface](), np.random.default_rng(seed)
    low, high, rate, cap = (0.0 if interface == "process" else -1.0), 1.0, 30.0, 0.25
    ends = {"min": low, "max": high, "rate": rate, "correction": cap}
    limits = {f"limits.{joint}.{end}": ends[end] for joint in plant.joints for end in ends}
    controller = Controller.from_parameters(plant.parameters() | limits | {"robot_description": ""})
    controller.load(trained_model(interface))
    count, steps = len(plant.joints), 600

    def signal(*shape):
        walk = np.cumsum(rng.normal(0, 0.002, (steps, *shape)), axis=0)
        odd = np.where(rng.random(walk.shape) < oddness, rng.choice(ODD, walk.shape), 0.0)
        odd[:run] = 0
        return walk + odd[np.arange(steps) // run]

    times = np.arange(steps) / plant.rate + np.round(signal(), 1)
    commands, learned = [], []
    for row in zip(times, signal(count), signal(count), signal(3, count), strict=True):
        commands.append(controller.step(*row))
        learned.append(controller.telemetry.learned.copy())
        stop = controller.stop_command()
        assert stop is None or ((low <= stop) & (stop <= high)).all()
    assert low <= np.min(commands) and np.max(commands) <= high
    assert np.abs(learned).max() <= cap
    assert np.isfinite(controller.snapshot().learner.weights).all()


@pytest.mark.parametrize("interface", PLANTS)
def test_rate_limits_hold_on_the_command_and_on_the_correction(interface):
    plant = PLANTS[interface]()
    rate = {"effort": 400.0, "process": 0.5}.get(interface, 2.0)
    loop = Loop(interface, True, **{f"limits.{joint}.rate": rate for joint in plant.joints})
    motion = loop.unseen()
    motion[len(motion) // 3 :, 0] += 0.1
    motion[len(motion) // 2 :, 1] -= 0.3
    run = loop.run(
        motion[5:-5], before=lambda k: k == 0.7 * len(motion) and loop.controller.reset()
    )
    for signal in (run.command, run.learned):
        assert np.abs(np.diff(signal, axis=0)).max() * plant.rate <= rate * (1 + 1e-6)
