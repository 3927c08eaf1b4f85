"""From a recording to the robot: plain PID, a bag, `amn fit`, then the real node, frozen."""

import pytest

pytest.importorskip("mujoco")

from fit_runs import amn, record_pid
from log_files import commands, states, write_bag

from amn_control.simulation.arm import Arm
from amn_control.simulation.plant import follow, pid, rms


def test_the_frozen_node_tracks_unseen_motion_15_times_better_than_the_pid(rig, tmp_path):
    arm, model, urdf = Arm(), tmp_path / "arm.npz", tmp_path / "arm.urdf"
    urdf.write_text(arm.urdf)
    data = record_pid(arm, 40)
    data.effort = data.command[:, :0]
    bag = write_bag(tmp_path / "bag", states(data, joints=arm.joints) + commands(data))
    amn("fit", bag, "--urdf", urdf, "--out", model)

    plain = Arm()
    unseen, settled = plain.motion(10, seed=7), slice(round(3 * plain.rate), None)
    baseline = rms(follow(plain, pid(plain), unseen)[settled])
    node = rig(Arm(), model__path=str(model), learning__enabled=False).start()
    gain = baseline / rms(node.follow(unseen)[settled])
    print(f"gain over the PID: {gain:.1f}")
    assert gain >= 15
