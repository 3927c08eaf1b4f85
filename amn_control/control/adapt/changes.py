"""Tells a contact, which must not be learned, from a change of the plant, which must."""

from amn_control.bases.kernels.rigid_body import PARAMETERS
from amn_control.control.network.state import SCRATCH, Network, Output
from amn_control.control.step.state import Event, State, note
from amn_control.jit import inlined, kernel
from amn_control.rules.memory import RuleKind
from amn_control.rules.update import reopen

_MATURE = 250  # updates, after which an unexplained load can be told from ignorance
_OUTLIER = 5.0  # deviations
_SMALLEST_LOAD = 0.1  # of the target's RMS
_FAR = 0.1  # tolerances
_RELEASE = 25  # samples without that load which end a contact
_USUAL = 0.004  # per sample
# Errors that stay this many times their former power for this many samples are a change.
_WORSE, _WORSE_FOR = 10.0, 250
_STAYS = 65  # samples in a row without a change of payload
_POOR = 0.3  # of the target's swing, left unexplained
_UD_FUNCTIONS = 16  # reopened per update, since each costs UD as much as a sample


@inlined
def watch_for_contact(state: State, j: int, output: Output, doubt: float) -> None:
    """A joint without integral gain is meant to yield. Learning what it meets would undo that."""
    loop, change, square = state.loop[0], output.change, output.sample.plain_error**2
    plant = loop.setup.plant
    yields = state.joints[j].limits.i == 0.0 and plant.jointed and not plant.sets_speed
    # Any other that is kept far from its target meets an obstacle, or its drive's limit.
    far = abs(state.joints[j].target.error) > _FAR * state.joints[j].limits.tolerance
    yields |= far and plant.jointed and plant.carries_load and output.trust.trusted > 0.0
    usual = max(_OUTLIER**2 * (change.usual_plain + doubt), _SMALLEST_LOAD**2 * output.fit.power)
    if yields and loop.duty.commanding and output.fit.updates > _MATURE and square > usual:
        change.contact = _RELEASE
        note(state, Event.TOUCHED, j)
    elif change.contact:
        change.contact -= 1
    else:
        settling = output.fit.updates < _MATURE or square < change.usual_plain
        change.usual_plain += (5.0 if settling else 0.5) * _USUAL * (square - change.usual_plain)


@inlined
def watch_for_change(state: State, j: int, output: Output) -> None:
    """Reopen the weights if errors stay far above the usual, or the model keeps doing harm."""
    change, fit = output.change, output.fit
    worse = fit.noise > _WORSE * change.usual_noise + fit.power / fit.precision > 0.0
    # A model that still explains most is better mended than begun again.
    poor = output.trust.long_error_power > _POOR * output.trust.long_target_power
    if (worse and poor and fit.updates > 2 * _MATURE) or not output.trust.trusted:
        change.worse_for += 1
    else:
        change.worse_for = max(change.worse_for - 1, 0)
        change.usual_noise += max(_USUAL, 4.0 / fit.updates) * (fit.noise - change.usual_noise)
    if change.worse_for > _WORSE_FOR:
        if output.trust.trusted:
            note(state, Event.CHANGED, j)
        start_afresh(output, max(9.0 * fit.noise / max(fit.power, 1e-200), 0.1))


@kernel
def watch_tool(network: Network, j: int, unbroken: int) -> None:
    """A felt payload has only a mass. If it stays, the last link's weights learn the rest of it."""
    wiring, memory, channel = network.wiring, network.memory, network.outputs[j].place.output
    change, stays = network.outputs[j].change, unbroken >= _STAYS
    for carrier in wiring.carriers:
        tool = wiring.tools[carrier.tool]
        if carrier.joint == j and stays and abs(tool.mass - change.tool_mass) > 0.1 * tool.limit:
            first = network.own[0].layout.first_body + carrier.at
            amounts = wiring.values[SCRATCH, : len(memory.weights)]
            amounts[:] = 0.0
            for function in range(first, first + PARAMETERS):
                amounts[function] = memory.prior[channel, function]
            reopen(memory, channel, amounts)
            change.tool_mass = tool.mass


@inlined
def start_afresh(output: Output, share: float) -> None:
    """Give the joint's weights back this share of their prior variance."""
    change = output.change
    change.worse_for, change.usual_noise, change.reopened = 0, output.fit.noise, 0
    change.reopening = share


@kernel
def go_on_reopening(network: Network, output: Output) -> None:
    """Make the joint's weights uncertain again."""
    memory, change = network.memory, output.change
    if not change.reopening:
        return
    variances = memory.prior[output.place.output]
    amounts = network.wiring.values[SCRATCH, : len(variances)]
    amounts[:] = 0.0
    room = _UD_FUNCTIONS if memory.settings[0].kind == RuleKind.UD else len(variances)
    while room > 0 and change.reopened < len(variances):
        amounts[change.reopened] = change.reopening * variances[change.reopened]
        room -= variances[change.reopened] > 0.0
        change.reopened += 1
    reopen(memory, output.place.output, amounts)
    if change.reopened == len(variances):
        change.reopening = 0.0
