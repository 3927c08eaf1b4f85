"""Copies of the running model, quick enough to make between two steps."""

from dataclasses import replace

import numpy as np

from amn_control.control.model import Model
from amn_control.control.network.calibration import CALIBRATION
from amn_control.control.network.state import Chore, Network
from amn_control.control.step.state import State
from amn_control.jit.records import column
from amn_control.learning.learner import Learner
from amn_control.rules.online import Rls
from amn_control.rules.state import copy_memory


class Keeper:
    """The covariances that go with the weights in `checkpoint.py`.

    Weights that came back without theirs would seem to know what they have not seen.
    """

    def __init__(self, learner: Learner) -> None:
        self._live, self.kept, self._candidate = learner, _copy(learner), _copy(learner)

    def do(self, chore: Chore) -> None:
        if chore == Chore.KEEP:
            self.kept, self._candidate = self._candidate, self.kept
        if chore == Chore.RESTORE:
            _copy(self.kept, self._live)
        _copy(self._live, self._candidate)


def snapshot_of(
    model: Model, keeper: Keeper, state: State, network: Network, reuse: Model | None
) -> Model:
    learner, outputs, keeping = model.learner, network.outputs, network.own[0].keeping
    found = {name: column(outputs, field) for name, field in CALIBRATION.items()}
    found["peak"] = column(state.joints, lambda joint: joint.gate.peak)
    if keeping.troubled and keeping.checkpoints > 1:  # what is being learned may not last
        learner = keeper.kept
        found["power"] = column(outputs, lambda output: output.kept.power)
        found["peak"] = column(outputs, lambda output: output.kept.peak)
        found["noise"] = found["usual_noise"] = column(outputs, lambda output: output.kept.noise)
        found["trusted"] = np.zeros(len(outputs))
    order = np.argsort(column(outputs, lambda output: output.place.output))
    calibration = {name: row[order] for name, row in found.items()}
    delay = float(state.loop[0].timing.delay)
    twin = (
        reuse.learner
        if reuse and reuse.learner.basis is learner.basis and reuse.learner.rule is learner.rule
        else None
    )
    return replace(model, learner=_copy(learner, twin), delay=delay, calibration=calibration)


def _copy(learner: Learner, twin: Learner | None = None) -> Learner:
    """Leaves out the samples stored for replay, which are by far the largest part."""
    twin = twin or Learner(learner.basis, learner.rule, learner.outputs, learner.prior)
    source, target = learner.memory, twin.memory
    if isinstance(learner.rule, Rls):
        copy_memory(source, target)
    else:
        target.weights[:], target.support[:] = source.weights, source.support
    return twin
