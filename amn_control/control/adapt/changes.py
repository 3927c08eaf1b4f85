"""Tells outliers from changes of the plant, and makes the model learn a change quickly."""

import numpy as np

from amn_control.control.network.state import SCRATCH, Network, Output
from amn_control.control.step.state import Event, State, note
from amn_control.jit import inlined, kernel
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
def watch_for_change(state: State, network: Network, j: int, error: float, usual: float) -> bool:
    """Count `surprises`, errors far beyond the `usual` variance. Enough start a reopening.

    Returns whether what is being learned may not last.
    """
    output, trouble = network.outputs[j], False
    large = error**2 > _SMALLEST_CHANGE**2 * output.fit.power
    outlier = large and error**2 > _OUTLIER**2 * usual
    output.change.surprises = (
        output.change.surprises + 1 if outlier and output.fit.updates > YOUNG else 0
    )
    if output.change.surprises >= _CHANGE_AFTER:
        note(state, Event.CHANGED, j)
        trouble = True
        for k in range(len(network.outputs)):  # a payload loads all, if some only later
            _begin(network.outputs[k], state.joints[k].prediction.error, False)

    tolerable = _WORSE * output.change.usual_noise + output.fit.power / output.fit.precision
    if output.fit.noise > tolerable and output.fit.updates > 10 * YOUNG:
        output.change.worse_for += 1
        if output.fit.noise > _TROUBLE**2 * output.fit.power:
            trouble = True
    else:
        output.change.worse_for = max(output.change.worse_for - 1, 0)
        output.change.usual_noise += 0.004 * (output.fit.noise - output.change.usual_noise)
    if output.change.worse_for > _WORSE_FOR:
        note(state, Event.CHANGED, j)
        output.change.worse_for, output.change.usual_noise = 0, output.fit.noise
        _begin(output, np.sqrt(output.fit.noise), True)
    return trouble


@inlined
def call_off(output: Output, noise: float) -> None:
    """The plant is its old self again."""
    change = output.change
    # Hardly any doubt is added, but gradient rules drop the samples that they stored.
    change.usual_noise, change.reopening, change.reopened, change.worse_for = noise, 1e-12, 0, 0


@kernel
def _begin(output: Output, error: float, everything: bool) -> None:
    output.change.reopening = max(9.0 * error**2 / max(output.fit.power, 1e-200), 0.1)
    output.change.reopens_all, output.change.reopened, output.change.surprises = everything, 0, 0


@kernel
def go_on_reopening(network: Network, output: Output) -> None:
    """Make the weights that a payload moves, or all weights, uncertain again."""
    memory, channel = network.memory, output.place.output
    variances = memory.prior[channel] if output.change.reopens_all else network.volatile[channel]
    amounts = network.values[SCRATCH, : len(variances)]
    amounts[:] = 0.0
    room = _UD_FUNCTIONS if memory.settings[0].kind == UD else len(variances)
    while room > 0 and output.change.reopened < len(variances):
        amounts[output.change.reopened] = (
            output.change.reopening * variances[output.change.reopened]
        )
        room -= variances[output.change.reopened] > 0.0
        output.change.reopened += 1
    reopen(memory, channel, amounts)
    if output.change.reopened == len(variances):
        output.change.reopening = 0.0
