"""Tells outliers from changes of the plant, and makes the model learn a change quickly."""

from typing import Any

import numpy as np

from amn_control.control.checkpoint import note_trouble
from amn_control.control.network_state import SCRATCH, Network
from amn_control.control.state import CHANGED, State, note
from amn_control.jit import kernel
from amn_control.rules.memory import UD
from amn_control.rules.update import reopen

YOUNG = 50  # updates before errors mean anything, and before timing is learned
_OUTLIER = 5.0  # deviations
_SMALLEST_CHANGE = 0.04  # of the target's RMS: less is left to ordinary learning
_TROUBLE = 0.1  # of the target's RMS, for errors that grew gradually
_CHANGE_AFTER = 5  # outliers in a row
# Errors that stay this many times their former variance for this many samples are no payload.
_WORSE, _WORSE_FOR = 10.0, 1500
_UD_FUNCTIONS = 16  # reopened per update, since each costs UD as much as a sample


@kernel
def watch_for_change(state: State, network: Network, j: int, error: float, usual: float) -> None:
    """Count `surprises`, errors far beyond the `usual` variance. Enough start a reopening."""
    output = network.outputs[j]
    large = error**2 > _SMALLEST_CHANGE**2 * output.power
    outlier = large and error**2 > _OUTLIER**2 * usual
    output.surprises = output.surprises + 1 if outlier and output.updates > YOUNG else 0
    if output.surprises >= _CHANGE_AFTER:
        note(state, CHANGED, j)
        note_trouble(network)
        for k in range(len(network.outputs)):  # a payload loads all, if some only later
            _begin(network.outputs[k], state.joints[k].prediction_error, False)

    tolerable = _WORSE * output.usual_noise + output.power / output.precision
    if output.noise > tolerable and output.updates > 10 * YOUNG:
        output.worse_for += 1
        if output.noise > _TROUBLE**2 * output.power:
            note_trouble(network)
    else:
        output.worse_for = max(output.worse_for - 1, 0)
        output.usual_noise += 0.004 * (output.noise - output.usual_noise)
    if output.worse_for > _WORSE_FOR:
        note(state, CHANGED, j)
        output.worse_for, output.usual_noise = 0, output.noise
        _begin(output, np.sqrt(output.noise), True)


@kernel
def _begin(output: Any, error: float, everything: bool) -> None:
    output.reopening = max(9.0 * error**2 / max(output.power, 1e-200), 0.1)
    output.reopens_all, output.reopened, output.surprises = everything, 0, 0


@kernel
def go_on_reopening(network: Network, output: Any) -> None:
    """Make the weights that a payload moves, or all weights, uncertain again."""
    memory, channel = network.memory, output.output
    variances = memory.prior[channel] if output.reopens_all else network.volatile[channel]
    amounts = network.values[SCRATCH, : len(variances)]
    amounts[:] = 0.0
    room = _UD_FUNCTIONS if memory.settings[0].kind == UD else len(variances)
    while room > 0 and output.reopened < len(variances):
        amounts[output.reopened] = output.reopening * variances[output.reopened]
        room -= variances[output.reopened] > 0.0
        output.reopened += 1
    reopen(memory, channel, amounts)
    if output.reopened == len(variances):
        output.reopening = 0.0
