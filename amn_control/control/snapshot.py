"""Copies of the running model, quick enough to make between two steps."""

from dataclasses import replace

import numpy as np

from amn_control.control.model import Model
from amn_control.control.network.calibration import CALIBRATION
from amn_control.control.network.state import Network
from amn_control.control.step.state import State
from amn_control.jit.records import column
from amn_control.learning.learner import Learner
from amn_control.rules.online import Rls
from amn_control.rules.state import copy_memory


def snapshot_of(model: Model, state: State, network: Network, reuse: Model | None) -> Model:
    learner, outputs = model.learner, network.outputs
    found = {name: column(outputs, field) for name, field in CALIBRATION.items()}
    found["peak"] = column(state.joints, lambda joint: joint.gate.peak)
    order = np.argsort(column(outputs, lambda output: output.place.output))
    same = reuse and reuse.learner.basis is learner.basis and reuse.learner.rule is learner.rule
    return replace(
        model,
        learner=_copy(learner, reuse.learner if reuse and same else None),
        delay=float(state.loop[0].timing.delay),
        calibration={name: row[order] for name, row in found.items()},
        ripples=network.wiring.ripples[order].tolist(),
        up=network.wiring.up.tolist(),
        payloads=network.wiring.known[:, 0, 0].tolist(),  # a restart finds the tool empty
    )


def _copy(learner: Learner, twin: Learner | None) -> Learner:
    """Leaves out the samples stored for replay, which are by far the largest part."""
    twin = twin or Learner(learner.basis, learner.rule, learner.outputs, learner.prior)
    source, target = learner.memory, twin.memory
    if isinstance(learner.rule, Rls):
        copy_memory(source, target)
    else:
        target.weights[:], target.support[:] = source.weights, source.support
    return twin
