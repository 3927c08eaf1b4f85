"""Undoes what was learned from a disturbance, once the plant is its old self again.

Contact, a drive's own saturation or ignored commands look like a change of the plant, and are
learned as one. So weights from before are kept, and come back when they fit the samples again.
"""

from typing import Any

from amn_control.control.correction import absorb, at_reference
from amn_control.control.network_state import KEEP, PROPOSE, RESTORE, SAMPLE, Network
from amn_control.control.state import State
from amn_control.jit import inlined, kernel
from amn_control.rules.update import predict_output

_CALM = 100  # untroubled samples between checkpoints
_FITS_FOR = 12  # samples in a row, on every joint
_FITS = 25.0  # times the error variance that was usual
_KEPT, _CANDIDATE = range(2)


@inlined
def try_kept_weights(network: Network, output: Any, count: int) -> None:
    """Note whether the kept weights fail to explain this joint's sample."""
    own, indices, values = network.own[0], network.indices[SAMPLE], network.values[SAMPLE]
    if own.troubled and own.checkpoints > 1:
        kept = predict_output(network.checkpoints[_KEPT], output.output, indices, values, count)
        usual = output.kept_noise + output.kept_power / output.precision
        if (output.target - kept) ** 2 > _FITS * usual:
            own.fitting = 0


@kernel
def keep_or_restore(state: State, network: Network) -> None:
    """Call once per sample that was learned from."""
    own, weights, buffers = network.own[0], network.memory.weights, network.checkpoints
    own.calm += 1
    own.fitting += 1
    if own.troubled and own.checkpoints > 1 and own.fitting > _FITS_FOR:
        for j in range(len(state.joints)):
            network.predicted[j] = at_reference(network, network.outputs[j])
        _copy(buffers[_KEPT], weights)
        _copy(weights, buffers[_CANDIDATE])
        for j in range(len(state.joints)):
            output = network.outputs[j]
            absorb(state.joints[j], at_reference(network, output) - network.predicted[j])
            output.power, state.joints[j].peak = output.kept_power, output.kept_peak
            output.noise = output.usual_noise = output.kept_noise
            output.error_swing = output.error_power = output.last_error = 0.0
            # Hardly any doubt is added, but gradient rules drop the samples that they stored.
            output.reopening, output.reopened, output.worse_for = 1e-12, 0, 0
        own.troubled, own.calm, own.chore = False, 0, RESTORE
    elif own.calm >= _CALM:
        # A candidate is kept only after another calm spell: trouble may have begun unnoticed.
        if not own.troubled:
            _copy(buffers[_CANDIDATE], buffers[_KEPT])
        _copy(weights, buffers[_CANDIDATE])
        own.checkpoints = 1 if own.troubled else own.checkpoints + 1
        own.chore = PROPOSE if own.troubled else KEEP
        own.calm, own.troubled = 0, False
        for j in range(len(state.joints)):
            output = network.outputs[j]
            output.kept_power, output.kept_peak = output.power, state.joints[j].peak
            output.kept_noise = output.usual_noise


@inlined
def note_trouble(network: Network) -> None:
    own = network.own[0]
    own.fitting *= own.troubled
    own.troubled, own.calm = True, 0


@kernel
def _copy(source: Any, target: Any) -> None:
    for row in range(len(source)):
        for column in range(source.shape[1]):
            target[row, column] = source[row, column]
