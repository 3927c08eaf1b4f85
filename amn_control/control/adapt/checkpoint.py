"""Undoes what was learned from a disturbance, once the plant is its old self again.

Contact, a drive's own saturation or ignored commands look like a change of the plant, and are
learned as one. So weights from before are kept, and come back when they fit the samples again.
"""

import numpy as np

from amn_control.control.adapt.changes import call_off
from amn_control.control.network.state import SAMPLE, Chore, Network, Output
from amn_control.control.step.feedforward import at_reference
from amn_control.control.step.gate import absorb, forget_errors, set_peak
from amn_control.control.step.state import State
from amn_control.jit import inlined, kernel
from amn_control.rules.update import predict_output

_CALM = 100  # untroubled samples between checkpoints
_FITS_FOR = 12  # samples in a row, on every joint
_FITS = 25.0  # times the error variance that was usual
_KEPT, _CANDIDATE = range(2)


@inlined
def try_kept_weights(network: Network, output: Output, count: int) -> None:
    """Note whether the kept weights fail to explain this joint's sample."""
    own, indices, values = network.own[0], network.indices[SAMPLE], network.values[SAMPLE]
    if own.keeping.troubled and own.keeping.checkpoints > 1:
        kept = predict_output(
            network.checkpoints[_KEPT], output.place.output, indices, values, count
        )
        usual = output.kept.noise + output.kept.power / output.fit.precision
        if (output.sample.target - kept) ** 2 > _FITS * usual:
            own.keeping.fitting = 0


@kernel
def keep_or_restore(state: State, network: Network) -> None:
    """Call once per sample that was learned from."""
    own, weights, buffers = network.own[0], network.memory.weights, network.checkpoints
    own.keeping.calm += 1
    own.keeping.fitting += 1
    if own.keeping.troubled and own.keeping.checkpoints > 1 and own.keeping.fitting > _FITS_FOR:
        for j in range(len(state.joints)):
            network.predicted[j] = at_reference(network, network.outputs[j])
        _copy(buffers[_KEPT], weights)
        _copy(weights, buffers[_CANDIDATE])
        for j in range(len(state.joints)):
            output = network.outputs[j]
            absorb(state.joints[j], at_reference(network, output) - network.predicted[j])
            set_peak(state.joints[j].gate, output.kept.peak)
            forget_errors(output)
            call_off(output, output.kept.noise)
        own.keeping.troubled, own.keeping.calm, own.chore = False, 0, Chore.RESTORE
    elif own.keeping.calm >= _CALM:
        # A candidate is kept only after another calm spell: trouble may have begun unnoticed.
        if not own.keeping.troubled:
            _copy(buffers[_CANDIDATE], buffers[_KEPT])
        _copy(weights, buffers[_CANDIDATE])
        own.keeping.checkpoints = 1 if own.keeping.troubled else own.keeping.checkpoints + 1
        own.chore = Chore.PROPOSE if own.keeping.troubled else Chore.KEEP
        own.keeping.calm, own.keeping.troubled = 0, False
        for j in range(len(state.joints)):
            output = network.outputs[j]
            output.kept.power, output.kept.peak = output.fit.power, state.joints[j].gate.peak
            output.kept.noise = output.change.usual_noise


@inlined
def note_trouble(network: Network) -> None:
    own = network.own[0]
    own.keeping.fitting *= own.keeping.troubled
    own.keeping.troubled, own.keeping.calm = True, 0


@kernel
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for row in range(len(source)):
        for column in range(source.shape[1]):
            target[row, column] = source[row, column]
