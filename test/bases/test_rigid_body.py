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
