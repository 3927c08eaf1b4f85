from dataclasses import replace

import numpy as np
import pinocchio
import pytest

from amn_control.simulation.arm import INTERFACES
from amn_control.simulation.drive_train import Drive
from amn_control.simulation.geared_arm import GRIP_OFFSET, RATIOS, GearedArm, work
from amn_control.simulation.plant import follow, pid, rms

RATE = 1000  # Hz
WAIST_LIMIT, SHOULDER_LIMIT = 120.0, 200.0  # N m, from the URDF
SOUND = Drive()
SMOOTH = Drive(second_harmonic=0.0, fourth_harmonic=0.0, warming_time=np.inf)


def rig(interface, drive=SMOOTH, joints=("waist",)):
    """By default the waist alone, which gravity does not load."""
    return GearedArm(interface, RATE, 0, joints=list(joints), payload=0, noise=0, drive=drive)


def play(arm, commands):
    """The first joint's link angle, motor angle and motor torque in N m, after each command."""
    motor, rows = arm.states[0], []
    for command in commands:
        arm.step(np.atleast_1d(command))
        rows.append((arm.position[0], motor.angle, motor.torque * motor.rated))
    return np.transpose(rows)


def ramp(*levels, seconds):
    """Straight lines through the levels, each taking `seconds`."""
    steps = round(seconds * RATE)
    return np.interp(np.arange(steps * (len(levels) - 1) + 1) / steps, range(len(levels)), levels)


def steady_torque(arm, speed):
    return play(arm, [speed] * RATE)[2, RATE // 2 :].mean()


def gravity(arm, model=None):
    model = model or pinocchio.buildModelFromXML(arm.urdf)
    return pinocchio.computeGeneralizedGravity(model, model.createData(), arm.position).copy()


def test_a_joint_sticks_until_its_breakaway_torque():
    breakaway = WAIST_LIMIT * SOUND.dry * (1 + SOUND.stiction)
    held = play(rig("effort"), ramp(0, 0.9 * breakaway, 0.9 * breakaway, seconds=4))[1]
    assert held[-1] < SOUND.presliding
    assert np.ptp(held[-RATE:]) < 1e-6
    assert play(rig("effort"), ramp(0, 1.05 * breakaway, seconds=4))[1, -1] > 10 * SOUND.presliding


def test_friction_builds_up_over_the_presliding_distance():
    drive = replace(SMOOTH, stiction=0.0)
    dry = WAIST_LIMIT * drive.dry
    _, angle, torque = play(rig("effort", drive), ramp(0, 0.99 * dry, 0, seconds=4))
    assert angle.max() == pytest.approx(drive.presliding, rel=0.1)
    assert angle[np.argmax(torque > dry / 2)] < 0.2 * drive.presliding
    assert 0.3 * angle.max() < angle[-1] < 0.9 * angle.max()  # it springs back only in part


@pytest.mark.parametrize("speed", [0.03, 0.1, -0.8])
def test_sliding_friction_follows_a_stribeck_curve(speed):
    dry = SOUND.dry * (1 + SOUND.stiction * np.exp(-abs(speed) / SOUND.stribeck_speed))
    expected = WAIST_LIMIT * (np.sign(speed) * dry + SOUND.viscous * speed)
    assert steady_torque(rig("velocity"), speed) == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(
    ("speed", "loss"), [(-0.15, SOUND.driving_loss), (0.15, SOUND.backdriving_loss)]
)
def test_lifting_a_load_loses_more_than_lowering_it(speed, loss):
    arm = rig("velocity", joints=["shoulder"])
    play(arm, [speed] * RATE)
    before = gravity(arm)[0]
    torque = play(arm, [speed] * 200)[2].mean()
    load = (before + gravity(arm)[0]) / 2
    unloaded = SHOULDER_LIMIT * (SOUND.dry + SOUND.viscous * abs(speed))
    assert abs(torque - load) - unloaded == pytest.approx(loss * abs(load), rel=0.05)


def test_the_gear_has_backlash_stiffens_and_keeps_a_loop():
    drive = replace(SMOOTH, dry=0.0, driving_loss=0.0, backdriving_loss=0.0)
    arm = rig("effort", drive)
    arm.block()
    _, twist, torque = play(arm, WAIST_LIMIT * ramp(0, 0.8, -0.8, 0.8, seconds=4))
    down, up = slice(8 * RATE, 4 * RATE, -1), slice(8 * RATE, None)

    def twist_at(share, way):
        return np.interp(share * WAIST_LIMIT, torque[way], twist[way])

    firm = 0.3 / (twist_at(0.6, up) - twist_at(0.3, up))
    soft = 0.09 / (twist_at(0.14, up) - twist_at(0.05, up))
    assert (soft, firm) == pytest.approx((drive.soft_stiffness, drive.firm_stiffness), rel=0.1)
    across = twist_at(0.1, up) - twist_at(-0.1, up)
    assert across - 0.2 / drive.soft_stiffness == pytest.approx(drive.backlash, rel=0.3)
    loop = twist_at(0.5, down) - twist_at(0.5, up)
    assert loop * drive.firm_stiffness == pytest.approx(2 * drive.hysteresis, rel=0.15)


def test_each_link_ripples_twice_and_four_times_per_turn_of_its_motor():
    drive = Drive(backlash=0.0)
    arm = rig("velocity", drive, ["waist", "wrist_roll"])
    motors, links = [], []
    for _ in range(6 * RATE):
        arm.step([0.04, 0.04])
        motors.append([state.angle for state in arm.states])
        links.append(arm.position.copy())
    motors, links = np.transpose(motors[RATE:]), np.transpose(links[RATE:])
    assert RATIOS[0] != RATIOS[1]
    for motor, link, ratio in zip(motors, links, RATIOS, strict=False):
        waves = np.exp(1j * np.outer(ratio * motor, [2, 3, 4]))
        terms = np.column_stack([waves.real, waves.imag, np.ones_like(motor)])
        weights = np.linalg.lstsq(terms, link - motor)[0]
        expected = drive.second_harmonic, 0, drive.fourth_harmonic
        np.testing.assert_allclose(np.hypot(weights[:3], weights[3:6]), expected, atol=6e-6)


def test_the_encoder_reads_in_steps():
    arm = rig("velocity")
    readings = []
    for _ in range(300):
        arm.step([0.05])
        readings.append(arm.measure()[0][0])
        assert abs(readings[-1] - arm.position[0]) <= np.pi / 32768
    np.testing.assert_allclose(np.diff(np.unique(readings)), 2 * np.pi / 32768)


def test_the_motor_lags_and_saturates():
    arm = rig("effort")
    arm.effort_limit[:] = 10.0
    expected = 10 * (1 - np.exp(-np.arange(1, 9) / RATE / SOUND.motor_lag))
    np.testing.assert_allclose(play(arm, [50.0] * 8)[2], expected)


def test_viscous_friction_falls_as_the_drive_warms():
    arm = rig("velocity", replace(SMOOTH, warming_time=0.2))
    steady_torque(arm, 0.8)
    torque = steady_torque(arm, 0.8) / WAIST_LIMIT
    warmth = SOUND.idle_warming + SOUND.friction_warming * torque * 0.8
    expected = 0.8 * SOUND.viscous * np.exp(-warmth / SOUND.thinning)
    assert torque - SOUND.dry == pytest.approx(expected, rel=0.03)


def extra_torque(**faults):
    """What the faults add to the torque of a slow pass, in limits, and at which angles."""
    commands = [0.1] * 6 * RATE
    _, angle, torque = play(rig("velocity", replace(SMOOTH, **faults)), commands)
    extra = (torque - play(rig("velocity"), commands)[2]) / WAIST_LIMIT
    return angle[RATE::100], extra[RATE:].reshape(-1, 100).mean(axis=1)


def test_a_tight_spot_drags_only_at_its_place():
    angle, extra = extra_torque(tight_spot=0.04)
    assert extra.max() == pytest.approx(0.04, rel=0.05)
    assert angle[extra.argmax()] == pytest.approx(SOUND.tight_place, abs=0.02)
    assert abs(extra[[0, -1]]).max() < 0.001


def test_cogging_repeats_along_the_travel():
    angle, extra = extra_torque(cogging=0.02)
    middle = angle + 0.005
    expected = 0.02 * np.sin(2 * np.pi * middle / SOUND.cogging_period)
    np.testing.assert_allclose(extra, expected, atol=0.002)


def test_a_joint_is_dragged_by_its_neighbour():
    def waist_torque(drag):
        drive = replace(SMOOTH, neighbour_drag=drag, driving_loss=0.0, backdriving_loss=0.0)
        return steady_torque(rig("velocity", drive, ["waist", "wrist_roll"]), [0.2, 1.2])

    wrist_limit = 16.0
    assert waist_torque(0.05) - waist_torque(0.0) == pytest.approx(-0.05 * wrist_limit, rel=0.03)


def test_an_odd_drive_is_only_in_its_joint():
    arm = GearedArm(odd_drives={"elbow": Drive(encoder_step=0.1)}, noise=0)
    for joint in range(6):
        arm.move_joint(joint, 0.03)
    np.testing.assert_allclose(arm.measure()[0], [0.03, 0.03, 0, 0.03, 0.03, 0.03], atol=1e-4)


def test_the_part_comes_gradually_weighs_what_it_should_and_goes():
    arm = GearedArm("position", payload=0, part=2.0)
    bare = pinocchio.buildModelFromXML(arm.urdf)
    loaded = bare.copy()
    grip = bare.inertias[6].lever + GRIP_OFFSET
    loaded.inertias[6] += pinocchio.Inertia(2.0, grip, np.zeros((3, 3)))

    def carried_after(seconds):
        for _ in range(round(seconds * arm.rate)):
            arm.step(arm.home)
        felt = arm._data.qfrc_bias - gravity(arm, bare)
        return (felt / (gravity(arm, loaded) - gravity(arm, bare) + 1e-12))[[1, 2, 4]]

    np.testing.assert_allclose(carried_after(0.1), 0, atol=0.01)
    arm.hold(True)
    np.testing.assert_allclose(carried_after(0.05), 0.5, atol=0.01)
    np.testing.assert_allclose(carried_after(0.06), 1, atol=0.01)
    arm.hold(False)
    np.testing.assert_allclose(carried_after(0.11), 0, atol=0.01)


def test_a_servo_starts_and_is_moved_without_a_jolt():
    arm = GearedArm("velocity")
    arm.move_joint(0, 0.2)
    start = arm.position.copy()
    for _ in range(100):
        arm.step(np.zeros(6))
        assert abs(arm.position - start).max() < 5e-5


@pytest.mark.parametrize("rate", [125, 500])
@pytest.mark.parametrize("holding", [False, True])
@pytest.mark.parametrize("interface", INTERFACES)
def test_the_pid_settles_at_one_and_a_half_times_its_gains(interface, holding, rate):
    # Friction would hide a slowly growing oscillation.
    slippery = Drive(dry=0.0, driving_loss=0.0, backdriving_loss=0.0)
    for drive in (SOUND, slippery):
        arm = GearedArm(interface, rate, drive=drive)
        arm.hold(holding)
        motion = arm.motion(4, seed=1)
        policy = pid(arm, 1.5 * arm.gains)
        assert abs(follow(arm, policy, motion)).max() < 0.1
        # A slower loop has lower gains, so it gets as many steps to settle, not as many seconds.
        at_rest = follow(arm, policy, np.repeat(motion[-1:], 1500, axis=0))
        assert abs(at_rest[-rate // 2 :]).max() < 1e-3


def test_the_jobs_are_smooth_and_begin_and_end_at_home():
    arm = GearedArm()
    sweep, contour, picking = arm.motion(30), arm.contour(30), arm.pick_and_place(30).reference
    for reference in (sweep, contour, picking):
        np.testing.assert_allclose(reference[[0, -1], 0], [arm.home] * 2, atol=1e-9)
        slopes = np.gradient(reference[:, :2], 1 / arm.rate, axis=0)
        np.testing.assert_allclose(slopes, reference[:, 1:], atol=0.01 * abs(reference).max())
    assert rms(contour[:, 1]) < 0.1 * rms(sweep[:, 1])


def test_the_part_changes_hands_only_at_rest():
    arm = GearedArm()
    reference, holding = arm.pick_and_place(20, seed=3)
    handovers = np.flatnonzero(np.diff(holding))
    assert len(handovers) >= 6 and not holding[[0, -1]].any()
    for step in handovers:
        assert abs(reference[step - 100 : step + 100, 1]).max() < 1e-9


def test_work_feels_the_part_and_a_seed_repeats_its_run():
    def run(**options):
        arm = GearedArm(**options)
        return work(arm, pid(arm, usual.gains), job)

    usual = GearedArm()
    job = usual.pick_and_place(6.5)
    errors, picked = run(seed=1), np.argmax(job.holding)
    np.testing.assert_array_equal(errors, run(seed=1))
    assert not np.array_equal(errors, run(seed=2))
    difference = abs(errors - run(seed=1, part=0.0))
    assert difference[:picked].max() < 1e-4
    assert difference[picked : picked + 100].max() > 1e-3


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: GearedArm(odd_drives={"knee": SOUND}), "knee"),
        (lambda: GearedArm(part=-1.0), "not negative"),
        (lambda: GearedArm().pick_and_place(3), "more than 6.3 s"),
    ],
)
def test_bad_options_are_refused(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
