import numpy as np
import pinocchio
import pytest

from amn_control import RigidBody
from amn_control.bases.basis import Basis
from amn_control.bases.rigid_body import NOMINAL
from amn_control.control.settings.description import pinocchio_model


def random_tree(rng):
    """Six joints of all kinds on two branches, with one more that is left locked."""

    def triple():
        return " ".join(map(str, rng.uniform(-1, 1, 3)))

    kinds = ["revolute", "prismatic", "continuous", "revolute", "revolute", "prismatic", "revolute"]
    parts = ['<link name="l0"/>']
    for k, (kind, parent) in enumerate(zip(kinds, [0, 1, 2, 3, 2, 5, 6], strict=True), 1):
        parts.append(
            f'<link name="l{k}"><inertial><origin xyz="{triple()}" rpy="{triple()}"/>'
            f'<mass value="{k}"/><inertia ixx=".3" iyy=".2" izz=".4" ixy=".1" ixz=".02" iyz=".03"/>'
            f'</inertial></link><joint name="j{k}" type="{kind}"><parent link="l{parent}"/>'
            f'<child link="l{k}"/><origin xyz="{triple()}" rpy="{triple()}"/>'
            f'<axis xyz="{triple()}"/><limit lower="-3" upper="3" effort="9" velocity="9"/></joint>'
        )
    return f'<robot name="tree">{"".join(parts)}</robot>'


@pytest.mark.parametrize("seed", range(3))
def test_it_equals_pinocchios_regressor_and_inverse_dynamics(seed):
    rng = np.random.default_rng(seed)
    joints = rng.permutation(["j1", "j2", "j3", "j4", "j6", "j7"]).tolist()
    model = pinocchio_model(random_tree(rng), joints)
    data, order = model.createData(), [joints.index(name) for name in model.names[1:]]
    body = Basis.from_spec(RigidBody.from_pinocchio(model, joints).to_spec())
    x = rng.normal(size=(3, 6))
    q, v, a = x[:, order]
    pose = pinocchio.integrate(model, pinocchio.neutral(model), q)
    values = body.activate(x.ravel())[1]

    regressor = pinocchio.computeJointTorqueRegressor(model, data, pose, v, a).copy()
    ours = np.zeros_like(regressor)
    for k in np.flatnonzero(body.link != NOMINAL)[::-1]:  # weight-only twins come later
        ours[order.index(body.joint[k]), 10 * body.link[k] + body.parameter[k]] = values[k]
    assert ours == pytest.approx(regressor, abs=1e-9)
    gravity, dynamic = values[body.link == NOMINAL].reshape(-1, 2).T
    assert gravity == pytest.approx(pinocchio.rnea(model, data, pose, 0 * v, 0 * a))
    assert gravity + dynamic == pytest.approx(pinocchio.rnea(model, data, pose, v, a))


def tree_in_motion(rng, reach=None, up=None):
    """Pinocchio's model and its arguments, the same as a body, and that body's inputs."""
    joints = ["j1", "j2", "j3", "j4", "j5", "j6", "j7"]
    model = pinocchio_model(random_tree(rng), joints)
    assert list(model.names[1:]) == joints
    links = RigidBody.from_pinocchio(model, joints).links
    x = rng.normal(size=(3, 7))
    pose = pinocchio.integrate(model, pinocchio.neutral(model), x[0])
    return model, (pose, x[1], x[2]), Basis.from_spec(RigidBody(links, reach, up).to_spec()), x


@pytest.mark.parametrize("reach", [1, 2])
def test_a_reach_keeps_the_nearest_joints_and_all_that_carry_a_last_link(reach):
    model, motion, body, x = tree_in_motion(np.random.default_rng(0), reach)
    regressor = pinocchio.computeJointTorqueRegressor(model, model.createData(), *motion)
    values = body.activate(x.ravel())[1]
    for link in range(7):
        carriers = [joint - 1 for joint in model.supports[link + 1]][:0:-1]
        kept = carriers if link in (3, 6) else carriers[:reach]
        assert set(body.joint[body.link == link]) == set(kept)
        for joint in kept:
            ours = values[(body.link == link) & (body.joint == joint)][:10]
            assert ours == pytest.approx(regressor[joint, 10 * link : 10 * link + 10], abs=1e-9)
    whole = values[body.link == NOMINAL].reshape(-1, 2).sum(axis=1)
    assert whole == pytest.approx(pinocchio.rnea(model, model.createData(), *motion))


@pytest.mark.parametrize("up", [(0.0, 0.0, -1.0), (0.0, 1.0, 0.0), (0.48, -0.6, 0.64)])
def test_up_turns_gravity_and_the_last_functions_are_the_weight_across_it(up):
    model, motion, body, x = tree_in_motion(np.random.default_rng(1), up=21)
    values, data = body.activate(np.append(x, up))[1], model.createData()

    def weight(direction):
        model.gravity.linear = -9.81 * np.array(direction)
        return pinocchio.computeGeneralizedGravity(model, data, motion[0]).copy()

    per_axis = np.transpose([weight(axis) for axis in np.eye(3)])
    gravity, dynamic = values[:14].reshape(-1, 2).T
    assert gravity == pytest.approx(weight(up))
    assert gravity + dynamic == pytest.approx(pinocchio.rnea(model, data, *motion))
    regressor = pinocchio.computeJointTorqueRegressor(model, data, *motion)
    assert values[(body.link == 2) & (body.joint == 1)] == pytest.approx(regressor[1, 20:30])

    tilts = values[-14:].reshape(-1, 2)
    directions = np.linalg.lstsq(per_axis, tilts)[0]
    assert per_axis @ directions == pytest.approx(tilts, abs=1e-9)
    frame = np.column_stack([directions, up])
    assert frame.T @ frame == pytest.approx(np.eye(3), abs=1e-9)
