"""What must hold when things go wrong, against simulated plants."""

import numpy as np
import pytest
from closed_loop import ARMS, PLANTS, Loop, plain_errors, trained_model

from amn_control.simulation.arm import Arm
from amn_control.simulation.plant import follow, rms


def weights(loop):
    return loop.controller.snapshot().learner.weights


def largest_step(commands):
    return np.abs(np.diff(commands, axis=0)).max(axis=0)


@pytest.mark.parametrize("interface", ARMS)
@pytest.mark.parametrize("missing", [None, [], [np.nan] * 6])
def test_a_missing_velocity_is_estimated(interface, missing):
    loop = Loop(interface, trained=True)
    unseen = loop.unseen()
    run = loop.run(unseen, lambda k, t, q, v: (t, q, missing))
    assert run.rms < rms(plain_errors(loop, unseen)) / 4


@pytest.mark.parametrize("interface", PLANTS)
@pytest.mark.parametrize("value", [np.inf, 1e300, 40.0, 1.0])
def test_a_single_wild_sample_leaves_no_trace(interface, value):
    def outcome(glitch):
        loop = Loop(interface, trained=True)
        offset = glitch * np.eye(len(loop.plant.joints))[0] if np.isfinite(glitch) else glitch
        return loop, loop.run(
            loop.unseen()[:400], lambda k, t, q, v: (t, q + (offset if k == 380 else 0), v)
        )

    (unusable, _), (loop, run) = outcome(np.nan), outcome(value)
    assert np.array_equal(run.command[380], run.command[379])
    assert (largest_step(run.command[379:]) <= 3 * largest_step(run.command[:379])).all()
    assert np.array_equal(weights(loop), weights(unusable))
    assert loop.plant.joints[0] in run.warnings and "dropped" in run.warnings


def test_a_wild_velocity_is_dropped():
    loop = Loop(trained=True)
    run = loop.run(loop.rest(1), lambda k, t, q, v: (t, q, v + 5.0 * (k == 200)))
    assert np.array_equal(run.command[200], run.command[199]) and "wild" in run.warnings


@pytest.mark.parametrize("interface", ARMS)
def test_zeros_interleaved_under_the_same_stamp_change_nothing(interface):
    clean, loop = Loop(interface, trained=True), Loop(interface, trained=True)
    motion, zeros, order = loop.plant.motion(6), np.zeros(6), np.random.default_rng(0)

    def policy(time, position, velocity, reference):
        if order.random() < 0.5:
            loop.controller.step(time, zeros, zeros, reference)
            return loop.controller.step(time, position, velocity, reference)
        loop.controller.step(time, position, velocity, reference)
        return loop.controller.step(time, zeros, zeros, reference)

    assert np.array_equal(follow(loop.plant, policy, motion), clean.run(motion).error)
    assert np.array_equal(weights(loop), weights(clean))
    assert "second publisher" in " ".join(loop.controller.status().warnings)


STAMPS = {
    "duplicate": lambda k, t, period: t - period * (k % 50 == 49),
    "late": lambda k, t, period: t - 3 * period * (k % 50 == 49),
    "zero now and then": lambda k, t, period: t * (k % 50 != 49),
    "paused": lambda k, t, period: t - period * np.clip(k - 300, 0, 100),
    "back 10 s": lambda k, t, period: t - 10 * (k > 300),
    "far ahead once": lambda k, t, period: t + 1e6 * (k == 300),
    "not finite": lambda k, t, period: np.nan if k == 300 else t,
}


@pytest.mark.parametrize("interface", PLANTS)
@pytest.mark.parametrize("stamps", STAMPS)
def test_bad_stamps_keep_the_model_and_the_tracking(interface, stamps):
    loop = Loop(interface, trained=True)
    motion, period = loop.unseen(), 1 / loop.plant.rate
    run = loop.run(motion, lambda k, t, q, v: (STAMPS[stamps](k, t, period), q, v))
    plain = plain_errors(loop, motion)
    assert "stamps" in run.warnings
    assert np.abs(run.error).max() < 1.5 * np.abs(plain).max()
    assert rms(run.error[len(motion) // 2 :]) < rms(plain) / 2


def test_stamps_that_stay_zero_do_not_open_the_loop():
    loop = Loop(trained=True)
    before, motion = weights(loop), loop.unseen()
    run = loop.run(motion, lambda k, t, q, v: (0.0, q, v))
    assert run.rms < rms(plain_errors(loop, motion))
    assert np.array_equal(weights(loop), before)


@pytest.mark.parametrize("interface", ARMS)
def test_no_impulse_when_states_return_after_the_joint_was_moved(interface):
    loop = Loop(interface, trained=True)
    plant, rest = loop.plant, loop.rest(4)
    stop = loop.controller.stop_command()
    plant.block()
    for _ in range(int(plant.rate)):
        plant.step(stop)
    plant.move_joint(1, 0.4)
    plant.step(None)
    run = loop.run(rest, before=lambda k: k == 5 and plant.release())
    assert run.speed.max() < 0.8
    assert np.abs(run.error[-1]).max() < 2e-3


def test_a_short_gap_at_speed_causes_no_kick():
    loop = Loop(trained=True)
    motion = loop.unseen()
    fastest = np.abs(motion[:, 1, 1]).argmax()
    before = loop.run(motion[:fastest])
    for _ in range(40):
        loop.plant.step(before.command[-1] + 3)
    after = loop.run(motion[fastest + 40 :][:500])
    assert np.abs(after.command).max() < 1.2 * np.abs(before.command).max()


def test_states_far_slower_than_expected_stop_the_arm_and_it_is_still_held():
    plant = Arm(rate=25, delay=0)
    plant.gains *= [[0.3], [0.05], [0.4]]
    loop = Loop(plant=plant, update_rate=500)
    loop.run(loop.rest(2))
    assert "slower than update_rate" in loop.controller.stopped
    assert loop.run(loop.rest(20)).speed[-25:].max() < 0.02


@pytest.mark.parametrize("interface", PLANTS)
def test_the_stop_command_supports_the_plant(interface):
    loop = Loop(interface, trained=True)
    motion = loop.unseen()
    loop.run(motion[: len(motion) // 2])
    stop, start = loop.controller.stop_command(), loop.plant.position.copy()
    for _ in range(int(3 * loop.plant.rate)):
        loop.plant.step(stop)
    if interface == "twist":
        assert not stop.any()
    else:
        assert np.abs(loop.plant.position - start).max() < 0.25


def test_states_that_stay_unusable_lead_to_the_stop_command():
    loop = Loop("velocity", trained=True)
    run = loop.run(loop.unseen()[:600], lambda k, t, q, v: (t, q * (np.nan if k > 550 else 1), v))
    assert run.command[550].any() and not run.command[-1].any()


def test_standing_still_for_an_hour_with_forgetting():
    loop = Loop(**{"learning.forgetting": 0.9999})
    loop.run(loop.plant.motion(40))
    loop.freeze()
    before = loop.run(loop.unseen()).rms
    loop.controller.set_parameters({"learning.enabled": True})
    held = loop.run(loop.rest(2))
    # Replaying two seconds of real standstill is far quicker than simulating the hour.
    noise, rows = np.random.default_rng(0).normal(size=(2, 1000, 6)), np.arange(1000)
    for repeat in range(1800):
        times = loop.plant.time + (1000 * repeat + rows) / loop.plant.rate
        states = loop.plant.position + 2e-5 * noise[0], 2e-3 * noise[1]
        loop.controller.observe_many(times, *states, held.command)
    loop.plant.steps += 1_800_000
    assert "still" in loop.controller.status().learning
    assert loop.controller.status().figures["largest variance / prior"] <= 1 + 1e-6
    loop.freeze()
    loop.run(loop.rest(2))
    assert loop.run(loop.unseen()).rms < 1.2 * before


def obstruct(plant, how, on):
    if how == "ignoring" and plant.interface == "position":
        plant.ignoring = on
    elif on:
        plant.block(1 if how == "one joint" else slice(None))
    else:
        plant.release()


@pytest.mark.parametrize(
    ("interface", "how"),
    [(arm, how) for arm in ARMS for how in ("one joint", "all")] + [("position", "ignoring")],
)
def test_a_plant_blocked_for_thirty_seconds_neither_winds_up_nor_lurches(interface, how):
    loop = Loop(interface, trained=True)
    before = loop.run(loop.unseen()).rms
    motion, second = loop.plant.motion(48, seed=5), int(loop.plant.rate)
    loop.run(motion[: 6 * second])
    obstruct(loop.plant, how, True)
    assert "blocked" in loop.run(motion[6 * second : 36 * second]).warnings
    obstruct(loop.plant, how, False)
    released = loop.run(motion[36 * second :])
    after = loop.run(loop.unseen()).rms
    assert released.speed.max() < np.abs(motion[36 * second :, 1]).max() + 0.6
    assert after < 1.5 * before


@pytest.mark.parametrize("known", [True, False])
def test_thirty_seconds_of_saturation_leave_the_model_and_the_integrators_sound(known):
    plant = PLANTS["effort"]()
    joint, full = 0, plant.effort_limit[0]
    weak = 0.05 * full
    names = [f"limits.{plant.joints[joint]}.{end}" for end in ("min", "max")]
    limits = dict(zip(names, (-weak, weak), strict=True)) if known else {}
    loop = Loop(trained=True, plant=plant, **limits)
    gentle = loop.rest(15) + (loop.unseen() - loop.rest(15)) * [0.1, 1, 1, 1, 1, 1]
    before = loop.run(gentle).rms
    plant.effort_limit[joint] = weak
    assert np.abs(loop.run(plant.motion(30, seed=5)).error).max() > 0.02
    plant.effort_limit[joint] = full
    released = loop.run(np.concatenate([loop.rest(3), gentle]))
    after = loop.run(gentle).rms
    # An undeclared limit lifts under a full command, so that release cannot be as gentle.
    assert released.speed[: 3 * 500].max() < (1.0 if known else loop.controller.limits[0].velocity)
    assert after < 1.5 * before


def test_an_arm_without_any_known_limit_recovers_from_collapsing():
    loop = Loop(robot_description="")
    loop.run(loop.plant.motion(20))
    loop.plant.effort_limit[1] *= 0.1
    assert np.abs(loop.run(loop.plant.motion(30, seed=5)).error).max() > 0.5
    assert "shoulder was moved away" in loop.controller.stopped
    loop.plant.effort_limit[1] /= 0.1
    loop.run(loop.rest(5))
    loop.controller.resume()
    assert np.abs(loop.run(loop.rest(10)).error[-1]).max() < 0.01


def test_a_blocked_base_stores_no_speed():
    loop = Loop("twist", trained=True)
    cruise = loop.rest(10) + np.outer([1, 0, 0], [0.5, 0])
    loop.plant.ignoring = True
    assert "blocked" in loop.run(np.tile(cruise, (3, 1, 1))).warnings
    loop.plant.ignoring = False
    run, from_rest = loop.run(cruise), Loop("twist", trained=True).run(cruise)
    assert run.error[:, 0].min() > from_rest.error[:, 0].min() and abs(run.error[-1, 0]) < 0.02


def test_a_valve_that_is_ignored_does_not_wind_up():
    loop = Loop("process", trained=True, **{"limits.level.min": 0, "limits.level.max": 1})
    before = loop.run(loop.unseen()).rms
    loop.plant.ignoring = True
    loop.run(loop.plant.motion(30, seed=5))
    loop.plant.ignoring = False
    loop.run(loop.plant.motion(120, seed=6))
    assert loop.run(loop.unseen()).rms < 1.5 * before


@pytest.mark.parametrize("interface", ARMS)
def test_a_large_reference_step_is_approached_gently(interface):
    loop = Loop(interface, trained=True)
    run = loop.run(loop.rest(4) + np.c_[[0.8, 0, 0]])
    assert run.speed.max() < 1.2 and np.abs(run.error[-1]).max() < 2e-3


@pytest.mark.parametrize("interface", PLANTS)
@pytest.mark.parametrize("action", ["reset", "load"])
def test_swapping_the_model_while_moving_makes_no_bump(interface, action):
    loop = Loop(interface, trained=action == "reset")
    loop.settle()
    motion = loop.unseen()
    model = trained_model(interface) if action == "load" else None
    prepared, middle = loop.controller.prepare(model), len(motion) // 2
    run = loop.run(motion, before=lambda k: k == middle and loop.controller.install(prepared))
    for signal in (run.command, run.learned):
        around = largest_step(signal[middle - 2 : middle + 3])
        assert (around <= 2 * largest_step(run.command[: middle - 2])).all()
    assert np.abs(run.error).max() < 1.2 * np.abs(plain_errors(loop, motion)).max()


@pytest.mark.parametrize("described", [True, False])
@pytest.mark.parametrize("rule", ["rls", "nlms"])
def test_motion_outside_everything_learned_is_no_worse_than_the_pid(described, rule):
    loop = Loop(**{"learning.rule": rule} | ({} if described else {"robot_description": ""}))
    rest = loop.rest(30)
    loop.run(rest + 0.1 * (loop.plant.motion(30) - rest))
    loop.freeze()
    wide = loop.rest(15) + 1.4 * (loop.unseen() - loop.rest(15))
    run = loop.run(wide)
    assert run.rms < 1.1 * rms(plain_errors(loop, wide))


@pytest.mark.parametrize("interface", PLANTS)
@pytest.mark.parametrize("damage", ["negated", "tripled", "jagged"])
def test_a_wrong_model_is_noticed_and_faded_out(interface, damage):
    loop = Loop(interface, trained=True)
    model = loop.controller.snapshot()
    right = model.learner.weights
    noise = np.random.default_rng(0).normal(size=right.shape) * np.abs(right).max(axis=0)
    right[:] = {"negated": -right, "tripled": 3 * right, "jagged": right + noise}[damage]
    loop = Loop(interface, **{"learning.enabled": False})
    loop.controller.load(model)
    loop.settle()
    motion = loop.unseen()
    run, late = loop.run(motion), slice(len(motion) // 3, None)
    plain = plain_errors(loop, motion)
    assert "worse" in run.warnings
    assert rms(run.error[late]) < 1.1 * rms(plain[late])
