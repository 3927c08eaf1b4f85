"""The rigid-body model, against Pinocchio's inverse dynamics."""

from types import SimpleNamespace

import numpy as np
import pytest
from fit_runs import amn
from log_files import motion, write_log

from amn_control.control.settings.description import pinocchio_model
from amn_control.experiments.fit.geometry import Identification
from amn_control.experiments.fit.rows import inputs_of
from amn_control.simulation.arm import Arm

pinocchio = pytest.importorskip("pinocchio")
pytest.importorskip("mujoco")
JOINTS = ["waist", "shoulder", "elbow"]


def torques(urdf, data):
    model = pinocchio_model(urdf, JOINTS)
    work, rows = (
        model.createData(),
        zip(data.position, data.velocity, data.acceleration, strict=True),
    )
    return np.array([pinocchio.rnea(model, work, *row).copy() for row in rows])


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 1, 0]])
def test_the_chain_is_found_from_efforts_in_any_order_and_holds_far_away(order):
    urdf, seen, far = Arm().urdf, motion(20, rate=30), motion(10, start=50)
    far.position, far.velocity = far.position + 1, far.velocity * 1.5
    friction = np.tanh(seen.velocity / 0.02) + 0.3 * seen.velocity
    columns = np.add.outer([0, 3, 6], order).ravel()
    names = {column: JOINTS[joint] for column, joint in enumerate(order)}
    efforts = (torques(urdf, seen) + friction)[:, order]
    found = Identification(inputs_of(seen)[:, columns], efforts, range(3), names)
    found = found.on(np.ones(len(efforts), bool))
    assert [names[link["inputs"][0]] for link in found.body.links] == JOINTS
    true = torques(urdf, far)[:, order]
    errors = found.predict(inputs_of(far)[:, columns]) - true
    # A constant inertia about the joint's own axis is left to the network, like the rotor's.
    own = far.acceleration[:, order]
    errors -= own * (own * errors).sum(axis=0) / (own * own).sum(axis=0)
    assert errors.var(axis=0).sum() < 0.005 * true.var(axis=0).sum()


def test_a_urdf_serves_a_short_log_of_motor_currents(tmp_path):
    (urdf := tmp_path / "arm.urdf").write_text(Arm().urdf)
    data = motion(6, rate=50)
    currents = torques(Arm().urdf, data) * [0.1, 0.08, 0.15]
    log = SimpleNamespace(**vars(data) | {"effort": currents})
    write_log(tmp_path / "log.csv", log, ("position", "velocity", "acceleration", "effort"), JOINTS)
    result = amn("fit", tmp_path / "log.csv", "--urdf", urdf, "--out", tmp_path / "model.npz")
    assert result["rigid_body"] == "from the URDF"
    assert result["nmse"] < 0.01, result["joints"]
