import numpy as np
import pinocchio
import pytest

from amn_control.simulation.arm import ROTOR_INERTIA, Arm, friction
from amn_control.simulation.mobile_base import MobileBase
from amn_control.simulation.plant import follow, pid, rms
from amn_control.simulation.tank import Tank
from amn_control.simulation.urdf import chain


@pytest.mark.parametrize(
    ("build", "seconds"),
    [
        (Arm, 10),
        (lambda: Arm("position", rate=100, delay=3), 10),
        (lambda: Arm("velocity", rate=125, delay=2), 10),
        (lambda: Arm(urdf=chain(7), rate=1000), 10),
        (MobileBase, 40),
        (Tank, 200),
    ],
)
def test_the_default_gains_track_the_test_motion(build, seconds):
    plant = build()
    motion = plant.motion(seconds, seed=1)
    np.testing.assert_allclose(motion[[0, -1], 0], [plant.position] * 2)
    assert rms(follow(plant, pid(plant), motion)) < 0.2 * rms(motion[:, 0] - motion[0, 0])


def test_the_arm_obeys_an_independent_rigid_body_model():
    arm = Arm(rate=1000, delay=0, payload=0)
    model = pinocchio.buildModelFromXML(arm.urdf)
    velocity, acceleration = np.random.default_rng(0).normal(size=(2, 6))
    arm.velocity[:] = velocity
    torque = pinocchio.rnea(model, model.createData(), arm.home, velocity, acceleration)
    losses = np.array([friction(v) for v in velocity]) + ROTOR_INERTIA * acceleration
    arm.step(torque + arm.effort_limit * losses)
    np.testing.assert_allclose((arm.velocity - velocity) * 1000, acceleration, atol=1e-6)


def test_friction_is_asymmetric_dips_and_grows_faster_than_linearly():
    assert friction(0.5) > -1.1 * friction(-0.5)
    assert friction(0.07) > friction(0.25)
    assert friction(3) - friction(2) > 1.2 * (friction(2) - friction(1))


def test_commands_are_delayed_held_and_ignored():
    base = MobileBase()
    while not base.position.any():
        base.step([0.5, 0] if base.steps == 0 else None)
    assert base.time == pytest.approx(0.15 + 1 / base.rate)
    base.ignoring = True
    for _ in range(200):
        base.step([0, 0])
    assert base.position == pytest.approx([0.405, 0.081])


def test_a_blocked_joint_stays_until_released():
    arm = Arm()
    policy, motion = pid(arm), arm.motion(8)
    arm.block(1)
    arm.move_joint(1, 0.01)
    follow(arm, policy, motion[:1500])
    assert arm.position[1] == pytest.approx(arm.home[1] + 0.01, abs=1e-6)
    arm.release()
    follow(arm, policy, motion[1500:1600])
    assert abs(arm.position[1] - arm.home[1]) > 0.05


def test_a_payload_adds_to_the_sag():
    light, heavy = Arm("position"), Arm("position")
    heavy.add_payload(2.0)
    for _ in range(500):
        light.step(light.home), heavy.step(heavy.home)
    assert (heavy.position - heavy.home)[2] > 1.3 * (light.position - light.home)[2] > 0


def test_only_the_chosen_joints_move():
    assert Arm(joints=["shoulder", "elbow"]).joints == ["shoulder", "elbow"]
    with pytest.raises(ValueError, match="wrist_roll"):
        Arm(joints=["knee"])


@pytest.mark.parametrize("command", [[np.nan], [1.0, 2.0]])
def test_a_bad_command_is_refused(command):
    with pytest.raises(ValueError, match="1 finite numbers"):
        Tank().step(command)
