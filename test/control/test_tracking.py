import numpy as np
import pytest
from closed_loop import ARMS, PLANTS, SECONDS, Loop, plain_errors, trained_model

from amn_control import Controller
from amn_control.control.network.offline import Offline
from amn_control.simulation.arm import Arm
from amn_control.simulation.plant import follow, pid, rms
from amn_control.simulation.tank import Tank


def frozen_gain(loop):
    loop.freeze()
    unseen = loop.unseen()
    gain = rms(plain_errors(loop, unseen)) / loop.run(unseen).rms
    return gain


@pytest.mark.parametrize(
    ("interface", "least"),
    [("effort", 25), ("position", 12), ("velocity", 5), ("twist", 3), ("process", 2)],
)
def test_a_frozen_model_beats_the_tuned_pid_on_unseen_motion(interface, least):
    assert frozen_gain(Loop(interface, trained=True)) > least


@pytest.mark.parametrize(
    ("basis", "rule"),
    [
        ("bspline", "rls"),
        ("neuro_fuzzy", "ud"),
        ("cmac", "nlms"),
        ("rbf", "lms"),
        ("bspline", "stochastic_approximation"),
    ],
)
def test_every_basis_and_rule_helps_without_a_urdf(basis, rule):
    chosen = {"model.basis": basis, "learning.rule": rule, "robot_description": ""}
    loop = Loop(continuous_joints=[Arm().joints[-1]], **chosen)
    loop.run(loop.plant.motion(40))
    assert frozen_gain(loop) > (3 if rule in ("rls", "ud", "nlms") else 1.1)


# The terms for a gear's twist can stand in for some of a torque joint's delay, and a speed
# drive's lags for all of it.
@pytest.mark.parametrize(
    ("interface", "periods", "within"), [("position", 3, 0.5), ("effort", 1, 1)]
)
def test_the_delay_is_found(interface, periods, within):
    loop = Loop(interface, trained=True)
    found = loop.controller.status().figures["loop delay (s)"]
    assert found * loop.plant.rate == pytest.approx(periods, abs=within)


def test_a_spent_budget_costs_accuracy_and_nothing_else():
    loop = Loop(**{"model.budget": 48})
    loop.run(loop.plant.motion(40))
    assert "model.budget" in " ".join(loop.controller.status().advice)
    assert frozen_gain(loop) > 3


def test_a_given_delay_is_kept():
    loop = Loop("position", loop_delay=0.025)
    loop.run(loop.plant.motion(10))
    assert loop.controller.status().figures["loop delay (s)"] == 0.025


@pytest.mark.parametrize("interface", ARMS)
def test_learning_never_makes_the_peak_error_worse(interface):
    loop = Loop(interface)
    loop.run(loop.rest(2))
    motion = loop.plant.motion(15)
    assert np.abs(loop.run(motion).error).max() <= 1.05 * np.abs(plain_errors(loop, motion)).max()


def test_a_payload_is_learned_within_ten_seconds():
    plant = Arm()
    plant.gains[1] /= 3  # the best PID for this arm is unstable with 2 kg more
    loop = Loop(trained=True, plant=plant)
    motion, second = loop.plant.motion(40, seed=2), int(loop.plant.rate)
    earlier = loop.run(motion[: 15 * second]).rms
    loop.plant.add_payload(2.0)
    loop.run(motion[15 * second : 25 * second])
    assert loop.controller.status().figures["payload (kg)"] == pytest.approx(2.0, rel=0.35)
    later = loop.run(motion[25 * second : 35 * second]).rms
    assert later < 2 * earlier


def test_an_arm_that_compensates_gravity_itself_needs_no_option():
    def compensated():
        arm = Arm()
        arm._model.opt.gravity[:] = 0
        return arm

    loop, plain = Loop(plant=compensated()), compensated()
    loop.run(loop.plant.motion(40))
    loop.freeze()
    assert loop.run(loop.unseen()).rms < rms(follow(plain, pid(plain), loop.unseen())) / 20


def beside(plant, controller, other):
    def policy(time, position, velocity, reference):
        nominal = other(time, position, velocity, reference)
        if controller.settings["mode"] == "correct":
            return controller.step(time, position, velocity, reference, nominal)
        controller.observe(time, position, velocity, nominal)
        return nominal

    return policy


def passive_controller(plant):
    given = {k: v for k, v in plant.parameters().items() if not k.startswith("gains")}
    return Controller.from_parameters(given | {"mode": "passive"})


@pytest.mark.parametrize("interface", ["effort", "position", "velocity", "twist"])
def test_passive_learning_then_correcting_another_controller(interface):
    plant = PLANTS[interface]()
    controller, (learning, testing) = passive_controller(plant), SECONDS[interface]
    policy = beside(plant, controller, pid(plant))
    follow(plant, policy, plant.motion(learning))
    unseen = plant.motion(2 * testing, 1)
    plain = follow(plant, policy, unseen)
    assert controller.status().figures["expected improvement"] > 2
    assert not controller.status().warnings
    controller.set_parameters({"mode": "correct"})
    corrected, half = follow(plant, policy, unseen), len(unseen) // 2
    assert np.abs(corrected).max() < 1.5 * np.abs(plain).max()
    assert rms(corrected[half:]) < rms(plain[half:]) / 2.5


def test_a_correction_that_doubles_the_other_controllers_feed_forward_is_withdrawn():
    errors, model = {}, trained_model("effort")
    motions = [Arm().motion(20, seed) for seed in (3, 4)]
    rows = Offline(model).steady_inputs(np.concatenate(motions).reshape(-1, 18))
    forwards = model.learner.predict(rows)
    for mode in ("passive", "correct"):
        plant = Arm()
        controller, feedback = passive_controller(plant), pid(plant)

        def other(time, position, velocity, reference, feedback=feedback, plant=plant):
            return feedback(time, position, velocity, reference) + forwards[plant.steps]

        policy = beside(plant, controller, other)
        follow(plant, policy, plant.motion(20, 3))
        controller.set_parameters({"mode": mode})
        errors[mode] = follow(plant, policy, plant.motion(20, 4))
    assert "worse" in " ".join(controller.status().warnings)
    assert rms(errors["correct"][5000:]) < 1.5 * rms(errors["passive"][5000:])


def recorded(plant, seconds):
    rows, other = [], pid(plant)

    def recording(time, position, velocity, reference):
        rows.append((time, position, velocity, other(time, position, velocity, reference)))
        return rows[-1][-1]

    follow(plant, recording, plant.motion(seconds))
    return rows


def test_one_wild_command_of_another_controller_is_not_learned():
    log, errors = [np.array(column) for column in zip(*recorded(Arm(), 25), strict=True)], []
    for wild in (0.0, 1e5):
        log[3][[3000, 4100, 5200]] += wild
        errors.append(rms(passive_controller(Arm()).observe_many(*log)[7500:10000]))
    assert errors[1] < 1.5 * errors[0]


def test_observing_many_rows_equals_observing_each():
    plant = Arm()
    rows = recorded(plant, 8)
    given = plant.parameters() | {"robot_description": "", "mode": "passive"}
    each, many = Controller.from_parameters(given), Controller.from_parameters(given)
    for row in rows:
        each.observe(*row)
    errors = many.observe_many(*map(np.array, zip(*rows, strict=True)))
    assert each.snapshot().learner.weights.any()
    assert np.array_equal(each.snapshot().learner.weights, many.snapshot().learner.weights)
    assert np.array_equal(errors[-1], each.telemetry.prediction_error)


def test_an_extra_input_of_any_size_is_used():
    def error_with(extra_inputs):
        tank = Tank()
        limits = {"limits.level.min": 0, "limits.level.max": 1, "model.extra_inputs": extra_inputs}
        controller = Controller.from_parameters(tank.parameters() | limits)

        def policy(time, level, velocity, reference):
            leak = 0.08 * (1 + np.sin(0.37 * time) * np.sin(0.083 * time))
            extra = [4e5 + 1e5 * leak] if extra_inputs else None
            return controller.step(time, level, velocity, reference, extra=extra) - leak

        return rms(follow(tank, policy, tank.motion(1500))[-4000:])

    assert error_with(["pressure"]) < error_with([]) / 1.5
