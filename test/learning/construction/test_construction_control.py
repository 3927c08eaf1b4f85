import numpy as np
import pytest
from scipy.signal import savgol_filter

from amn_control import Controller, construct
from amn_control.control.model import Model, input_names
from amn_control.simulation.plant import follow, pid, rms

pytest.importorskip("mujoco")
from amn_control.simulation.arm import Arm
from amn_control.simulation.urdf import chain


def test_a_constructed_model_runs_in_the_controller_as_it_is(tmp_path):
    arm, log = Arm(urdf=chain(2)), []
    policy = pid(arm)

    def recorded(time, position, velocity, reference):
        log.append((position, velocity, policy(time, position, velocity, reference)))
        return log[-1][-1]

    follow(arm, recorded, arm.motion(40))
    position, velocity, command = map(np.array, zip(*log[500:], strict=True))

    def smooth(signal, derivative=0):
        return savgol_filter(signal, 25, 3, derivative, 1 / arm.rate, axis=0)

    X = np.hstack([position, smooth(velocity), smooth(velocity, 1)])[1:]
    found = construct(X, smooth(command)[:-1], names=input_names(arm.joints), max_rows=1500)
    path = tmp_path / "model.npz"
    Model(arm.joints, found.names, "effort", "command", 1 / arm.rate, found.learner).save(path)

    def error(policy):
        fresh = Arm(urdf=chain(2))
        return rms(follow(fresh, policy, fresh.motion(15, seed=1))[1500:])

    for learning in (False, True):
        settings = {"model.path": str(path), "learning.enabled": learning}
        controller = Controller.from_parameters(arm.parameters() | settings)
        assert error(controller.step) < error(pid(arm)) / 5
