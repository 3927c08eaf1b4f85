"""Copies of the running model, quick enough to make between two steps."""

from dataclasses import replace

import numpy as np

from amn_control.control.model import Model
from amn_control.control.network_state import CALIBRATION, KEEP, RESTORE, Network
from amn_control.control.state import State
from amn_control.learning.learner import Learner
from amn_control.rules.online import Rls
from amn_control.rules.state import copy_memory


class Keeper:
    """The covariances that go with the weights in `checkpoint.py`.

    Weights that came back without theirs would seem to know what they have not seen.
    """

    def __init__(self, learner: Learner) -> None:
        self._live, self.kept, self._candidate = learner, _copy(learner), _copy(learner)

    def do(self, chore: int) -> None:
        if chore == KEEP:
            self.kept, self._candidate = self._candidate, self.kept
        if chore == RESTORE:
            _copy(self.kept, self._live)
        _copy(self._live, self._candidate)


def snapshot_of(
    model: Model, keeper: Keeper, state: State, network: Network, reuse: Model | None
) -> Model:
    learner, outputs, own = model.learner, network.outputs.copy(), network.own[0]
    outputs["peak"] = state.joints["peak"]
    if own["troubled"] and own["checkpoints"] > 1:  # what is being learned may not last
        learner = keeper.kept
        outputs["power"], outputs["peak"] = outputs["kept_power"], outputs["kept_peak"]
        outputs["noise"] = outputs["usual_noise"] = outputs["kept_noise"]
        outputs["trusted"] = 0.0
    order = np.argsort(outputs["output"])
    calibration = {name: outputs[name][order] for name in CALIBRATION}
    delay = float(state.loop["delay"][0])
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
