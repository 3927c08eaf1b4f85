"""Copies the running model, quickly enough to do so between two steps."""

from dataclasses import replace

import numpy as np

from amn_control.control.checkpoint import KEPT
from amn_control.control.model import Model
from amn_control.control.network_state import CALIBRATION, Network
from amn_control.control.state import State
from amn_control.learning.learner import Learner
from amn_control.rules.online import Rls


def snapshot_of(model: Model, state: State, network: Network) -> Model:
    learner, outputs, own = _copy(model.learner), network.outputs.copy(), network.own[0]
    outputs["peak"] = state.joints["peak"]
    if own["troubled"] and own["checkpoints"] > 1:  # what is being learned may not last
        learner.memory.weights[:] = network.checkpoints[KEPT]
        outputs["power"], outputs["peak"] = outputs["kept_power"], outputs["kept_peak"]
        outputs["noise"] = outputs["usual_noise"] = outputs["kept_noise"]
        outputs["trusted"] = 0.0
    order = np.argsort(outputs["output"])
    calibration = {name: outputs[name][order] for name in CALIBRATION}
    delay = float(state.loop["delay"][0])
    return replace(model, learner=learner, delay=delay, calibration=calibration)


def _copy(learner: Learner) -> Learner:
    """Leaves out the samples stored for replay, which are by far the largest part."""
    if isinstance(learner.rule, Rls):
        return learner.copy()
    twin = Learner(learner.basis, learner.rule, learner.outputs, learner.prior)
    twin.memory.weights[:], twin.memory.support[:] = learner.memory.weights, learner.memory.support
    return twin
